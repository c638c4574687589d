//! What `watch` remembers of the servers' processes, so that it can prove leaks that one scan alone cannot.
//!
//! This file collects the facts, and `recall` judges by them. For example, a helper that was seen on an active server's
//! pipes can be proven an orphan after that server has exited. A server's `top` is the first process of its chain, and
//! its `leaf` is the last: the server itself.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::SystemTime;

use bstr::BString;
use itertools::Itertools;

use super::host::Host;
use super::observation::{Observation, Relation, SeenServer};
use super::reason::State;
use super::resources::TreeResources;
use super::server::Server;
use super::tree::Tree;
use super::{listeners, wire};
use crate::evidence::Kind;
use crate::hosts::Entry;
use crate::model::text::as_path;
use crate::model::{LauncherKind, Pid, Process, ProcessId};
use crate::survey::Snapshot;

/// The facts about each living process that has been in a server's tree.
#[derive(Clone, Default)]
pub struct Memory {
    records: HashMap<ProcessId, Record>,
    /// The servers that the kernel has confirmed dead, while a helper of theirs is remembered.
    exited: HashSet<ProcessId>,
}

/// What is remembered of one process.
#[derive(Clone, Default)]
struct Record {
    /// Every server whose tree has held the process. This is used only to spare the process.
    owners: Vec<Arc<SeenServer>>,
    /// The process's ports that have had a socket client from outside the tree. This too is used only to spare it.
    used_ports: Vec<u16>,
    /// What the process was to an active server. This is the one fact that can get it ended.
    observation: Option<Observation>,
}

impl Memory {
    /// The processes that the next scan has to read in full, even if nothing else shows that they are a server's.
    pub fn observed_pids(&self) -> Vec<Pid> {
        self.records.iter().filter(|(_, record)| record.observation.is_some()).map(|(id, _)| id.pid).collect()
    }

    /// Drops the records of dead processes, and the observations of processes that the snapshot lacks or that have
    /// called exec. `has_exited` must be true only if the kernel confirms the exit.
    pub fn forget_outdated(&mut self, snapshot: &Snapshot, has_exited: impl Fn(ProcessId) -> bool) {
        let has_exited = |id: ProcessId| snapshot.living(id).is_none() && has_exited(id);
        self.records.retain(|id, _| !has_exited(*id));
        for (id, record) in &mut self.records {
            let now = snapshot.living(*id);
            record.observation.take_if(|seen| !now.is_some_and(|now| runs_same_program(&seen.process, now)));
        }
        let servers: HashSet<ProcessId> = self.observations().map(|seen| seen.server.leaf.id()).collect();
        self.exited = servers.into_iter().filter(|server| has_exited(*server)).collect();
    }

    /// Adds what the verdicts on these servers show.
    pub fn learn(&mut self, servers: &[Arc<Server>], snapshot: &Snapshot, now: SystemTime) {
        self.note_used_ports(servers, snapshot);
        let hosts: HashSet<Pid> = servers.iter().filter_map(|server| server.host_pid()).collect();
        // An inner server comes after the one that holds it, so its observations win.
        for server in servers.iter().filter(|server| server.remembered.is_none()) {
            let Some(seen) = self.seen_server(server, now) else { continue };
            for process in server.tree.all_processes().filter(|process| !process.is_zombie()) {
                let owners = &mut self.records.entry(process.id()).or_default().owners;
                owners.retain(|owner| !is_same_server(owner, server));
                owners.push(seen.clone());
            }
            let is_in_container = server.container.is_some() || server.is_untied_client();
            if server.state() == State::Active && seen.evidence.is_certain() && !is_in_container {
                self.observe(server, &seen, &hosts, snapshot);
            }
        }
    }

