//! The rounds of a sweep: TERM, one shared grace period, KILL, and a new scan until nothing is left.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use itertools::Itertools;

use super::containers::ContainerResult;
use super::earlier_term::EarlierTerm;
use super::rescan::{Found, Rescanner};
use super::schedule::{KILL_ALLOWANCE, Schedule};
use crate::model::{ContainerId, Outcome, Process, ProcessId};
use crate::os::{Interrupt, Wait};
use crate::plan::Plan;
use crate::survey::Surveyor;

/// The longest that an unkillable target holds up the next scan.
const SCAN_INTERVAL: Duration = Duration::from_secs(1);
/// How often `progress` and `cutoff` are called during a wait.
const CALLBACK_INTERVAL: Duration = Duration::from_millis(200);
/// How many times a forking tree gets STOP and a new scan, before KILL is sent to the targets found so far.
const MAX_FREEZES: usize = 8;

/// The time limits of a sweep.
#[derive(Clone, Copy, Debug)]
pub struct Timing {
    /// The time between TERM and KILL.
    pub grace: Duration,
    /// The time after which the sweep gives up. It is extended if it is too short for one grace period and a KILL.
    pub timeout: Duration,
}

/// What a sweep achieved.
#[derive(Debug)]
pub struct SweepResult {
    /// The outcome of every target. A container's processes have the container's outcome.
    pub outcomes: HashMap<ProcessId, Outcome>,
    pub containers: HashMap<ContainerId, ContainerResult>,
    /// A signal to mcpreap broke the sweep off.
    pub interrupted: bool,
    /// No scan confirmed that the targets left nothing behind.
    pub unconfirmed: bool,
}

impl SweepResult {
    /// Returns the memory of those of `targets` that the sweep ended, and not of those that were already gone.
    pub fn freed_memory<'a>(&self, targets: impl Iterator<Item = &'a Arc<Process>>) -> u64 {
        let was_ended = |target: &&Arc<Process>| {
            matches!(self.outcomes.get(&target.id()), Some(Outcome::Terminated | Outcome::Killed))
        };
        let ended = targets.filter(was_ended).unique_by(|target| target.id());
        ended.map(|target| target.status.memory_bytes).sum()
    }

    /// Whether every target is gone, and a scan has confirmed that they left nothing behind.
    pub fn is_complete(&self) -> bool {
        let of_containers = self.containers.values().map(|stopped| &stopped.outcome);
        !self.unconfirmed && !self.outcomes.values().chain(of_containers).any(|outcome| outcome.is_failure())
    }
}

/// A callback that is told which processes are still awaited, and for how much longer.
pub type Progress<'a> = &'a mut dyn FnMut(&[Arc<Process>], Duration);

/// One sweep. The caller sets the public fields that it needs, and then calls `carry_out`.
pub struct Sweep<'a> {
    surveyor: &'a mut Surveyor,
    timing: Timing,
    /// When the timeout began.
    started: Instant,
    /// The signals to mcpreap that break the sweep off.
    pub interrupt: Option<&'a Interrupt>,
    pub progress: Option<Progress<'a>>,
    /// A callback that is polled during the sweep. If it returns a time, the sweep is to be done by then, whatever the
    /// grace period. `run` uses this after an INT.
    pub cutoff: Option<&'a mut dyn FnMut() -> Option<Instant>>,
    pub earlier_term: Option<EarlierTerm>,
    rescanner: Rescanner,
}

impl<'a> Sweep<'a> {
    pub fn new(surveyor: &'a mut Surveyor, timing: Timing, started: Instant) -> Self {
        Self {
            surveyor,
            timing,
            started,
            interrupt: None,
            progress: None,
            cutoff: None,
            earlier_term: None,
            rescanner: Rescanner::default(),
        }
    }

