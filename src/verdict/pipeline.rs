//! A server between programs that only log or tidy what passes: `tee in.log | server | tee out.log`.

use std::collections::HashSet;
use std::sync::Arc;

use crate::evidence::wiring::{Moved, moved};
use crate::model::text::has;
use crate::model::{Direction, End, Liveness, Pid, Process, Runtime, Waits};
use crate::survey::Snapshot;

/// Whether the shell runs nothing but such a pipeline, with `server` in it.
pub fn is_run_by(shell: &Process, server: &Process, snapshot: &Snapshot) -> bool {
    let Some(input) = shell.end(0).filter(|_| shell.launch().runtime == Some(Runtime::Shell)) else {
        return false;
    };
    let stages: Vec<&Arc<Process>> =
        snapshot.children(shell.pid()).iter().filter(|child| !child.is_zombie()).collect();
    let is_piped = |stage: &Process| {
        stages.iter().any(|other| stage.ends().any(|end| snapshot.holds_far_end(other, end)))
    };
    let mut others = stages.iter().filter(|stage| stage.id() != server.id());
    // A first stage exits when its input ends, and leaves the next one a dead pipe.
    let has_lost_its_feed = || {
        wire_ends(server, Direction::In, snapshot)
            .any(|end| snapshot.wires.liveness(end, Direction::In) == Liveness::Dead)
    };
    let is_fed_by_shell = stages.iter().any(|stage| stage.holds(input));
    (stages.len() > 1 || shell.launch().waits == Some(Waits::ShellList))
        && others.all(|stage| is_filter(stage, snapshot) && is_piped(stage))
        && (is_fed_by_shell || has_lost_its_feed())
}

/// The last of the tree's own filters that the output of `first` passes through, or else `first` itself.
pub fn last_stage<'a>(first: &'a Process, inside: &HashSet<Pid>, snapshot: &'a Snapshot) -> &'a Process {
    let next = |stage: &&'a Process| {
        wire_ends(stage, Direction::Out, snapshot).find_map(|end| match snapshot.far_holders(end) {
            [reader] if inside.contains(&reader.pid()) && is_filter(reader, snapshot) => {
                Some(reader.as_ref())
            }
            _ => None,
        })
    };
    std::iter::successors(Some(first), next).take(inside.len()).last().unwrap_or(first)
}

fn is_filter(process: &Process, snapshot: &Snapshot) -> bool {
    has(&snapshot.rules.words.output_filters, &process.launch().name)
}

fn wire_ends(process: &Process, direction: Direction, snapshot: &Snapshot) -> impl Iterator<Item = End> {
    let has_moved = moved(process, &snapshot.rules) == Some(Moved::Both);
    let usual = process.end(if direction == Direction::In { 0 } else { 1 });
    let is_wire = move |end: &End| if has_moved { Some(*end) != process.end(2) } else { Some(*end) == usual };
    process
        .ends()
        .filter(move |end| matches!(end, End::Pipe { .. }) && end.carries(direction))
        .filter(is_wire)
}
