//! Has the engines stop containers, all at the same time, and confirms that each is gone.
//!
//! An engine is Docker or Podman, and a container's init is its first process. A container is "out of sight" if the
//! scan could not find its processes on this machine, as when they run in a virtual machine. Its `place` is then
//! `None`.

use std::collections::HashMap;
use std::io;
use std::time::{Duration, Instant};

use itertools::Itertools;

use crate::engines::{Call, Response, parse_container_ids};
use crate::model::{ContainerId, Engine, EngineKind, Outcome, Pid, ProcessId};
use crate::os::System;
use crate::plan::{ContainerTarget, Plan};

/// The time that a sweep leaves for an engine to answer, on top of the grace period.
pub const ENGINE_ALLOWANCE: Duration = Duration::from_secs(2);
/// How often a waiting sweep checks whether an engine has answered.
pub const ENGINE_CHECK_INTERVAL: Duration = Duration::from_millis(10);

/// The result of stopping one container.
#[derive(Clone, Debug)]
pub struct ContainerResult {
    /// What became of the container. An engine does not report whether it needed KILL, so this is never `Killed`.
    pub outcome: Outcome,
    /// Why the stop failed, in words for people.
    pub complaint: Option<String>,
}

/// Containers of one engine that are stopped by one run of its CLI.
struct Batch {
    targets: Vec<ContainerTarget>,
    /// The run of the CLI that is under way.
    call: Call,
    step: Step,
}

/// The command that a batch is waiting for.
enum Step {
    /// `stop`.
    Stopping,
    /// `ps`, which lists the containers that still run. It is needed for those whose processes are out of sight.
    Listing { stop_complaint: String },
}

/// The containers that one sweep is stopping, and the results of those that it is done with.
pub struct ContainerStops<'a> {
    system: &'a dyn System,
    batches: Vec<Batch>,
    results: HashMap<ContainerId, ContainerResult>,
}

/// How many containers one run of the CLI is sure to stop at the same time.
fn batch_size(kind: EngineKind) -> usize {
    match kind {
        EngineKind::Docker => 50,
        EngineKind::Podman => 4,
    }
}

impl<'a> ContainerStops<'a> {
    pub fn new(system: &'a dyn System) -> Self {
        Self { system, batches: Vec::new(), results: HashMap::new() }
    }

    /// Whether any engine has yet to answer.
    pub fn is_busy(&self) -> bool {
        !self.batches.is_empty()
    }

    /// Returns the containers that have no outcome yet.
    pub fn awaited(&self) -> impl Iterator<Item = &ContainerTarget> {
        self.batches.iter().flat_map(|batch| &batch.targets)
    }

    /// Returns the PIDs of the CLIs that are running.
    pub fn cli_pids(&self) -> impl Iterator<Item = Pid> {
        self.batches.iter().map(|batch| batch.call.pid())
    }

    /// Returns the container's outcome, once it has one.
    pub fn outcome(&self, id: &ContainerId) -> Option<Outcome> {
        self.results.get(id).map(|stopped| stopped.outcome)
    }

    /// Tells the engines to stop the targets, and returns the time by which they should have answered.
    ///
    /// The grace period is shortened as far as is needed to be done by `cutoff`.
    pub fn start(
        &mut self,
        targets: Vec<&ContainerTarget>,
        grace: Duration,
        cutoff: Option<Instant>,
    ) -> Instant {
        let now = Instant::now();
        let grace = match cutoff {
            Some(cutoff) => grace.min(cutoff.saturating_duration_since(now + ENGINE_ALLOWANCE)),
            None => grace,
        };
        self.start_batches(targets, grace);
        now + grace + ENGINE_ALLOWANCE
    }

    fn start_batches(&mut self, targets: Vec<&ContainerTarget>, grace: Duration) {
        // A container that has been restarted since the scan has the same ID, but another init and container client.
        // So the engine is not told to stop a container whose scanned init has exited.
        let (gone, running): (Vec<_>, Vec<_>) =
            targets.into_iter().partition(|target| self.has_exited(target));
        for target in gone {
            self.record(target, Outcome::AlreadyGone, None);
        }
        // The engines take whole seconds, so round up.
        let seconds = grace.as_secs() + u64::from(grace.subsec_nanos() > 0);
        for (engine, targets) in running.into_iter().into_group_map_by(|target| &target.container.engine) {
            for batch in targets.chunks(batch_size(engine.kind)) {
                self.start_batch(engine, batch, seconds);
            }
        }
    }

