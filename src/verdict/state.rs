//! Finds the reason for a server's state. The first that fits wins, and what is not known never makes an orphan.
//!
//! A server with a dead wire is an orphan, which a plain sweep ends, unless there is another reason to spare it. Then
//! it is a suspect, or a service if it does not depend on a stdio client. A listening socket is such a reason, unless
//! the socket is "explained": known to be for something other than MCP clients, such as OAuth. `top` is the first
//! process of the chain, and the leaf is the last.

use std::sync::Arc;

use super::chain;
use super::containers::usage;
use super::host::is_reparented;
use super::listeners::{
    Listener, may_be_in_a_url, outside_client, was_told_outside_entry, was_told_to_listen,
};
use super::reason::{Proof, Reason, SuspectReason};
use super::transport::{self, Transport};
use super::tree::Tree;
use super::wire::Wire;
use crate::config::ServerRule;
use crate::evidence::{Declaration, Evidence, Witness};
use crate::hosts::Entry;
use crate::model::marker::Marker;
use crate::model::text::{self, readable};
use crate::model::{Address, Liveness, Process, ProgramKind, Socket};
use crate::survey::Snapshot;

/// What the state of one server depends on.
pub struct Facts<'a> {
    pub chain: &'a [Arc<Process>],
    pub top: &'a Process,
    pub tree: &'a Tree,
    pub wire: &'a Wire,
    pub listeners: &'a [Listener],
    pub transport: Transport,
    pub evidence: &'a Evidence,
    /// The `[[server]]` rules that match a process of the chain.
    pub server_rules: &'a [&'a ServerRule],
    /// The entries in hosts' configs that declare the server.
    pub entries: &'a [Arc<Entry>],
    /// The ports that are explained, because `watch` saw the server run over stdio.
    pub watched_ports: &'a [u16],
}

/// Returns why the server has its state.
pub fn reason(facts: &Facts<'_>, snapshot: &Snapshot) -> Reason {
    use Liveness::{Dead, Live, Unknown};
    if facts.top.is_zombie() {
        return Reason::Dead(snapshot.parent(facts.top).map(|parent| snapshot.label(parent)));
    }
    if let Some(reason) = why_a_service(facts) {
        return reason;
    }
    let (input, output) = facts.wire.directions().unwrap_or((Unknown, Unknown));
    if input == Live {
        return Reason::WrittenTo;
    }
    if input == Dead && output == Dead {
        return without_client(Proof::WireIsDead, facts, snapshot);
    }
    // The TypeScript SDK closes the input and ends only npm, so the host still holds the server's output.
    // On Windows npm is one of several launchers that a host may end by themselves, so its absence shows nothing.
    let can_use_npm_proof = !snapshot.capabilities.handle_tables && facts.evidence.is_in_argv();
    if input == Dead && can_use_npm_proof && npm_is_gone(facts, snapshot) {
        return without_client(Proof::NpmIsGone, facts, snapshot);
    }
    if output == Live {
        return Reason::StillRead(suspect_reason(facts, snapshot));
    }
    // At least one direction cannot be read, and neither is live.
    if is_managed_job(facts) {
        return Reason::ManagedJob;
    }
    if is_reparented(facts.top, snapshot) {
        return Reason::ReparentedUnreadable;
    }
    Reason::Unreadable
}

/// The reason for a server that is proven to have no stdio client.
fn without_client(proof: Proof, facts: &Facts<'_>, snapshot: &Snapshot) -> Reason {
    match suspect_reason(facts, snapshot) {
        Some(suspect_reason) => Reason::Suspect(proof, suspect_reason),
        None => Reason::Orphaned(proof),
    }
}

/// Why the server does not depend on a stdio client, if it does not.
fn why_a_service(facts: &Facts<'_>) -> Option<Reason> {
    if facts.chain.iter().any(|process| process.is_init() && process.container.is_none()) {
        return Some(Reason::ContainersInit);
    }
    if let Transport::Http(sign) = &facts.transport {
        return Some(Reason::Http(sign.clone()));
    }
    if let Wire::Absent(direction, what) = facts.wire {
        return Some(Reason::NoWire(*direction, *what));
    }
    if let Transport::Port(port) = facts.transport
        && facts.listeners.iter().any(|listener| listener.port() == Some(port))
    {
        return Some(Reason::ServesPort(port));
    }
    outside_client(facts.listeners)
}

