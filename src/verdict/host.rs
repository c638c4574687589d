//! Finds a server's host, and whether a process still has the parent that started it.
//!
//! The host is shown in reports, and is what `--host` and `--host-pid` select by. A process is "re-parented" if its
//! parent has exited and another, such as PID 1, has adopted it. That alone makes no orphan.

use std::collections::HashSet;
use std::sync::Arc;

use super::wire::Wire;
use crate::evidence::Kind;
use crate::model::text::{has, readable};
use crate::model::{Liveness, Pid, Process, any_matches};
use crate::survey::Snapshot;

/// The process that is a server's MCP client.
#[derive(Clone, Debug)]
pub struct Host {
    pub process: Arc<Process>,
    pub name: String,
    /// The name in the rules of the known host that this process is, or whose worker it is.
    pub product: Option<String>,
    /// Whether the host itself has been re-parented, and so may be a leak too.
    pub has_lost_parent: bool,
    /// Whether the rules know that the host serves several sessions, as a daemon or an editor does.
    pub is_shared: bool,
}

/// Who is on the other side of a server's wire.
#[derive(Clone, Copy)]
pub enum WireHolder<'a> {
    Known(&'a Host),
    /// Someone can write to the wire, and has not been found.
    Unidentified,
    Nobody,
}

impl<'a> WireHolder<'a> {
    pub fn host(self) -> Option<&'a Host> {
        if let Self::Known(host) = self { Some(host) } else { None }
    }
}

/// The host of the server whose chain starts at `top`. `inside` holds the PIDs of the server's tree.
pub fn of(top: &Process, wire: &Wire, inside: &HashSet<Pid>, snapshot: &Snapshot) -> Option<Host> {
    let process = holder(top, wire, inside, snapshot).or_else(|| parent_as_host(top, wire, snapshot))?;
    Some(Host {
        process: process.clone(),
        name: snapshot.label(process),
        product: product(process, snapshot),
        has_lost_parent: has_lost_parent(process, snapshot),
        is_shared: is_shared_host(process, snapshot),
    })
}

/// The process outside the tree that holds the far endpoints of the wire. Siblings may have inherited them by
/// accident, so an ancestor comes first, and then a known host.
fn holder<'a>(
    top: &Process,
    wire: &Wire,
    inside: &HashSet<Pid>,
    snapshot: &'a Snapshot,
) -> Option<&'a Arc<Process>> {
    let mut holders: Vec<&Arc<Process>> =
        wire.endpoints().iter().flat_map(|endpoint| snapshot.far_holders(*endpoint)).collect();
    holders.retain(|holder| !inside.contains(&holder.pid()));
    let first = *holders.first()?;
    let ancestor =
        snapshot.ancestors(top).find(|ancestor| holders.iter().any(|holder| holder.id() == ancestor.id()));
    ancestor.or_else(|| holders.into_iter().find(|holder| is_known(holder, snapshot))).or(Some(first))
}

/// The parent, as a fallback when no holder of the wire was found. It counts only if it is a known host, is a
/// gateway, or may hold the wire while its descriptors or the server's cannot be read.
fn parent_as_host<'a>(top: &Process, wire: &Wire, snapshot: &'a Snapshot) -> Option<&'a Arc<Process>> {
    let parent = snapshot.parent(top)?;
    if is_reparented(top, snapshot) {
        return None;
    }
    let may_be_held =
        wire.directions().is_some_and(|directions| directions != (Liveness::Dead, Liveness::Dead));
    let may_hide_it = parent.descriptors.is_none() || top.descriptors.is_none();
    let is_gateway = snapshot.kind(parent).is_server() && wire.directions().is_some();
    if is_known(parent, snapshot) || is_gateway || (may_be_held && may_hide_it) { Some(parent) } else { None }
}

/// Whether the rules know the process as a host, or as a host's worker.
fn is_known(process: &Process, snapshot: &Snapshot) -> bool {
    matches!(snapshot.kind(process), Kind::Host(_) | Kind::GatewayChild { .. })
}

/// The name of the known host that the process is, or whose worker it is. The processes of a user interface may stand
/// between a host and its worker, so three of a worker's ancestors are searched too.
fn product(process: &Arc<Process>, snapshot: &Snapshot) -> Option<String> {
    let reach = if matches!(snapshot.kind(process), Kind::GatewayChild { .. }) { 4 } else { 1 };
    for candidate in [process].into_iter().chain(snapshot.ancestors(process)).take(reach) {
        if let Kind::Host(name) = snapshot.kind(candidate) {
            return Some(name.clone());
        }
    }
    None
}

/// Whether the process is a known host with an argument by which the rules know that it serves several sessions.
pub fn is_shared_host(process: &Process, snapshot: &Snapshot) -> bool {
    let Kind::Host(name) = snapshot.kind(process) else { return false };
    let words = &process.program.argv.words;
    let mut rows = snapshot.rules.rows_of_host(name);
    rows.any(|row| words.iter().any(|word| any_matches(&row.shared_if, &readable(word))))
}

/// Whether a host has outlived the process that started it.
///
/// Some parents look like adopters and yet did start the host: systemd for its jobs, launchd for apps, and a
/// container's init for the processes in its session.
fn has_lost_parent(host: &Process, snapshot: &Snapshot) -> bool {
    let is_managed = host.variable("SYSTEMD_EXEC_PID").is_some_and(|pid| *pid == host.pid().to_string());
    let is_from_its_session = snapshot.parent(host).is_some_and(|parent| parent.shares_session_with(host));
    is_reparented(host, snapshot)
        && !is_managed
        && !is_from_its_session
        && !host.status.may_be_started_by_init
}

/// Whether the process's parent has adopted it. Linux does not record who started a process, so this only sees
/// the signs of an adoption.
pub fn is_reparented(process: &Process, snapshot: &Snapshot) -> bool {
    let Some(parent) = snapshot.parent(process) else { return process.has_lost_parent() };
    // A child is born into its parent's session, and can leave it only to lead its own.
    let is_from_another_session = match (parent.stat.session, process.stat.session) {
        (Some(parents), Some(childs)) => childs != parents && !process.leads_session(),
        _ => false,
    };
    let is_under_run = parent.launch().name == "mcpreap" && has(&parent.launch().args, "run");
    is_from_another_session
        || is_under_run
        || any_matches(&snapshot.rules.adopters, &parent.launch().key())
        || (parent.is_init() && !matches!(snapshot.kind(parent), Kind::Host(_) | Kind::Server(_)))
}
