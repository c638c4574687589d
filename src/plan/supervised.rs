//! The plans of `run` and `wrap`, which are about what is below this process and nothing else.
//!
//! "This process" is the keeper. As a subreaper, it adopts each descendant whose parent exits. A job is the command
//! that `run` started. A container's init is its first process, and conmon is the Podman process that monitors it.

#![cfg_attr(not(native_backend), allow(dead_code, reason = "only a native back end has a use for it"))]

use std::collections::HashSet;
use std::sync::Arc;

use bstr::ByteSlice;
use itertools::Itertools;

use super::containers;
use super::planner::Plan;
use super::policy::{Mode, Policy};
use super::selection::Selection;
use crate::argv::package_name;
use crate::evidence::Kind;
use crate::model::text::readable;
use crate::model::{Direction, Liveness, Pid, Process, ProcessId, marker};
use crate::verdict::{Server, TreeWalk, Verdicts, is_detached_backend, was_behind_relay};

/// The terminal, group and session in which a supervised command started.
#[derive(Clone, Copy, Debug, Default)]
pub struct CommandOrigin {
    pub terminal: Option<i32>,
    #[cfg_attr(windows, allow(dead_code, reason = "Windows has no process groups"))]
    pub group: Pid,
    pub session: Option<Pid>,
}

/// Everything below this mcpreap process at one scan.
pub struct Supervised {
    pub verdicts: Verdicts,
    /// This mcpreap process.
    own: Arc<Process>,
    origin: CommandOrigin,
    /// The children of this process, and those that a subreaper would have adopted.
    roots: Vec<Arc<Process>>,
    /// The roots and their descendants, without zombies and without the conmon of a known container.
    pub below: Vec<Arc<Process>>,
    /// The servers among them.
    pub servers: Vec<Arc<Server>>,
    /// The servers that a `wrap` is ending although it is not in their chain.
    left_to_keepers: HashSet<ProcessId>,
}

impl Supervised {
    /// Collects what is below this process, or returns `None` if the snapshot does not hold this process. `known`
    /// were seen below it earlier, and count even if they have been re-parented since.
    pub fn new(verdicts: Verdicts, origin: CommandOrigin, known: &HashSet<ProcessId>) -> Option<Self> {
        let snapshot = &verdicts.snapshot;
        let own = snapshot.processes.get(&snapshot.caller.pid)?.clone();
        let is_reparented = |process: &&Arc<Process>| {
            !snapshot.ancestors(process).any(|above| above.id() == own.id() || known.contains(&above.id()))
        };
        let reparented = known.iter().sorted().filter_map(|id| snapshot.living(*id)).filter(is_reparented);
        let roots = snapshot.children(own.pid()).iter().chain(reparented).cloned().collect_vec();
        let mut below = Vec::new();
        for root in &roots {
            below.extend([root.clone()].into_iter().chain(snapshot.descendants(root)));
        }
        let ids: HashSet<ProcessId> = below.iter().map(|process| process.id()).collect();
        let servers = verdicts.servers.iter().filter(|server| ids.contains(&server.id())).cloned().collect();
        below.retain(|process| !process.is_zombie() && snapshot.monitored_by(process).is_none());
        Some(Self { verdicts, own, origin, roots, below, servers, left_to_keepers: HashSet::new() })
    }

    /// The init of each container whose client is proven to be below this process, with its container clients.
    pub fn containers_of_clients(&self) -> impl Iterator<Item = (ProcessId, &[ProcessId])> {
        containers::of_clients_among(&self.below, &self.verdicts)
    }

    /// Counts the containers with these inits as the job's, if they are servers with no tied container client.
    pub fn add_containers(&mut self, inits: &HashSet<ProcessId>) {
        let is_new = |server: &&Arc<Server>| !self.below.iter().any(|process| process.id() == server.id());
        let left = self.verdicts.servers.iter().filter(|server| inits.contains(&server.id())).filter(is_new);
        let left = left.filter(|server| server.is_untied_container()).cloned().collect_vec();
        self.below.extend(left.iter().map(|server| server.top.clone()));
        self.servers.extend(left);
    }

    /// Notes the leaked servers whose `wrap` has been killed, and whose keeper lives on to end them. On Windows that
    /// keeper is no ancestor of theirs, and only their environment names it.
    pub fn note_keepers(&mut self, is_alive: impl Fn(ProcessId) -> bool) {
        for server in &self.servers {
            let is_running = |variable| marker::process_named_by(variable, &server.top).map(&is_alive);
            // The keeper may spare a server that listens, so such a server is not left to it.
            let is_leaked = server.wire.directions() == Some((Liveness::Dead, Liveness::Dead))
                && server.listeners.is_empty();
            if is_leaked
                && is_running(marker::KEEPER) == Some(true)
                && is_running(marker::SUBJECT) == Some(false)
            {
                self.left_to_keepers.insert(server.id());
            }
        }
    }

    /// Whether a `wrap` supervises the server.
    pub fn is_wrapped(&self, server: &Server) -> bool {
        self.left_to_keepers.contains(&server.id())
            || server.chain.iter().any(|process| process.launch().is_wrap())
    }

