//! Who is a server's host, and whether its parent is still the one that started it.

use std::collections::HashSet;
use std::sync::Arc;

use super::wire::Wire;
use crate::evidence::Kind;
use crate::model::text::has;
use crate::model::{Liveness, Pid, Process, any_matches};
use crate::survey::Snapshot;

#[derive(Clone, Debug)]
pub struct Host {
    pub process: Arc<Process>,
    pub name: String,
    /// The known host that it is, or whose worker it is.
    pub product: Option<String>,
    pub has_lost_parent: bool,
}

/// `inside` holds the PIDs of the server's own processes.
pub fn of(top: &Process, wire: &Wire, inside: &HashSet<Pid>, snapshot: &Snapshot) -> Option<Host> {
    let process = holder(top, wire, inside, snapshot).or_else(|| parent_as_host(top, wire, snapshot))?;
    Some(Host {
        process: process.clone(),
        name: snapshot.label(process),
        product: product(process, snapshot),
        has_lost_parent: has_lost_parent(process, snapshot),
    })
}

/// Siblings may have inherited the far end of the wire by accident, so an ancestor comes first.
fn holder<'a>(
    top: &Process,
    wire: &Wire,
    inside: &HashSet<Pid>,
    snapshot: &'a Snapshot,
) -> Option<&'a Arc<Process>> {
    let mut holders: Vec<&Arc<Process>> =
        wire.ends().iter().flat_map(|end| snapshot.far_holders(*end)).collect();
    holders.retain(|holder| !inside.contains(&holder.pid()));
    let first = *holders.first()?;
    let ancestor =
        snapshot.ancestors(top).find(|ancestor| holders.iter().any(|holder| holder.id() == ancestor.id()));
    ancestor.or_else(|| holders.into_iter().find(|holder| is_known(holder, snapshot))).or(Some(first))
}

/// With no holder in sight, the parent is the host if it is known as one, or if it may be hiding its end.
fn parent_as_host<'a>(top: &Process, wire: &Wire, snapshot: &'a Snapshot) -> Option<&'a Arc<Process>> {
    let parent = snapshot.parent(top).filter(|_| !is_reparented(top, snapshot))?;
    let may_be_held =
        wire.directions().is_some_and(|directions| directions != (Liveness::Dead, Liveness::Dead));
    let may_hide_it = parent.descriptors.is_none() || top.descriptors.is_none();
    let is_gateway = snapshot.kind(parent).is_server() && wire.directions().is_some();
    (is_known(parent, snapshot) || is_gateway || (may_be_held && may_hide_it)).then_some(parent)
}

fn is_known(process: &Process, snapshot: &Snapshot) -> bool {
    matches!(snapshot.kind(process), Kind::Host(_) | Kind::GatewayChild { .. })
}

/// A user interface may stand between a host and its worker.
fn product(process: &Arc<Process>, snapshot: &Snapshot) -> Option<String> {
    let reach = if matches!(snapshot.kind(process), Kind::GatewayChild { .. }) { 4 } else { 1 };
    for candidate in [process].into_iter().chain(snapshot.ancestors(process)).take(reach) {
        if let Kind::Host(name) = snapshot.kind(candidate) {
            return Some(name.clone());
        }
    }
    None
}

/// A service manager is the true parent of its jobs, and a container's init of what shares its session.
fn has_lost_parent(host: &Process, snapshot: &Snapshot) -> bool {
    let is_managed = host.variable("SYSTEMD_EXEC_PID").is_some_and(|pid| *pid == host.pid().to_string());
    let is_from_its_session =
        snapshot.parent(host).is_some_and(|parent| parent.stat.session == host.stat.session);
    is_reparented(host, snapshot)
        && !is_managed
        && !is_from_its_session
        && !host.status.may_be_started_by_init
}

/// Linux does not record who started a process, so this only sees the signs of an adoption.
pub fn is_reparented(process: &Process, snapshot: &Snapshot) -> bool {
    let Some(parent) = snapshot.parent(process) else { return process.stat.parent == 1 };
    // A child is born into its parent's session, and can leave it only to lead its own.
    let is_from_another_session = ![parent.stat.session, process.pid()].contains(&process.stat.session);
    let is_our_supervisor = parent.launch().name == "mcpreap" && has(&parent.launch().args, "run");
    is_from_another_session
        || is_our_supervisor
        || any_matches(&snapshot.rules.adopters, &parent.launch().key())
        || (parent.is_init() && !matches!(snapshot.kind(parent), Kind::Host(_) | Kind::Server(_)))
}
