//! Recognises helpers that have outlived their server, such as browsers and language servers, and finds their state.
//!
//! No ancestry leads to the server any more, so the sign is a path: a browser's profile (its data folder), or the
//! folder of a program. A helper is an orphan, which a plain sweep ends, only if that path is one MCP server's, it has
//! lost its parent, and it is known to be unused.

use std::collections::HashSet;
use std::sync::Arc;

use super::host::is_reparented;
use super::listeners::{Listener, outside_client};
use super::prune::has_window;
use super::reason::{Proof, Reason};
use crate::evidence::wiring::control_descriptors;
use crate::evidence::{Kind, ProfileUse};
use crate::model::text::{self, as_path, readable};
use crate::model::{FdTarget, Liveness, Pid, Process};
use crate::survey::Snapshot;

/// Why a process looks like something that a server started. Each list holds the names of that one MCP server.
#[derive(Clone, Debug)]
pub enum LeftoverSign {
    /// A browser with a profile that any Playwright or Puppeteer script may have made.
    AnyAutomation,
    /// A browser with the profile of one MCP server.
    Profile(Vec<String>),
    /// A program from the folder in which one MCP server installs its helpers.
    Folder(Vec<String>),
    /// A crash handler whose database is in one MCP server's profile, which no browser uses.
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

    /// The names of the only server that would start the helper. There are none if any automation might.
    pub fn server_names(&self) -> &[String] {
        match self {
            Self::AnyAutomation => &[],
            Self::Profile(names) | Self::Folder(names) | Self::CrashDatabase(names) => names,
        }
    }
}

/// The browsers whose profile holds this crash database.
fn browsers_using<'a>(database: &[u8], snapshot: &'a Snapshot) -> Vec<&'a Arc<Process>> {
    let uses_it = |process: &&Arc<Process>| match snapshot.kind(process) {
        Kind::Browser { profile: Some(profile), .. } => as_path(database).starts_with(as_path(profile)),
        _ => false,
    };
    snapshot.processes.values().filter(uses_it).collect()
}

/// The browser that a crash handler serves. Handlers detach at once, so their ancestry does not show it.
///
/// It is the browser on the far side of the handler's `--initial-client-fd`, or else the one whose profile holds the
/// handler's database. There is none unless exactly one browser fits, and has the handler's user.
pub fn browser_of<'a>(handler: &Process, snapshot: &'a Snapshot) -> Option<&'a Arc<Process>> {
    let Kind::CrashHandler { database } = snapshot.kind(handler) else { return None };
    let number = text::flag_values(&handler.launch().args, "--initial-client-fd").last();
    let to_browser = number.and_then(|number| handler.endpoint(readable(number).parse().ok()?));
    let holders = to_browser.map(|endpoint| snapshot.far_holders(endpoint)).unwrap_or_default();
    let mut browsers: Vec<&Arc<Process>> =
        holders.iter().filter(|holder| matches!(snapshot.kind(holder), Kind::Browser { .. })).collect();
    if browsers.is_empty() {
        browsers = browsers_using(database.as_ref()?, snapshot);
    }
    let [browser] = browsers[..] else { return None };
    let has_same_user = browser.status.uid.is_some() && browser.status.uid == handler.status.uid;
    if has_same_user { Some(browser) } else { None }
}

/// The reason for a leftover helper's state. A process that is simply someone's child, or someone else's
/// automation, has none and is not listed.
pub fn reason(
    top: &Process,
    sign: &LeftoverSign,
    inside: &HashSet<Pid>,
    listeners: &[Listener],
    snapshot: &Snapshot,
) -> Option<Reason> {
    let wires = control_wires(top, inside, snapshot);
    let in_use = why_in_use(top, &wires, listeners);
    // On Windows a program that a person has started often has no parent, so only a dead wire proves anything.
    let lacks_dead_wire = snapshot.capabilities.handle_tables && wires != [Liveness::Dead, Liveness::Dead];
    let is_unreadable = top.descriptors.is_none()
        || lacks_dead_wire
        || wires.contains(&Liveness::Unknown)
        || listeners.iter().any(|listener| listener.address.is_none());
    let names_a_server = !sign.server_names().is_empty();
    let may_have_its_parent =
        top.status.may_be_started_by_init || (!is_reparented(top, snapshot) && !top.has_lost_parent());
    if may_have_its_parent {
        let has_dead_wire = in_use.is_none() && !wires.is_empty() && !is_unreadable;
        return if names_a_server && has_dead_wire { Some(Reason::DeadWireUnderParent) } else { None };
    }
    if !names_a_server {
        return if in_use.is_none() { Some(Reason::ReparentedAutomation) } else { None };
    }
    if in_use.is_some() {
        return in_use;
    }
    if is_unreadable {
        return Some(Reason::ReparentedUnreadable);
    }
    // People open a server's profile themselves, as to sign in. A browser that a server has started has a pipe to it.
    if wires.is_empty() && has_window(top, snapshot) {
        return Some(Reason::ReparentedWithWindow);
    }
    Some(Reason::Orphaned(Proof::ServerIsGone))
}

/// The liveness of each descriptor through which someone outside the tree could control the helper.
fn control_wires(top: &Process, inside: &HashSet<Pid>, snapshot: &Snapshot) -> Vec<Liveness> {
    let mut wires = Vec::new();
    for &(number, direction) in control_descriptors(top) {
        match top.fd_target(number) {
            // The start scripts of Firefox and Chrome pipe the output through a `cat` in the same tree.
            Some(FdTarget::Endpoint(endpoint)) if !snapshot.leads_into(*endpoint, inside) => {
                wires.push(snapshot.wires.liveness(*endpoint, direction));
            }
            Some(FdTarget::Fifo(_) | FdTarget::Unknown) => wires.push(Liveness::Unknown),
            _ => {}
        }
    }
    wires
}

/// The sign that someone may still be using the helper, if there is one.
fn why_in_use(top: &Process, wires: &[Liveness], listeners: &[Listener]) -> Option<Reason> {
    if top.is_init() {
        return Some(Reason::ContainersInit);
    }
    if top.stat.terminal.is_some()
        || (0..2).any(|number| matches!(top.fd_target(number), Some(FdTarget::Terminal(_))))
    {
        return Some(Reason::HasTerminal);
    }
    if let Some(reason) = outside_client(listeners) {
        return Some(reason);
    }
    if wires.contains(&Liveness::Live) {
        return Some(Reason::HelperInUse);
    }
    None
}
