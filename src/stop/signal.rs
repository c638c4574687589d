//! Sends a signal to one target, and only after checking that its PID still belongs to the process that was judged.

use std::time::Instant;

use anyhow::{Result, ensure};

use crate::model::{ProcessId, RunState};
use crate::os::{Interrupt, SendError, Signal, System, Wait};

/// How many times one signal is tried, each with a fresh pin. A pin is a handle, such as a pidfd, that goes on naming
/// one process. On macOS each exec makes a pin stale, and a launcher may call exec a few times in a row.
const MAX_PINS: usize = 8;

/// What became of a signal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Delivery {
    Sent,
    /// The target had already died.
    Gone,
    /// The target could not be checked, or may not be signalled.
    Denied,
}

/// The sender of a sweep's signals. It never signals a process group.
pub struct Signaller<'a> {
    system: &'a dyn System,
}

impl<'a> Signaller<'a> {
    /// Returns a sender, or fails where no signal may be sent at all.
    pub fn new(system: &'a dyn System) -> Result<Self> {
        ensure!(
            !system.pid_view().foreign_table,
            "/proc belongs to another PID namespace, so its numbers mean other processes here; refusing to signal"
        );
        Ok(Self { system })
    }

    /// Sends the signal, if the target's PID is still the target's. A stopped target also gets CONT after a TERM.
    pub fn signal(&self, target: ProcessId, signal: Signal) -> Delivery {
        // PID 1 is init, and lower numbers address groups.
        if target.pid <= 1 {
            return Delivery::Denied;
        }
        for _ in 0..MAX_PINS {
            // Pin first, check second: if the start time still fits, the pin can only be the target's.
            let Some(pinned) = self.system.pin(target.pid) else { return Delivery::Gone };
            let run_state = match self.system.run_state(target) {
                Ok(Some(run_state)) => run_state,
                Ok(None) => return Delivery::Gone,
                Err(_) => return Delivery::Denied,
            };
            match pinned.send(signal) {
                Ok(()) => {}
                Err(SendError::Stale) => continue,
                Err(SendError::Denied) => return Delivery::Denied,
            }
            // A stopped process runs its handler only once it is continued.
            if signal == Signal::Term && run_state == RunState::Stopped {
                self.signal(target, Signal::Continue);
            }
            return Delivery::Sent;
        }
        Delivery::Denied
    }

    /// Sends Ctrl+C in place of TERM on Windows, to each console that only `targets` share. Elsewhere it does nothing.
    pub fn ask_to_exit(&self, targets: &[ProcessId]) {
        self.system.ask_to_exit(targets);
    }

    /// Waits until the target is dead, `deadline` passes, or `interrupt` happens.
    pub fn wait(&self, target: ProcessId, deadline: Instant, interrupt: Option<&Interrupt>) -> Wait {
        self.system.wait_for_exit(target, deadline, interrupt)
    }
}
