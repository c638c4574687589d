//! Corrects the verdicts on untied container clients and containers: no id, name or label shows which client started
//! which container.
//!
//! Docker keeps no record of which client made a container, so any client may belong to any container of its
//! image. Two facts narrow that down: a client has one container, and started before it. In this file, "client"
//! always means a container client.

use std::sync::Arc;

use itertools::Itertools;

use super::image::{image_name, may_run};
use super::untied;
use super::usage::{holds_protected, is_used};
use crate::model::{Container, Direction, Liveness, Persistence, Process, ProcessId};
use crate::survey::Snapshot;
use crate::verdict::reason::{NoWire, Proof, Reason, State, SuspectReason};
use crate::verdict::server::Server;
use crate::verdict::wire::{self, Wire};

/// An attached client whose container is not known.
struct UntiedClient {
    process: Arc<Process>,
    demand: Demand,
    /// The index of the server whose chain holds the client.
    server: Option<usize>,
}

/// What a client still wants from its container.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Demand {
    /// The client's input may be open, and then so is its container's.
    Feeding,
    /// The client's input is closed, and someone may still want its output.
    Draining,
    /// The client's wire is dead.
    Nothing,
}

/// A container that was started with a client, which is not known.
struct UntiedContainer<'a> {
    container: &'a Container,
    init: ProcessId,
    stdin: Liveness,
}

/// The untied containers of one image and the untied clients that may run it, each oldest first.
struct ImageGroup<'a> {
    containers: Vec<UntiedContainer<'a>>,
    clients: Vec<&'a UntiedClient>,
}

/// Spares each untied container that a live client may own, and each orphaned client whose container may be in use.
pub fn settle(servers: &mut [Server], snapshot: &Snapshot) {
    let mut containers = snapshot
        .containers
        .iter()
        .filter_map(|container| untied_container(container, snapshot))
        .collect_vec();
    if containers.is_empty() {
        return;
    }
    containers.sort_by_key(|untied| untied.init);
    let clients = snapshot.processes.values().filter_map(|process| untied_client(process, servers, snapshot));
    let clients = clients.sorted_by_key(|client| client.process.id()).collect_vec();
    let by_image = containers.into_iter().into_group_map_by(|untied| image_name(&untied.container.image));
    for containers in by_image.into_values() {
        let may_run_any = |client: &&UntiedClient| {
            containers.iter().any(|untied| may_run(&client.process, untied.container))
        };
        let clients = clients.iter().filter(may_run_any).collect();
        ImageGroup { containers, clients }.settle(servers, snapshot);
    }
}

fn untied_container<'a>(container: &'a Container, snapshot: &Snapshot) -> Option<UntiedContainer<'a>> {
    if !container.client.is_empty() || container.persistence == Some(Persistence::Detached) {
        return None;
    }
    let (stdin, _) = untied::wire(&snapshot.inside(container), snapshot)?.directions()?;
    Some(UntiedContainer { container, init: container.init()?, stdin })
}

fn untied_client(process: &Arc<Process>, servers: &[Server], snapshot: &Snapshot) -> Option<UntiedClient> {
    if !process.launch().is_attached_client() || process.container.is_some() {
        return None;
    }
    // Rootless Podman starts itself again, and the two processes are one client.
    if snapshot.parent(process).is_some_and(|parent| parent.program.argv == process.program.argv) {
        return None;
    }
    let server = servers.iter().position(|server| server.has_in_chain(process));
    let wire = match server {
        Some(index) => servers[index].wire.clone(),
        None => wire::of_process(process, snapshot),
    };
    let demand = match wire {
        Wire::Connected { input: Liveness::Dead, output: Liveness::Dead, .. } => Demand::Nothing,
        Wire::Connected { input: Liveness::Dead, .. } => Demand::Draining,
        Wire::Connected { .. } | Wire::Absent(Direction::In, NoWire::Terminal) => Demand::Feeding,
        Wire::Absent(..) => Demand::Draining,
    };
    Some(UntiedClient { process: process.clone(), demand, server })
}

