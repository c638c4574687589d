//! Asks the kernel about the candidates' pipes and sockets, and looks for whoever holds their far ends.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use super::census::Reader;
use crate::config::Rules;
use crate::evidence::wiring::{control_descriptors, may_have_moved};
use crate::model::{Descriptor, Direction, End, Liveness, Pid, Process, Socket, Wires};

/// Naming a holder changes no state, so the search for one is bounded.
const MAX_SEARCHED: usize = 1000;

fn wire_descriptors<'a>(
    process: &'a Process,
    rules: &Rules,
) -> impl Iterator<Item = &'a Descriptor> + use<'a> {
    let (has_moved, control) = (may_have_moved(process, rules), control_descriptors(process));
    process.each_descriptor().filter(move |descriptor| {
        (has_moved && descriptor.number > 2) || control.iter().any(|(number, _)| *number == descriptor.number)
    })
}

/// Probes the wires of `candidates` and the stdio of all `in_trees`, and describes every socket of theirs.
pub fn probe(
    processes: &BTreeMap<Pid, Arc<Process>>,
    candidates: &HashSet<Pid>,
    in_trees: &HashSet<Pid>,
    reader: &Arc<Reader>,
) -> Wires {
    let mut pipes: HashMap<End, Vec<(Pid, Descriptor)>> = HashMap::new();
    let mut socket_holders = HashMap::new();
    for (&pid, process) in processes.iter().filter(|(pid, _)| in_trees.contains(pid)) {
        for descriptor in wire_descriptors(process, &reader.rules)
            .filter(|descriptor| descriptor.number < 2 || candidates.contains(&pid))
        {
            if let Some(end @ End::Pipe { .. }) = descriptor.opened.end() {
                pipes.entry(end).or_default().push((pid, descriptor.clone()));
            }
        }
        for descriptor in process.each_descriptor() {
            if let Some(End::Socket(handle)) = descriptor.opened.end() {
                socket_holders.insert(handle, (pid, descriptor.number));
            }
        }
    }
    let probed = reader.filter_map(pipes.into_iter().collect(), |reader, (end, holders)| {
        let mut answers = holders.iter().map(|(pid, descriptor)| reader.system.probe_pipe(*pid, descriptor));
        Some((*end, answers.find(|liveness| *liveness != Liveness::Unknown)?))
    });
    Wires { pipes: probed.into_iter().collect(), sockets: reader.system.sockets(&socket_holders) }
}

/// The far ends of live wires that nobody in `processes` holds, each with a process on the near end.
pub fn unheld(
    processes: &BTreeMap<Pid, Arc<Process>>,
    candidates: &HashSet<Pid>,
    wires: &Wires,
    rules: &Rules,
) -> HashMap<End, Pid> {
    let mut wanted = HashMap::new();
    for process in candidates.iter().filter_map(|pid| processes.get(pid)) {
        if process.end(0).is_some() || may_have_moved(process, rules) {
            let ends = wire_descriptors(process, rules).filter_map(|descriptor| descriptor.opened.end());
            wanted.extend(ends.filter_map(|end| Some((live_far_end(end, wires)?, process.pid()))));
        }
    }
    for held in processes.values().flat_map(|process| process.ends()) {
        wanted.remove(&held);
    }
    wanted
}

fn live_far_end(end: End, wires: &Wires) -> Option<End> {
    let is_dialled = matches!(wires.socket(end), Some(Socket::Stream { dialled: Some(_), .. }));
    let is_live =
        [Direction::In, Direction::Out].iter().any(|way| wires.liveness(end, *way) == Liveness::Live);
    wires.far_end(end).filter(|_| is_live && !is_dialled)
}

/// Looks at known hosts first, then at the processes started nearest to the servers.
pub fn likely_holders(wanted: &HashMap<End, Pid>, hosts: &[Pid], all: &[Pid]) -> Vec<Pid> {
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

pub fn holders_among(pids: Vec<Pid>, ends: &HashSet<End>, reader: &Arc<Reader>) -> Vec<Pid> {
    if ends.is_empty() {
        return Vec::new();
    }
    let ends = ends.clone();
    reader.filter_map(pids, move |reader, &pid| {
        reader.system.descriptors(pid)?.ends().any(|end| ends.contains(&end)).then_some(pid)
    })
}
