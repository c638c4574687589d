//! Finds a server's wire among its descriptors, and looks up whether each direction is live or dead.
//!
//! The wire is usually descriptors 0 and 1. But some SDKs move one or both to other numbers, so that a stray print
//! cannot corrupt the protocol, and the output may pass through filters such as `tee`.

use std::collections::HashSet;
use std::sync::Arc;

use itertools::Itertools;

use super::pipeline;
use super::reason::NoWire;
use crate::evidence::wiring::{Moved, may_have_moved, moved};
use crate::model::{Direction, Endpoint, FdTarget, Liveness, Pid, Process, Socket};
use crate::survey::Snapshot;

/// The connection between a server and its stdio client.
#[derive(Clone, Debug)]
pub enum Wire {
    /// Both directions are, or may be, something that a client can be on.
    Connected {
        input: Liveness,
        output: Liveness,
        /// Whether the server has moved the wire, or its output, off descriptors 0 and 1.
        moved: bool,
        /// The endpoints on the server's side.
        endpoints: Vec<Endpoint>,
    },
    /// The server has no stdio client by design, as this direction shows.
    Absent(Direction, NoWire),
}

impl Wire {
    pub fn endpoints(&self) -> &[Endpoint] {
        if let Self::Connected { endpoints, .. } = self { endpoints } else { &[] }
    }

    /// The liveness of the input and of the output, unless the wire is absent.
    pub fn directions(&self) -> Option<(Liveness, Liveness)> {
        if let Self::Connected { input, output, .. } = self { Some((*input, *output)) } else { None }
    }
}

/// The wire of the server whose `chain` starts at `top`. `inside` holds the PIDs of the server's tree.
pub fn of(top: &Process, chain: &[Arc<Process>], inside: &HashSet<Pid>, snapshot: &Snapshot) -> Wire {
    // On Windows, uv's launchers close stdin and stdout once their child runs. The wire is then read further down.
    let holder = chain.iter().find(|process| !process.has_given_up_stdio()).map_or(top, Arc::as_ref);
    let mut wire = held_by(holder, chain, inside, snapshot);
    // On Windows, only a process's own record says which handle is its stdin. So a dead input counts only if the whole
    // chain agrees on it, and no other pipe within the chain could be the real wire.
    if snapshot.capabilities.handle_tables
        && (!is_agreed_by(chain, holder) || has_inner_wire(chain, snapshot))
        && let Wire::Connected { input: input @ Liveness::Dead, .. } = &mut wire
    {
        *input = Liveness::Unknown;
    }
    wire
}

/// Whether every process of the chain can be read, and has the stdin of `holder` unless it has given its own up.
fn is_agreed_by(chain: &[Arc<Process>], holder: &Process) -> bool {
    let Some(leaf) = chain.last() else { return false };
    let agrees = |process: &Arc<Process>| {
        process.id() == holder.id()
            || (process.has_given_up_stdio() && process.id() != leaf.id())
            || holder.endpoint(0).is_some_and(|input| process.holds(input))
    };
    chain.iter().all(agrees)
}

/// Whether one process of the chain holds a live pipe that another process of the chain has made. The maker may then
/// be the real client, and the chain's stdio something that both have only inherited.
fn has_inner_wire(chain: &[Arc<Process>], snapshot: &Snapshot) -> bool {
    let is_made_by_another = |process: &Process, endpoint: Endpoint| {
        let maker = snapshot.wires.makers.get(&endpoint);
        chain.iter().any(|other| other.id() != process.id() && maker == Some(&other.id()))
    };
    chain.iter().any(|process| process.endpoints().any(|endpoint| is_made_by_another(process, endpoint)))
}

