//! Finds the servers of a snapshot: which chains are separate servers, and which helpers have outlived theirs.
//!
//! Each becomes one `Server`, the verdict from which `plan/` decides. `top` is the first process of a chain, and `leaf`
//! is the last: the server itself. A leftover is a helper whose server is gone, such as a browser, and is listed like a
//! server.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use itertools::Itertools;

use super::containers::pairing;
use super::containers::tied;
use super::containers::untied;
use super::judge::{self, Candidate, is_protected};
use super::leftover::{self, LeftoverSign};
use super::naming::{self, Names};
use super::server::{Identity, Server};
use super::tree::{Tree, TreeWalk};
use super::{chain, host, listeners, wire};
use crate::evidence::wiring::may_have_moved;
use crate::evidence::{Confidence, Evidence, evidence_of};
use crate::model::{LauncherKind, Pid, Platform, Process, ProgramKind};
use crate::survey::Snapshot;

/// The length at which Linux cuts a process's name short.
const LONGEST_COMM: usize = 15;

/// Finds the servers of one snapshot.
pub struct ServerFinder<'a> {
    pub snapshot: &'a Snapshot,
    /// The crash handlers, by the PID of their browser.
    handlers: HashMap<Pid, Vec<Arc<Process>>>,
    /// The servers found so far.
    servers: Vec<Server>,
    /// The index of the innermost server whose tree holds each process.
    owner: HashMap<Pid, usize>,
    /// The processes of every chain that has been judged.
    chained: HashSet<Pid>,
}

impl<'a> ServerFinder<'a> {
    pub fn new(snapshot: &'a Snapshot) -> Self {
        let with_browser =
            |process: &Arc<Process>| Some((leftover::browser_of(process, snapshot)?.pid(), process.clone()));
        let handlers = snapshot.processes.values().filter_map(with_browser).into_group_map();
        Self { snapshot, handlers, servers: Vec::new(), owner: HashMap::new(), chained: HashSet::new() }
    }

    /// Returns every server, each after any server whose tree holds it.
    pub fn servers(&mut self) -> Vec<Server> {
        let processes = top_down(self.snapshot);
        for process in &processes {
            if let Some(server) = untied::judge(process, self.snapshot) {
                self.add(server);
            } else if self.snapshot.kind(process).is_server()
                && let Some(chain) = self.new_chain(process)
                && let Some(server) = self.judge_chain(chain)
            {
                self.add(server);
            }
        }
        for process in processes {
            if let Some(leftover) = self.judge_leftover(process) {
                self.add(leftover);
            }
        }
        self.remove_parts_of_other_servers();
        pairing::settle(&mut self.servers, self.snapshot);
        std::mem::take(&mut self.servers)
    }

    /// The chain around the process, unless that chain is known already, is a lone shell, or is part of another server.
    fn new_chain(&mut self, process: &Arc<Process>) -> Option<Vec<Arc<Process>>> {
        if self.chained.contains(&process.pid()) {
            return None;
        }
        let chain = chain::around(process, self.snapshot);
        let top = chain.first()?;
        let leaf = chain.last()?;
        // A shell's command line only mentions a server. Any server that the shell started is recognised separately.
        let is_bare_shell = chain.len() == 1
            && matches!(leaf.launch().launcher_kind, Some(LauncherKind::Shell | LauncherKind::ShellList));
        let is_part_of_outer =
            self.owner_of(top).is_some_and(|outer| is_part_of(outer, top, leaf, self.snapshot));
        if is_bare_shell || is_part_of_outer || self.chained.contains(&top.pid()) {
            return None;
        }
        self.chained.extend(chain.iter().map(|process| process.pid()));
        Some(chain)
    }

    /// The verdict on a chain. A chain that is only a possible server gets no verdict unless it has a wire.
    fn judge_chain(&self, chain: Vec<Arc<Process>>) -> Option<Server> {
        let snapshot = self.snapshot;
        let top = chain.first()?;
        let mut walk = TreeWalk::of_chain(top, &chain);
        walk.runs_commands = chain::runs_commands(&chain, snapshot);
        let mut tree = self.collect_tree(&mut walk);
        let container = tied::container_of(&chain);
        if let Some(container) = &container {
            tied::add_to_tree(container, &mut tree, snapshot);
        }
        let evidence = evidence_of_chain(&chain, snapshot)?;
        let inside = tree.pids();
        let wire = wire::of(top, &chain, &inside, snapshot);
        // A zombie has only its name as evidence. If the whole name is not certain evidence, the zombie is not listed.
        // A name that was cut short may have lost the part that would make it certain.
        let is_zombie_with_whole_name = top.is_zombie() && top.stat.comm.len() < LONGEST_COMM;
        if !evidence.is_certain() && (is_zombie_with_whole_name || wire.directions().is_none()) {
            return None;
        }
        let host = host::of(top, &wire, &inside, snapshot);
        let candidate = Candidate {
            chain,
            walk,
            tree,
            evidence,
            wire,
            host,
            container,
            remembered: None,
            watched_ports: Vec::new(),
        };
        judge::server(candidate, snapshot)
    }