    /// Remembers each port that has, or has just had, a socket client from outside its tree.
    fn note_used_ports(&mut self, servers: &[Arc<Server>], snapshot: &Snapshot) {
        let in_trees: HashSet<Pid> = servers.iter().flat_map(|server| server.tree.pids()).collect();
        let mut listeners = servers.iter().flat_map(|server| server.listeners.clone()).collect_vec();
        // A server that has lost its launchers may have no verdict while it is in use.
        let observed = self.observations().filter_map(|seen| snapshot.living(seen.process.id()));
        for process in observed.filter(|process| !in_trees.contains(&process.pid())) {
            let tree = Tree {
                members: [vec![process.clone()], snapshot.descendants(process)].concat(),
                pruned: Vec::new(),
            };
            listeners.extend(listeners::of(&tree.members, &tree.pids(), snapshot));
        }
        for listener in
            listeners.iter().filter(|listener| listener.has_outside_client || listener.has_recent_client)
        {
            let used = &mut self.records.entry(listener.holder.id()).or_default().used_ports;
            if let Some(port) = listener.port()
                && !used.contains(&port)
            {
                used.push(port);
            }
        }
    }

    /// What to remember of the server, or `None` for a leftover helper, which is no server.
    fn seen_server(&self, server: &Server, now: SystemTime) -> Option<Arc<SeenServer>> {
        // A `protect` rule may match a launcher that has since exited, so keep an earlier record with a longer chain.
        let mut earlier =
            self.owners_of(&server.leaf).iter().filter(|owner| owner.leaf.id() == server.leaf.id());
        if let Some(whole) = earlier.find(|owner| owner.chain.len() > server.chain.len())
            && runs_same_program(&whole.leaf, &server.leaf)
        {
            return Some(whole.clone());
        }
        // The server's entry may have been edited, so that it no longer fits. Its name must still spare the server.
        let mut names = server.names.clone();
        let earlier = self.owners_of(&server.leaf).iter().filter(|owner| is_same_server(owner, server));
        let earlier_names = earlier.flat_map(|owner| &owner.names.sparing);
        names.sparing = names.sparing.iter().chain(earlier_names).unique().cloned().collect();
        Some(Arc::new(SeenServer {
            at: now,
            leaf: server.leaf.clone(),
            chain: server.chain.clone(),
            names,
            evidence: server.evidence()?.clone(),
            host: server.host.clone(),
            runs_commands: server.walk.runs_commands,
        }))
    }

    /// Remembers what each process of an active server's tree is to that server. `hosts` are the PIDs of all
    /// hosts.
    fn observe(
        &mut self,
        server: &Server,
        seen: &Arc<SeenServer>,
        hosts: &HashSet<Pid>,
        snapshot: &Snapshot,
    ) {
        let was_stdio =
            self.observation_of(&server.leaf).is_some_and(|old| old.relation == Relation::StdioServer);
        let relation_of_leaf = if was_stdio || is_started_from_its_entry(server, snapshot) {
            Relation::StdioServer
        } else {
            Relation::Server
        };
        let helpers = helpers_on_pipes(server, hosts, snapshot);
        for process in server.tree.all_processes() {
            let is_reparented = !snapshot.ancestors(process).any(|ancestor| ancestor.id() == server.id());
            // A re-parented process is in the tree without being a descendant, as through its process group. What was
            // seen while it was a descendant still holds.
            if is_reparented && process.id() != server.id() {
                continue;
            }
            let relation = if process.id() == server.leaf.id() {
                Some(relation_of_leaf)
            } else if helpers.contains(&process.id()) {
                Some(Relation::Helper)
            } else {
                None
            };
            let Some(record) = self.records.get_mut(&process.id()) else { continue };
            record.observation = relation.map(|relation| Observation {
                relation,
                server: seen.clone(),
                process: process.clone(),
            });
        }
    }

    pub fn observations(&self) -> impl Iterator<Item = &Observation> {
        self.records.values().filter_map(|record| record.observation.as_ref())
    }

    fn observation_of(&self, process: &Process) -> Option<&Observation> {
        self.records.get(&process.id())?.observation.as_ref()
    }

    /// Every server whose tree has held the process.
    pub fn owners_of(&self, process: &Process) -> &[Arc<SeenServer>] {
        self.records.get(&process.id()).map_or(&[], |record| &record.owners)
    }

    pub fn used_ports_of(&self, process: &Process) -> &[u16] {
        self.records.get(&process.id()).map_or(&[], |record| &record.used_ports)
    }

    /// Whether the kernel has confirmed that the server's leaf is dead.
    pub fn has_exited(&self, server: &SeenServer) -> bool {
        self.exited.contains(&server.leaf.id())
    }

    #[cfg(test)]
    pub fn forget_observation(&mut self, pid: Pid) {
        for (id, record) in &mut self.records {
            if id.pid == pid {
                record.observation = None;
            }
        }
    }