/// The wire as `top` holds it. Here `top` is the topmost process of the chain that has not given up its stdio.
fn held_by(top: &Process, chain: &[Arc<Process>], inside: &HashSet<Pid>, snapshot: &Snapshot) -> Wire {
    let top_has_moved = moved(top, &snapshot.rules);
    let candidates = moved_candidates(top, inside, snapshot);
    if top_has_moved == Some(Moved::Both)
        && let Some(wire) = with_both_moved(&candidates, snapshot)
    {
        return wire;
    }
    let input = match input_of(top, &candidates, snapshot) {
        Ok(input) => input,
        Err(what) => return Wire::Absent(Direction::In, what),
    };
    if top_has_moved == Some(Moved::Output)
        && let Some(wire) = with_output_moved(top, input, &candidates, snapshot)
    {
        return wire;
    }
    let writer = pipeline::last_stage(first_writer(top, chain, snapshot), inside, snapshot);
    let output = match output_of(writer, top, snapshot) {
        Ok(output) => output,
        Err(what) => return Wire::Absent(Direction::Out, what),
    };
    let endpoints = top.endpoint(0).into_iter().chain(writer.endpoint(1)).collect();
    Wire::Connected { input, output, moved: false, endpoints }
}

/// The wire of one process, taken by itself.
pub fn of_process(process: &Arc<Process>, snapshot: &Snapshot) -> Wire {
    of(process, std::slice::from_ref(process), &[process.pid()].into(), snapshot)
}

/// The liveness of the input on descriptor 0, or what is there in place of a wire.
fn input_of(top: &Process, candidates: &[Endpoint], snapshot: &Snapshot) -> Result<Liveness, NoWire> {
    // Some SDKs close stdin at EOF. Nobody can write to it then, unless it lives on under another number.
    let is_closed = top.descriptors.is_some() && top.fd_target(0).is_none();
    if is_closed && candidates.iter().all(|endpoint| is_dead(*endpoint, snapshot)) {
        return Ok(Liveness::Dead);
    }
    liveness_of(top.fd_target(0), Direction::In, snapshot)
}

/// The liveness of the output on descriptor 1 of `writer`, or what is there in place of a wire.
fn output_of(writer: &Process, top: &Process, snapshot: &Snapshot) -> Result<Liveness, NoWire> {
    // If a process below the top has moved its output, its descriptor 1 is only a copy of stderr.
    if writer.id() != top.id() && writer.endpoint(1).is_some() && moved(writer, &snapshot.rules).is_some() {
        return Ok(Liveness::Unknown);
    }
    liveness_of(writer.fd_target(1), Direction::Out, snapshot)
}

/// The process whose descriptor 1 is the server's output. That is `top`, unless a launcher has sent the leaf's
/// output elsewhere and does not pass it on.
fn first_writer<'a>(top: &'a Process, chain: &'a [Arc<Process>], snapshot: &Snapshot) -> &'a Process {
    let (Some(leaf), Some(output)) = (chain.last(), top.endpoint(1)) else { return top };
    let is_relayed = leaf
        .endpoint(1)
        .is_some_and(|endpoint| chain.iter().any(|process| snapshot.holds_far_endpoint(process, endpoint)));
    if leaf.holds(output) || leaf.fd_target(1).is_none() || is_relayed { top } else { leaf }
}

/// The liveness of one descriptor, or what it is in place of a wire.
fn liveness_of(
    fd_target: Option<&FdTarget>,
    direction: Direction,
    snapshot: &Snapshot,
) -> Result<Liveness, NoWire> {
    match fd_target {
        Some(FdTarget::Endpoint(endpoint)) => match snapshot.wires.socket(*endpoint) {
            Some(Socket::Tcp { .. } | Socket::Listener { .. }) => Err(NoWire::Network),
            _ => Ok(snapshot.wires.liveness(*endpoint, direction)),
        },
        Some(FdTarget::Fifo(_) | FdTarget::Unknown) | None => Ok(Liveness::Unknown),
        Some(FdTarget::Null) => Err(NoWire::Null),
        Some(FdTarget::Terminal(_) | FdTarget::TerminalMaster) => Err(NoWire::Terminal),
        Some(FdTarget::File(_) | FdTarget::JobObject(_)) => Err(NoWire::File),
    }
}

