//! Finds the reason for a server's state. The first that fits wins, and doubt never makes an orphan.

use std::sync::Arc;

use super::container;
use super::host::is_reparented;
use super::listeners::{Listener, is_given_beyond, may_be_in_a_url, outside_client};
use super::reason::{Hesitation, Proof, Reason};
use super::transport::{self, Transport};
use super::wire::Wire;
use crate::config::ServerRule;
use crate::evidence::{Declaration, Evidence, Witness};
use crate::hosts::Entry;
use crate::model::text::{self, readable};
use crate::model::{Address, Liveness, Process, Socket};
use crate::survey::Snapshot;

pub struct Facts<'a> {
    pub chain: &'a [Arc<Process>],
    pub top: &'a Process,
    pub members: &'a [Arc<Process>],
    pub wire: &'a Wire,
    pub listeners: &'a [Listener],
    pub transport: Transport,
    pub evidence: &'a Evidence,
    pub known: &'a [&'a ServerRule],
    pub entries: &'a [Arc<Entry>],
}

pub fn reason(facts: &Facts<'_>, snapshot: &Snapshot) -> Reason {
    use Liveness::{Dead, Live, Unknown};
    let top = facts.top;
    if top.is_zombie() {
        return Reason::Dead(snapshot.parent(top).map(|parent| snapshot.label(parent)));
    }
    if let Some(reason) = why_a_service(facts) {
        return reason;
    }
    let proof = match facts.wire.directions().unwrap_or((Unknown, Unknown)) {
        (Live, _) => return Reason::WrittenTo,
        (Dead, Dead) => Proof::WireIsDead,
        (Dead, _) if facts.evidence.is_in_argv() && npm_is_gone(facts, snapshot) => Proof::NpmIsGone,
        (_, Live) => return Reason::StillRead,
        _ if is_managed_job(facts) => return Reason::ManagedJob,
        _ if is_reparented(top, snapshot) => return Reason::ReparentedUnreadable,
        _ => return Reason::Unreadable,
    };
    match hesitation(facts, snapshot) {
        Some(hesitation) => Reason::Doubted(proof, hesitation),
        None => Reason::Abandoned(proof),
    }
}

fn why_a_service(facts: &Facts<'_>) -> Option<Reason> {
    if facts.chain.iter().any(|link| link.is_init() && link.container.is_none()) {
        return Some(Reason::ContainersInit);
    }
    match (&facts.transport, facts.wire) {
        (Transport::Http(sign), _) => Some(Reason::Http(sign.clone())),
        (_, Wire::Absent(direction, what)) => Some(Reason::NoWire(*direction, *what)),
        (Transport::Port(port), _) if facts.listeners.iter().any(|own| own.port() == Some(*port)) => {
            Some(Reason::ServesPort(*port))
        }
        _ => outside_client(facts.listeners),
    }
}

/// The wire is dead. That makes an orphan unless the server may have another way to be reached, or may be none.
fn hesitation(facts: &Facts<'_>, snapshot: &Snapshot) -> Option<Hesitation> {
    if let Some(hesitation) = facts.chain.iter().find_map(|link| container::hesitation(link, snapshot)) {
        return Some(hesitation);
    }
    for listener in facts.listeners.iter().filter(|listener| !listener.is_incidental) {
        match &listener.address {
            None => return Some(Hesitation::UnreadableSocket),
            Some(address) if !is_explained(listener, address, facts, snapshot) => {
                return Some(Hesitation::Listens(address.clone()));
            }
            Some(_) => {}
        }
    }
    let is_stdio_server =
        !may_be_http(facts, snapshot) && (is_known_to_listen(facts) || stdio_entries(facts).next().is_some());
    let any_link = |is_it: fn(&Process) -> bool| facts.chain.iter().any(|link| is_it(link));
    match facts.transport {
        Transport::Port(port) if !is_stdio_server && !dials(port, facts, snapshot) => {
            Some(Hesitation::MayServePort(port))
        }
        _ if any_link(Process::serves_terminal) => Some(Hesitation::ServesTerminal),
        _ if any_link(|link| link.launch().waits.is_none() && link.program.environ.is_none()) => {
            Some(Hesitation::UnreadableEnvironment)
        }
        _ => (!facts.evidence.is_certain()).then_some(Hesitation::OnlyALead),
    }
}

