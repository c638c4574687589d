//! Clients and containers that nothing ties. Each may be the other's, and so has a say in the other's verdict.
//!
//! Two facts are certain: a client has one container, and started before it.

use std::sync::Arc;

use itertools::Itertools;

use super::container::{self, image_name, may_run};
use super::reason::{Hesitation, NoWire, Proof, Reason, State};
use super::server::Server;
use super::wire::{self, Wire};
use crate::model::{Container, Direction, Lasting, Liveness, Process, ProcessId};
use crate::survey::Snapshot;

struct LooseClient<'a> {
    process: &'a Process,
    demand: Demand,
    /// The index of its own server.
    row: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Demand {
    /// Its input may be open, and then so is its container's.
    Feeding,
    /// Its input has ended, and someone may still want its output.
    Draining,
    Nothing,
}

struct LooseContainer<'a> {
    container: &'a Container,
    init: ProcessId,
    stdin: Liveness,
}

pub fn settle(servers: &mut [Server], snapshot: &Snapshot) {
    let containers =
        snapshot.containers.iter().filter_map(|container| loose_container(container, snapshot)).collect_vec();
    if containers.is_empty() {
        return;
    }
    let clients = snapshot.processes.values().filter_map(|process| loose_client(process, servers, snapshot));
    let clients = clients.sorted_by_key(|client| client.process.id()).collect_vec();
    for copies in containers
        .iter()
        .sorted_by_key(|copy| copy.init)
        .into_group_map_by(|copy| image_name(&copy.container.image))
        .into_values()
    {
        let clients =
            clients.iter().filter(|client| may_run(client.process, copies[0].container)).collect_vec();
        for copy in &copies {
            let row = servers.iter().position(|server| server.id() == copy.init);
            let is_reachable = row.is_some_and(|row| may_be_reached_otherwise(&servers[row].reason));
            if let Some(row) = row {
                settle_container(row, copy, &copies, &clients, servers);
            }
            let is_used = is_reachable
                || container::is_used(copy.container, snapshot)
                || container::holds_protected(copy.container, snapshot);
            if is_used && copy.stdin != Liveness::Live {
                spare_clients_before(copy, &clients, servers);
            }
        }
    }
}

fn may_be_reached_otherwise(reason: &Reason) -> bool {
    match reason {
        Reason::Doubted(_, hesitation) => *hesitation != Hesitation::OnlyALead,
        _ => reason.state() == State::Service,
    }
}

fn loose_container<'a>(container: &'a Container, snapshot: &Snapshot) -> Option<LooseContainer<'a>> {
    (container.client.is_empty() && container.lasting != Some(Lasting::Detached)).then_some(())?;
    let (stdin, _) = container::wire(&snapshot.inside(container), snapshot)?.directions()?;
    Some(LooseContainer { container, init: container.init()?, stdin })
}

fn loose_client<'a>(
    process: &'a Arc<Process>,
    servers: &[Server],
    snapshot: &Snapshot,
) -> Option<LooseClient<'a>> {
    let is_second_half =
        snapshot.parent(process).is_some_and(|parent| parent.program.argv == process.program.argv);
    (process.launch().is_attached_client() && process.container.is_none() && !is_second_half).then_some(())?;
    let row = servers.iter().position(|server| server.chain.iter().any(|link| link.id() == process.id()));
    let own_wire = || wire::of(process, std::slice::from_ref(process), &[process.pid()].into(), snapshot);
    let demand = match row.map_or_else(own_wire, |row| servers[row].wire.clone()) {
        Wire::Connected { input: Liveness::Dead, output: Liveness::Dead, .. } => Demand::Nothing,
        Wire::Connected { input: Liveness::Dead, .. } => Demand::Draining,
        Wire::Connected { .. } | Wire::Absent(Direction::In, NoWire::Terminal) => Demand::Feeding,
        Wire::Absent(..) => Demand::Draining,
    };
    Some(LooseClient { process, demand, row })
}