    #[cfg(test)]
    pub fn is_empty(&self) -> bool {
        self.records.is_empty() && self.exited.is_empty()
    }
}

/// Whether a process has not called exec between two scans. Only the command line and the executable show an
/// exec.
pub fn runs_same_program(then: &Process, now: &Process) -> bool {
    then.program.argv == now.program.argv && then.exe == now.exe
}

/// Whether the two chains share a process. A launcher may start one process after another, and a server may
/// outlive its launchers.
fn is_same_server(seen: &SeenServer, server: &Server) -> bool {
    seen.chain.iter().any(|process| server.has_in_chain(process))
}

/// Whether a host that declares the server has started it with the entry's command, and holds its wire.
fn is_started_from_its_entry(server: &Server, snapshot: &Snapshot) -> bool {
    let Some(Host { process: host, product: Some(product), .. }) = &server.host else { return false };
    let top = &server.top;
    let is_hosts_child = snapshot.parent(top).is_some_and(|parent| parent.id() == host.id());
    let endpoints = server.wire.endpoints();
    if !is_hosts_child
        || endpoints.is_empty()
        || !endpoints.iter().all(|endpoint| snapshot.holds_far_endpoint(host, *endpoint))
    {
        return false;
    }
    // A host also runs its user's commands, through a shell, and such a line can set any variable.
    let is_shell_line = |launcher_kind: Option<LauncherKind>| {
        matches!(launcher_kind, Some(LauncherKind::Shell | LauncherKind::ShellList))
    };
    let came_through_shell = is_shell_line(top.launch().launcher_kind) || is_exec_of_shell(top, host);
    let is_hosts_stdio_entry = |entry: &Arc<Entry>| {
        let has_shell =
            || entry.launches(&snapshot.rules).iter().any(|launch| is_shell_line(launch.launcher_kind));
        entry.url.is_none() && entry.hosts.contains(product) && (!came_through_shell || has_shell())
    };
    snapshot
        .declarations
        .entries_declaring(top, host.program.cwd.as_deref(), &snapshot.rules)
        .any(is_hosts_stdio_entry)
}

/// Whether the process was started by a shell that it has replaced. bash and zsh replace themselves with the last
/// command of a line, and leave its path in the variable `_`.
fn is_exec_of_shell(process: &Process, parent: &Process) -> bool {
    let Some(path) = process.variable("_").filter(|path| parent.variable("_") != Some(path)) else {
        return false;
    };
    let names_it = |word: &BString| as_path(word).file_name() == as_path(path).file_name();
    process.program.argv.words.iter().take(2).any(names_it)
}

/// The descendants that are in the server's session and have both stdin and stdout on the pipes of its tree.
fn helpers_on_pipes(server: &Server, hosts: &HashSet<Pid>, snapshot: &Snapshot) -> HashSet<ProcessId> {
    let chain = TreeResources::of(&server.chain);
    let tree = TreeResources::of(&server.tree.members);
    let is_on_pipes = |process: &Arc<Process>| {
        let wire = wire::of_process(process, snapshot);
        let is_trees = |endpoint| {
            chain.holds(endpoint) || snapshot.wires.far_endpoint(endpoint).is_some_and(|far| tree.holds(far))
        };
        wire.endpoints().len() >= 2 && wire.endpoints().iter().all(|endpoint| is_trees(*endpoint))
    };
    // If there is a host below the server, that host's descendants work for its user, and are no helpers.
    let is_host =
        |process: &Process| hosts.contains(&process.pid()) || matches!(snapshot.kind(process), Kind::Host(_));
    let is_started_for_server = |process: &Arc<Process>| {
        let mut lineage = std::iter::once(process).chain(snapshot.ancestors(process));
        lineage
            .find(|above| above.id() == server.leaf.id() || is_host(above))
            .is_some_and(|found| found.id() == server.leaf.id())
    };
    let is_helper = |process: &&Arc<Process>| {
        !server.has_in_chain(process)
            && process.shares_session_with(&server.leaf)
            && !process.launch().is_container_client()
            && is_started_for_server(process)
            && is_on_pipes(process)
    };
    server.tree.members.iter().filter(is_helper).map(|helper| helper.id()).collect()
}
