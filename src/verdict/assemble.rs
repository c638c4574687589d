//! Puts the verdicts together: which chains are servers of their own, and what is known of each.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use itertools::Itertools;

use super::host::{self, Host};
use super::leftover::{self, LeftoverSign};
use super::naming::{self, Names, WireHolder};
use super::server::{Identity, Server};
use super::state::{self, Facts};
use super::transport;
use super::tree::{Tree, TreeWalk};
use super::wire::{self, Wire};
use super::{chain, container, listeners, pairing};
use crate::evidence::wiring::may_have_moved;
use crate::evidence::{Confidence, Evidence, evidence_of, identify_process, matching_rules, runs_commands};
use crate::model::{Container, Liveness, Pid, Process, Waits};
use crate::survey::Snapshot;

const LONGEST_COMM: usize = 15;

/// Every server, each after any server whose tree holds it.
pub fn servers(snapshot: &Snapshot) -> Vec<Arc<Server>> {
    let handler =
        |process: &Arc<Process>| Some((leftover::browser_of(process, snapshot)?.pid(), process.clone()));
    let handlers = snapshot.processes.values().filter_map(handler).into_group_map();
    let mut assembly =
        Assembly { snapshot, handlers, servers: Vec::new(), owner: HashMap::new(), chained: HashSet::new() };
    let processes = top_down(snapshot);
    for process in &processes {
        if let Some(server) = assembly.judge_container(process) {
            assembly.add(Some(server));
        } else if snapshot.kind(process).is_server() {
            let server = assembly.new_chain(process).and_then(|chain| assembly.judge_server(chain));
            assembly.add(server);
        }
    }
    for process in processes {
        assembly.add(assembly.judge_leftover(process));
    }
    assembly.finish()
}

/// Every process, each after its parent, and those in a container after its client.
fn top_down(snapshot: &Snapshot) -> Vec<&Arc<Process>> {
    let mut order =
        snapshot.processes.values().filter(|process| snapshot.parent(process).is_none()).collect_vec();
    let mut next = 0;
    while let Some(process) = order.get(next) {
        order.extend(snapshot.children(process.pid()));
        next += 1;
    }
    let contained = snapshot.containers.iter().flat_map(|container| snapshot.inside(container));
    let contained: HashSet<Pid> = contained.map(|process| process.pid()).collect();
    order.sort_by_key(|process| contained.contains(&process.pid()));
    order
}

struct Assembly<'a> {
    snapshot: &'a Snapshot,
    /// Crash handlers by their browser.
    handlers: HashMap<Pid, Vec<Arc<Process>>>,
    servers: Vec<Server>,
    /// The index of the innermost server whose tree holds each process.
    owner: HashMap<Pid, usize>,
    chained: HashSet<Pid>,
}

/// A server, before it has a name or a state.
struct Candidate {
    chain: Vec<Arc<Process>>,
    walk: TreeWalk,
    tree: Tree,
    evidence: Evidence,
    wire: Wire,
    host: Option<Host>,
    container: Option<Arc<Container>>,
}

