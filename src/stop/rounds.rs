//! The rounds of a sweep: TERM, one shared grace period, KILL, and a new look until nothing is left.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use nix::sys::signal::Signal;

use super::containers::Stopped;
use super::interrupt::Interrupt;
use super::schedule::{KILL_ALLOWANCE, Schedule};
use super::signal::Wait;
use crate::model::{ContainerId, Outcome, Pid, Process, ProcessId};
use crate::os::System;
use crate::plan::{Doomed, Plan};
use crate::survey::{Extent, Request, Snapshot, Surveyor};
use crate::verdict::Verdicts;

/// The longest that an unkillable target holds up the next look.
const LOOK_INTERVAL: Duration = Duration::from_secs(1);
const PROGRESS_INTERVAL: Duration = Duration::from_millis(200);
/// Looks spent on stopping a forking tree before it is killed as it stands.
const MAX_FREEZES: usize = 8;

#[derive(Clone, Copy, Debug)]
pub struct Timing {
    pub grace: Duration,
    pub timeout: Duration,
}

#[derive(Debug)]
pub struct Ending {
    pub outcomes: HashMap<ProcessId, Outcome>,
    pub containers: HashMap<ContainerId, Stopped>,
    pub interrupted: bool,
    /// No look confirmed that the targets left nothing behind.
    pub unconfirmed: bool,
}

impl Ending {
    pub fn is_complete(&self) -> bool {
        let of_containers = self.containers.values().map(|stopped| &stopped.outcome);
        !self.unconfirmed && !self.outcomes.values().chain(of_containers).any(|outcome| outcome.is_failure())
    }
}

/// Told which processes are still awaited, and for how much longer.
pub type Progress<'a> = &'a mut dyn FnMut(&[Arc<Process>], Duration);

pub struct Sweep<'a> {
    surveyor: &'a mut Surveyor,
    timing: Timing,
    /// When the timeout began.
    started: Instant,
    pub interrupt: Option<&'a Interrupt>,
    pub progress: Option<Progress<'a>>,
    /// Asked now and then for a time by which to be done, whatever the grace period.
    pub cutoff: Option<&'a mut dyn FnMut() -> Option<Instant>>,
    /// One that /proc hides for good must not keep the sweep looking.
    unseen_children: HashSet<Pid>,
}

impl<'a> Sweep<'a> {
    pub fn new(surveyor: &'a mut Surveyor, timing: Timing, started: Instant) -> Self {
        let (interrupt, progress, cutoff, unseen_children) = Default::default();
        Self { surveyor, timing, started, interrupt, progress, cutoff, unseen_children }
    }

    /// The plan grows by what later looks add to it.
    pub fn carry_out(mut self, plan: &mut Plan) -> Result<Ending> {
        let system = self.surveyor.system.clone();
        let Timing { grace, timeout } = self.timing;
        let deadline = (self.started + timeout).max(Instant::now() + grace + KILL_ALLOWANCE);
        let mut schedule = Schedule::new(system.as_ref(), grace, deadline)?;
        let mut is_settled = plan.doomed.is_empty();
        while !is_settled && !self.is_interrupted() {
            self.heed_cutoff(&mut schedule);
            schedule.signal_new_targets(plan);
            self.wait(&mut schedule);
            if self.is_interrupted() {
                break;
            }
            if schedule.has_overdue() {
                self.kill_overdue(&mut schedule, plan);
                continue;
            }
            // Even out of time, a sweep whose targets are all dead gets the look that can confirm it.
            let is_last_look = Instant::now() >= schedule.deadline;
            if !is_last_look || schedule.is_idle() {
                is_settled = self.look_again(&mut schedule, plan) == Found::Nothing && schedule.is_idle();
            }
            if is_last_look {
                break;
            }
        }
        schedule.forget_the_dead();
        schedule.stops.give_up();
        let (mut outcomes, mut containers) =
            (std::mem::take(&mut schedule.outcomes), std::mem::take(&mut schedule.stops.results));
        for target in plan.containers() {
            let untried = Stopped { outcome: Outcome::Survived, complaint: None };
            let outcome = containers.entry(target.container.id.clone()).or_insert(untried).outcome;
            outcomes.extend(target.processes.iter().map(|process| (process.id(), outcome)));
        }
        for id in plan.targets().map(|target| target.id()) {
            outcomes.entry(id).or_insert_with(|| {
                if schedule.is_dead(id) { Outcome::AlreadyGone } else { Outcome::Survived }
            });
        }
        Ok(Ending { outcomes, containers, interrupted: self.is_interrupted(), unconfirmed: !is_settled })
    }

    fn is_interrupted(&self) -> bool {
        self.interrupt.is_some_and(Interrupt::has_happened)
    }

    fn heed_cutoff(&mut self, schedule: &mut Schedule<'_>) {
        if let Some(cutoff) = self.cutoff.as_mut().and_then(|cutoff| cutoff()) {
            schedule.cut_off(cutoff);
        }
    }