/// Why a server with no stdio client is no orphan: it may have another way to be reached, or may be no server.
fn suspect_reason(facts: &Facts<'_>, snapshot: &Snapshot) -> Option<SuspectReason> {
    if let Some(for_container) =
        facts.chain.iter().find_map(|process| usage::suspect_reason(process, snapshot))
    {
        return Some(for_container);
    }
    for listener in facts.listeners.iter().filter(|listener| !listener.is_incidental) {
        let Some(address) = &listener.address else { return Some(SuspectReason::UnreadableSocket) };
        if !is_explained(listener, address, facts, snapshot) {
            return Some(SuspectReason::Listens(address.clone()));
        }
    }
    if let Transport::Port(port) = facts.transport
        && !is_stdio_server(facts, snapshot)
        && !dials(port, facts, snapshot)
    {
        return Some(SuspectReason::MayServePort(port));
    }
    if facts.chain.iter().any(|process| process.serves_terminal()) {
        return Some(SuspectReason::ServesTerminal);
    }
    if let Some(subtree) = facts.tree.taken_along() {
        return Some(SuspectReason::TakesAlong(subtree.process.pid(), subtree.why));
    }
    if facts.top.stat.is_fork && matches!(facts.wire, Wire::Connected { moved: true, .. }) {
        return Some(SuspectReason::IsFork);
    }
    // A variable may select HTTP, so the server's environment must be readable. A launcher's need not be.
    let mut programs = facts.chain.iter().filter(|process| process.launch().launcher_kind.is_none());
    if programs.any(|process| process.program.environ.is_none()) {
        return Some(SuspectReason::UnreadableEnvironment);
    }
    if !facts.evidence.is_certain() {
        return Some(SuspectReason::OnlyPossible);
    }
    None
}

/// Whether a rule or an entry says that the server runs over stdio, and no argument or variable hints at HTTP.
fn is_stdio_server(facts: &Facts<'_>, snapshot: &Snapshot) -> bool {
    !may_be_http(facts, snapshot) && (is_known_to_listen(facts) || stdio_entries(facts).next().is_some())
}

/// Whether a listener is there for OAuth, a dashboard or the server's internal use, and not for clients.
fn is_explained(listener: &Listener, address: &Address, facts: &Facts<'_>, snapshot: &Snapshot) -> bool {
    if may_be_http(facts, snapshot) {
        return false;
    }
    if is_known_to_listen(facts) {
        return true;
    }
    goes_with_stdio(listener, address, facts, snapshot) && !may_be_in_a_url(address, facts.entries, snapshot)
}

/// Whether there is evidence that the tree also has this listener when the server runs over stdio.
///
/// A TCP port of the server itself needs `wrap` or `watch` as evidence. The server's Unix socket needs a stdio entry.
/// A helper's listener needs a stdio entry, or a client inside the tree.
fn goes_with_stdio(listener: &Listener, address: &Address, facts: &Facts<'_>, snapshot: &Snapshot) -> bool {
    let holder = &listener.holder;
    // A wrapper may have handed the wire on to the real server.
    let is_held_by_server = chain::contains(facts.chain, holder)
        || facts.wire.endpoints().iter().any(|endpoint| holder.holds(*endpoint));
    if !is_held_by_server && listener.has_inside_client {
        return true;
    }
    let is_as_declared =
        || stdio_entries(facts).any(|entry| !was_told_outside_entry(Some(entry), address, holder));
    if let Address::Port(port) = address
        && (is_held_by_server || may_be_the_real_server(holder, facts, snapshot))
    {
        // A variable or a `.env` file can choose HTTP under the very command line of a stdio entry.
        let runs_over_stdio = is_wrapped(facts) || facts.watched_ports.contains(port);
        return runs_over_stdio && (is_as_declared() || !was_told_to_listen(address, holder));
    }
    if is_held_by_server {
        return is_as_declared();
    }
    stdio_entries(facts).next().is_some()
}

/// Whether a descendant may be the server that an entry means, and the declared program only its start script.
fn may_be_the_real_server(descendant: &Process, facts: &Facts<'_>, snapshot: &Snapshot) -> bool {
    let is_script = facts.chain.last().is_some_and(|leaf| leaf.launch().kind == ProgramKind::Script);
    let is_only_declared =
        facts.evidence.witnesses.iter().all(|witness| matches!(witness, Witness::Declared(_)));
    snapshot.kind(descendant).is_server() || (is_script && is_only_declared)
}

