//! Keeps track of which signal each target has had, and which it is due.

use std::collections::HashMap;
use std::os::fd::BorrowedFd;
use std::sync::Arc;
use std::time::{Duration, Instant};

use nix::sys::signal::Signal;

use super::signal::{Delivery, Signaller, Wait};
use crate::model::{Outcome, Process, ProcessId};
use crate::plan::{Plan, Target};

/// A container's client passes TERM on, and the engine gives the container this long.
const CONTAINER_GRACE: Duration = Duration::from_secs(10);
/// What the timeout always leaves for KILL to take effect.
pub const KILL_ALLOWANCE: Duration = Duration::from_millis(500);

/// A target that has been signalled and not yet seen dead.
pub struct Awaited {
    pub process: Arc<Process>,
    /// `None` once it has had its KILL, and for a container's client, which never gets one.
    pub kill_at: Option<Instant>,
    if_it_dies: Outcome,
}

pub struct Schedule<'a> {
    signaller: Signaller<'a>,
    grace: Duration,
    pub deadline: Instant,
    /// For each doomed tree, when its grace period ends and how many of its targets have had TERM.
    trees: Vec<(Instant, usize)>,
    has_killed: bool,
    pub awaited: Vec<Awaited>,
    pub outcomes: HashMap<ProcessId, Outcome>,
}

impl<'a> Schedule<'a> {
    pub fn new(signaller: Signaller<'a>, grace: Duration, deadline: Instant) -> Self {
        let (trees, awaited, outcomes) = Default::default();
        Self { signaller, grace, deadline, trees, has_killed: false, awaited, outcomes }
    }

    /// Sends TERM to each target that has not had it. A late descendant shares its tree's grace period.
    pub fn signal_new_targets(&mut self, plan: &Plan) {
        let known_trees = self.trees.len();
        let mut signalled: Vec<(usize, &Target)> = Vec::new();
        for (tree, doomed) in plan.doomed.iter().enumerate() {
            for target in doomed.targets.iter().skip(self.trees.get(tree).map_or(0, |(_, done)| *done)) {
                match self.signaller.signal(target.process.id(), Signal::SIGTERM) {
                    Delivery::Sent => signalled.push((tree, target)),
                    Delivery::Gone => self.record(target.process.id(), Outcome::AlreadyGone),
                    Delivery::Denied => self.record(target.process.id(), Outcome::Denied),
                }
            }
        }
        // Counted from the last TERM, so that the last of thousands has as long as the first.
        let now = Instant::now();
        if known_trees == 0 {
            self.deadline = self.deadline.max(now + self.grace + KILL_ALLOWANCE);
        }
        let latest_kill = self.deadline.checked_sub(KILL_ALLOWANCE).unwrap_or(now);
        self.trees.resize(plan.doomed.len(), ((now + self.grace).min(latest_kill), 0));
        self.trees.iter_mut().zip(&plan.doomed).for_each(|((_, done), doomed)| *done = doomed.targets.len());
        for (tree, target) in signalled {
            if !target.may_be_killed && tree >= known_trees {
                self.deadline = self.deadline.max(now + CONTAINER_GRACE);
            }
            let kill_at = target.may_be_killed.then_some(self.trees[tree].0);
            self.awaited.push(Awaited {
                process: target.process.clone(),
                kill_at,
                if_it_dies: Outcome::Terminated,
            });
        }
    }

    /// Brings the deadline forward to `cutoff`, and each KILL with it.
    pub fn cut_off(&mut self, cutoff: Instant) {
        self.deadline = self.deadline.min(cutoff);
        let latest_kill = cutoff.checked_sub(KILL_ALLOWANCE).unwrap_or(cutoff);
        for target in &mut self.awaited {
            target.kill_at = target.kill_at.map(|at| at.min(latest_kill));
        }
    }

    pub fn has_overdue(&self) -> bool {
        let now = Instant::now();
        self.awaited.iter().any(|target| target.kill_at.is_some_and(|at| at <= now))
    }

    pub fn signal_overdue(&mut self, signal: Signal, due: Instant) {
        for target in self.awaited.iter_mut().filter(|target| target.kill_at.is_some_and(|at| at <= due)) {
            let delivery = self.signaller.signal(target.process.id(), signal);
            if signal == Signal::SIGKILL {
                target.kill_at = None;
                target.if_it_dies =
                    if delivery == Delivery::Sent { Outcome::Killed } else { target.if_it_dies };
            }
        }
        // Sending thousands takes time of its own. Only once, or a forking tree could put the end off for good.
        if signal == Signal::SIGKILL && !std::mem::replace(&mut self.has_killed, true) {
            self.deadline = self.deadline.max(Instant::now() + KILL_ALLOWANCE);
        }
    }

    /// All have to die, so waiting for one after the other takes no longer than waiting for all at once.
    pub fn wait_for_all(&mut self, until: Instant, interrupt: Option<BorrowedFd<'_>>) -> Wait {
        while let Some(target) = self.awaited.last() {
            let (id, outcome) = (target.process.id(), target.if_it_dies);
            match self.signaller.wait(id, until, interrupt) {
                Wait::Gone => self.record(id, outcome),
                unfinished => return unfinished,
            }
            self.awaited.pop();
        }
        Wait::Gone
    }

    pub fn forget_the_dead(&mut self) {
        for target in std::mem::take(&mut self.awaited) {
            if self.is_dead(target.process.id()) {
                self.record(target.process.id(), target.if_it_dies);
            } else {
                self.awaited.push(target);
            }
        }
    }

    pub fn is_dead(&self, target: ProcessId) -> bool {
        self.signaller.wait(target, Instant::now(), None) == Wait::Gone
    }

    fn record(&mut self, target: ProcessId, outcome: Outcome) {
        self.outcomes.insert(target, outcome);
    }
}
