//! The plans of `run` and `wrap`, which are about what is below this process and nothing else.

#![cfg_attr(not(native_backend), allow(dead_code, reason = "only a native back end has a use for it"))]

use std::collections::HashSet;
use std::sync::Arc;

use bstr::ByteSlice;
use itertools::Itertools;

use super::planner::Plan;
use super::policy::{Mandate, Policy};
use super::selection::Selection;
use crate::argv::package_name;
use crate::evidence::Kind;
use crate::model::text::readable;
use crate::model::{Container, Process, ProcessId, marker};
use crate::verdict::{Server, TreeWalk, Verdicts};

pub struct Supervised {
    pub verdicts: Verdicts,
    own: Arc<Process>,
    /// The one that the command started on.
    terminal: Option<i32>,
    /// Our children, and those that a subreaper would have adopted.
    roots: Vec<Arc<Process>>,
    /// Without the dead, and without the conmon of a known container.
    pub below: Vec<Arc<Process>>,
    pub servers: Vec<Arc<Server>>,
}

impl Supervised {
    /// `None` if the snapshot does not hold this process. `known` were seen below it earlier.
    pub fn new(verdicts: Verdicts, terminal: Option<i32>, known: &HashSet<ProcessId>) -> Option<Self> {
        let snapshot = &verdicts.snapshot;
        let own = snapshot.processes.get(&snapshot.caller.pid)?.clone();
        let is_stray = |process: &&Arc<Process>| {
            !snapshot.ancestors(process).any(|above| above.id() == own.id() || known.contains(&above.id()))
        };
        let strays = known.iter().sorted().filter_map(|id| snapshot.living(*id)).filter(is_stray);
        let roots = snapshot.children(own.pid()).iter().chain(strays).cloned().collect_vec();
        let mut below = Vec::new();
        for root in &roots {
            below.extend([root.clone()].into_iter().chain(snapshot.descendants(root)));
        }
        let ids: HashSet<ProcessId> = below.iter().map(|process| process.id()).collect();
        let servers = verdicts.servers.iter().filter(|server| ids.contains(&server.id())).cloned().collect();
        below.retain(|process| !process.is_zombie() && snapshot.monitored_by(process).is_none());
        Some(Self { verdicts, own, terminal, roots, below, servers })
    }

    /// The inits of the containers that are proven to be those of clients below us.
    pub fn containers_of_clients(&self) -> impl Iterator<Item = (ProcessId, &[ProcessId])> {
        let is_below = |client: &ProcessId| self.below.iter().any(|process| process.id() == *client);
        let tied = self.verdicts.snapshot.containers.iter().map(|own| (own.init(), &own.client[..]));
        let counted = self.verdicts.servers.iter().map(|own| (Some(own.id()), &own.possible_clients[..]));
        let ours = tied
            .chain(counted)
            .filter(move |(_, clients)| !clients.is_empty() && clients.iter().all(is_below));
        ours.filter_map(|(init, clients)| Some((init?, clients)))
    }

    /// Counts these containers as the job's, if their clients are gone.
    pub fn add_containers(&mut self, inits: &HashSet<ProcessId>) {
        let is_new = |server: &&Arc<Server>| !self.below.iter().any(|process| process.id() == server.id());
        let left = self.verdicts.servers.iter().filter(|server| inits.contains(&server.id())).filter(is_new);
        let left = left.filter(|server| server.is_container_alone()).cloned().collect_vec();
        self.below.extend(left.iter().map(|server| server.top.clone()));
        self.servers.extend(left);
    }

    pub fn plan_after_job(&self, selection: &Selection, all: bool) -> Plan {
        let verdicts = &self.verdicts;
        let has_possible_host = self.below.iter().any(|process| verdicts.server_of(process.pid()).is_none());
        let adopted = self.roots.iter().map(|root| root.id()).collect();
        let mandate = Mandate::Job { all, log: self.own.end(1), adopted, has_possible_host };
        let servers: Vec<_> =
            self.servers.iter().filter(|server| !selection.excludes(server)).cloned().collect();
        let mut plan = Plan::new(verdicts, &servers, Policy::new(mandate, selection, &verdicts.snapshot));
        plan.add_supervised(
            self.own.pid(),
            TreeWalk { is_job: true, ..self.walk(HashSet::new(), false) },
            None,
            verdicts,
        );
        plan
    }

    /// It is empty if the server is protected. `child` is the process that `wrap` started, if that still runs.
    /// `token` is in the label that it gave its container.
    pub fn plan_after_wrap(&self, child: Option<&Arc<Process>>, token: Option<&str>) -> Plan {
        let verdicts = &self.verdicts;
        let server = verdicts.server_of(self.own.pid());
        let chain = server.iter().flat_map(|server| &server.chain).filter(|_| child.is_some());
        let certain = chain.chain(child).map(|link| link.id()).collect();
        let runs_commands =
            server.is_some_and(|server| server.walk.runs_commands) || self.names_a_command_runner();
        let walk = self.walk(certain, runs_commands);
        let mut plan =
            Plan::new(verdicts, &[], Policy::new(Mandate::Wrap, &Selection::default(), &verdicts.snapshot));
        let is_own = |container: &&Arc<Container>| token.is_some() && container.label(marker::LABEL) == token;
        plan.add_supervised(
            self.own.pid(),
            walk,
            verdicts.snapshot.containers.iter().filter(is_own).exactly_one().ok(),
            verdicts,
        );
        plan
    }

    fn walk(&self, mut certain: HashSet<ProcessId>, runs_commands: bool) -> TreeWalk {
        let snapshot = &self.verdicts.snapshot;
        let members = self.verdicts.servers.iter().flat_map(|server| &server.tree.members);
        let handlers = members.filter(|member| matches!(snapshot.kind(member), Kind::CrashHandler { .. }));
        certain.extend(handlers.map(|handler| handler.id()));
        let kept = self.roots.iter().filter(|root| self.was_inside_a_kept_program(root));
        let spared = kept.map(|root| root.id()).filter(|id| !certain.contains(id)).collect();
        let (roots, terminal, input) = (self.roots.clone(), self.terminal, self.own.end(0));
        let mut walk =
            TreeWalk { roots, certain, spared, terminal, input, runs_commands, ..TreeWalk::default() };
        walk.bonds.add_ends(&self.own);
        walk
    }

    /// Behind a gateway, such a server may have exited by now. What it ran is the user's all the same.
    fn names_a_command_runner(&self) -> bool {
        let servers = &self.verdicts.snapshot.rules.servers;
        let words = self.own.launch().args.iter().flat_map(|arg| arg.fields_with(char::is_whitespace));
        words
            .map(|word| package_name(&readable(word)))
            .any(|name| servers.named(&name).any(|rule| rule.runs_commands))
    }

    /// A job that was started inside tmux and then detached is adopted by the supervisor, and is still the user's.
    fn was_inside_a_kept_program(&self, child: &Process) -> bool {
        // macOS hides the environment of its own shells. Only our wire then shows whose it is.
        if child.program.environ.is_none() && child.descriptors.is_some() {
            return !self.own.end(0).is_some_and(|input| child.holds(input));
        }
        let mut variables = self.verdicts.snapshot.rules.kept.iter().flat_map(|kept| &kept.variables);
        variables.any(|name| child.variable(name).is_some_and(|value| self.own.variable(name) != Some(value)))
    }
}