fn is_wrapped(facts: &Facts<'_>) -> bool {
    facts.chain.iter().any(|process| process.launch().is_wrap() || Marker::on(process).is_some())
}

fn may_be_http(facts: &Facts<'_>, snapshot: &Snapshot) -> bool {
    transport::may_be_http(facts.chain, &facts.transport, &snapshot.rules)
}

fn is_known_to_listen(facts: &Facts<'_>) -> bool {
    facts.server_rules.iter().any(|rule| rule.may_listen)
}

/// The stdio entries that can explain the server's listeners. There are none for a program that an entry's command
/// has only turned into: that may be a shared daemon, which the entry does not describe.
fn stdio_entries<'a>(facts: &Facts<'a>) -> impl Iterator<Item = &'a Arc<Entry>> {
    let is_derived_program =
        matches!(facts.evidence.witnesses.first(), Some(Witness::Declared(Declaration::DerivedProgram(_))));
    let entries = if is_derived_program { &[] } else { facts.entries };
    entries.iter().filter(|entry| entry.url.is_none())
}

/// Whether the port is one to connect to and not to serve: a database's, or one that the tree is connected to.
fn dials(port: u16, facts: &Facts<'_>, snapshot: &Snapshot) -> bool {
    let mut sockets = facts
        .tree
        .members
        .iter()
        .flat_map(|member| member.endpoints())
        .filter_map(|endpoint| snapshot.wires.socket(endpoint));
    snapshot.rules.transport.database_ports.contains(&port)
        || sockets.any(|socket| matches!(socket, Socket::Tcp { remote_port } if *remote_port == port))
}

/// Whether npx started the chain's top process, and no npm is above that process any more.
fn npm_is_gone(facts: &Facts<'_>, snapshot: &Snapshot) -> bool {
    let top = facts.top;
    let mut launchers =
        facts.chain.iter().chain(snapshot.ancestors(top)).flat_map(|process| &process.launch().through);
    if launchers.any(|launcher| launcher.starts_with("npm") || launcher.starts_with("npx")) {
        return false;
    }
    let mut run_by_npx = facts.chain.iter().filter_map(|process| binary_run_by_npx(process));
    if !run_by_npx.any(|binary| binary == top.launch().name) {
        return false;
    }
    // A parent that cannot be seen may be npm. A parent that holds the far side of the wire is the client, and
    // started the server without npm.
    let Some(parent) = snapshot.parent(top).filter(|parent| parent.pid() != 1) else {
        return top.has_lost_parent();
    };
    is_reparented(top, snapshot)
        || !facts.wire.endpoints().iter().any(|endpoint| snapshot.holds_far_endpoint(parent, *endpoint))
}

/// The binary that npx was told to run, from the variables that npx sets. Descendants inherit those variables, so
/// the binary need not be this process's.
fn binary_run_by_npx(process: &Process) -> Option<String> {
    if process.variable("npm_lifecycle_event")? != "npx" {
        return None;
    }
    let script = text::split_shell_words(process.variable("npm_lifecycle_script")?)?;
    Some(text::basename(&readable(script.first()?)).to_owned())
}

/// Whether systemd or launchd started the server. Both managers' variables are inherited, so they count only for
/// the job's first process.
fn is_managed_job(facts: &Facts<'_>) -> bool {
    let top = facts.top;
    if top.stat.terminal.is_some() {
        return false;
    }
    let variable = |name: &str| facts.chain.iter().find_map(|process| process.variable(name)).map(readable);
    if let Some(pid) = variable("SYSTEMD_EXEC_PID") {
        return pid == top.pid().to_string();
    }
    // launchd sets this variable to a job's label. The values `0` and `application.*` name no job.
    // systemd before version 248 sets no `SYSTEMD_EXEC_PID`, but does set `INVOCATION_ID`.
    let is_launchd_job =
        variable("XPC_SERVICE_NAME").is_some_and(|label| label != "0" && !label.starts_with("application."));
    top.leads_group() && (is_launchd_job || variable("INVOCATION_ID").is_some())
}
