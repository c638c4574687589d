//! Signals by `kill`, for a system that cannot pin a process.

use nix::errno::Errno;
use nix::sys::signal::Signal as UnixSignal;

use super::control::{PinnedProcess, SendError, Signal};
use crate::model::Pid;

impl From<Signal> for UnixSignal {
    fn from(signal: Signal) -> Self {
        match signal {
            Signal::Term => Self::SIGTERM,
            Signal::Kill => Self::SIGKILL,
            Signal::Stop => Self::SIGSTOP,
            Signal::Continue => Self::SIGCONT,
        }
    }
}

/// A process that nothing pins. Only the check just before a signal protects against the reuse of its PID.
pub struct BarePid(pub Pid);

impl PinnedProcess for BarePid {
    fn send(&self, signal: Signal) -> Result<(), SendError> {
        match nix::sys::signal::kill(nix::unistd::Pid::from_raw(self.0), UnixSignal::from(signal)) {
            Ok(()) => Ok(()),
            Err(Errno::ESRCH) => Err(SendError::Stale),
            Err(_) => Err(SendError::Denied),
        }
    }
}