impl Assembly<'_> {
    /// The chain around the process, unless that is known already or is part of another server.
    fn new_chain(&mut self, process: &Arc<Process>) -> Option<Vec<Arc<Process>>> {
        (!self.chained.contains(&process.pid())).then_some(())?;
        let chain = chain::around(process, self.snapshot);
        let (top, leaf) = (chain.first()?, chain.last()?);
        // A shell only mentions a server. The one that it started, if any, speaks for itself.
        let is_bare_shell =
            chain.len() == 1 && matches!(leaf.launch().waits, Some(Waits::Shell | Waits::ShellList));
        let is_inner_part = self
            .owner
            .get(&top.pid())
            .is_some_and(|&outer| is_part_of(&self.servers[outer], top, leaf, self.snapshot));
        if is_bare_shell || is_inner_part || self.chained.contains(&top.pid()) {
            return None;
        }
        self.chained.extend(chain.iter().map(|link| link.pid()));
        Some(chain)
    }

    fn judge_server(&self, chain: Vec<Arc<Process>>) -> Option<Server> {
        let (snapshot, top) = (self.snapshot, chain.first()?);
        let runs_commands = chain.iter().any(|link| runs_commands(&link.program, &snapshot.rules));
        let (walk, mut tree) = self.tree_of(top, &chain, runs_commands);
        let container =
            chain.iter().find_map(|link| link.container.clone()).filter(|_| top.own_container().is_none());
        if let Some(container) = &container {
            // A supervisor adopts Podman's conmon.
            tree.offshoots.retain(|offshoot| {
                snapshot.monitored_by(&offshoot.process).is_none_or(|its| its.id != container.id)
            });
            tree.members.extend(snapshot.inside(container));
        }
        let (evidence, wire) =
            (evidence_of_chain(&chain, snapshot)?, wire::of(top, &chain, &tree.pids(), snapshot));
        // All that is left of a zombie is its name, which the kernel cuts short.
        let is_nameless_zombie = top.is_zombie() && top.stat.comm.len() < LONGEST_COMM;
        if !evidence.is_certain() && (is_nameless_zombie || wire.directions().is_none()) {
            return None;
        }
        let host = host::of(top, &wire, &tree.pids(), snapshot);
        self.judge(Candidate { chain, walk, tree, evidence, wire, host, container })
    }

    /// `None` unless it is the init of a container that is a server, and has no known client.
    fn judge_container(&self, init: &Arc<Process>) -> Option<Server> {
        let snapshot = self.snapshot;
        let (as_run, container) = (container::as_run(init, &snapshot.rules)?, init.container.clone()?);
        let evidence =
            identify_process(&as_run, None, &snapshot.declarations, &snapshot.rules).evidence()?.clone();
        let tree = Tree { members: snapshot.inside(&container), offshoots: Vec::new() };
        let (wire, walk) = (container::wire(&tree.members, snapshot)?, TreeWalk::default());
        let found = Candidate {
            chain: vec![as_run],
            walk,
            tree,
            evidence,
            wire,
            host: None,
            container: Some(container.clone()),
        };
        let server = self.judge(found)?;
        let reason = container::reason_without_client(&container, server.reason.clone());
        Some(Server { top: init.clone(), leaf: init.clone(), chain: vec![init.clone()], reason, ..server })
    }

    fn judge(
        &self,
        Candidate { chain, walk, tree, evidence, wire, host, container }: Candidate,
    ) -> Option<Server> {
        let (snapshot, rules) = (self.snapshot, &self.snapshot.rules);
        let (top, leaf) = (chain.first()?.clone(), chain.last()?.clone());
        let known = chain.iter().flat_map(|link| matching_rules(&link.program, rules)).collect_vec();
        let holder = match (&host, wire.directions()) {
            (Some(host), _) => WireHolder::Known(host),
            (None, Some((Liveness::Live, _))) => WireHolder::Unidentified,
            (None, _) => WireHolder::Nobody,
        };
        let names = naming::name(&chain, holder, snapshot);
        let listeners = listeners::of(&tree.members, &tree.pids(), snapshot);
        let facts = Facts {
            chain: &chain,
            top: &top,
            members: &tree.members,
            wire: &wire,
            listeners: &listeners,
            transport: transport::of(&chain, &known, rules),
            evidence: &evidence,
            known: &known,
            entries: &names.entries,
        };
        Some(Server {
            reason: state::reason(&facts, snapshot),
            confidence: evidence.confidence()?,
            identity: Identity::Server(evidence),
            is_protected: self.is_protected(&chain, &names)
                || container
                    .as_ref()
                    .is_some_and(|container| container::holds_protected(container, snapshot)),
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
        })
    }

    fn judge_leftover(&self, process: &Arc<Process>) -> Option<Server> {
        let snapshot = self.snapshot;
        let sign = LeftoverSign::of(process, snapshot)
            .filter(|_| !self.owner.contains_key(&process.pid()) && !process.is_zombie())?;
        let chain = vec![process.clone()];
        let (walk, tree) = self.tree_of(process, &chain, false);
        let inside = tree.pids();
        let listeners = listeners::of(&tree.members, &inside, snapshot);
        let names = naming::name_leftover(process, sign.server_names(), snapshot);
        Some(Server {
            top: process.clone(),
            leaf: process.clone(),
            reason: leftover::reason(process, &sign, &inside, &listeners, snapshot)?,
            confidence: if sign.server_names().is_empty() { Confidence::Lead } else { Confidence::Certain },
            identity: Identity::Leftover(sign),
            wire: wire::of(process, &chain, &inside, snapshot),
            is_protected: self.is_protected(&chain, &names),
            host: None,
            container: None,
            possible_clients: Vec::new(),
            chain,
            tree,
            walk,
            names,
            listeners,
        })
    }

    fn is_protected(&self, chain: &[Arc<Process>], names: &Names) -> bool {
        self.snapshot
            .rules
            .protect
            .iter()
            .any(|rule| chain.iter().any(|link| rule.matches(link, &names.sparing)))
    }

    fn tree_of(&self, top: &Arc<Process>, chain: &[Arc<Process>], runs_commands: bool) -> (TreeWalk, Tree) {
        // The keeper of a killed `wrap` is on top, and has left the session in which it started the server.
        let is_keeper = top.launch().is_wrap() && top.stat.session == top.pid();
        let first_in_session = chain.get(1).filter(|next| is_keeper && next.stat.session != next.pid());
        let mut walk = TreeWalk {
            roots: vec![top.clone()],
            certain: chain.iter().map(|link| link.id()).collect(),
            terminal: top.stat.terminal.or(first_in_session.and_then(|next| next.stat.terminal)),
            input: top.end(0),
            runs_commands,
            ..TreeWalk::default()
        };
        let mut tree = walk.collect(self.snapshot);
        for handler in tree.members.iter().filter_map(|member| self.handlers.get(&member.pid())).flatten() {
            if !self.is_protected(std::slice::from_ref(handler), &Names::default()) {
                walk.certain.insert(handler.id());
                walk.roots.push(handler.clone());
            }
        }
        if walk.roots.len() > 1 {
            tree = walk.collect(self.snapshot);
        }
        (walk, tree)
    }

    fn add(&mut self, server: Option<Server>) {
        let Some(server) = server else { return };
        self.owner.extend(server.tree.members.iter().map(|member| (member.pid(), self.servers.len())));
        self.servers.push(server);
    }

    /// A worker that was re-parented can come up before the server that leads its group.
    fn finish(mut self) -> Vec<Arc<Server>> {
        let is_absorbed = |server: &Server| {
            let outer = self.owner.get(&server.pid()).map(|&outer| &self.servers[outer]);
            outer.is_some_and(|outer| {
                outer.id() != server.id() && is_part_of(outer, &server.top, &server.leaf, self.snapshot)
            })
        };
        let absorbed: HashSet<Pid> =
            self.servers.iter().filter(|server| is_absorbed(server)).map(Server::pid).collect();
        self.servers.retain(|server| !absorbed.contains(&server.pid()));
        pairing::settle(&mut self.servers, self.snapshot);
        self.servers.into_iter().map(Arc::new).collect()
    }
}

