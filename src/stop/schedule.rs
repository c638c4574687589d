//! Keeps track of which signal each target has had, and when its KILL is due. `rounds` drives it.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::awaited::Awaited;
use super::containers::{
    self, ContainerResult, ContainerStops, ENGINE_CHECK_INTERVAL, UNKNOWN_CONTAINER_GRACE,
};
use super::earlier_term::EarlierTerm;
use super::signal::{Delivery, Signaller};
use crate::model::{ContainerId, Outcome, Pid, Process, ProcessId};
use crate::os::{Interrupt, Signal, System, Wait};
use crate::plan::{ContainerTarget, EndMethod, Plan, ProcessTarget, Target};

/// The time that the timeout always leaves for KILL to take effect.
pub const KILL_ALLOWANCE: Duration = Duration::from_millis(500);

/// The state of one sweep's targets: which are awaited, until when, and what became of the others.
pub struct Schedule<'a> {
    system: &'a dyn System,
    signaller: Signaller<'a>,
    earlier_term: Option<EarlierTerm>,
    container_stops: ContainerStops<'a>,
    /// The time between a target's TERM and its KILL.
    grace: Duration,
    /// When the sweep gives up. It is put off so that TERM, KILL and the engines have time to work.
    deadline: Instant,
    /// The time by which a supervisor needs the sweep to be done.
    cutoff: Option<Instant>,
    /// One entry for each of the plan's target trees that has been handled, in the plan's order.
    trees: Vec<TreeProgress>,
    /// Whether the deadline has been put off for the first round of KILLs.
    has_sent_kill: bool,
    awaited: Vec<Awaited>,
    outcomes: HashMap<ProcessId, Outcome>,
}

/// How far the sweep has got with one target tree.
#[derive(Clone, Copy)]
struct TreeProgress {
    /// When the tree's grace period runs out. A descendant that is found later gets no period of its own.
    grace_deadline: Instant,
    /// How many of the tree's targets have been handled. A plan only appends targets, so the rest are new.
    handled_targets: usize,
}

/// The targets that a plan has gained since it was last handled.
#[derive(Default)]
struct NewTargets<'p> {
    /// Each process with the index of its tree.
    processes: Vec<(usize, &'p ProcessTarget)>,
    containers: Vec<&'p ContainerTarget>,
}

/// What became of each target of a plan.
pub struct Outcomes {
    pub processes: HashMap<ProcessId, Outcome>,
    pub containers: HashMap<ContainerId, ContainerResult>,
}

impl<'a> Schedule<'a> {
    /// Returns an empty schedule. Fails where no signal may be sent at all.
    pub fn new(
        system: &'a dyn System,
        grace: Duration,
        deadline: Instant,
        earlier_term: Option<EarlierTerm>,
    ) -> Result<Self> {
        Ok(Self {
            system,
            signaller: Signaller::new(system)?,
            earlier_term,
            container_stops: ContainerStops::new(system),
            grace,
            deadline,
            cutoff: None,
            trees: Vec::new(),
            has_sent_kill: false,
            awaited: Vec::new(),
            outcomes: HashMap::new(),
        })
    }

    /// Begins to end the targets that the plan has gained since the last call, which at first is all of them.
    ///
    /// Each process gets TERM, and each container's engine is told to stop it. The processes are then awaited.
    pub fn signal_new_targets(&mut self, plan: &Plan) {
        let new = self.new_targets(plan);
        let mut to_await = Vec::new();
        let mut sent_term = Vec::new();
        for (tree, target) in new.processes {
            match self.send_term(target) {
                // `None`: the process needed no TERM, and is expected to exit all the same.
                None => to_await.push((tree, target)),
                Some(Delivery::Sent) => {
                    sent_term.push(target.process.id());
                    to_await.push((tree, target));
                }
                Some(Delivery::Gone) => self.record(target.process.id(), Outcome::AlreadyGone),
                Some(Delivery::Denied) => self.record(target.process.id(), Outcome::Denied),
            }
        }
        self.signaller.ask_to_exit(&sent_term);
        self.stop_containers(new.containers);

        // Grace periods count from the last TERM, so that the last of thousands has as long as the first.
        let now = Instant::now();
        let first_new_tree = self.trees.len();
        self.start_grace_of_new_trees(plan, now);
        self.mark_all_handled(plan);
        for (tree, target) in to_await {
            if target.method == EndMethod::TermOnly && tree >= first_new_tree {
                self.extend_deadline(now + UNKNOWN_CONTAINER_GRACE);
            }
            let grace_deadline = match self.earlier_term_of(&target.process) {
                Some(term) => term.kill_at,
                None => self.trees[tree].grace_deadline,
            };
            self.awaited.push(Awaited::new(target, grace_deadline));
        }
        self.advance_containers();
    }

