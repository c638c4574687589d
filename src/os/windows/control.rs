//! Ends processes. Windows has no TERM: Ctrl+C stands in for it, and termination for KILL.

use std::time::{Duration, Instant};

use super::kernel::{Kernel, OpenError, Purpose};
use super::processes;
use crate::model::{Pid, ProcessId};
use crate::os::control::{PinnedProcess, SendError, Signal, Wait};
use crate::os::interrupt::Interrupt;

/// How often a wait checks for an interrupt.
const CHECK_INTERVAL: Duration = Duration::from_millis(50);

/// A pinned process.
struct Pinned<'a, K: Kernel> {
    kernel: &'a K,
    /// A handle with the right to terminate. `None` if that was denied.
    handle: Option<K::Process>,
}

/// Implements `ProcessControl::pin`.
pub fn pin<K: Kernel>(kernel: &K, pid: Pid) -> Option<Box<dyn PinnedProcess + '_>> {
    match kernel.open(pid, Purpose::Terminate) {
        Ok(handle) => Some(Box::new(Pinned { kernel, handle: Some(handle) })),
        Err(OpenError::Denied) => Some(Box::new(Pinned { kernel, handle: None })),
        Err(OpenError::NoSuchProcess) => None,
    }
}

impl<K: Kernel> PinnedProcess for Pinned<'_, K> {
    /// Only KILL reaches a single process, and every other signal does nothing here. Ctrl+C goes to a whole console,
    /// and `ProcessControl::ask_to_exit` sends it.
    fn send(&self, signal: Signal) -> Result<(), SendError> {
        let handle = self.handle.as_ref().ok_or(SendError::Denied)?;
        if signal == Signal::Kill {
            // Terminating a process that has begun to exit fails with "access denied". So the error is ignored,
            // and `wait_for_exit` shows whether the process has ended.
            let _ = self.kernel.terminate(handle);
        }
        Ok(())
    }
}

/// Implements `ProcessControl::wait_for_exit`.
pub fn wait_for_exit(
    kernel: &impl Kernel,
    process: ProcessId,
    deadline: Instant,
    interrupt: Option<&Interrupt>,
) -> Wait {
    loop {
        let left = deadline.saturating_duration_since(Instant::now());
        if exits_within(kernel, process, left.min(CHECK_INTERVAL)) {
            return Wait::Gone;
        }
        if interrupt.is_some_and(Interrupt::has_happened) {
            return Wait::Interrupted;
        }
        if Instant::now() >= deadline {
            return Wait::TimedOut;
        }
    }
}

/// Waits for at most `timeout`, and returns whether the process is gone.
fn exits_within(kernel: &impl Kernel, process: ProcessId, timeout: Duration) -> bool {
    match processes::open(kernel, process.pid, Purpose::Query) {
        Ok(living) => living.id != process || kernel.wait(&living.handle, timeout),
        Err(OpenError::NoSuchProcess) => true,
        Err(OpenError::Denied) => {
            std::thread::sleep(timeout);
            kernel.process_rows().is_ok_and(|rows| rows.iter().all(|row| row.id != process))
        }
    }
}