    fn start_batch(&mut self, engine: &Engine, targets: &[&ContainerTarget], seconds: u64) {
        let ids = targets.iter().map(|target| target.container.id.as_str()).collect_vec();
        match Call::start(engine, &["stop", "-t", &seconds.to_string()], &ids) {
            Ok(call) => self.batches.push(Batch {
                targets: targets.iter().copied().cloned().collect(),
                call,
                step: Step::Stopping,
            }),
            Err(error) => {
                let outcome = if error.kind() == io::ErrorKind::PermissionDenied {
                    Outcome::Denied
                } else {
                    Outcome::Survived
                };
                for target in targets {
                    self.record(target, outcome, Some(error.to_string()));
                }
            }
        }
    }

    /// Takes in the answers that have come, without blocking.
    pub fn advance(&mut self) {
        for mut batch in std::mem::take(&mut self.batches) {
            match batch.call.response_by(Instant::now()) {
                Ok(None) => self.batches.push(batch),
                Ok(Some(response)) => match batch.step {
                    Step::Stopping => self.after_stop(batch.targets, response),
                    Step::Listing { stop_complaint } => {
                        self.after_listing(&batch.targets, &response, &stop_complaint)
                    }
                },
                Err(error) => self.conclude(&batch.targets, None, &error.to_string()),
            }
        }
    }

    /// Stops waiting for the engines, and returns the result of every container of the plan. Each container's outcome
    /// is also entered in `process_outcomes`, for all of its processes.
    pub fn finish(
        &mut self,
        plan: &Plan,
        process_outcomes: &mut HashMap<ProcessId, Outcome>,
    ) -> HashMap<ContainerId, ContainerResult> {
        self.advance();
        for batch in std::mem::take(&mut self.batches) {
            self.conclude(&batch.targets, None, "it had not answered by the end");
        }
        for target in plan.containers() {
            let untried = ContainerResult { outcome: Outcome::Survived, complaint: None };
            let outcome = self.results.entry(target.container.id.clone()).or_insert(untried).outcome;
            process_outcomes.extend(target.processes.iter().map(|process| (process.id(), outcome)));
        }
        std::mem::take(&mut self.results)
    }

    /// Checks which targets are gone, since the exit status of `stop` proves nothing either way. If the processes of
    /// any are out of sight, the engine is first asked which containers still run.
    fn after_stop(&mut self, targets: Vec<ContainerTarget>, response: Response) {
        let Some(out_of_sight) = targets.iter().find(|target| target.container.place.is_none()) else {
            return self.conclude(&targets, None, &response.complaint);
        };
        match Call::start(&out_of_sight.container.engine, &["ps", "--quiet", "--no-trunc"], &[]) {
            Ok(call) => {
                let step = Step::Listing { stop_complaint: response.complaint };
                self.batches.push(Batch { targets, call, step });
            }
            Err(error) => self.conclude(&targets, None, &error.to_string()),
        }
    }

    fn after_listing(&mut self, targets: &[ContainerTarget], listing: &Response, stop_complaint: &str) {
        match parse_container_ids(listing) {
            Ok(running) => self.conclude(targets, Some(&running), stop_complaint),
            Err(error) => self.conclude(targets, None, &format!("its end cannot be confirmed: {error}")),
        }
    }

    /// Records each target as terminated if there is proof that it is gone, and otherwise as having survived.
    ///
    /// For a container whose processes are in sight, the kernel gives the proof. For any other, only the engine's
    /// list of the containers that are `running` can.
    fn conclude(&mut self, targets: &[ContainerTarget], running: Option<&[ContainerId]>, complaint: &str) {
        let complaint = if complaint.is_empty() { None } else { Some(complaint.to_owned()) };
        for target in targets {
            let is_unlisted = target.container.place.is_none()
                && running.is_some_and(|ids| !ids.contains(&target.container.id));
            if is_unlisted || self.has_exited(target) {
                self.record(target, Outcome::Terminated, None);
            } else {
                self.record(target, Outcome::Survived, complaint.clone());
            }
        }
    }

    /// Whether the container's init was in sight, and has died.
    fn has_exited(&self, target: &ContainerTarget) -> bool {
        target.container.init().is_some_and(|init| matches!(self.system.run_state(init), Ok(None)))
    }

    fn record(&mut self, target: &ContainerTarget, outcome: Outcome, complaint: Option<String>) {
        self.results.insert(target.container.id.clone(), ContainerResult { outcome, complaint });
    }
}