/// That of the link that is surest. What the server's own process shows counts for every launcher above it.
fn evidence_of_chain(chain: &[Arc<Process>], snapshot: &Snapshot) -> Option<Evidence> {
    let of_link = |link: &Process| {
        snapshot.kind(link).evidence().cloned().unwrap_or_else(|| evidence_of(&link.program, &snapshot.rules))
    };
    let (leaf, launchers) = chain.split_last()?;
    let mut own = of_link(leaf);
    if leaf.program.argv.retitled {
        // Its arguments are lost, and the nearest launcher still shows them.
        own.doubts.extend(launchers.last().map(|launcher| of_link(launcher).doubts).unwrap_or_default());
    }
    let with_launchers = launchers
        .iter()
        .filter_map(|launcher| snapshot.kind(launcher).evidence())
        .map(|above| above.with(&own));
    with_launchers.chain([own.clone()]).min_by_key(|evidence| Reverse(evidence.confidence()))
}

/// A server below a server is one of its own only if it is another program on another wire, as under a gateway.
/// What is only a lead does not hide another program that is certain.
fn is_part_of(outer: &Server, top: &Process, leaf: &Process, snapshot: &Snapshot) -> bool {
    let shares_wire =
        top.end(0).is_some_and(|input| outer.wire.ends().contains(&input) || outer.top.end(0) == Some(input));
    let has_no_wire =
        top.descriptors.is_some() && top.end(0).is_none() && !may_have_moved(top, &snapshot.rules);
    let is_surer = outer.confidence == Confidence::Lead && snapshot.kind(leaf).is_certain_server();
    let is_same_package =
        leaf.program.source.package().is_some_and(|own| outer.leaf.program.source.package() == Some(own));
    let init = outer.container.as_ref().and_then(|container| snapshot.living(container.init()?));
    let is_containers_own =
        init.is_some_and(|init| init.id() == top.id() || (top.end(0).is_some() && top.end(0) == init.end(0)));
    top.is_zombie()
        || is_containers_own
        || is_same_package
        || leaf.launch().name == outer.leaf.launch().name
        || ((shares_wire || has_no_wire) && !is_surer)
}
