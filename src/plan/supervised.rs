//! The plans of `run` and `wrap`, which are about what is below this process and nothing else.

#![cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "only Linux has subreapers"))]

use std::collections::HashSet;
use std::sync::Arc;

use super::planner::Plan;
use super::policy::{Mandate, Policy};
use super::selection::Selection;
use crate::evidence::Kind;
use crate::model::{Process, ProcessId};
use crate::verdict::{Server, TreeWalk, Verdicts};

pub struct Supervised {
    pub verdicts: Verdicts,
    own: Arc<Process>,
    /// Children from before an `exec` made this process a supervisor. They are not the command's.
    inherited: HashSet<ProcessId>,
    /// Without the dead.
    pub below: Vec<Arc<Process>>,
    pub servers: Vec<Arc<Server>>,
}

impl Supervised {
    /// `None` if the snapshot does not hold this process.
    pub fn new(verdicts: Verdicts, inherited: HashSet<ProcessId>) -> Option<Self> {
        let snapshot = &verdicts.snapshot;
        let own = snapshot.processes.get(&snapshot.caller.pid)?.clone();
        let mut below = Vec::new();
        for child in snapshot.children(own.pid()).iter().filter(|child| !inherited.contains(&child.id())) {
            below.extend([child.clone()].into_iter().chain(snapshot.descendants(child)));
        }
        let ids: HashSet<ProcessId> = below.iter().map(|process| process.id()).collect();
        let servers = verdicts.servers.iter().filter(|server| ids.contains(&server.id())).cloned().collect();
        below.retain(|process| !process.is_zombie());
        Some(Self { verdicts, own, inherited, below, servers })
    }

    pub fn plan_after_job(&self, selection: &Selection, all: bool) -> Plan {
        let verdicts = &self.verdicts;
        let has_possible_host = self.below.iter().any(|process| verdicts.server_of(process.pid()).is_none());
        let mandate = Mandate::Job { all, log: self.own.end(1), has_possible_host };
        let servers: Vec<_> =
            self.servers.iter().filter(|server| !selection.excludes(server)).cloned().collect();
        let mut plan = Plan::new(verdicts, &servers, Policy::new(mandate, selection, &verdicts.snapshot));
        plan.add_supervised(
            self.own.pid(),
            TreeWalk { is_job: true, ..self.walk(HashSet::new(), false) },
            verdicts,
        );
        plan
    }

    /// It is empty if the server is protected. `child` is the process that `wrap` started, if that still runs.
    pub fn plan_after_wrap(&self, child: Option<&Arc<Process>>) -> Plan {
        let verdicts = &self.verdicts;
        let server = verdicts.server_of(self.own.pid());
        let chain = server.iter().flat_map(|server| &server.chain).filter(|_| child.is_some());
        let certain = chain.chain(child).map(|link| link.id()).collect();
        let walk = self.walk(certain, server.is_some_and(|server| server.walk.runs_commands));
        let mut plan =
            Plan::new(verdicts, &[], Policy::new(Mandate::Wrap, &Selection::default(), &verdicts.snapshot));
        plan.add_supervised(self.own.pid(), walk, verdicts);
        plan
    }

    fn walk(&self, mut certain: HashSet<ProcessId>, runs_commands: bool) -> TreeWalk {
        let snapshot = &self.verdicts.snapshot;
        let members = self.verdicts.servers.iter().flat_map(|server| &server.tree.members);
        let handlers = members.filter(|member| matches!(snapshot.kind(member), Kind::CrashHandler { .. }));
        certain.extend(handlers.map(|handler| handler.id()));
        let roots = snapshot.children(self.own.pid()).to_vec();
        let mut spared = self.inherited.clone();
        spared.extend(roots.iter().filter(|child| self.was_inside_a_keeper(child)).map(|child| child.id()));
        spared.retain(|id| !certain.contains(id));
        let (terminal, input) = (self.own.stat.terminal, self.own.end(0));
        let mut walk =
            TreeWalk { roots, certain, spared, terminal, input, runs_commands, ..TreeWalk::default() };
        walk.bonds.add_ends(&self.own);
        walk
    }

    /// A job that was started inside tmux and then detached is adopted by the supervisor, and is still the user's.
    fn was_inside_a_keeper(&self, child: &Process) -> bool {
        let mut variables = self.verdicts.snapshot.rules.kept.iter().flat_map(|kept| &kept.variables);
        variables.any(|name| child.variable(name).is_some_and(|value| self.own.variable(name) != Some(value)))
    }
}
