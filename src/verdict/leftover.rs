//! Helpers that have outlived their server: browsers and language servers.

use std::collections::HashSet;
use std::sync::Arc;

use super::host::is_reparented;
use super::listeners::{Listener, outside_client};
use super::reason::{Proof, Reason};
use crate::evidence::wiring::control_descriptors;
use crate::evidence::{Kind, ProfileUse};
use crate::model::text::{self, as_path, readable};
use crate::model::{Liveness, Opened, Pid, Process};
use crate::survey::Snapshot;

/// Why a process looks like something that a server started, with the names of the only server that would.
#[derive(Clone, Debug)]
pub enum LeftoverSign {
    AnyAutomation,
    Profile(Vec<String>),
    Folder(Vec<String>),
    CrashDatabase(Vec<String>),
}

impl LeftoverSign {
    pub fn of(process: &Process, snapshot: &Snapshot) -> Option<Self> {
        let owner = |path: &[u8]| Some(snapshot.rules.owner_of_profile(&readable(path))?.of.clone());
        match snapshot.kind(process) {
            Kind::Browser { used_by: ProfileUse::AnyAutomation, .. } => Some(Self::AnyAutomation),
            Kind::Browser { profile: Some(profile), .. } => owner(profile).map(Self::Profile),
            Kind::HelperOf(server) => Some(Self::Folder(server.clone())),
            Kind::CrashHandler { database: Some(path) } if browsers_using(path, snapshot).is_empty() => {
                owner(path).map(Self::CrashDatabase)
            }
            _ => None,
        }
    }

    pub fn server_names(&self) -> &[String] {
        match self {
            Self::AnyAutomation => &[],
            Self::Profile(names) | Self::Folder(names) | Self::CrashDatabase(names) => names,
        }
    }
}

fn browsers_using<'a>(database: &[u8], snapshot: &'a Snapshot) -> Vec<&'a Arc<Process>> {
    let uses_it = |process: &&Arc<Process>| match snapshot.kind(process) {
        Kind::Browser { profile: Some(profile), .. } => as_path(database).starts_with(as_path(profile)),
        _ => false,
    };
    snapshot.processes.values().filter(uses_it).collect()
}

/// The browser that a crash handler serves. Handlers detach at once, so ancestry does not tell.
pub fn browser_of<'a>(handler: &Process, snapshot: &'a Snapshot) -> Option<&'a Arc<Process>> {
    let Kind::CrashHandler { database } = snapshot.kind(handler) else { return None };
    let number = text::flag_values(&handler.launch().args, "--initial-client-fd").last();
    let client = number.and_then(|number| handler.end(readable(number).parse().ok()?));
    let mut browsers: Vec<&Arc<Process>> =
        client.into_iter().flat_map(|end| snapshot.far_holders(end)).collect();
    browsers.retain(|holder| matches!(snapshot.kind(holder), Kind::Browser { .. }));
    if browsers.is_empty() {
        browsers = browsers_using(database.as_ref()?, snapshot);
    }
    match browsers[..] {
        [only] if only.status.uid == handler.status.uid => Some(only),
        _ => None,
    }
}

/// `None` if it is simply someone's child, or someone else's automation, and so none of our business.
pub fn reason(
    top: &Process,
    sign: &LeftoverSign,
    inside: &HashSet<Pid>,
    listeners: &[Listener],
    snapshot: &Snapshot,
) -> Option<Reason> {
    let wires = control_wires(top, inside, snapshot);
    let in_use = why_in_use(top, &wires, listeners);
    let is_unreadable = top.descriptors.is_none()
        || wires.contains(&Liveness::Unknown)
        || listeners.iter().any(|own| own.address.is_none());
    let is_only_mcps = !sign.server_names().is_empty();
    if top.status.may_be_started_by_init || (!is_reparented(top, snapshot) && top.stat.parent != 1) {
        let has_dead_wire = in_use.is_none() && !wires.is_empty() && !is_unreadable;
        return (is_only_mcps && has_dead_wire).then_some(Reason::DeadWireUnderParent);
    }
    if !is_only_mcps {
        return in_use.is_none().then_some(Reason::ReparentedAutomation);
    }
    in_use.or(Some(if is_unreadable {
        Reason::ReparentedUnreadable
    } else {
        Reason::Abandoned(Proof::ServerIsGone)
    }))
}

fn control_wires(top: &Process, inside: &HashSet<Pid>, snapshot: &Snapshot) -> Vec<Liveness> {
    let mut wires = Vec::new();
    for &(number, direction) in control_descriptors(top) {
        match top.opened(number) {
            // Firefox's wrappers and Chrome's pipe its output through a `cat` of their own.
            Some(Opened::End(end)) if snapshot.leads_into(*end, inside) => {}
            Some(Opened::End(end)) => wires.push(snapshot.wires.liveness(*end, direction)),
            Some(Opened::Fifo(_)) => wires.push(Liveness::Unknown),
            _ => {}
        }
    }
    wires
}

fn why_in_use(top: &Process, wires: &[Liveness], listeners: &[Listener]) -> Option<Reason> {
    if top.is_init() {
        return Some(Reason::ContainersInit);
    }
    if top.stat.terminal.is_some()
        || (0..2).any(|number| matches!(top.opened(number), Some(Opened::Terminal(_))))
    {
        return Some(Reason::HasTerminal);
    }
    outside_client(listeners).or(wires.contains(&Liveness::Live).then_some(Reason::HelperInUse))
}