    /// The plan of `run` once its command has ended. `all` is `--all`.
    pub fn plan_after_job(&self, selection: &Selection, all: bool) -> Plan {
        let verdicts = &self.verdicts;
        let has_possible_host = self.below.iter().any(|process| verdicts.server_of(process.pid()).is_none());
        let adopted = self.roots.iter().map(|root| root.id()).collect();
        let mode = Mode::Job { all, log: self.own.endpoint(1), adopted, has_possible_host };
        let servers: Vec<_> =
            self.servers.iter().filter(|server| !selection.excludes(server)).cloned().collect();
        let mut plan = Plan::new(verdicts, &servers, Policy::new(mode, selection, &verdicts.snapshot));
        plan.add_supervised(self.own.pid(), TreeWalk { is_job: true, ..self.walk() }, None, verdicts);
        plan
    }

    /// The plan for the job's wrapped servers whose client has left, which their `wrap` is already ending.
    pub fn plan_for_closed_wraps(&self, selection: &Selection) -> Plan {
        let is_closed = |server: &&Arc<Server>| {
            self.left_to_keepers.contains(&server.id())
                || server.chain.iter().any(|process| self.is_closed_wrap(process))
        };
        let closed = self.servers.iter().filter(is_closed).cloned().collect_vec();
        Plan::new(&self.verdicts, &closed, Policy::new(Mode::Wrap, selection, &self.verdicts.snapshot))
    }

    /// Whether the process is a `wrap` whose client has left.
    fn is_closed_wrap(&self, process: &Process) -> bool {
        if !process.launch().is_wrap() {
            return false;
        }
        match process.endpoint(0) {
            Some(input) => self.verdicts.snapshot.wires.liveness(input, Direction::In) == Liveness::Dead,
            // With no wire, the client of a `wrap` is its parent.
            None => self.roots.iter().any(|root| root.id() == process.id()),
        }
    }

    /// The plan of `wrap` once its server has exited or its client has left. It is empty if the server is protected.
    ///
    /// `child` is the process that `wrap` started, if that still runs. `label` is the value of the label that it
    /// gave its container. `spared` were spared by an earlier plan.
    pub fn plan_after_wrap(
        &self,
        child: Option<&Arc<Process>>,
        label: Option<&str>,
        spared: &HashSet<ProcessId>,
    ) -> Plan {
        let verdicts = &self.verdicts;
        let server = verdicts.server_of(self.own.pid());
        let mut container = label.and_then(|label| containers::with_label(label, &verdicts.snapshot));
        let mut walk = self.walk();
        walk.runs_commands =
            server.is_some_and(|server| server.walk.runs_commands) || self.names_a_command_runner();
        walk.spared.extend(spared);
        // Once the child has exited, a helper that shares its wire takes its place in the chain. So the chain
        // counts only while the child runs.
        if let Some(child) = child {
            walk.known_members.insert(child.id());
            if let Some(server) = server {
                walk.known_members.extend(server.chain.iter().map(|process| process.id()));
                container = container.or(server.container.as_ref());
            }
        }
        let (session, below) =
            (self.origin.session, self.below.iter().map(|process| process.pid()).collect());
        for process in &self.below {
            if was_behind_relay(process, &self.own, session, verdicts) {
                walk.resources.set_attached(process, true);
            } else if is_detached_backend(process, &self.own, session, &below, &verdicts.snapshot) {
                walk.resources.set_attached(process, false);
            }
        }
        let policy = Policy::new(Mode::Wrap, &Selection::default(), &verdicts.snapshot);
        let mut plan = Plan::new(verdicts, &[], policy);
        plan.add_supervised(self.own.pid(), walk, container, verdicts);
        plan
    }

    /// The walk over everything below this process. The servers' crash handlers belong, although they detach.
    fn walk(&self) -> TreeWalk {
        let snapshot = &self.verdicts.snapshot;
        let members = self.verdicts.servers.iter().flat_map(|server| &server.tree.members);
        let handlers = members.filter(|member| matches!(snapshot.kind(member), Kind::CrashHandler { .. }));
        let mut walk = TreeWalk {
            roots: self.roots.clone(),
            known_members: handlers.map(|handler| handler.id()).collect(),
            terminal: self.origin.terminal,
            input: self.own.endpoint(0),
            supervisor: Some(self.own.clone()),
            ..TreeWalk::default()
        };
        walk.resources.add_endpoints(&self.own);
        walk
    }

    /// Whether the wrapped command names a server that runs the user's commands. Behind a gateway, such a server
    /// may have exited by now and have no verdict. The commands that it ran are still the user's.
    fn names_a_command_runner(&self) -> bool {
        let servers = &self.verdicts.snapshot.rules.servers;
        let words = self.own.launch().args.iter().flat_map(|arg| arg.fields_with(char::is_whitespace));
        words
            .map(|word| package_name(&readable(word)))
            .any(|name| servers.named(&name).any(|rule| rule.runs_commands))
    }
}
