//! Judges processes by what `watch` remembers of them.
//!
//! An observation says what a process was at an earlier scan: a server that was active and certain, or a helper
//! on such a server's pipes. So a plain `node worker.js`, which no single scan would recognise, can be proven an
//! orphan once its server has exited and its wire is dead. Where a doubt remains it becomes a suspect, which is listed
//! and not ended.
//!
//! This runs after the other verdicts. Each observed process is judged again by itself, and is added to the servers
//! or replaces its weaker verdict, so losing an observation never ends more. Last, whatever was seen in a server's
//! tree takes on the names by which `protect` and `--exclude` spare that server.

use std::sync::Arc;

use itertools::Itertools;

use super::assemble::ServerFinder;
use super::judge::{self, Candidate};
use super::listeners::{self, Listener, is_listening};
use super::memory::{Memory, runs_same_program};
use super::observation::{Observation, Relation, SeenServer};
use super::prune;
use super::reason::{Reason, State, SuspectReason};
use super::resources::TreeResources;
use super::server::Server;
use super::tree::{Tree, TreeWalk};
use super::{chain, host, wire};
use crate::evidence::Kind;
use crate::model::{Liveness, Process};
use crate::survey::Snapshot;

/// Adds to `servers` those that only `memory` shows, and turns each suspect that `memory` proves leaked into an orphan.
pub fn apply(memory: &Memory, finder: &ServerFinder<'_>, servers: &mut Vec<Server>) {
    let snapshot = finder.snapshot;
    for observation in memory.observations().sorted_by_key(|observation| observation.process.id()) {
        let Some(chain) = abandoned_chain(observation, memory, snapshot) else { continue };
        let Some(recalled) = judge_remembered(chain, observation, memory, finder) else { continue };
        let Some(server) = servers.iter_mut().find(|server| server.has_in_chain(&recalled.leaf)) else {
            servers.push(recalled);
            continue;
        };
        if server.state() == State::Orphaned {
            server.names.inherit(&observation.server.names);
            server.remembered = recalled.remembered;
        } else if server.state() == State::Suspect
            && server.id() == recalled.id()
            && recalled.state() == State::Orphaned
        {
            *server = recalled;
        }
    }
    for server in
        servers.iter_mut().filter(|server| matches!(server.state(), State::Orphaned | State::Suspect))
    {
        inherit_protection(server, memory, snapshot);
    }
}

/// The observed process with those of its launchers that are left. `None` while anyone may still need it.
fn abandoned_chain(
    observation: &Observation,
    memory: &Memory,
    snapshot: &Snapshot,
) -> Option<Vec<Arc<Process>>> {
    let process = snapshot.living(observation.process.id())?;
    let wire = wire::of_process(process, snapshot);
    if wire.endpoints().len() < 2 || wire.directions() != Some((Liveness::Dead, Liveness::Dead)) {
        return None;
    }
    if observation.relation == Relation::Helper {
        // A helper that still has its parent is judged with that parent.
        let has_its_parent = process.stat.parent == observation.process.stat.parent;
        if has_its_parent || !memory.has_exited(&observation.server) {
            return None;
        }
        return Some(vec![process.clone()]);
    }
    let is_launcher = |ancestor: &&Arc<Process>| {
        let mut seen_chain = observation.server.chain.iter();
        seen_chain.any(|seen| seen.id() == ancestor.id() && runs_same_program(seen, ancestor))
    };
    let mut chain = [process]
        .into_iter()
        .chain(snapshot.ancestors(process).take_while(is_launcher))
        .cloned()
        .collect_vec();
    chain.reverse();
    Some(chain)
}

