//! Has the engines stop containers, all at the same time, and confirms that each is gone.

use std::collections::HashMap;
use std::io;
use std::time::{Duration, Instant};

use itertools::Itertools;

use crate::engines::{Call, Response, ids_in};
use crate::model::{ContainerId, Engine, EngineKind, Outcome, Pid};
use crate::os::System;
use crate::plan::ContainerTarget;

#[derive(Clone, Debug)]
pub struct Stopped {
    /// An engine does not tell whether it came to KILL, so this is never `Killed`.
    pub outcome: Outcome,
    /// Why it failed. For people.
    pub complaint: Option<String>,
}

/// The containers of one call.
struct Batch {
    targets: Vec<ContainerTarget>,
    call: Call,
    /// What `stop` has said. Once this is set, `call` asks which containers still run.
    complaint: Option<String>,
}

pub struct Stops<'a> {
    system: &'a dyn System,
    batches: Vec<Batch>,
    pub results: HashMap<ContainerId, Stopped>,
}

/// How many containers one run of the CLI is sure to stop at the same time.
fn batch_size(kind: EngineKind) -> usize {
    match kind {
        EngineKind::Docker => 50,
        EngineKind::Podman => 4,
    }
}

impl<'a> Stops<'a> {
    pub fn new(system: &'a dyn System) -> Self {
        Self { system, batches: Vec::new(), results: HashMap::new() }
    }

    pub fn is_busy(&self) -> bool {
        !self.batches.is_empty()
    }

    pub fn awaited(&self) -> impl Iterator<Item = &ContainerTarget> {
        self.batches.iter().flat_map(|batch| &batch.targets)
    }

    /// The CLIs that run just now.
    pub fn children(&self) -> impl Iterator<Item = Pid> {
        self.batches.iter().map(|batch| batch.call.pid())
    }

    pub fn start(&mut self, targets: Vec<&ContainerTarget>, grace: Duration) {
        // One that has been started again since the look has the same ID, and another client.
        let (gone, running): (Vec<_>, Vec<_>) =
            targets.into_iter().partition(|target| self.has_exited(target));
        gone.into_iter().for_each(|target| self.record(target, Outcome::AlreadyGone, None));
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
                complaint: None,
            }),
            Err(error) => {
                let outcome = if error.kind() == io::ErrorKind::PermissionDenied {
                    Outcome::Denied
                } else {
                    Outcome::Survived
                };
                targets.iter().for_each(|target| self.record(target, outcome, Some(error.to_string())));
            }
        }
    }

    /// Never blocks.
    pub fn advance(&mut self) {
        for mut batch in std::mem::take(&mut self.batches) {
            match batch.call.response_by(Instant::now()) {
                Ok(None) => self.batches.push(batch),
                Ok(Some(response)) => self.follow_up(batch, response),
                Err(error) => self.conclude(&batch.targets, None, &error.to_string()),
            }
        }
    }

    pub fn give_up(&mut self) {
        self.advance();
        for batch in std::mem::take(&mut self.batches) {
            self.conclude(&batch.targets, None, "it had not answered by the end");
        }
    }

    /// The exit status of `stop` proves nothing, either way.
    fn follow_up(&mut self, Batch { targets, complaint, .. }: Batch, response: Response) {
        if let Some(complaint) = complaint {
            return match ids_in(&response) {
                Ok(running) => self.conclude(&targets, Some(&running), &complaint),
                Err(error) => self.conclude(&targets, None, &format!("its end cannot be confirmed: {error}")),
            };
        }
        let Some(unseen) = targets.iter().find(|target| target.container.place.is_none()) else {
            return self.conclude(&targets, None, &response.complaint);
        };
        match Call::start(&unseen.container.engine, &["ps", "--quiet", "--no-trunc"], &[]) {
            Ok(call) => self.batches.push(Batch { targets, call, complaint: Some(response.complaint) }),
            Err(error) => self.conclude(&targets, None, &error.to_string()),
        }
    }

    /// The kernel tells of a container in sight. Of any other, only the engine's list of those `running` can.
    fn conclude(&mut self, targets: &[ContainerTarget], running: Option<&[ContainerId]>, complaint: &str) {
        for target in targets {
            let is_unlisted = target.container.place.is_none()
                && running.is_some_and(|ids| !ids.contains(&target.container.id));
            if is_unlisted || self.has_exited(target) {
                self.record(target, Outcome::Terminated, None);
            } else {
                self.record(
                    target,
                    Outcome::Survived,
                    Some(complaint.to_owned()).filter(|text| !text.is_empty()),
                );
            }
        }
    }

    fn has_exited(&self, target: &ContainerTarget) -> bool {
        target.container.init().is_some_and(|init| matches!(self.system.run_state(init), Ok(None)))
    }

    fn record(&mut self, target: &ContainerTarget, outcome: Outcome, complaint: Option<String>) {
        self.results.insert(target.container.id.clone(), Stopped { outcome, complaint });
    }
}