    /// Ends the plan's targets. The targets that later scans find are added to the plan, and ended too.
    pub fn carry_out(mut self, plan: &mut Plan) -> Result<SweepResult> {
        let system = self.surveyor.system.clone();
        let Timing { grace, timeout } = self.timing;
        let deadline = (self.started + timeout).max(Instant::now() + grace + KILL_ALLOWANCE);
        let mut schedule = Schedule::new(system.as_ref(), grace, deadline, self.earlier_term)?;
        let is_confirmed = plan.target_trees.is_empty() || self.run_rounds(&mut schedule, plan);
        let outcomes = schedule.finish(plan);
        Ok(SweepResult {
            outcomes: outcomes.processes,
            containers: outcomes.containers,
            interrupted: self.is_interrupted(),
            unconfirmed: !is_confirmed,
        })
    }

    /// Signals, waits and scans until nothing is left, the deadline passes or the sweep is interrupted. Returns
    /// whether a scan confirmed that nothing is left.
    fn run_rounds(&mut self, schedule: &mut Schedule<'_>, plan: &mut Plan) -> bool {
        while !self.is_interrupted() {
            self.apply_cutoff(schedule);
            schedule.signal_new_targets(plan);
            self.wait(schedule);
            if self.is_interrupted() {
                return false;
            }
            if schedule.has_overdue() {
                self.freeze_and_kill_overdue(schedule, plan);
                continue;
            }
            // Even out of time, a sweep whose targets are all dead gets the scan that can confirm it.
            let is_out_of_time = Instant::now() >= schedule.deadline();
            if is_out_of_time && !schedule.is_idle() {
                return false;
            }
            let found = self.rescanner.rescan(self.surveyor, schedule, plan);
            if found == Found::Nothing && schedule.is_idle() {
                return true;
            }
            if is_out_of_time {
                return false;
            }
        }
        false
    }

    fn is_interrupted(&self) -> bool {
        self.interrupt.is_some_and(Interrupt::has_happened)
    }

    fn apply_cutoff(&mut self, schedule: &mut Schedule<'_>) {
        if let Some(cutoff) = self.cutoff.as_mut().and_then(|ask| ask()) {
            schedule.cut_off(cutoff);
        }
    }

    /// Sends KILL to the targets whose grace period has run out.
    ///
    /// A killed process's children are re-parented, so a scan has to find them first. A child that is forked between
    /// the scan and the KILL would still escape, so a tree that is found forking gets STOP and is scanned again.
    fn freeze_and_kill_overdue(&mut self, schedule: &mut Schedule<'_>, plan: &mut Plan) {
        let due = Instant::now();
        for _ in 0..MAX_FREEZES {
            if Instant::now() >= schedule.deadline() || !self.surveyor.has_newcomers() {
                break;
            }
            if self.rescanner.rescan(self.surveyor, schedule, plan) != Found::NewTargets {
                break;
            }
            schedule.signal_new_targets(plan);
            schedule.freeze_overdue(due);
        }
        schedule.kill_overdue(due);
    }

    /// Waits until all targets are dead, the sweep is interrupted, or the deadline or the next KILL is due. With no
    /// KILL to come, it waits for at most `SCAN_INTERVAL`.
    fn wait(&mut self, schedule: &mut Schedule<'_>) {
        let next_scan = Instant::now() + SCAN_INTERVAL;
        let has_callbacks = self.progress.is_some() || self.cutoff.is_some();
        loop {
            self.apply_cutoff(schedule);
            let next_kill = schedule.next_kill();
            let until = next_kill.unwrap_or(next_scan).min(schedule.deadline());
            let wake_at = if has_callbacks { until.min(Instant::now() + CALLBACK_INTERVAL) } else { until };
            if schedule.wait_for_all(wake_at, self.interrupt) != Wait::TimedOut || wake_at >= until {
                return;
            }
            schedule.record_deaths();
            self.report_progress(schedule, next_kill.unwrap_or(schedule.deadline()));
        }
    }

    fn report_progress(&mut self, schedule: &Schedule<'_>, awaited_until: Instant) {
        let Some(progress) = &mut self.progress else { return };
        let awaited: Vec<Arc<Process>> =
            schedule.awaited_processes().chain(schedule.awaited_containers()).cloned().collect();
        progress(&awaited, awaited_until.saturating_duration_since(Instant::now()));
    }
}
