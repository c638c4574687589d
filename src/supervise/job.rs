//! The waiting that `run` does: for its command, and then for servers that may exit by themselves.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::supervisor::{Supervisor, Wakeup};
use crate::model::Process;
use crate::plan::{Selection, Supervised};
use crate::stop::signal::Signaller;
use crate::stop::{KILL_ALLOWANCE, Timing};
use crate::survey::{Extent, Surveyor};
use crate::verdict::{Server, State};

/// A server under `wrap` is already being ended, on a schedule that takes this long.
const WRAP_ALLOWANCE: Duration = Duration::from_secs(4);

pub struct Job<'a> {
    pub supervisor: &'a mut Supervisor,
    pub selection: &'a Selection,
    pub all: bool,
    pub timing: Timing,
}

impl Job<'_> {
    /// Returns when the cleanup timeout began: at the command's end, or when it was cancelled.
    pub fn await_command(&mut self) -> Instant {
        let Timing { grace, timeout } = self.timing;
        let wakeup = self.supervisor.next(&[], None);
        let started = Instant::now();
        if wakeup == Wakeup::Terminate {
            // The command may have all of the timeout that ending its servers will not need.
            let kill_at = started + timeout.saturating_sub(2 * grace + 2 * KILL_ALLOWANCE).max(grace);
            self.supervisor.end_child(kill_at, kill_at + KILL_ALLOWANCE);
        }
        started
    }

    /// Gives servers one grace period to exit by themselves, and returns what is there after that.
    pub fn await_servers(&mut self, surveyor: &mut Surveyor, started: Instant) -> Result<Supervised> {
        let (Timing { grace, timeout }, now) = (self.timing, Instant::now());
        let latest = (started + timeout.saturating_sub(grace + KILL_ALLOWANCE)).max(now + grace.min(timeout));
        let system = surveyor.system.clone();
        let signaller = Signaller::new(system.as_ref())?;
        let mut extent = if self.supervisor.collect() { Extent::Requested } else { Extent::Again };
        loop {
            let looked_at = Instant::now();
            let left = self.supervisor.look_below(surveyor, extent)?;
            let has_wrap = left.servers.iter().any(|server| is_wrapped(server));
            let until = latest.min(now + if has_wrap { grace.max(WRAP_ALLOWANCE) } else { grace });
            let awaited = self.awaited(&left);
            if awaited.is_empty() || looked_at >= until {
                return Ok(left);
            }
            for process in awaited {
                signaller.wait(process.id(), until, None);
            }
            self.supervisor.collect();
            extent = Extent::Again;
        }
    }

    fn awaited(&self, left: &Supervised) -> Vec<Arc<Process>> {
        let mut awaited = Vec::new();
        for server in left.servers.iter().filter(|server| !self.selection.excludes(server)) {
            if server.state() != State::Service || is_wrapped(server) {
                awaited.extend(server.chain.iter().filter(|link| !link.is_zombie()).cloned());
            }
        }
        if self.all {
            awaited.extend(left.plan_after_job(self.selection, true).targets().cloned());
        }
        awaited
    }
}

fn is_wrapped(server: &Server) -> bool {
    server.chain.iter().any(|link| link.launch().is_wrap())
}
