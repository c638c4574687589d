//! Pins a process by a pidfd: a descriptor that names it even after its PID has been reused.

use std::os::fd::OwnedFd;

use rustix::io::Errno;
use rustix::process::PidfdFlags;

use super::bare_pid::BarePid;
use super::control::{PinnedProcess, SendError, Signal};
use crate::model::Pid;

/// A pinned process. The PID is for when the kernel refuses to signal through the descriptor.
struct Pidfd {
    pid: Pid,
    descriptor: OwnedFd,
}

/// Opens a pidfd for whichever process has the PID now.
pub fn open(pid: Pid) -> Result<OwnedFd, Errno> {
    let pid = rustix::process::Pid::from_raw(pid.max(0)).ok_or(Errno::INVAL)?;
    rustix::process::pidfd_open(pid, PidfdFlags::empty())
}

/// Pins by pidfd or, where those are refused, by the bare PID. `None` if no process has the PID.
pub fn pin(pid: Pid) -> Option<Box<dyn PinnedProcess>> {
    match open(pid) {
        Ok(descriptor) => Some(Box::new(Pidfd { pid, descriptor })),
        Err(Errno::SRCH) => None,
        // Kernels before 5.3 and old containers' seccomp profiles refuse pidfds.
        Err(_) => Some(Box::new(BarePid(pid))),
    }
}

impl PinnedProcess for Pidfd {
    fn send(&self, signal: Signal) -> Result<(), SendError> {
        let number = match signal {
            Signal::Term => rustix::process::Signal::TERM,
            Signal::Kill => rustix::process::Signal::KILL,
            Signal::Stop => rustix::process::Signal::STOP,
            Signal::Continue => rustix::process::Signal::CONT,
        };
        match rustix::process::pidfd_send_signal(&self.descriptor, number) {
            Ok(()) => Ok(()),
            Err(Errno::SRCH) => Err(SendError::Stale),
            // A container's seccomp profile may allow opening a pidfd and refuse this call.
            Err(Errno::NOSYS | Errno::PERM) => BarePid(self.pid).send(signal),
            Err(_) => Err(SendError::Denied),
        }
    }
}