    /// KILL cuts the children loose, so they have to be known first. One that is forked between the look
    /// and the KILL would still escape, so a tree that is found forking is stopped and looked at again.
    fn kill_overdue(&mut self, schedule: &mut Schedule<'_>, plan: &mut Plan) {
        let due = Instant::now();
        for _ in 0..MAX_FREEZES {
            if Instant::now() >= schedule.deadline
                || !self.surveyor.has_newcomers()
                || self.look_again(schedule, plan) != Found::Targets
            {
                break;
            }
            schedule.signal_new_targets(plan);
            schedule.signal_overdue(Signal::SIGSTOP, due);
        }
        schedule.signal_overdue(Signal::SIGKILL, due);
    }

    fn wait(&mut self, schedule: &mut Schedule<'_>) {
        let next_look = Instant::now() + LOOK_INTERVAL;
        let interrupt = self.interrupt.map(Interrupt::as_fd);
        let is_followed = self.progress.is_some() || self.cutoff.is_some();
        loop {
            self.heed_cutoff(schedule);
            let next_kill = schedule.awaited.iter().filter_map(|target| target.kill_at).min();
            let until = next_kill.unwrap_or(next_look).min(schedule.deadline);
            let pause = if is_followed { until.min(Instant::now() + PROGRESS_INTERVAL) } else { until };
            if schedule.wait_for_all(pause, interrupt) != Wait::TimedOut || pause >= until {
                return;
            }
            schedule.forget_the_dead();
            let awaited: Vec<Arc<Process>> = schedule
                .awaited
                .iter()
                .map(|target| &target.process)
                .chain(schedule.stops.awaited().filter_map(|target| target.processes.first()))
                .cloned()
                .collect();
            let left = next_kill.unwrap_or(schedule.deadline).saturating_duration_since(Instant::now());
            self.progress.iter_mut().for_each(|progress| progress(&awaited, left));
        }
    }

    fn look_again(&mut self, schedule: &mut Schedule<'_>, plan: &mut Plan) -> Found {
        schedule.forget_the_dead();
        let system = self.surveyor.system.clone();
        let populated = system.populated(&plan.doomed.iter().flat_map(Doomed::groups).collect());
        // Under a supervisor, the engines' CLIs are among its children.
        let clis: Vec<ProcessId> =
            schedule.stops.children().filter_map(|pid| Some(system.stat(pid).ok()??.id)).collect();
        for doomed in &mut plan.doomed {
            doomed.keep_groups(&populated);
            doomed.overlook(clis.iter().copied());
        }
        let mut trees: Vec<Pid> = schedule.awaited.iter().map(|target| target.process.pid()).collect();
        trees.extend(plan.doomed.iter().filter_map(|doomed| doomed.supervisor));
        for spared in plan.spared.iter().filter(|spared| spared.awaits_targets) {
            trees.extend(
                spared.server.chain.iter().filter(|link| system.is_alive(link.id())).map(|link| link.pid()),
            );
        }
        let wire_ends = plan.doomed.iter().flat_map(Doomed::wire).copied().collect();
        let request = Request {
            extent: Extent::Again,
            trees,
            groups: Vec::from_iter(populated),
            wire_ends,
            ..Request::default()
        };
        let Ok(verdicts) = self.surveyor.look(&request).map(Verdicts::new) else { return Found::Signs };
        let known = plan.targets().count();
        plan.grow(&verdicts);
        let has_unseen_child = self.note_unseen_children(plan, &verdicts.snapshot);
        if plan.targets().count() > known {
            Found::Targets
        } else if has_unseen_child || has_elusive_group(plan, &verdicts.snapshot, system.as_ref()) {
            Found::Signs
        } else {
            Found::Nothing
        }
    }

    /// A supervisor collects no zombie during a sweep, so each process that forks and exits faster than
    /// it can be read leaves it a child that the look did not see. Returns whether there is a new one.
    fn note_unseen_children(&mut self, plan: &Plan, snapshot: &Snapshot) -> bool {
        let (system, known) = (&self.surveyor.system, self.unseen_children.len());
        for supervisor in plan.doomed.iter().filter_map(|doomed| system.stat(doomed.supervisor?).ok()?) {
            let children = system.children(&supervisor).unwrap_or_default();
            self.unseen_children
                .extend(children.into_iter().filter(|child| !snapshot.processes.contains_key(child)));
        }
        self.unseen_children.len() > known
    }
}

/// Such a process otherwise leaves new zombies, or no trace in a group that is not empty.
fn has_elusive_group(plan: &Plan, snapshot: &Snapshot, system: &dyn System) -> bool {
    let is_new_zombie =
        |member: &Arc<Process>| member.is_zombie() && snapshot.newcomers.contains(&member.pid());
    let mut groups: HashSet<Pid> = plan.doomed.iter().flat_map(Doomed::groups).collect();
    groups.retain(|group| {
        snapshot.group(*group).is_empty() || snapshot.group(*group).iter().any(is_new_zombie)
    });
    !system.populated(&groups).is_empty()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Found {
    Nothing,
    Signs,
    Targets,
}
