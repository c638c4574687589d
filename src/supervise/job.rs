//! The steps of `run`, in the keeper: wait for the command, wait for servers that may exit by themselves, and sweep.
//!
//! A job is the command that `run` was given, with all that it starts. A TERM, or an INT that is not from the terminal,
//! cancels it. Below, "an INT" always means an INT that cancels, such as a CI runner sends, and never Ctrl-C.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::containers::{JobContainers, needs_engines};
#[cfg(unix)]
use super::unix::Keeper;
use super::wakeup::Wakeup;
#[cfg(windows)]
use super::windows::Keeper;
use crate::model::Process;
use crate::os::Wait;
use crate::plan::{Plan, Selection, Supervised};
use crate::stop::{KILL_ALLOWANCE, Signaller, Sweep, SweepResult, Timing};
use crate::survey::{Extent, Request, Surveyor};
use crate::verdict::State;

/// The least time that servers get to exit by themselves if one of them runs under `mcpreap wrap`.
const WRAP_ALLOWANCE: Duration = Duration::from_secs(4);
/// How often the keeper reads its signals while it waits for a process that is not its child.
const SIGNAL_CHECK_INTERVAL: Duration = Duration::from_millis(100);

// The deadline of each step, counted from the first INT, whatever the options: the command gets TERM, it gets KILL,
// the sweep begins, and the sweep stops. GitHub's runner sends KILL after 10 s.
const TERM_AFTER_INT: Duration = Duration::from_secs(4);
const KILL_AFTER_INT: Duration = Duration::from_secs(5);
const SWEEP_AFTER_INT: Duration = Duration::from_millis(5500);
const DONE_AFTER_INT: Duration = Duration::from_secs(8);

/// One command under `run`. The caller calls the public methods in the order in which they stand here.
pub struct Job<'a> {
    keeper: &'a mut Keeper,
    selection: &'a Selection,
    /// `--all` was given, so the sweep also ends what is not a server.
    ends_all: bool,
    timing: Timing,
    containers: JobContainers,
}

impl<'a> Job<'a> {
    pub fn new(keeper: &'a mut Keeper, selection: &'a Selection, ends_all: bool, timing: Timing) -> Self {
        Self { keeper, selection, ends_all, timing, containers: JobContainers::new() }
    }

    /// Waits for the command to exit, and ends it if a TERM or an INT cancels the job.
    ///
    /// Returns the instant from which the cleanup timeout counts: the command's exit, or the cancellation. The later
    /// steps take it as `started`.
    pub fn await_command(&mut self, surveyor: &mut Surveyor) -> Instant {
        let wakeup = loop {
            match self.keeper.next_wakeup(self.containers.next_scan()) {
                Wakeup::Timeout => self.containers.scan(self.keeper, surveyor),
                wakeup => break wakeup,
            }
        };
        let Timing { grace, timeout } = self.timing;
        let started = Instant::now();
        if wakeup == Wakeup::Exited {
            return started;
        }
        // The command gets at least one grace period. Beyond that, it must leave time for `await_servers` (a grace
        // period), for the sweep (another), and for two KILLs: its own and the sweep's.
        let kill_at = started + timeout.saturating_sub(2 * grace + 2 * KILL_ALLOWANCE).max(grace);
        // The keeper has passed the TERM or INT on. An INT is followed by a TERM, and either by a KILL.
        if wakeup == Wakeup::Interrupted {
            self.await_exit(kill_at, TERM_AFTER_INT);
            self.keeper.terminate_child();
        }
        self.await_exit(kill_at, KILL_AFTER_INT);
        self.keeper.kill_child();
        self.await_exit(Instant::now() + KILL_ALLOWANCE, SWEEP_AFTER_INT);
        started
    }

    /// Gives servers one grace period to exit by themselves, and returns the processes that are left after that.
    pub fn await_servers(&mut self, surveyor: &mut Surveyor, started: Instant) -> Result<Supervised> {
        let Timing { grace, timeout } = self.timing;
        let now = Instant::now();
        // The wait leaves the sweep its grace period and its KILL, unless that would leave the servers no time.
        let latest = (started + timeout.saturating_sub(grace + KILL_ALLOWANCE)).max(now + grace.min(timeout));
        let system = surveyor.system.clone();
        let signaller = Signaller::new(system.as_ref())?;
        self.containers.retain_running(system.as_ref());
        // With nothing left, `Extent::Again` is enough. It is the cheaper scan, and asks no container engine.
        let is_anything_left = self.keeper.collect() || !self.containers.is_empty();
        let mut extent = if is_anything_left { Extent::Requested } else { Extent::Again };
        loop {
            let scanned_at = Instant::now();
            let left = self.scan(surveyor, extent)?;
            let has_wrap = left.servers.iter().any(|server| left.is_wrapped(server));
            let allowance = if has_wrap { grace.max(WRAP_ALLOWANCE) } else { grace };
            let until = latest.min(now + allowance);
            let awaited = self.awaited(&left);
            if awaited.is_empty() || scanned_at >= self.capped_after_int(until, SWEEP_AFTER_INT) {
                return Ok(left);
            }
            for process in awaited {
                self.await_death(&process, &signaller, until);
            }
            self.keeper.collect();
            extent = if needs_engines(&left) { Extent::Requested } else { Extent::Again };
        }
    }