/// Whether it is there for OAuth, a dashboard or the server's own use, and not for clients.
fn is_explained(listener: &Listener, address: &Address, facts: &Facts<'_>, snapshot: &Snapshot) -> bool {
    let holder = &listener.holder;
    // A wrapper may have handed the wire on to the real server.
    let is_servers_own = facts.chain.iter().any(|link| link.id() == holder.id())
        || facts.wire.ends().iter().any(|end| holder.holds(*end));
    let by_entry =
        stdio_entries(facts).any(|entry| !is_servers_own || !is_given_beyond(entry, address, holder));
    let is_private = !is_servers_own && listener.has_inside_client;
    !may_be_http(facts, snapshot)
        && (is_known_to_listen(facts)
            || ((by_entry || is_private) && !may_be_in_a_url(address, facts.entries, snapshot)))
}

fn may_be_http(facts: &Facts<'_>, snapshot: &Snapshot) -> bool {
    facts.transport != Transport::Stdio
        && facts.chain.iter().any(|link| transport::hints_at_http(link, &snapshot.rules))
}

fn is_known_to_listen(facts: &Facts<'_>) -> bool {
    facts.known.iter().any(|rule| rule.may_listen)
}

/// What an entry's command has left behind may be its shared daemon, of which the entry says nothing.
fn stdio_entries<'a>(facts: &Facts<'a>) -> impl Iterator<Item = &'a Arc<Entry>> {
    let is_successor =
        matches!(facts.evidence.witnesses.first(), Some(Witness::Declared(Declaration::Successor(_))));
    facts.entries.iter().filter(move |entry| entry.url.is_none() && !is_successor)
}

fn dials(port: u16, facts: &Facts<'_>, snapshot: &Snapshot) -> bool {
    let mut sockets =
        facts.members.iter().flat_map(|member| member.ends()).filter_map(|end| snapshot.wires.socket(end));
    snapshot.rules.transport.database_ports.contains(&port)
        || sockets.any(|socket| matches!(socket, Socket::Tcp { remote_port } if *remote_port == port))
}

fn npm_is_gone(facts: &Facts<'_>, snapshot: &Snapshot) -> bool {
    let top = facts.top;
    let mut launchers =
        facts.chain.iter().chain(snapshot.ancestors(top)).flat_map(|process| &process.launch().through);
    if launchers.any(|launcher| launcher.starts_with("npm") || launcher.starts_with("npx")) {
        return false;
    }
    if !facts
        .chain
        .iter()
        .any(|link| binary_run_by_npx(link).is_some_and(|binary| binary == top.launch().name))
    {
        return false;
    }
    // A parent that cannot be seen may be npm, and one that talks to the server started it without npm.
    let Some(parent) = snapshot.parent(top).filter(|parent| parent.pid() != 1) else {
        return top.stat.parent == 1;
    };
    is_reparented(top, snapshot) || !facts.wire.ends().iter().any(|end| snapshot.holds_far_end(parent, *end))
}

/// npx leaves variables that name the binary it ran. They are inherited, so it may be another's.
fn binary_run_by_npx(process: &Process) -> Option<String> {
    process.variable("npm_lifecycle_event").filter(|event| *event == "npx")?;
    let script = text::split_shell_words(process.variable("npm_lifecycle_script")?)?;
    Some(text::basename(&readable(script.first()?)).to_owned())
}

/// Both managers' variables are inherited, so they count only for the job's own first process.
fn is_managed_job(facts: &Facts<'_>) -> bool {
    let top = facts.top;
    let variable = |name: &str| facts.chain.iter().find_map(|process| process.variable(name)).map(readable);
    let is_launchd_job =
        variable("XPC_SERVICE_NAME").is_some_and(|label| label != "0" && !label.starts_with("application."));
    match variable("SYSTEMD_EXEC_PID") {
        _ if top.stat.terminal.is_some() => false,
        Some(pid) => pid == top.pid().to_string(),
        None => top.stat.group == top.pid() && (is_launchd_job || variable("INVOCATION_ID").is_some()),
    }
}
