//! Probes the candidates' pipes and sockets, and searches for the processes that hold their far endpoints.
//!
//! A candidate is a process that may be a server or a server's launcher. Only the probes, which query the kernel, say
//! whether its wire is dead. The search only finds out who holds a live wire.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use super::reader::Reader;
use crate::config::Rules;
use crate::evidence::wiring::{control_descriptors, may_have_moved};
use crate::model::{Descriptor, Direction, Endpoint, Liveness, Pid, Process, ProcessId, Socket, Wires};

/// The most processes to search for a wire's holder. Naming a holder changes no state, so the search can be
/// bounded.
const MAX_SEARCHED: usize = 1000;

/// The descriptors of a process that may be its wire: stdin, stdout and a browser's debugging pipe, and all above 2 if
/// the program may have moved its wire to other numbers.
fn wire_descriptors<'a>(
    process: &'a Process,
    rules: &Rules,
) -> impl Iterator<Item = &'a Descriptor> + use<'a> {
    let (has_moved, control) = (may_have_moved(process, rules), control_descriptors(process));
    process.each_descriptor().filter(move |descriptor| {
        (has_moved && descriptor.number > 2) || control.iter().any(|(number, _)| *number == descriptor.number)
    })
}

/// Probes these descriptors of the processes `in_trees`: every socket, the pipes on stdin and stdout and, of the
/// `candidates`, any other pipe that may be the wire.
pub fn probe(
    processes: &BTreeMap<Pid, Arc<Process>>,
    candidates: &HashSet<Pid>,
    in_trees: &HashSet<Pid>,
    reader: &Arc<Reader>,
) -> Wires {
    let mut held: Vec<(ProcessId, Descriptor)> = Vec::new();
    for (&pid, process) in processes.iter().filter(|(pid, _)| in_trees.contains(pid)) {
        let is_pipe =
            |descriptor: &&Descriptor| matches!(descriptor.fd_target.endpoint(), Some(Endpoint::Pipe { .. }));
        let is_socket =
            |descriptor: &&Descriptor| matches!(descriptor.fd_target.endpoint(), Some(Endpoint::Socket(_)));
        let pipes = wire_descriptors(process, &reader.rules)
            .filter(|descriptor| descriptor.number < 2 || candidates.contains(&pid))
            .filter(is_pipe);
        let sockets = process.each_descriptor().filter(is_socket);
        held.extend(pipes.chain(sockets).map(|descriptor| (process.id(), descriptor.clone())));
    }
    reader.system.probe_together(&held).unwrap_or_else(|| probe_each(held, reader))
}

/// Probes the pipes on threads that can time out, and then all sockets in one call.
fn probe_each(held: Vec<(ProcessId, Descriptor)>, reader: &Arc<Reader>) -> Wires {
    let mut pipes: HashMap<Endpoint, Vec<(Pid, Descriptor)>> = HashMap::new();
    let mut socket_holders = HashMap::new();
    for (holder, descriptor) in held {
        match descriptor.fd_target.endpoint() {
            Some(Endpoint::Socket(handle)) => {
                _ = socket_holders.insert(handle, (holder.pid, descriptor.number))
            }
            Some(pipe) => pipes.entry(pipe).or_default().push((holder.pid, descriptor)),
            None => {}
        }
    }
    // A pipe can be probed through any process that holds it, so the holders are tried until one gives a result.
    let probed = reader.filter_map(pipes.into_iter().collect(), |reader, (endpoint, holders)| {
        let mut answers = holders.iter().map(|(pid, descriptor)| reader.system.probe_pipe(*pid, descriptor));
        Some((*endpoint, answers.find(|liveness| *liveness != Liveness::Unknown)?))
    });
    Wires {
        pipes: probed.into_iter().collect(),
        sockets: reader.system.sockets(&socket_holders),
        ..Wires::default()
    }
}

/// Returns the far endpoints of the candidates' live wires that nobody in `processes` holds. Each maps to a candidate
/// that holds the near endpoint.
pub fn unheld(
    processes: &BTreeMap<Pid, Arc<Process>>,
    candidates: &HashSet<Pid>,
    wires: &Wires,
    rules: &Rules,
) -> HashMap<Endpoint, Pid> {
    let mut wanted = HashMap::new();
    for process in candidates.iter().filter_map(|pid| processes.get(pid)) {
        if process.endpoint(0).is_some() || may_have_moved(process, rules) {
            let endpoints =
                wire_descriptors(process, rules).filter_map(|descriptor| descriptor.fd_target.endpoint());
            wanted.extend(
                endpoints.filter_map(|endpoint| Some((live_far_endpoint(endpoint, wires)?, process.pid()))),
            );
        }
    }
    for held in processes.values().flat_map(|process| process.endpoints()) {
        wanted.remove(&held);
    }
    wanted
}

/// The far endpoint of a live pipe or socket pair. A connection to a listener is no wire, and has none.
fn live_far_endpoint(endpoint: Endpoint, wires: &Wires) -> Option<Endpoint> {
    let is_dialled = matches!(wires.socket(endpoint), Some(Socket::Stream { listener_name: Some(_), .. }));
    let is_live = [Direction::In, Direction::Out]
        .iter()
        .any(|direction| wires.liveness(endpoint, *direction) == Liveness::Live);
    if is_live && !is_dialled { wires.far_endpoint(endpoint) } else { None }
}

/// The processes to search for the `wanted` endpoints: known hosts first, then those whose PIDs are nearest to
/// the servers', since a host has often started shortly before its server.
pub fn likely_holders(wanted: &HashMap<Endpoint, Pid>, hosts: &[Pid], all: &[Pid]) -> Vec<Pid> {
    let mut servers: Vec<Pid> = wanted.values().copied().collect();
    servers.sort_unstable();
    let distance = |pid: &Pid| {
        let after = servers.partition_point(|server| server < pid);
        servers[after.saturating_sub(1)..].iter().take(2).map(|server| server.abs_diff(*pid)).min()
    };
    let mut nearest = all.to_vec();
    nearest.sort_by_cached_key(distance);
    hosts.iter().copied().chain(nearest).take(MAX_SEARCHED).collect()
}

/// Returns the `pids` that hold one of the endpoints. With handle tables, as on Windows, the result is empty: the
/// search would have to copy every handle of every process.
pub fn holders_among(pids: Vec<Pid>, endpoints: &HashSet<Endpoint>, reader: &Arc<Reader>) -> Vec<Pid> {
    if endpoints.is_empty() || reader.system.capabilities().handle_tables {
        return Vec::new();
    }
    let endpoints = endpoints.clone();
    reader.filter_map(pids, move |reader, &pid| {
        let holds_one =
            reader.system.descriptors(pid)?.endpoints().any(|endpoint| endpoints.contains(&endpoint));
        if holds_one { Some(pid) } else { None }
    })
}
