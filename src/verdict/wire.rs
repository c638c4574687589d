//! Finds a server's wire among its descriptors, and reads the kernel's word on each direction.

use std::collections::HashSet;
use std::sync::Arc;

use super::pipeline;
use super::reason::NoWire;
use crate::evidence::wiring::{Moved, may_have_moved, moved};
use crate::model::{Direction, End, Liveness, Opened, Pid, Process, Socket};
use crate::survey::Snapshot;

#[derive(Clone, Debug)]
pub enum Wire {
    Connected {
        input: Liveness,
        output: Liveness,
        moved: bool,
        ends: Vec<End>,
    },
    /// No stdio client, by design.
    Absent(Direction, NoWire),
}

impl Wire {
    pub fn ends(&self) -> &[End] {
        if let Self::Connected { ends, .. } = self { ends } else { &[] }
    }

    pub fn directions(&self) -> Option<(Liveness, Liveness)> {
        if let Self::Connected { input, output, .. } = self { Some((*input, *output)) } else { None }
    }
}

/// `chain` runs from `top` down to the server, and `inside` holds the PIDs of the server's own processes.
pub fn of(top: &Process, chain: &[Arc<Process>], inside: &HashSet<Pid>, snapshot: &Snapshot) -> Wire {
    let move_made = moved(top, &snapshot.rules);
    let mut elsewhere =
        if may_have_moved(top, &snapshot.rules) { candidates(top, inside, snapshot) } else { Vec::new() };
    if let Some(wire) = both_moved(&elsewhere, snapshot).filter(|_| move_made == Some(Moved::Both)) {
        return wire;
    }
    // Some SDKs close stdin at its end. Nobody can write to it then, unless it lives on under another number.
    let is_closed = top.descriptors.is_some()
        && top.opened(0).is_none()
        && elsewhere.iter().all(|end| is_dead(*end, snapshot));
    let input = if is_closed { Ok(Liveness::Dead) } else { side(top.opened(0), Direction::In, snapshot) };
    elsewhere.retain(|end| {
        move_made == Some(Moved::Output) && end.carries(Direction::Out) && Some(*end) != top.end(0)
    });
    let moved_output = liveliest(&elsewhere, Direction::Out, snapshot);
    let writer = pipeline::last_stage(first_writer(top, chain, snapshot), inside, snapshot);
    let output = match (moved_output, moved(writer, &snapshot.rules)) {
        (Some(liveness), _) => Ok(liveness),
        // What is on its descriptor 1 is only a copy of stderr.
        (None, Some(_)) if writer.end(1).is_some() && writer.id() != top.id() => Ok(Liveness::Unknown),
        (None, _) => side(writer.opened(1), Direction::Out, snapshot),
    };
    let ends = top
        .end(0)
        .into_iter()
        .chain(writer.end(1).filter(|_| moved_output.is_none()))
        .chain(elsewhere)
        .collect();
    match (input, output) {
        (Ok(input), Ok(output)) => Wire::Connected { input, output, moved: moved_output.is_some(), ends },
        (Err(what), _) => Wire::Absent(Direction::In, what),
        (_, Err(what)) => Wire::Absent(Direction::Out, what),
    }
}

/// The server itself if a launcher has sent its output elsewhere, and does not pass that on.
fn first_writer<'a>(top: &'a Process, chain: &'a [Arc<Process>], snapshot: &Snapshot) -> &'a Process {
    let (Some(leaf), Some(output)) = (chain.last(), top.end(1)) else { return top };
    let is_relayed =
        leaf.end(1).is_some_and(|end| chain.iter().any(|link| snapshot.holds_far_end(link, end)));
    if leaf.holds(output) || leaf.opened(1).is_none() || is_relayed { top } else { leaf }
}

fn side(opened: Option<&Opened>, direction: Direction, snapshot: &Snapshot) -> Result<Liveness, NoWire> {
    match opened {
        Some(Opened::End(end)) => match snapshot.wires.socket(*end) {
            Some(Socket::Tcp { .. } | Socket::Listener { .. }) => Err(NoWire::Network),
            _ => Ok(snapshot.wires.liveness(*end, direction)),
        },
        Some(Opened::Fifo(_)) | None => Ok(Liveness::Unknown),
        Some(Opened::Null) => Err(NoWire::Null),
        Some(Opened::Terminal(_) | Opened::TerminalMaster) => Err(NoWire::Terminal),
        Some(Opened::File(_)) => Err(NoWire::File),
    }
}

/// The pipes and socket pairs that could lead to a client. One that cannot be described is among them.
fn candidates(process: &Process, inside: &HashSet<Pid>, snapshot: &Snapshot) -> Vec<End> {
    let beyond_stdio = process.each_descriptor().filter(|descriptor| descriptor.number > 2);
    let mut ends: Vec<End> = beyond_stdio.filter_map(|descriptor| descriptor.opened.end()).collect();
    ends.retain(|&end| process.end(2) != Some(end) && !snapshot.leads_into(end, inside));
    ends.retain(|&end| match snapshot.wires.socket(end) {
        Some(socket) => {
            matches!(socket, Socket::Stream { dialled: None, .. } | Socket::Opaque | Socket::Unreadable)
        }
        None => matches!(end, End::Pipe { .. }),
    });
    ends
}

fn is_dead(end: End, snapshot: &Snapshot) -> bool {
    let mut ways = [Direction::In, Direction::Out].into_iter().filter(|way| end.carries(*way));
    ways.all(|way| snapshot.wires.liveness(end, way) == Liveness::Dead)
}

/// It is not known which candidates are the wire, so all must be dead, and there must be one for each direction.
fn both_moved(candidates: &[End], snapshot: &Snapshot) -> Option<Wire> {
    let (input, output) =
        (liveliest(candidates, Direction::In, snapshot)?, liveliest(candidates, Direction::Out, snapshot)?);
    (candidates.len() >= 2).then(|| Wire::Connected { input, output, moved: true, ends: candidates.to_vec() })
}

fn liveliest(ends: &[End], direction: Direction, snapshot: &Snapshot) -> Option<Liveness> {
    ends.iter().filter(|end| end.carries(direction)).map(|end| snapshot.wires.liveness(*end, direction)).max()
}