/// The endpoints above descriptor 2 that could be a moved wire: the pipes and socket pairs whose far endpoint may
/// be outside the tree, in the order of their numbers. A socket that cannot be described is among them.
fn moved_candidates(process: &Process, inside: &HashSet<Pid>, snapshot: &Snapshot) -> Vec<Endpoint> {
    if !may_have_moved(process, &snapshot.rules) {
        return Vec::new();
    }
    let beyond_stdio = process.each_descriptor().filter(|descriptor| descriptor.number > 2);
    let in_order = beyond_stdio.sorted_by_key(|descriptor| descriptor.number);
    let mut endpoints: Vec<Endpoint> =
        in_order.filter_map(|descriptor| descriptor.fd_target.endpoint()).collect();
    endpoints
        .retain(|&endpoint| process.endpoint(2) != Some(endpoint) && !snapshot.leads_into(endpoint, inside));
    endpoints.retain(|&endpoint| match snapshot.wires.socket(endpoint) {
        Some(socket) => {
            matches!(socket, Socket::Stream { listener_name: None, .. } | Socket::Opaque | Socket::Unreadable)
        }
        None => matches!(endpoint, Endpoint::Pipe { .. }),
    });
    endpoints
}

/// Whether the endpoint is dead in every direction that it carries.
fn is_dead(endpoint: Endpoint, snapshot: &Snapshot) -> bool {
    let mut directions =
        [Direction::In, Direction::Out].into_iter().filter(|direction| endpoint.carries(*direction));
    directions.all(|direction| snapshot.wires.liveness(endpoint, direction) == Liveness::Dead)
}

/// The wire of a process that has moved both directions, if there is a candidate for each.
///
/// Which candidates are the wire is not known, so a direction is dead only if all of its candidates are.
fn with_both_moved(candidates: &[Endpoint], snapshot: &Snapshot) -> Option<Wire> {
    if candidates.len() < 2 {
        return None;
    }
    let input = liveliest(candidates, Direction::In, snapshot)?;
    let output = liveliest(candidates, Direction::Out, snapshot)?;
    // The SDK duplicates stdin before stdout, so the input has the lower number. The pipes to a child's stdin and
    // stdout come in the other order. Windows' handles have no order.
    let mut after_input = candidates.iter().skip_while(|endpoint| !endpoint.carries(Direction::In)).skip(1);
    if !snapshot.capabilities.handle_tables && !after_input.any(|endpoint| endpoint.carries(Direction::Out)) {
        return None;
    }
    Some(Wire::Connected { input, output, moved: true, endpoints: candidates.to_vec() })
}

/// The wire of a process that has moved only its output, if there is a candidate for that.
fn with_output_moved(
    top: &Process,
    input: Liveness,
    candidates: &[Endpoint],
    snapshot: &Snapshot,
) -> Option<Wire> {
    let stdin = top.endpoint(0);
    let mut outputs = candidates.to_vec();
    outputs.retain(|endpoint| endpoint.carries(Direction::Out) && Some(*endpoint) != stdin);
    let output = liveliest(&outputs, Direction::Out, snapshot)?;
    Some(Wire::Connected {
        input,
        output,
        moved: true,
        endpoints: stdin.into_iter().chain(outputs).collect(),
    })
}

/// The highest liveness (`Live`, then `Unknown`, then `Dead`) of the endpoints that carry this direction, if any does.
fn liveliest(endpoints: &[Endpoint], direction: Direction, snapshot: &Snapshot) -> Option<Liveness> {
    endpoints
        .iter()
        .filter(|endpoint| endpoint.carries(direction))
        .map(|endpoint| snapshot.wires.liveness(*endpoint, direction))
        .max()
}