impl ImageGroup<'_> {
    fn settle(&self, servers: &mut [Server], snapshot: &Snapshot) {
        for untied in &self.containers {
            let mut is_reachable = false;
            if let Some(index) = servers.iter().position(|server| server.id() == untied.init) {
                is_reachable = may_be_reached_otherwise(&servers[index].reason);
                self.inherit_protection(untied, index, servers);
                self.correct_reason(untied, &mut servers[index]);
            }
            let must_stay = is_reachable
                || is_used(untied.container, snapshot)
                || holds_protected(untied.container, snapshot);
            // A container with an open stdin has a feeding client, so it belongs to no orphaned one.
            if must_stay && untied.stdin != Liveness::Live {
                self.spare_clients_of(untied, servers);
            }
        }
    }

    /// The clients that started before the container, and so may have made it.
    fn clients_before(&self, untied: &UntiedContainer<'_>) -> impl Iterator<Item = &UntiedClient> {
        let start_ticks = untied.init.start_ticks;
        self.clients.iter().copied().filter(move |client| client.process.id().start_ticks <= start_ticks)
    }

    /// Copies protection, and the names that `--exclude` matches, to the container `servers[index]` from each older
    /// client whose input is closed.
    fn inherit_protection(&self, untied: &UntiedContainer<'_>, index: usize, servers: &mut [Server]) {
        let closed = self.clients_before(untied).filter(|client| client.demand != Demand::Feeding);
        for clients_index in closed.filter_map(|client| client.server) {
            let names = servers[clients_index].names.sparing.clone();
            servers[index].names.sparing.extend(names);
            servers[index].is_protected |= servers[clients_index].is_protected;
        }
    }

    /// Corrects the reason of the container's `server` by the clients, and sets its `possible_clients`.
    fn correct_reason(&self, untied: &UntiedContainer<'_>, server: &mut Server) {
        // `untied` leaves the number of clients in use at 0, since only this group knows it.
        if server.reason == Reason::StdinUnreadable(0) {
            let in_use = self.clients.iter().filter(|client| client.demand != Demand::Nothing).count();
            let has_client_for_each = in_use >= self.containers.len();
            server.reason =
                if has_client_for_each { Reason::ClientMayRemain } else { Reason::StdinUnreadable(in_use) };
            return;
        }
        if server.reason == Reason::ContainerIsFed {
            server.possible_clients = self.possible_clients(untied);
            return;
        }
        if !matches!(server.state(), State::Orphaned | State::Suspect) {
            return;
        }
        let may_have_feeding_client = self
            .oldest_unmatched_client()
            .is_some_and(|client| client.start_ticks <= untied.init.start_ticks);
        let may_have_draining_client =
            self.clients_before(untied).any(|client| client.demand == Demand::Draining);
        if server.state() == State::Orphaned && !may_have_feeding_client {
            server.possible_clients = self.possible_clients(untied);
        }
        if may_have_feeding_client || may_have_draining_client {
            server.reason = Reason::ClientMayRemain;
        }
    }

    /// The oldest feeding client that is left over when each is given a later container with an open stdin.
    ///
    /// The newest clients are matched first. An older client may own more of the containers, so this spares the most.
    fn oldest_unmatched_client(&self) -> Option<ProcessId> {
        let mut fed = self.containers.iter().filter(|untied| untied.stdin == Liveness::Live).rev().peekable();
        let mut oldest = None;
        for client in self.clients.iter().rev().filter(|client| client.demand == Demand::Feeding) {
            let client = client.process.id();
            if fed.next_if(|untied| untied.init.start_ticks >= client.start_ticks).is_none() {
                oldest = Some(client);
            }
        }
        oldest
    }

    /// The clients of which one has to be this container's. The list is empty if the container may have none.
    ///
    /// A container with an open stdin has a feeding client, and any other container has a client that does not feed.
    fn possible_clients(&self, untied: &UntiedContainer<'_>) -> Vec<ProcessId> {
        let is_fed = untied.stdin == Liveness::Live;
        let clients = self.clients.iter().filter(|client| (client.demand == Demand::Feeding) == is_fed);
        let clients = clients.map(|client| client.process.id()).collect_vec();
        let containers = self.containers.iter().filter(|other| other.stdin == untied.stdin);
        let inits = containers.map(|other| other.init).collect_vec();
        clients_by_start_order(untied.init, &inits, &clients)
    }

    /// Makes suspects of the orphaned clients that may be the container's, since they would pass TERM on to it.
    fn spare_clients_of(&self, untied: &UntiedContainer<'_>, servers: &mut [Server]) {
        for index in self.clients_before(untied).filter_map(|client| client.server) {
            if servers[index].state() == State::Orphaned {
                servers[index].reason = Reason::Suspect(Proof::WireIsDead, SuspectReason::ContainerMayBeUsed);
            }
        }
    }
}

/// The `clients` that can have made the container of `wanted`, which is among `inits`. Both lists are oldest first.
///
/// Each container uses up one client that started before it. Whenever that uses up all clients so far, none of
/// them can belong to a later container. So if things started in the order A 1 B C 2 3, container 1 is client A's,
/// and each of 2 and 3 is B's or C's.
fn clients_by_start_order(wanted: ProcessId, inits: &[ProcessId], clients: &[ProcessId]) -> Vec<ProcessId> {
    let mut possible = Vec::new();
    let mut used_up = 0;
    // The index of the first client that can still belong to a later container.
    let mut first_open = 0;
    for &init in inits {
        let started = clients.partition_point(|client| client.start_ticks <= init.start_ticks);
        if started == 0 {
            // The container is older than every client, and uses up none.
            continue;
        }
        if used_up == started {
            // There are more containers than clients, and any of them may be the one without.
            return Vec::new();
        }
        if init == wanted {
            possible = clients[first_open..started].to_vec();
        }
        used_up += 1;
        if used_up == started {
            first_open = started;
        }
    }
    possible
}

/// Whether a container with this reason may have users who do not need its stdin.
fn may_be_reached_otherwise(reason: &Reason) -> bool {
    match reason {
        Reason::Suspect(_, suspect_reason) => *suspect_reason != SuspectReason::OnlyPossible,
        _ => reason.state() == State::Service,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// In `order`, a letter is the start of a client and a digit that of a container.
    fn possible(order: &str, container: char) -> String {
        let id = |name: char| ProcessId { start_ticks: order.find(name).unwrap() as u64, pid: name as i32 };
        let inits = order.chars().filter(char::is_ascii_digit).map(id).collect_vec();
        let clients = order.chars().filter(char::is_ascii_uppercase).map(id).collect_vec();
        let found = clients_by_start_order(id(container), &inits, &clients);
        found.iter().map(|client| client.pid as u8 as char).collect()
    }

    #[test]
    fn the_order_of_starts_tells_which_clients_a_container_can_have() {
        for (order, container, expected) in [
            ("A1BC23", '1', "A"),
            ("A1BC23", '2', "BC"),
            ("A1BC23", '3', "BC"),
            ("AB1C2", '1', "AB"),
            ("AB1C2", '2', "ABC"),
            ("1A2", '1', ""),
            ("1A2", '2', "A"),
            ("A12", '1', ""),
            ("A12", '2', ""),
        ] {
            assert_eq!(possible(order, container), expected, "{container} in {order}");
        }
    }
}
