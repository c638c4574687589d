//! What a plan has to know about containers: the facts for `decide`, and which containers belong to what is ended.
//!
//! A container client is a command such as `docker run -i`. It is tied to its container if an id, a name or a label
//! shows that the two belong together.

use std::sync::Arc;

use itertools::Itertools;

use super::decide::ContainerFacts;
use super::facts::process_facts;
use super::target::TargetIds;
use crate::model::{Container, Process, ProcessId, marker};
use crate::survey::Snapshot;
use crate::verdict::{Server, State, Verdicts, holds_protected, is_used};

/// Whether the chance that a container serves others has been taken into account, or `decide` still has to check it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum UseByOthers {
    /// The container is the very server that is to be ended, or is a target already.
    Weighed,
    /// The container is merely below what is to be ended.
    NotWeighed,
}

/// The facts about a container and every process in it.
pub fn container_facts<'a>(
    container: &Container,
    use_by_others: UseByOthers,
    verdicts: &'a Verdicts,
) -> ContainerFacts<'a> {
    let snapshot = &verdicts.snapshot;
    let mut processes = Vec::new();
    for process in snapshot.inside(container) {
        let mut facts = process_facts(&process, None, verdicts);
        // No config on this machine names what is in a container, so a broken one hides nothing.
        facts.is_configured = true;
        processes.push(facts);
    }
    ContainerFacts {
        processes,
        holds_protected: holds_protected(container, snapshot),
        is_used: use_by_others == UseByOthers::NotWeighed && is_used(container, snapshot),
    }
}

/// The facts about the container that a server runs in, if it runs in one.
pub fn facts_for_server<'a>(server: &Server, verdicts: &'a Verdicts) -> Option<ContainerFacts<'a>> {
    Some(container_facts(server.container.as_ref()?, UseByOthers::Weighed, verdicts))
}

/// Whether the server is an untied container that is not active, and all of its possible clients are targets.
pub fn is_left_by_clients(server: &Server, planned: &TargetIds) -> bool {
    !server.possible_clients.is_empty()
        && server.state() != State::Active
        && server.possible_clients.iter().all(|client| planned.contains(client))
}

/// Whether the container is a target of the plan.
pub fn is_planned(container: &Container, planned: &TargetIds) -> bool {
    container.init().is_some_and(|init| planned.contains(&init))
}

/// Whether the process is the shim or conmon of a container that is a target, and so is left to the engine.
pub fn is_monitor_of_target(process: &Process, planned: &TargetIds, snapshot: &Snapshot) -> bool {
    snapshot.monitored_by(process).is_some_and(|container| is_planned(container, planned))
}

/// The container whose `wrap` label has this value, if exactly one has.
pub fn with_label<'a>(value: &str, snapshot: &'a Snapshot) -> Option<&'a Arc<Container>> {
    let labelled =
        snapshot.containers.iter().filter(|container| container.label(marker::LABEL) == Some(value));
    labelled.exactly_one().ok()
}

/// The init of each container whose client is surely among `processes`, with its tied or possible clients.
pub fn of_clients_among<'a>(
    processes: &'a [Arc<Process>],
    verdicts: &'a Verdicts,
) -> impl Iterator<Item = (ProcessId, &'a [ProcessId])> {
    let is_among = |client: &ProcessId| processes.iter().any(|process| process.id() == *client);
    let containers = verdicts.snapshot.containers.iter();
    let tied = containers.filter_map(|container| Some((container.init()?, &container.client[..])));
    let untied = verdicts.servers.iter().map(|server| (server.id(), &server.possible_clients[..]));
    tied.chain(untied).filter(move |(_, clients)| !clients.is_empty() && clients.iter().all(is_among))
}
