//! Puts the verdicts together: which chains are servers of their own, and what is known of each.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use itertools::Itertools;

use super::leftover::{self, LeftoverSign};
use super::naming::{self, Names, WireHolder};
use super::server::{Identity, Server};
use super::state::{self, Facts};
use super::transport::{self, Transport};
use super::tree::{Tree, TreeWalk};
use super::{chain, host, listeners, wire};
use crate::evidence::wiring::may_have_moved;
use crate::evidence::{Confidence, Evidence, matching_rules};
use crate::model::{Liveness, Pid, Process, Waits};
use crate::survey::Snapshot;

/// Every server, each after any server whose tree holds it.
pub fn servers(snapshot: &Snapshot) -> Vec<Arc<Server>> {
    let handler =
        |process: &Arc<Process>| Some((leftover::browser_of(process, snapshot)?.pid(), process.clone()));
    let handlers = snapshot.processes.values().filter_map(handler).into_group_map();
    let mut assembly =
        Assembly { snapshot, handlers, servers: Vec::new(), owner: HashMap::new(), chained: HashSet::new() };
    let processes = top_down(snapshot);
    for process in processes.iter().filter(|process| snapshot.kind(process).is_server()) {
        let server = assembly.new_chain(process).and_then(|chain| assembly.judge_server(chain));
        assembly.add(server);
    }
    for process in processes {
        assembly.add(assembly.judge_leftover(process));
    }
    assembly.finish()
}

