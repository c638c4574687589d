//! Finds a server's chain: the launchers from the host down to the server, and the server, all on one wire.
//!
//! A launcher is a process that exists only to run the next one. In the chain `npm exec`, `sh -c`, `node`, the first two
//! are launchers. They are ended with their server, so a parent that has other work must stay out of the chain.

use std::sync::Arc;

use super::pipeline;
use crate::evidence::{self, Kind, is_kept};
use crate::model::{LauncherKind, Process};
use crate::survey::Snapshot;

/// The chain of a process that is recognised as a server, from the topmost launcher down to the server.
pub fn around(process: &Arc<Process>, snapshot: &Snapshot) -> Vec<Arc<Process>> {
    let mut chain = down_to(process, snapshot);
    let below = std::iter::successors(launched_by(process, snapshot), |parent| launched_by(parent, snapshot));
    chain.extend(below.take(snapshot.processes.len()).cloned());
    chain
}

/// The launchers above a process, the topmost first, and then the process itself.
pub fn down_to(process: &Arc<Process>, snapshot: &Snapshot) -> Vec<Arc<Process>> {
    let mut chain = vec![process.clone()];
    for ancestor in snapshot.ancestors(process) {
        if !chain.last().is_some_and(|child| launches(ancestor, child, snapshot)) {
            break;
        }
        chain.push(ancestor.clone());
    }
    chain.reverse();
    chain
}

/// Whether the process is one of the chain's.
pub fn contains(chain: &[Arc<Process>], process: &Process) -> bool {
    chain.iter().any(|other| other.id() == process.id())
}

/// Whether the chain's server exists to run the user's commands.
pub fn runs_commands(chain: &[Arc<Process>], snapshot: &Snapshot) -> bool {
    chain.iter().any(|process| evidence::runs_commands(&process.program, &snapshot.rules))
}

/// Whether the process is the idle one that `wrap` keeps beside its server. It has the command line of `wrap`, and
/// launches nothing.
pub fn is_wrap_probe(process: &Process, snapshot: &Snapshot) -> bool {
    process.launch().is_wrap()
        && snapshot.children(process.pid()).is_empty()
        && snapshot.parent(process).is_some_and(|parent| parent.launch().is_wrap())
}

/// The process and, if it is a launcher, each process below it that it exists only to run.
pub fn with_launched<'a>(process: &'a Process, snapshot: &'a Snapshot) -> impl Iterator<Item = &'a Process> {
    let launched = |parent: &&'a Process| {
        let mut children = snapshot.children(parent.pid()).iter().map(Arc::as_ref);
        children.find(|child| launches(parent, child, snapshot))
    };
    std::iter::successors(Some(process), launched).take(snapshot.processes.len().max(1))
}

/// The child that continues the chain below `parent`, if one does.
fn launched_by<'a>(parent: &Process, snapshot: &'a Snapshot) -> Option<&'a Arc<Process>> {
    let mut launched: Vec<_> =
        snapshot.children(parent.pid()).iter().filter(|child| launches(parent, child, snapshot)).collect();
    // A browser, or a long-lived program such as tmux, is never the server, even as a launcher's only child.
    launched.retain(|child| {
        !matches!(snapshot.kind(child), Kind::Browser { .. }) && !is_kept(&child.program, &snapshot.rules)
    });
    launched.retain(|child| !is_wrap_probe(child, snapshot));
    if let Some(server) = launched.iter().find(|child| snapshot.kind(child).is_certain_server()) {
        return Some(server);
    }
    // A script may be the server itself, and then its children are helpers.
    if parent.launch().launcher_kind == Some(LauncherKind::Script) {
        return None;
    }
    launched.first().copied()
}

/// Whether `parent` exists only to run `child`. Ending such a parent costs nothing, but a shell with other work
/// to do is no launcher, whatever it shares with the server.
fn launches(parent: &Process, child: &Process, snapshot: &Snapshot) -> bool {
    let Some(launcher_kind) = parent.launch().launcher_kind else { return false };
    // An unread child may be the parent's other work.
    if child.is_zombie() || parent.has_unread_children || matches!(snapshot.kind(parent), Kind::Host(_)) {
        return false;
    }
    // A container client's server is in the container. Its children are helpers, except for the second copy of itself
    // that rootless Podman starts.
    if parent.launch().is_container_client() && !child.launch().is_container_client() {
        return false;
    }
    let both = parent.descriptors.as_ref().zip(child.descriptors.as_ref());
    let shares_wire = both.and_then(|(parent, child)| parent.shares_wire_with(child));
    let is_only_child =
        snapshot.children(parent.pid()).iter().filter(|other| !other.is_zombie()).nth(1).is_none();
    let runs_the_same = parent.launch().name == child.launch().name;
    let names_a_server = snapshot.kind(parent).is_server();
    let may_run_pipeline =
        launcher_kind == LauncherKind::Script || (launcher_kind == LauncherKind::ShellList && names_a_server);
    if may_run_pipeline && snapshot.kind(child).is_server() && pipeline::is_run_by(parent, child, snapshot) {
        return true;
    }
    if shares_wire == Some(false) {
        return false;
    }
    // A list of shell commands or a script may have other work, so it needs more evidence than a tool such as `npx`.
    match launcher_kind {
        LauncherKind::Tool | LauncherKind::Shell => runs_the_same || names_a_server || is_only_child,
        LauncherKind::ShellList => runs_the_same || (names_a_server && snapshot.kind(child).is_server()),
        LauncherKind::Script => (shares_wire == Some(true) || names_a_server) && is_only_child,
    }
}
