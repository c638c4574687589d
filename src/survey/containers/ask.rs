//! Asks every engine about its containers, all at the same time.
//!
//! An engine is one Docker or Podman. A monitor is the parent of a container's first process. A claimant is a container
//! client whose command line identifies its container, by a label, a name or an ID file.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::anyhow;
use itertools::Itertools;

use super::processes::{Monitor, RunClient};
use crate::engines::{self, ContainerReference, InspectResult, WantedContainers};
use crate::model::Engine;
use crate::os::map_with_timeout;
use crate::survey::reader::Reader;

/// The time that a call gets for starting, beyond the timeout after which it gives up by itself.
const SPAWN_ALLOWANCE: Duration = Duration::from_secs(1);

/// The answer of each engine that was asked.
pub type Answers = HashMap<Arc<Engine>, anyhow::Result<InspectResult>>;

/// Asks about the containers of the `monitors`, and about those that the `claimants` have named.
pub fn ask_all(
    monitors: &[Monitor],
    claimants: &[&RunClient],
    timeout: Duration,
    reader: &Reader,
) -> Answers {
    let questions = questions(monitors, claimants).into_iter().collect_vec();
    let asked = questions.iter().map(|(engine, _)| engine.clone()).collect_vec();
    let rules = reader.rules.clone();
    // In parallel, so that a hung engine delays no other. Even starting a CLI can hang, if it is on a dead mount.
    let answers = map_with_timeout(
        &reader.thread_pool,
        questions,
        timeout + SPAWN_ALLOWANCE,
        move |(engine, wanted)| engines::ask(engine, wanted, timeout, &rules),
    );
    let or_fault =
        |answer: Option<_>| answer.unwrap_or_else(|| Err(anyhow!("it could not be started in time")));
    asked.into_iter().zip(answers.into_iter().map(or_fault)).collect()
}

/// Returns the containers to ask each engine about.
fn questions(monitors: &[Monitor], claimants: &[&RunClient]) -> HashMap<Arc<Engine>, WantedContainers> {
    let mut questions: HashMap<Arc<Engine>, WantedContainers> = HashMap::new();
    for monitor in monitors {
        for engine in &monitor.engines {
            let wanted = questions.entry(engine.clone()).or_default();
            wanted.references.push(monitor.container.as_str().to_owned());
            wanted.commands = true;
        }
    }
    for client in claimants {
        let Some(engine) = &client.engine else { continue };
        let wanted = questions.entry(engine.clone()).or_default();
        match &client.claim {
            Some(ContainerReference::WrapLabel(_)) => wanted.wrapped = true,
            Some(ContainerReference::Name(name)) => wanted.references.push(name.clone()),
            _ => wanted.references.extend(client.recorded_id.iter().map(|id| id.as_str().to_owned())),
        }
    }
    questions
}
