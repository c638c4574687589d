//! The schedule of `run`: its command, then servers that may exit by themselves, then the sweep.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use nix::sys::signal::Signal;

use super::keeper::{Keeper, Wakeup};
use super::roster::Roster;
use crate::model::Process;
use crate::plan::{Plan, Selection, Supervised};
use crate::stop::signal::{Signaller, Wait};
use crate::stop::{Ending, KILL_ALLOWANCE, Sweep, Timing};
use crate::survey::{Extent, Request, Surveyor};
use crate::verdict::{Server, State};

/// A server under `wrap` is already being ended, on a schedule that takes this long.
const WRAP_ALLOWANCE: Duration = Duration::from_secs(4);
const SIGNAL_CHECK: Duration = Duration::from_millis(100);

// The latest end of each step after an INT, whatever the options. GitHub's runner sends KILL after 10 s.
const TERM_AFTER_INT: Duration = Duration::from_secs(4);
const KILL_AFTER_INT: Duration = Duration::from_secs(5);
const SWEEP_AFTER_INT: Duration = Duration::from_millis(5500);
const DONE_AFTER_INT: Duration = Duration::from_secs(8);

pub struct Job<'a> {
    keeper: &'a mut Keeper,
    selection: &'a Selection,
    all: bool,
    timing: Timing,
    roster: Roster,
}

impl<'a> Job<'a> {
    pub fn new(keeper: &'a mut Keeper, selection: &'a Selection, all: bool, timing: Timing) -> Self {
        Self { keeper, selection, all, timing, roster: Roster::new() }
    }

    /// Returns when the cleanup timeout began: at the command's end, or when it was cancelled.
    pub fn await_command(&mut self, surveyor: &mut Surveyor) -> Instant {
        let wakeup = loop {
            match self.keeper.next(&[], self.roster.next_look) {
                Wakeup::Timeout => self.roster.look(self.keeper, surveyor),
                wakeup => break wakeup,
            }
        };
        let (Timing { grace, timeout }, started) = (self.timing, Instant::now());
        if wakeup == Wakeup::Exited {
            return started;
        }
        // The command may have all of the timeout that ending its servers will not need.
        let kill_at = started + timeout.saturating_sub(2 * grace + 2 * KILL_ALLOWANCE).max(grace);
        if wakeup == Wakeup::Interrupted {
            self.await_exit(kill_at, TERM_AFTER_INT);
        }
        self.keeper.terminate_child();
        self.await_exit(kill_at, KILL_AFTER_INT);
        self.keeper.signal_child(Signal::SIGKILL);
        self.await_exit(Instant::now() + KILL_ALLOWANCE, SWEEP_AFTER_INT);
        started
    }

    /// Gives servers one grace period to exit by themselves, and returns what is there after that.
    pub fn await_servers(&mut self, surveyor: &mut Surveyor, started: Instant) -> Result<Supervised> {
        let (Timing { grace, timeout }, now) = (self.timing, Instant::now());
        let latest = (started + timeout.saturating_sub(grace + KILL_ALLOWANCE)).max(now + grace.min(timeout));
        let system = surveyor.system.clone();
        let signaller = Signaller::new(system.as_ref())?;
        self.roster.inits.retain(|init| system.is_alive(*init));
        let had_docker_client = !self.roster.inits.is_empty();
        let mut extent =
            if self.keeper.collect() || had_docker_client { Extent::Requested } else { Extent::Again };
        loop {
            let looked_at = Instant::now();
            let mut left = self
                .keeper
                .look_below(surveyor, Request { extent, had_docker_client, ..Request::default() })?;
            left.add_containers(&self.roster.inits);
            let has_wrap = left.servers.iter().any(|server| is_wrapped(server));
            let until = latest.min(now + if has_wrap { grace.max(WRAP_ALLOWANCE) } else { grace });
            let awaited = self.awaited(&left);
            if awaited.is_empty() || looked_at >= self.hurried(until, SWEEP_AFTER_INT) {
                return Ok(left);
            }
            for process in awaited {
                self.await_death(&process, &signaller, until);
            }
            self.keeper.collect();
            // Only a whole look asks the engines.
            let has_client = left
                .below
                .iter()
                .any(|process| process.container.is_some() || process.launch().is_container_client());
            extent = if has_client { Extent::Requested } else { Extent::Again };
        }
    }

    pub fn sweep(&mut self, plan: &mut Plan, surveyor: &mut Surveyor, started: Instant) -> Result<Ending> {
        let mut cutoff = || self.keeper.interrupted_at().map(|at| at + DONE_AFTER_INT);
        let mut sweep = Sweep::new(surveyor, self.timing, started);
        sweep.cutoff = Some(&mut cutoff);
        sweep.carry_out(plan)
    }

    fn hurried(&mut self, planned: Instant, after_int: Duration) -> Instant {
        self.keeper.interrupted_at().map_or(planned, |at| planned.min(at + after_int))
    }

    fn await_exit(&mut self, planned: Instant, after_int: Duration) {
        loop {
            let until = self.hurried(planned, after_int);
            if self.keeper.wait_for_child(Some(until)) != Wakeup::Interrupted {
                return;
            }
        }
    }

    fn await_death(&mut self, process: &Process, signaller: &Signaller<'_>, planned: Instant) {
        while Instant::now() < self.hurried(planned, SWEEP_AFTER_INT) {
            if signaller.wait(process.id(), planned.min(Instant::now() + SIGNAL_CHECK), None) == Wait::Gone {
                return;
            }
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