    fn new_targets<'p>(&self, plan: &'p Plan) -> NewTargets<'p> {
        let mut new = NewTargets::default();
        for (index, tree) in plan.target_trees.iter().enumerate() {
            let handled = self.trees.get(index).map_or(0, |progress| progress.handled_targets);
            for target in tree.targets.iter().skip(handled) {
                match target {
                    Target::Process(process) => new.processes.push((index, process)),
                    Target::Container(container) => new.containers.push(container),
                }
            }
        }
        new
    }

    /// Sends TERM to the target. Returns `None`, and sends nothing, if the target must not get one.
    fn send_term(&self, target: &ProcessTarget) -> Option<Delivery> {
        // The engine sends the container its stop signal, which the image may have chosen. A container client would
        // pass TERM on as a second signal.
        if matches!(target.method, EndMethod::AfterContainer(_)) {
            return None;
        }
        if self.earlier_term_of(&target.process).is_some() {
            return None;
        }
        Some(self.signaller.signal(target.process.id(), Signal::Term))
    }

    /// Returns the TERM that the process had before the sweep, if it had one.
    fn earlier_term_of(&self, process: &Process) -> Option<EarlierTerm> {
        self.earlier_term.filter(|term| term.has_reached(process, self.system.clock()))
    }

    /// Adds an entry for each tree that has none, with a grace period that begins at `now`.
    ///
    /// The sweep's first trees get the whole period, even if that puts the deadline off. A tree that is found later
    /// gets as much as still leaves time for its KILL.
    fn start_grace_of_new_trees(&mut self, plan: &Plan, now: Instant) {
        if self.trees.is_empty() {
            self.extend_deadline(now + self.grace + KILL_ALLOWANCE);
        }
        let latest_kill = self.deadline.checked_sub(KILL_ALLOWANCE).unwrap_or(now);
        let grace_deadline = (now + self.grace).min(latest_kill);
        self.trees.resize(plan.target_trees.len(), TreeProgress { grace_deadline, handled_targets: 0 });
    }

    fn mark_all_handled(&mut self, plan: &Plan) {
        for (progress, tree) in self.trees.iter_mut().zip(&plan.target_trees) {
            progress.handled_targets = tree.targets.len();
        }
    }

    /// When the sweep gives up.
    pub fn deadline(&self) -> Instant {
        self.deadline
    }

    fn extend_deadline(&mut self, at_least: Instant) {
        self.deadline = self.deadline.max(at_least);
    }

    /// Brings the deadline forward to `cutoff`, and each KILL with it.
    pub fn cut_off(&mut self, cutoff: Instant) {
        self.cutoff = Some(cutoff);
        self.deadline = self.deadline.min(cutoff);
        let latest_kill = latest_kill_before(cutoff);
        for target in &mut self.awaited {
            target.kill_at = target.kill_at.map(|at| at.min(latest_kill));
        }
    }

    /// Whether no process and no container is awaited.
    pub fn is_idle(&self) -> bool {
        self.awaited.is_empty() && !self.container_stops.is_busy()
    }

    pub fn awaited_processes(&self) -> impl Iterator<Item = &Arc<Process>> {
        self.awaited.iter().map(|target| &target.process)
    }

    /// When the next KILL is due.
    pub fn next_kill(&self) -> Option<Instant> {
        self.awaited.iter().filter_map(|target| target.kill_at).min()
    }

    /// Whether any target is due for KILL.
    pub fn has_overdue(&self) -> bool {
        let now = Instant::now();
        self.awaited.iter().any(|target| target.is_overdue_at(now))
    }

    /// Sends STOP to each target that is due for KILL at `time`.
    pub fn freeze_overdue(&self, time: Instant) {
        for target in self.awaited.iter().filter(|target| target.is_overdue_at(time)) {
            self.signaller.signal(target.process.id(), Signal::Stop);
        }
    }

    /// Sends KILL to each target that is due for it at `time`.
    pub fn kill_overdue(&mut self, time: Instant) {
        for target in self.awaited.iter_mut().filter(|target| target.is_overdue_at(time)) {
            target.kill_at = None;
            if self.signaller.signal(target.process.id(), Signal::Kill) == Delivery::Sent {
                target.outcome_on_death = Outcome::Killed;
            }
        }
        // Sending thousands of KILLs takes time, so the deadline is put off. That happens only once, or a forking tree
        // could put it off for good.
        if !self.has_sent_kill {
            self.has_sent_kill = true;
            self.extend_deadline(Instant::now() + KILL_ALLOWANCE);
        }
    }

    /// Waits until nothing is awaited (`Wait::Gone`), `until` passes, or `interrupt` happens.
    pub fn wait_for_all(&mut self, until: Instant, interrupt: Option<&Interrupt>) -> Wait {
        match self.wait_for_containers(until, interrupt) {
            Wait::Gone => self.wait_for_processes(until, interrupt),
            unfinished => unfinished,
        }
    }

    /// Waits for one process after the other. All have to die, so that takes no longer than waiting for all at once.
    fn wait_for_processes(&mut self, until: Instant, interrupt: Option<&Interrupt>) -> Wait {
        while let Some(target) = self.awaited.last() {
            match self.signaller.wait(target.process.id(), until, interrupt) {
                Wait::Gone => self.record(target.process.id(), target.outcome_on_death),
                unfinished => return unfinished,
            }
            self.awaited.pop();
        }
        Wait::Gone
    }

    /// Records the outcome of each awaited process that has died, and stops awaiting it.
    pub fn record_deaths(&mut self) {
        for target in std::mem::take(&mut self.awaited) {
            if self.is_dead(target.process.id()) {
                self.record(target.process.id(), target.outcome_on_death);
            } else {
                self.awaited.push(target);
            }
        }
    }

    /// Stops waiting, and returns an outcome for every target of the plan.
    pub fn finish(mut self, plan: &Plan) -> Outcomes {
        self.record_deaths();
        let containers = self.container_stops.finish(plan, &mut self.outcomes);
        for id in plan.targets().map(|target| target.id()) {
            if !self.outcomes.contains_key(&id) {
                let outcome = if self.is_dead(id) { Outcome::AlreadyGone } else { Outcome::Survived };
                self.record(id, outcome);
            }
        }
        Outcomes { processes: self.outcomes, containers }
    }

    fn is_dead(&self, target: ProcessId) -> bool {
        self.signaller.wait(target, Instant::now(), None) == Wait::Gone
    }

    fn record(&mut self, target: ProcessId, outcome: Outcome) {
        self.outcomes.insert(target, outcome);
    }
}