/// Every process, each after its parent.
fn top_down(snapshot: &Snapshot) -> Vec<&Arc<Process>> {
    let mut order =
        snapshot.processes.values().filter(|process| snapshot.parent(process).is_none()).collect_vec();
    let mut next = 0;
    while let Some(process) = order.get(next) {
        order.extend(snapshot.children(process.pid()));
        next += 1;
    }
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

impl Assembly<'_> {
    /// The chain around the process, unless that is known already or is part of another server.
    fn new_chain(&mut self, process: &Arc<Process>) -> Option<Vec<Arc<Process>>> {
        (!self.chained.contains(&process.pid())).then_some(())?;
        let chain = chain::around(process, self.snapshot);
        let (top, leaf) = (chain.first()?, chain.last()?);
        // A shell only mentions a server. The one that it started, if any, speaks for itself.
        let is_bare_shell =
            chain.len() == 1 && matches!(leaf.launch().waits, Some(Waits::Shell | Waits::ShellList));
        let is_inner_part =
            self.owner.get(&top.pid()).is_some_and(|&outer| is_part_of(&self.servers[outer], top, leaf));
        if is_bare_shell || is_inner_part || self.chained.contains(&top.pid()) {
            return None;
        }
        self.chained.extend(chain.iter().map(|link| link.pid()));
        Some(chain)
    }

    fn judge_server(&self, chain: Vec<Arc<Process>>) -> Option<Server> {
        let (snapshot, rules) = (self.snapshot, &self.snapshot.rules);
        let (top, leaf) = (chain.first()?.clone(), chain.last()?.clone());
        let known = chain.iter().flat_map(|link| matching_rules(&link.program, rules)).collect_vec();
        let (walk, tree) = self.tree_of(&top, &chain, known.iter().any(|rule| rule.runs_commands));
        let inside = tree.pids();
        let evidence = strongest_evidence(&chain, snapshot)?.clone();
        let is_doubted = known.is_empty() && may_be_a_host(&leaf, &tree, snapshot);
        let confidence = if is_doubted { Confidence::Lead } else { evidence.confidence()? };
        let wire = wire::of(&top, &inside, snapshot);
        if confidence == Confidence::Lead && (top.is_zombie() || wire.directions().is_none()) {
            return None;
        }
        let host = host::of(&top, &wire, &inside, snapshot);
        let holder = match (&host, wire.directions()) {
            (Some(host), _) => WireHolder::Known(host),
            (None, Some((Liveness::Live, _))) => WireHolder::Unidentified,
            (None, _) => WireHolder::Nobody,
        };
        let names = naming::name(&chain, holder, snapshot);
        let listeners = listeners::of(&tree.members, &inside, snapshot);
        let transport = transport::of(&chain, &known, rules);
        let is_stdio_server =
            known.iter().any(|rule| rule.may_listen) || names.entries.iter().any(|entry| !entry.has_url);
        let may_be_http =
            transport != Transport::Stdio && chain.iter().any(|link| transport::hints_at_http(link, rules));
        let facts = Facts {
            chain: &chain,
            top: &top,
            members: &tree.members,
            wire: &wire,
            listeners: &listeners,
            transport,
            confidence,
            is_known_by_argv: confidence == Confidence::Certain && evidence.is_in_argv(),
            may_listen: is_stdio_server && !may_be_http,
        };
        let (reason, identity) = (state::reason(&facts, snapshot), Identity::Server(evidence));
        let is_protected = self.is_protected(&chain, &names);
        Some(Server {
            top,
            leaf,
            chain,
            tree,
            walk,
            names,
            identity,
            confidence,
            reason,
            host,
            wire,
            listeners,
            is_protected,
        })
    }

    fn judge_leftover(&self, process: &Arc<Process>) -> Option<Server> {
        let snapshot = self.snapshot;
        let sign = LeftoverSign::of(process, snapshot)
            .filter(|_| !self.owner.contains_key(&process.pid()) && !process.is_zombie())?;
        let (top, leaf, chain) = (process.clone(), process.clone(), vec![process.clone()]);
        let (walk, tree) = self.tree_of(&top, &chain, false);
        let inside = tree.pids();
        let (wire, listeners) =
            (wire::of(&top, &inside, snapshot), listeners::of(&tree.members, &inside, snapshot));
        let reason = leftover::reason(&top, &sign, &inside, &listeners, snapshot)?;
        let names = naming::name_leftover(&top, sign.server_names(), snapshot);
        let confidence = if sign.server_names().is_empty() { Confidence::Lead } else { Confidence::Certain };
        let (identity, host, is_protected) =
            (Identity::Leftover(sign), None, self.is_protected(&chain, &names));
        Some(Server {
            top,
            leaf,
            chain,
            tree,
            walk,
            names,
            identity,
            confidence,
            reason,
            host,
            wire,
            listeners,
            is_protected,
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
    fn finish(self) -> Vec<Arc<Server>> {
        let is_absorbed = |server: &Server| {
            let outer = self.owner.get(&server.pid()).map(|&outer| &self.servers[outer]);
            outer.is_some_and(|outer| {
                outer.id() != server.id() && is_part_of(outer, &server.top, &server.leaf)
            })
        };
        let absorbed: HashSet<Pid> =
            self.servers.iter().filter(|server| is_absorbed(server)).map(Server::pid).collect();
        self.servers.into_iter().filter(|server| !absorbed.contains(&server.pid())).map(Arc::new).collect()
    }
}

fn strongest_evidence<'a>(chain: &[Arc<Process>], snapshot: &'a Snapshot) -> Option<&'a Evidence> {
    let all = chain.iter().filter_map(|link| snapshot.kind(link).evidence());
    all.min_by_key(|evidence| Reverse((evidence.confidence(), evidence.is_in_argv())))
}

/// A server below a server is one of its own only if it is another program on another wire, as under a gateway.
fn is_part_of(outer: &Server, top: &Process, leaf: &Process) -> bool {
    let shares_wire =
        top.end(0).is_some_and(|input| outer.wire.ends().contains(&input) || outer.top.end(0) == Some(input));
    let has_no_wire = top.descriptors.is_some() && top.end(0).is_none() && !may_have_moved(top);
    let is_same_package =
        leaf.program.source.package().is_some_and(|own| outer.leaf.program.source.package() == Some(own));
    top.is_zombie()
        || shares_wire
        || has_no_wire
        || is_same_package
        || leaf.launch().name == outer.leaf.launch().name
}

/// An agent's script has "mcp" in its name or its imports as often as a server's does. One that
/// holds another server's wire has to show that it serves as well.
fn may_be_a_host(leaf: &Process, tree: &Tree, snapshot: &Snapshot) -> bool {
    let source = &leaf.program.source;
    let mut servers = tree.members.iter().filter(|member| snapshot.kind(member).is_certain_server());
    leaf.launch().script_stem().is_some_and(|stem| !stem.contains("server"))
        && source.manifest.as_ref().is_none_or(|manifest| manifest.binaries.is_empty())
        && !source.imports.stdio_transport
        && servers.any(|server| server.end(0).is_some_and(|input| snapshot.holds_far_end(leaf, input)))
}
