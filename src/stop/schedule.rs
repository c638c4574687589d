//! Keeps track of which signal each target has had, and which it is due.

use std::collections::HashMap;
use std::os::fd::BorrowedFd;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use nix::sys::signal::Signal;
use rustix::event::{PollFd, PollFlags, Timespec};

use super::containers::Stops;
use super::signal::{Delivery, Signaller, Wait};
use crate::model::{ContainerId, Outcome, Process, ProcessId};
use crate::os::System;
use crate::plan::{ContainerTarget, Means, Plan, ProcessTarget, Target};

/// A client whose container is not known passes TERM on, and is given as long as an engine would give.
const CONTAINER_GRACE: Duration = Duration::from_secs(10);
/// What the timeout always leaves for KILL to take effect.
pub const KILL_ALLOWANCE: Duration = Duration::from_millis(500);
/// What it always leaves for an engine, beyond the whole seconds of its grace period.
const ENGINE_ALLOWANCE: Duration = Duration::from_secs(2);
const ENGINE_CHECK: Duration = Duration::from_millis(10);

/// A target that has been signalled and not yet seen dead.
pub struct Awaited {
    pub process: Arc<Process>,
    /// `None` once it has had its KILL, and for a client whose container is not known to be gone.
    pub kill_at: Option<Instant>,
    if_it_dies: Outcome,
    /// The container whose end it waits for.
    follows: Option<ContainerId>,
}

pub struct Schedule<'a> {
    signaller: Signaller<'a>,
    pub stops: Stops<'a>,
    grace: Duration,
    pub deadline: Instant,
    cutoff: Option<Instant>,
    /// For each doomed tree, when its grace period ends and how many of its targets have had TERM.
    trees: Vec<(Instant, usize)>,
    has_killed: bool,
    pub awaited: Vec<Awaited>,
    pub outcomes: HashMap<ProcessId, Outcome>,
}

impl<'a> Schedule<'a> {
    pub fn new(system: &'a dyn System, grace: Duration, deadline: Instant) -> Result<Self> {
        let (signaller, stops) = (Signaller::new(system)?, Stops::new(system));
        let (trees, awaited, outcomes) = Default::default();
        Ok(Self {
            signaller,
            stops,
            grace,
            deadline,
            cutoff: None,
            trees,
            has_killed: false,
            awaited,
            outcomes,
        })
    }

    /// Sends TERM to each process, and has each container stopped, that is new. A late descendant shares its tree's grace period.
    pub fn signal_new_targets(&mut self, plan: &Plan) {
        let known_trees = self.trees.len();
        let (mut signalled, mut containers) = (Vec::new(), Vec::new());
        for (tree, doomed) in plan.doomed.iter().enumerate() {
            for target in doomed.targets.iter().skip(self.trees.get(tree).map_or(0, |(_, done)| *done)) {
                match target {
                    Target::Process(target) => {
                        signalled.extend(self.terminate(target).then_some((tree, target)))
                    }
                    Target::Container(target) => containers.push(target),
                }
            }
        }
        self.stop_containers(containers);
        // Counted from the last TERM, so that the last of thousands has as long as the first.
        let now = Instant::now();
        if known_trees == 0 {
            self.deadline = self.deadline.max(now + self.grace + KILL_ALLOWANCE);
        }
        let latest_kill = self.deadline.checked_sub(KILL_ALLOWANCE).unwrap_or(now);
        self.trees.resize(plan.doomed.len(), ((now + self.grace).min(latest_kill), 0));
        self.trees.iter_mut().zip(&plan.doomed).for_each(|((_, done), doomed)| *done = doomed.targets.len());
        for (tree, target) in signalled {
            if target.means == Means::TermOnly && tree >= known_trees {
                self.deadline = self.deadline.max(now + CONTAINER_GRACE);
            }
            let kill_at = (target.means == Means::TermThenKill).then_some(self.trees[tree].0);
            self.awaited.push(Awaited {
                process: target.process.clone(),
                kill_at,
                if_it_dies: Outcome::Terminated,
                follows: if let Means::AfterContainer(id) = &target.means { Some(id.clone()) } else { None },
            });
        }
        self.follow_containers();
    }

    /// Returns whether it is to be awaited.
    fn terminate(&mut self, target: &ProcessTarget) -> bool {
        let outcome = match target.means {
            // It would pass on a second TERM, where the image may have asked for another signal.
            Means::AfterContainer(_) => return true,
            _ => match self.signaller.signal(target.process.id(), Signal::SIGTERM) {
                Delivery::Sent => return true,
                Delivery::Gone => Outcome::AlreadyGone,
                Delivery::Denied => Outcome::Denied,
            },
        };
        self.record(target.process.id(), outcome);
        false
    }

    fn stop_containers(&mut self, targets: Vec<&ContainerTarget>) {
        if targets.is_empty() {
            return;
        }
        let now = Instant::now();
        let room = self
            .cutoff
            .map_or(Duration::MAX, |cutoff| cutoff.saturating_duration_since(now + ENGINE_ALLOWANCE));
        let grace = self.grace.min(room);
        self.deadline = self.deadline.max(now + grace + ENGINE_ALLOWANCE);
        self.stops.start(targets, grace);
    }

    /// A client whose container is gone has one grace period to clear it away. One whose container stays is left.
    fn follow_containers(&mut self) {
        self.stops.advance();
        let kill_at = (Instant::now() + self.grace.max(ENGINE_ALLOWANCE))
            .min(self.deadline.checked_sub(KILL_ALLOWANCE).unwrap_or(self.deadline));
        self.awaited.retain_mut(|target| {
            let Some(stopped) = target.follows.as_ref().and_then(|id| self.stops.results.get(id)) else {
                return true;
            };
            (target.follows, target.kill_at) = (None, Some(kill_at));
            !stopped.outcome.is_failure()
        });
    }

    pub fn is_idle(&self) -> bool {
        self.awaited.is_empty() && !self.stops.is_busy()
    }

    /// Brings the deadline forward to `cutoff`, and each KILL with it.
    pub fn cut_off(&mut self, cutoff: Instant) {
        (self.cutoff, self.deadline) = (Some(cutoff), self.deadline.min(cutoff));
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

    pub fn wait_for_all(&mut self, until: Instant, interrupt: Option<BorrowedFd<'_>>) -> Wait {
        while self.stops.is_busy() {
            let mut polled = Vec::from_iter(interrupt.map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN)));
            if rustix::event::poll(&mut polled, Timespec::try_from(ENGINE_CHECK).ok().as_ref())
                .is_ok_and(|ready| ready > 0)
            {
                return Wait::Interrupted;
            }
            self.follow_containers();
            if Instant::now() >= until {
                self.forget_the_dead();
                return Wait::TimedOut;
            }
        }
        self.wait_for_processes(until, interrupt)
    }

    /// All have to die, so waiting for one after the other takes no longer than waiting for all at once.
    fn wait_for_processes(&mut self, until: Instant, interrupt: Option<BorrowedFd<'_>>) -> Wait {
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