/// Returns the last moment for a KILL that is to take effect by `deadline`.
fn latest_kill_before(deadline: Instant) -> Instant {
    deadline.checked_sub(KILL_ALLOWANCE).unwrap_or(deadline)
}

/// The calls into `containers`. Each does nothing for a plan without containers.
impl Schedule<'_> {
    /// Returns one process of each container that is being stopped.
    pub fn awaited_containers(&self) -> impl Iterator<Item = &Arc<Process>> {
        self.container_stops.awaited().filter_map(|target| target.processes.first())
    }

    /// Returns the PIDs of the engines' CLIs that this sweep is running.
    pub fn engine_cli_pids(&self) -> impl Iterator<Item = Pid> {
        self.container_stops.cli_pids()
    }

    fn stop_containers(&mut self, targets: Vec<&ContainerTarget>) {
        if targets.is_empty() {
            return;
        }
        let expected_by = self.container_stops.start(targets, self.grace, self.cutoff);
        self.extend_deadline(expected_by);
    }

    /// Takes in the engines' answers, and schedules the KILL of each container client whose container is gone.
    fn advance_containers(&mut self) {
        self.container_stops.advance();
        let latest_kill = latest_kill_before(self.deadline);
        containers::schedule_clients_of_stopped(
            &mut self.awaited,
            &self.container_stops,
            self.grace,
            latest_kill,
        );
    }

    /// Waits for the engines. `Wait::Gone` means that every container has an outcome, even if that is a failure.
    fn wait_for_containers(&mut self, until: Instant, interrupt: Option<&Interrupt>) -> Wait {
        while self.container_stops.is_busy() {
            std::thread::sleep(ENGINE_CHECK_INTERVAL);
            if interrupt.is_some_and(Interrupt::has_happened) {
                return Wait::Interrupted;
            }
            self.advance_containers();
            if Instant::now() >= until {
                self.record_deaths();
                return Wait::TimedOut;
            }
        }
        Wait::Gone
    }
}