    /// Ends the servers that run under `mcpreap wrap` and whose host has left, and returns their number.
    ///
    /// Such a server is not a leak, since its `wrap` would end it after `--linger`. But the job cannot wait that long.
    /// If any is ended, `left` is replaced by a new scan.
    pub fn finish_wraps(
        &mut self,
        left: &mut Supervised,
        surveyor: &mut Surveyor,
        started: Instant,
    ) -> Result<usize> {
        let mut tried = HashSet::new();
        // Repeated until no server is new, since one server may have held another's wire open.
        loop {
            let mut plan = left.plan_for_closed_wraps(self.selection);
            let known = tried.len();
            tried.extend(plan.target_trees.iter().filter_map(|tree| Some(tree.server.as_ref()?.id())));
            if tried.len() == known {
                return Ok(known);
            }
            self.sweep(&mut plan, surveyor, started)?;
            self.keeper.collect();
            *left = self.scan(surveyor, Extent::Requested)?;
        }
    }

    /// Returns what is left of the job: all below the keeper, and the job's containers.
    fn scan(&mut self, surveyor: &mut Surveyor, extent: Extent) -> Result<Supervised> {
        let had_docker_client = !self.containers.is_empty();
        let request = Request { extent, had_docker_client, ..Request::default() };
        let mut left = self.keeper.scan_below(surveyor, request)?;
        left.add_containers(self.containers.inits());
        left.note_keepers(|process| surveyor.system.is_alive(process));
        Ok(left)
    }

    /// Carries the plan out. An INT cuts the sweep short at `DONE_AFTER_INT`.
    pub fn sweep(
        &mut self,
        plan: &mut Plan,
        surveyor: &mut Surveyor,
        started: Instant,
    ) -> Result<SweepResult> {
        let mut cutoff = || self.keeper.interrupted_at().map(|at| at + DONE_AFTER_INT);
        let mut sweep = Sweep::new(surveyor, self.timing, started);
        sweep.cutoff = Some(&mut cutoff);
        sweep.carry_out(plan)
    }

    /// Returns `planned`, or the time `after_int` after the first INT if that is earlier.
    fn capped_after_int(&mut self, planned: Instant, after_int: Duration) -> Instant {
        self.keeper.interrupted_at().map_or(planned, |at| planned.min(at + after_int))
    }

    /// Waits for the command's exit until `planned`, and for no longer than `after_int` after an INT.
    fn await_exit(&mut self, planned: Instant, after_int: Duration) {
        loop {
            let until = self.capped_after_int(planned, after_int);
            if matches!(self.keeper.next_wakeup(Some(until)), Wakeup::Exited | Wakeup::Timeout) {
                return;
            }
        }
    }

    /// Waits for a process's death until `planned`, and for no longer than `SWEEP_AFTER_INT` after an INT.
    fn await_death(&mut self, process: &Process, signaller: &Signaller<'_>, planned: Instant) {
        while Instant::now() < self.capped_after_int(planned, SWEEP_AFTER_INT) {
            let until = planned.min(Instant::now() + SIGNAL_CHECK_INTERVAL);
            if signaller.wait(process.id(), until, None) == Wait::Gone {
                return;
            }
        }
    }

    /// Returns the processes that are given time to exit by themselves.
    fn awaited(&self, left: &Supervised) -> Vec<Arc<Process>> {
        let mut awaited = Vec::new();
        for server in left.servers.iter().filter(|server| !self.selection.excludes(server)) {
            if server.state() != State::Service || left.is_wrapped(server) {
                awaited.extend(server.chain.iter().filter(|process| !process.is_zombie()).cloned());
            }
        }
        if self.ends_all {
            awaited.extend(left.plan_after_job(self.selection, self.ends_all).targets().cloned());
        }
        awaited
    }
}