    /// The verdict on a process in no server's tree, if it is a helper that has outlived its server.
    fn judge_leftover(&self, process: &Arc<Process>) -> Option<Server> {
        let snapshot = self.snapshot;
        let sign = LeftoverSign::of(process, snapshot)?;
        if self.owner_of(process).is_some() || process.is_zombie() {
            return None;
        }
        let chain = vec![process.clone()];
        let mut walk = TreeWalk::of_chain(process, &chain);
        let tree = self.collect_tree(&mut walk);
        let inside = tree.pids();
        let listeners = listeners::of(&tree.members, &inside, snapshot);
        let names = naming::name_leftover(process, sign.server_names(), snapshot);
        let confidence =
            if sign.server_names().is_empty() { Confidence::Possible } else { Confidence::Certain };
        Some(Server {
            top: process.clone(),
            leaf: process.clone(),
            reason: leftover::reason(process, &sign, &inside, &listeners, snapshot)?,
            confidence,
            identity: Identity::Leftover(sign),
            wire: wire::of(process, &chain, &inside, snapshot),
            is_protected: is_protected(&chain, &names, snapshot),
            host: None,
            container: None,
            remembered: None,
            possible_clients: Vec::new(),
            chain,
            tree,
            walk,
            names,
            listeners,
        })
    }

    /// Collects the tree of a chain's walk. The crash handlers of its browsers have detached, so they are added
    /// to the walk as further roots.
    pub fn collect_tree(&self, walk: &mut TreeWalk) -> Tree {
        let tree = walk.collect(self.snapshot);
        for handler in tree.members.iter().filter_map(|member| self.handlers.get(&member.pid())).flatten() {
            if !is_protected(std::slice::from_ref(handler), &Names::default(), self.snapshot) {
                walk.known_members.insert(handler.id());
                walk.roots.push(handler.clone());
            }
        }
        if walk.roots.len() > 1 { walk.collect(self.snapshot) } else { tree }
    }

    fn add(&mut self, server: Server) {
        self.owner.extend(server.tree.members.iter().map(|member| (member.pid(), self.servers.len())));
        self.servers.push(server);
    }

    fn owner_of(&self, process: &Process) -> Option<&Server> {
        self.owner.get(&process.pid()).map(|&index| &self.servers[index])
    }

    /// Removes each server that a later one has turned out to include. A worker that was re-parented can come up
    /// before the server that leads its group.
    fn remove_parts_of_other_servers(&mut self) {
        let is_part = |server: &&Server| {
            self.owner_of(&server.top).is_some_and(|outer| {
                outer.id() != server.id() && is_part_of(outer, &server.top, &server.leaf, self.snapshot)
            })
        };
        let parts: HashSet<Pid> = self.servers.iter().filter(is_part).map(Server::pid).collect();
        self.servers.retain(|server| !parts.contains(&server.pid()));
    }
}

/// Every process, each after its parent, and those in containers last, so that they follow their container clients.
fn top_down(snapshot: &Snapshot) -> Vec<&Arc<Process>> {
    let mut order =
        snapshot.processes.values().filter(|process| snapshot.parent(process).is_none()).collect_vec();
    let mut next = 0;
    while let Some(process) = order.get(next) {
        order.extend(snapshot.children(process.pid()));
        next += 1;
    }
    let contained = snapshot.pids_in_containers();
    order.sort_by_key(|process| contained.contains(&process.pid()));
    order
}

/// The strongest evidence of any process in the chain. Each launcher's evidence is first combined with the leaf's
/// witnesses and doubts.
fn evidence_of_chain(chain: &[Arc<Process>], snapshot: &Snapshot) -> Option<Evidence> {
    let of_process = |process: &Process| match snapshot.kind(process).evidence() {
        Some(evidence) => evidence.clone(),
        None => evidence_of(&process.program, &snapshot.rules),
    };
    let (leaf, launchers) = chain.split_last()?;
    let mut of_leaf = of_process(leaf);
    if leaf.program.argv.retitled
        && let Some(nearest) = launchers.last()
    {
        // The leaf has overwritten its arguments, which may raise doubts. The nearest launcher still shows them.
        of_leaf.doubts.extend(of_process(nearest).doubts);
    }
    let combined = launchers.iter().filter_map(|launcher| {
        let mut evidence = snapshot.kind(launcher).evidence()?.clone();
        // `timeout 60 ./deploy-mcp` reads like a published binary. The leaf shows that it is a script, and its own
        // witnesses say whether that is published.
        if leaf.launch().kind == ProgramKind::Script && leaf.launch().name == launcher.launch().name {
            evidence.witnesses.retain(|witness| !witness.is_name_of_published_binary());
        }
        Some(evidence.with(&of_leaf))
    });
    // Of several that are equally strong, this takes the first.
    combined.chain([of_leaf.clone()]).min_by_key(|evidence| Reverse(evidence.confidence()))
}

/// Whether the chain from `top` to `leaf`, which is in the tree of `outer`, is only a part of that server.
///
/// A server below a server is a separate one only if it is another program on another wire, as under a gateway.
fn is_part_of(outer: &Server, top: &Process, leaf: &Process, snapshot: &Snapshot) -> bool {
    if top.is_zombie() {
        return true;
    }
    if outer.container.as_ref().is_some_and(|container| tied::is_on_wire_of(container, top, snapshot)) {
        return true;
    }
    let package = leaf.program.source.package();
    let is_same_package = package.is_some() && package == outer.leaf.program.source.package();
    // Windows runs a package's script by its own name, which is `index.js` in many packages.
    let is_other_package =
        Platform::NATIVE.is_windows() && package.is_some() && outer.leaf.program.source.package().is_some();
    if is_same_package || (leaf.launch().name == outer.leaf.launch().name && !is_other_package) {
        return true;
    }
    // A certain server below a merely possible one keeps a verdict of its own.
    if outer.confidence == Confidence::Possible && snapshot.kind(leaf).is_certain_server() {
        return false;
    }
    match top.endpoint(0) {
        Some(input) => outer.wire.endpoints().contains(&input) || outer.top.endpoint(0) == Some(input),
        // It is a part if it is known to have no wire at all.
        None => top.descriptors.is_some() && !may_have_moved(top, &snapshot.rules),
    }
}