/// `copies` and `clients` are those of its image, oldest first.
fn settle_container(
    row: usize,
    own: &LooseContainer<'_>,
    copies: &[&LooseContainer<'_>],
    clients: &[&LooseClient<'_>],
    servers: &mut [Server],
) {
    let older =
        clients.iter().filter(|client| client.process.id().start_ticks <= own.init.start_ticks).collect_vec();
    for client in
        older.iter().filter(|client| client.demand != Demand::Feeding).filter_map(|client| client.row)
    {
        let (names, is_protected) = (servers[client].names.sparing.clone(), servers[client].is_protected);
        servers[row].names.sparing.extend(names);
        servers[row].is_protected |= is_protected;
    }
    let server = &mut servers[row];
    if server.reason == Reason::StdinUnreadable(0) {
        let in_use = clients.iter().filter(|client| client.demand != Demand::Nothing).count();
        server.reason =
            if in_use >= copies.len() { Reason::ClientMayRemain } else { Reason::StdinUnreadable(in_use) };
    } else if server.reason == Reason::ContainerIsFed {
        server.possible_clients = possible_clients(own, copies, clients);
    } else if matches!(server.state(), State::Orphaned | State::Suspect) {
        let has_unaccounted = oldest_unaccounted(copies, clients)
            .is_some_and(|client| client.start_ticks <= own.init.start_ticks);
        if server.state() == State::Orphaned && !has_unaccounted {
            server.possible_clients = possible_clients(own, copies, clients);
        }
        if has_unaccounted || older.iter().any(|client| client.demand == Demand::Draining) {
            server.reason = Reason::ClientMayRemain;
        }
    }
}

/// Each client that feeds is given a later container that is fed. The youngest choose first, so the oldest are left.
fn oldest_unaccounted(copies: &[&LooseContainer<'_>], clients: &[&LooseClient<'_>]) -> Option<ProcessId> {
    let mut fed = copies.iter().filter(|copy| copy.stdin == Liveness::Live).rev().peekable();
    let mut oldest = None;
    for client in clients
        .iter()
        .filter(|client| client.demand == Demand::Feeding)
        .rev()
        .map(|client| client.process.id())
    {
        if fed.next_if(|copy| copy.init.start_ticks >= client.start_ticks).is_none() {
            oldest = Some(client);
        }
    }
    oldest
}

/// The clients of which one has to be this container's. Empty if it may have had none.
fn possible_clients(
    own: &LooseContainer<'_>,
    copies: &[&LooseContainer<'_>],
    clients: &[&LooseClient<'_>],
) -> Vec<ProcessId> {
    let mut alike = clients
        .iter()
        .filter(|client| (client.demand == Demand::Feeding) == (own.stdin == Liveness::Live))
        .map(|client| client.process.id())
        .peekable();
    let (mut waiting, mut served, mut has_seen_client, mut owners) = (Vec::new(), 0, false, Vec::new());
    for copy in copies.iter().filter(|copy| copy.stdin == own.stdin) {
        waiting.extend(alike.peeking_take_while(|client| client.start_ticks <= copy.init.start_ticks));
        if waiting.is_empty() && has_seen_client {
            // More containers than clients, and any of them may be the odd one.
            return Vec::new();
        }
        has_seen_client |= !waiting.is_empty();
        if copy.init == own.init {
            owners.clone_from(&waiting);
        }
        served += 1;
        if served >= waiting.len() {
            (waiting, served) = (Vec::new(), 0);
        }
    }
    owners
}

fn spare_clients_before(copy: &LooseContainer<'_>, clients: &[&LooseClient<'_>], servers: &mut [Server]) {
    let older = clients.iter().filter(|client| client.process.id().start_ticks <= copy.init.start_ticks);
    for row in older.filter_map(|client| client.row) {
        if servers[row].state() == State::Orphaned {
            servers[row].reason = Reason::Doubted(Proof::WireIsDead, Hesitation::ContainerMayBeUsed);
        }
    }
}
