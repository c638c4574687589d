//! Turns what has been found of one server into its verdict: gives it names, listeners and a state.

use std::sync::Arc;

use super::containers::usage::holds_protected;
use super::host::Host;
use super::host::WireHolder;
use super::listeners;
use super::naming::{self, Names};
use super::observation::Observation;
use super::server::{Identity, Server};
use super::state::{self, Facts};
use super::transport;
use super::tree::{Tree, TreeWalk};
use super::wire::Wire;
use crate::evidence::Evidence;
use crate::model::{Container, Liveness, Process};
use crate::survey::Snapshot;

/// A server before it has a name or a state. The fields are those of `Server`.
pub struct Candidate {
    pub chain: Vec<Arc<Process>>,
    pub walk: TreeWalk,
    pub tree: Tree,
    pub evidence: Evidence,
    pub wire: Wire,
    pub host: Option<Host>,
    pub container: Option<Arc<Container>>,
    pub remembered: Option<Observation>,
    /// The ports that are explained, because `watch` saw the server run over stdio.
    pub watched_ports: Vec<u16>,
}

/// The verdict on a candidate, or `None` if its evidence does not even make it a possible server.
pub fn server(candidate: Candidate, snapshot: &Snapshot) -> Option<Server> {
    let Candidate { chain, walk, tree, evidence, wire, host, container, remembered, watched_ports } =
        candidate;
    let top = chain.first()?.clone();
    let leaf = chain.last()?.clone();
    let server_rules = transport::server_rules(&chain, &snapshot.rules);
    let holder = match (&host, wire.directions()) {
        (Some(host), _) => WireHolder::Known(host),
        (None, Some((Liveness::Live, _))) => WireHolder::Unidentified,
        (None, _) => WireHolder::Nobody,
    };
    let mut names = naming::name(&chain, holder, snapshot);
    if let Some(observation) = &remembered {
        names.inherit(&observation.server.names);
    }
    let listeners = listeners::of(&tree.members, &tree.pids(), snapshot);
    let facts = Facts {
        chain: &chain,
        top: &top,
        tree: &tree,
        wire: &wire,
        listeners: &listeners,
        transport: transport::of(&chain, &server_rules, &snapshot.rules),
        evidence: &evidence,
        server_rules: &server_rules,
        entries: &names.entries,
        watched_ports: &watched_ports,
    };
    Some(Server {
        reason: state::reason(&facts, snapshot),
        confidence: evidence.confidence()?,
        identity: Identity::Server(evidence),
        is_protected: is_protected(&chain, &names, snapshot)
            || container.as_ref().is_some_and(|container| holds_protected(container, snapshot)),
        possible_clients: Vec::new(),
        top,
        leaf,
        chain,
        tree,
        walk,
        names,
        host,
        wire,
        listeners,
        container,
        remembered,
    })
}

/// Whether a `protect` rule matches a process of the chain, by that process's own names or by the server's `names`.
pub fn is_protected(chain: &[Arc<Process>], names: &Names, snapshot: &Snapshot) -> bool {
    snapshot
        .rules
        .protect
        .iter()
        .any(|rule| chain.iter().any(|process| rule.matches(process, &names.sparing)))
}