/// Judges a chain on the evidence that `watch` had for its server.
fn judge_remembered(
    chain: Vec<Arc<Process>>,
    observation: &Observation,
    memory: &Memory,
    finder: &ServerFinder<'_>,
) -> Option<Server> {
    let snapshot = finder.snapshot;
    let top = chain.first()?;
    let mut walk = TreeWalk::of_chain(top, &chain);
    walk.runs_commands = observation.server.runs_commands || chain::runs_commands(&chain, snapshot);
    let tree = finder.collect_tree(&mut walk);
    let inside = tree.pids();
    let wire = wire::of(top, &chain, &inside, snapshot);
    let candidate = Candidate {
        host: host::of(top, &wire, &inside, snapshot),
        evidence: observation.server.evidence.clone(),
        container: None,
        remembered: Some(observation.clone()),
        watched_ports: watched_ports(&tree, observation, memory, snapshot),
        chain,
        walk,
        tree,
        wire,
    };
    let mut server = judge::server(candidate, snapshot)?;
    if let Reason::Orphaned(proof) = server.reason
        && let Some(suspect_reason) = suspect_reason(&server, observation, snapshot)
    {
        server.reason = Reason::Suspect(proof, suspect_reason);
    }
    Some(server)
}

/// The tree's ports that are not for MCP clients: `watch` saw the server run over stdio, and has never seen a client
/// from outside the tree on them.
fn watched_ports(tree: &Tree, observation: &Observation, memory: &Memory, snapshot: &Snapshot) -> Vec<u16> {
    if observation.relation != Relation::StdioServer {
        return Vec::new();
    }
    let used = tree.members.iter().flat_map(|member| memory.used_ports_of(member)).collect_vec();
    let listeners = listeners::of(&tree.members, &tree.pids(), snapshot);
    listeners.iter().filter_map(Listener::port).filter(|port| !used.contains(&port)).collect()
}

/// Why the process may since have become something that is meant to outlive its server.
fn suspect_reason(server: &Server, observation: &Observation, snapshot: &Snapshot) -> Option<SuspectReason> {
    let process = &server.leaf;
    let seen = &observation.server.leaf;
    let resources = TreeResources::of(&server.tree.members);
    if let Some(why) = prune::by_nature(process, seen.stat.terminal, &resources, snapshot) {
        return Some(SuspectReason::IsUsers(why));
    }
    if matches!(snapshot.kind(process), Kind::Host(_)) {
        return Some(SuspectReason::IsHost);
    }
    if observation.relation != Relation::Helper {
        return None;
    }
    if !process.shares_session_with(seen) {
        return Some(SuspectReason::LeftSession);
    }
    if server.tree.all_processes().any(|member| is_host(member, snapshot)) {
        return Some(SuspectReason::IsHost);
    }
    if server.tree.all_processes().any(|member| is_listening(member, snapshot)) {
        return Some(SuspectReason::HelperListens);
    }
    None
}

/// Whether the process is a known host, or holds the wire of a child that is a server.
fn is_host(process: &Process, snapshot: &Snapshot) -> bool {
    let is_its_server = |child: &Arc<Process>| {
        snapshot.kind(child).is_server()
            && child.endpoints().any(|endpoint| snapshot.holds_far_endpoint(process, endpoint))
    };
    matches!(snapshot.kind(process), Kind::Host(_) | Kind::GatewayChild { .. })
        || snapshot.children(process.pid()).iter().any(is_its_server)
}

/// Lets each `protect` rule and `--exclude` that matches a server spare what that server has left.
fn inherit_protection(server: &mut Server, memory: &Memory, snapshot: &Snapshot) {
    let owners = server
        .chain
        .iter()
        .flat_map(|process| memory.owners_of(process))
        .unique_by(|owner| Arc::as_ptr(owner));
    for owner in owners {
        let names = sparing_names(owner, snapshot);
        let mut rules = snapshot.rules.protect.iter();
        server.is_protected |=
            rules.any(|rule| owner.chain.iter().any(|process| rule.matches(process, &names)));
        server.names.sparing.extend(names);
    }
}

/// The names by which `protect` and `--exclude` spare a remembered server. The hosts' configs are searched again,
/// since a config that was broken while the server ran may name it by now.
fn sparing_names(server: &SeenServer, snapshot: &Snapshot) -> Vec<String> {
    let host_cwd = server.host.as_ref().and_then(|host| host.process.program.cwd.as_deref());
    let entries = snapshot.declarations.naming(&server.chain, host_cwd, &snapshot.rules);
    server.names.sparing.iter().chain(entries.iter().flat_map(|entry| entry.names())).cloned().collect()
}
