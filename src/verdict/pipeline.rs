//! Recognises a server between filters, which only log or tidy what passes: `tee in.log | server | tee out.log`.
//!
//! The shell of such a pipeline counts as the server's launcher, and the output of the last filter counts as the
//! server's. Otherwise a `tee` that still reads the server's output would look like a client.

use std::collections::HashSet;
use std::sync::Arc;

use crate::evidence::wiring::{Moved, moved};
use crate::model::text::has;
use crate::model::{Direction, Endpoint, LauncherKind, Liveness, Pid, Process, Runtime};
use crate::survey::Snapshot;

/// Whether the shell runs nothing but such a pipeline, with `server` in it.
pub fn is_run_by(shell: &Process, server: &Process, snapshot: &Snapshot) -> bool {
    if shell.launch().runtime != Some(Runtime::Shell) {
        return false;
    }
    let Some(input) = shell.endpoint(0) else { return false };
    let stages: Vec<&Arc<Process>> =
        snapshot.children(shell.pid()).iter().filter(|child| !child.is_zombie()).collect();
    let is_piped = |stage: &Process| {
        stages
            .iter()
            .any(|other| stage.endpoints().any(|endpoint| snapshot.holds_far_endpoint(other, endpoint)))
    };
    let mut others = stages.iter().filter(|stage| stage.id() != server.id());
    // A first stage exits when its input is closed, and leaves the next one a dead pipe.
    let has_lost_its_feed = || {
        wire_endpoints(server, Direction::In, snapshot)
            .any(|endpoint| snapshot.wires.liveness(endpoint, Direction::In) == Liveness::Dead)
    };
    let is_fed_by_shell = stages.iter().any(|stage| stage.holds(input));
    (stages.len() > 1 || shell.launch().launcher_kind == Some(LauncherKind::ShellList))
        && others.all(|stage| is_filter(stage, snapshot) && is_piped(stage))
        && (is_fed_by_shell || has_lost_its_feed())
}

/// The last of the tree's filters that the output of `first` passes through, or else `first` itself.
pub fn last_stage<'a>(first: &'a Process, inside: &HashSet<Pid>, snapshot: &'a Snapshot) -> &'a Process {
    let next = |stage: &&'a Process| {
        for endpoint in wire_endpoints(stage, Direction::Out, snapshot) {
            if let [reader] = snapshot.far_holders(endpoint)
                && inside.contains(&reader.pid())
                && is_filter(reader, snapshot)
            {
                return Some(reader.as_ref());
            }
        }
        None
    };
    // The limit ends the search if the pipes form a cycle.
    std::iter::successors(Some(first), next).take(inside.len()).last().unwrap_or(first)
}

fn is_filter(process: &Process, snapshot: &Snapshot) -> bool {
    has(&snapshot.rules.words.output_filters, &process.launch().name)
}

/// The pipes that can be the process's stdin or stdout, also if it has moved them to other descriptors.
fn wire_endpoints(
    process: &Process,
    direction: Direction,
    snapshot: &Snapshot,
) -> impl Iterator<Item = Endpoint> {
    let has_moved = moved(process, &snapshot.rules) == Some(Moved::Both);
    let usual = process.endpoint(if direction == Direction::In { 0 } else { 1 });
    let is_wire = move |endpoint: &Endpoint| {
        if has_moved { Some(*endpoint) != process.endpoint(2) } else { Some(*endpoint) == usual }
    };
    process
        .endpoints()
        .filter(move |endpoint| matches!(endpoint, Endpoint::Pipe { .. }) && endpoint.carries(direction))
        .filter(is_wire)
}
