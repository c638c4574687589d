//! The `ProcessControl` trait: how a back end pins, signals and waits for the processes that a sweep ends.

use std::time::Instant;

use super::interrupt::Interrupt;
use crate::model::{Pid, ProcessId};

/// A signal that a sweep sends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signal {
    /// A request to exit, which the process may handle or ignore.
    Term,
    Kill,
    Stop,
    Continue,
}

/// Why a signal was not sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SendError {
    /// The pin no longer holds: the process has exited or, on macOS, has called exec.
    #[cfg_attr(windows, allow(dead_code, reason = "a handle names its process even after the exit"))]
    Stale,
    /// The kernel refused the signal.
    Denied,
}

/// How a wait for a process's exit ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wait {
    Gone,
    TimedOut,
    Interrupted,
}

/// Signals single processes, and waits for their exit.
pub trait ProcessControl {
    /// Takes a handle to whichever process has the PID now. `None` if there is none.
    fn pin(&self, pid: Pid) -> Option<Box<dyn PinnedProcess + '_>>;

    /// Asks these processes to exit, all at once, after each has been sent `Signal::Term`.
    ///
    /// Only Windows needs it. Ctrl+C reaches every process on a console, so it is sent only to a console whose
    /// processes are all in this list.
    fn ask_to_exit(&self, _processes: &[ProcessId]) {}

    /// Waits until the process is dead, `deadline` passes, or `interrupt` happens.
    fn wait_for_exit(&self, process: ProcessId, deadline: Instant, interrupt: Option<&Interrupt>) -> Wait;
}

/// A handle that goes on naming one process, even if its PID is reused. Where the kernel has no such handle, it is
/// the bare PID.
pub trait PinnedProcess {
    fn send(&self, signal: Signal) -> Result<(), SendError>;
}
