//! The line of launchers from a host down to a server, all on one wire.

use std::sync::Arc;

use super::pipeline;
use crate::evidence::{Kind, is_kept};
use crate::model::{Process, Waits};
use crate::survey::Snapshot;

/// From the topmost launcher down to the server, for a process that is recognised as a server.
pub fn around(process: &Arc<Process>, snapshot: &Snapshot) -> Vec<Arc<Process>> {
    let mut chain = vec![process.clone()];
    for ancestor in snapshot.ancestors(process) {
        if !chain.last().is_some_and(|child| launches(ancestor, child, snapshot)) {
            break;
        }
        chain.push(ancestor.clone());
    }
    chain.reverse();
    let below = std::iter::successors(launched_by(process, snapshot), |parent| launched_by(parent, snapshot));
    chain.extend(below.take(snapshot.processes.len()).cloned());
    chain
}

fn launched_by<'a>(parent: &Process, snapshot: &'a Snapshot) -> Option<&'a Arc<Process>> {
    let mut launched: Vec<_> =
        snapshot.children(parent.pid()).iter().filter(|child| launches(parent, child, snapshot)).collect();
    // What is the user's does not become the server by standing where the server would.
    launched.retain(|child| {
        !matches!(snapshot.kind(child), Kind::Browser { .. }) && !is_kept(&child.program, &snapshot.rules)
    });
    let server = launched.iter().find(|child| snapshot.kind(child).is_certain_server());
    // A script that is a server in its own right has children that are helpers.
    server.or(launched.first().filter(|_| parent.launch().waits != Some(Waits::Script))).copied()
}

/// Whether `parent` stands there only to run `child`. Ending such a parent costs nothing,
/// but a shell with other work to do is no launcher, whatever it shares with the server.
fn launches(parent: &Process, child: &Process, snapshot: &Snapshot) -> bool {
    let Some(waits) = parent.launch().waits else { return false };
    if child.is_zombie() || parent.has_unread_children || matches!(snapshot.kind(parent), Kind::Host(_)) {
        return false;
    }
    // Its server is in the container. Rootless Podman starts itself again, and otherwise only helpers.
    if parent.launch().is_container_client() && !child.launch().is_container_client() {
        return false;
    }
    let both = parent.descriptors.as_ref().zip(child.descriptors.as_ref());
    let shares_wire = both.and_then(|(parent, child)| parent.shares_wire_with(child));
    let is_only_child =
        snapshot.children(parent.pid()).iter().filter(|other| !other.is_zombie()).nth(1).is_none();
    let runs_the_same = parent.launch().name == child.launch().name;
    let names_a_server = snapshot.kind(parent).is_server();
    let is_piped_server = || snapshot.kind(child).is_server() && pipeline::is_run_by(parent, child, snapshot);
    match waits {
        Waits::Script if is_piped_server() => true,
        Waits::ShellList if names_a_server && is_piped_server() => true,
        _ if shares_wire == Some(false) => false,
        Waits::Tool | Waits::Shell => runs_the_same || names_a_server || is_only_child,
        Waits::ShellList => runs_the_same || (names_a_server && snapshot.kind(child).is_server()),
        Waits::Script => (shares_wire == Some(true) || names_a_server) && is_only_child,
    }
}
