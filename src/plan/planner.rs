//! The plan of one command: asks `decide` about each server, and collects the targets.

use std::collections::HashSet;
use std::sync::Arc;

use super::containers;
use super::decide::{Decision, EndReason, SpareReason, Subject, decide};
use super::policy::{Include, Mode, Policy};
use super::record::{DecisionRecord, ProcessDecision};
use super::selection::Selection;
use super::target::{ContainerTarget, Target, TargetIds};
use super::target_tree::TargetTree;
use crate::model::{Container, Endpoint, Pid, Process};
use crate::verdict::{PrunedSubtree, Server, Tree, TreeWalk, Verdicts};

/// What one command ends and spares, and why.
#[derive(Debug)]
pub struct Plan {
    /// The trees that are to be ended.
    pub target_trees: Vec<TargetTree>,
    /// The selected servers that are spared.
    pub spared: Vec<Spared>,
    policy: Policy,
    /// The processes of all target trees.
    planned: TargetIds,
    decisions: DecisionRecord,
}

/// A selected server that is spared.
#[derive(Debug)]
pub struct Spared {
    pub server: Arc<Server>,
    pub why: SpareReason,
    /// The far endpoints of the server's wire.
    far_endpoints: Vec<Endpoint>,
    /// Whether a target holds one of those endpoints, so that ending the targets may leave the server orphaned.
    pub awaits_targets: bool,
}

impl Plan {
    /// Plans what `policy` does with the `selected` servers.
    pub fn new(verdicts: &Verdicts, selected: &[Arc<Server>], policy: Policy) -> Self {
        let mut plan = Self {
            target_trees: Vec::new(),
            spared: Vec::new(),
            policy,
            planned: TargetIds::new(),
            decisions: DecisionRecord::default(),
        };
        for server in selected {
            match plan.decide_on_server(server, verdicts) {
                Decision::End(reason) => plan.add_server(server, reason, verdicts),
                Decision::Spare(why) => plan.add_spared(server, why, verdicts),
            }
        }
        plan.add_containers_left(verdicts);
        plan.mark_awaiting();
        plan.record_what_is_spared(selected, verdicts);
        plan
    }

    fn decide_on_server(&self, server: &Server, verdicts: &Verdicts) -> Decision {
        let container = containers::facts_for_server(server, verdicts);
        decide(Subject::Server { server, container: container.as_ref() }, &self.policy)
    }

    fn add_spared(&mut self, server: &Arc<Server>, why: SpareReason, verdicts: &Verdicts) {
        let wires = &verdicts.snapshot.wires;
        let far_endpoints =
            server.wire.endpoints().iter().filter_map(|endpoint| wires.far_endpoint(*endpoint)).collect();
        self.spared.push(Spared { server: server.clone(), why, far_endpoints, awaits_targets: false });
    }

    /// Records a decision for every server and process that is no target.
    fn record_what_is_spared(&mut self, selected: &[Arc<Server>], verdicts: &Verdicts) {
        for spared in &self.spared {
            self.decisions.add_spared_server(&spared.server, Decision::Spare(spared.why));
        }
        self.decisions.add_unselected(selected, &self.policy, verdicts);
        self.decisions.add_bystanders(&self.policy, verdicts);
        for tree in &self.target_trees {
            self.decisions.add_spared_below(tree, verdicts);
        }
    }

    /// Adds the untied containers that the targets would leave without a client. Then takes every server whose
    /// topmost process has become a target off the spared list.
    fn add_containers_left(&mut self, verdicts: &Verdicts) {
        for server in &verdicts.servers {
            if !containers::is_left_by_clients(server, &self.planned) {
                continue;
            }
            let container = containers::facts_for_server(server, verdicts);
            let subject = Subject::LeftByClient { server, container: container.as_ref() };
            if let Decision::End(reason) = decide(subject, &self.policy) {
                self.add_server(server, reason, verdicts);
            }
        }
        self.spared.retain(|spared| !self.planned.contains(&spared.server.id()));
    }

    /// The plan of `mcpreap sweep` with no option.
    pub fn of_plain_sweep(verdicts: &Verdicts) -> Self {
        let policy = Policy::new(Mode::Sweep(Include::NOTHING), &Selection::default(), &verdicts.snapshot);
        Self::new(verdicts, &verdicts.servers, policy)
    }

    /// Adds all that is below a supervisor and the container that it has started, if they are to be ended.
    pub(super) fn add_supervised(
        &mut self,
        supervisor: Pid,
        walk: TreeWalk,
        container: Option<&Arc<Container>>,
        verdicts: &Verdicts,
    ) {
        let server = verdicts.server_of(supervisor).map(Arc::as_ref);
        let Decision::End(reason) = decide(Subject::Supervised(server), &self.policy) else { return };
        let tree = walk.collect(&verdicts.snapshot);
        let mut target_tree = TargetTree::of_supervisor(supervisor, reason, walk);
        if let Some(container) = container {
            target_tree.add_wrapped_container(container, &self.planned, &self.policy, verdicts);
        }
        self.add_tree(target_tree, &tree, verdicts);
        self.add_containers_left(verdicts);
    }

    /// Adds the tree of a server that is to be ended. A process that is in two trees is ended with the first.
    fn add_server(&mut self, server: &Arc<Server>, reason: EndReason, verdicts: &Verdicts) {
        if !self.ends(&server.top) {
            self.add_tree(TargetTree::of_server(server, reason), &server.tree, verdicts);
        }
    }

    /// Fills `target_tree` with the targets among the processes of `tree`, and adds it to the plan.
    fn add_tree(&mut self, mut target_tree: TargetTree, tree: &Tree, verdicts: &Verdicts) {
        target_tree.add_targets(tree, &self.planned, &self.policy, verdicts);
        if target_tree.server.is_some() {
            target_tree.note_shared_group(verdicts.snapshot.caller.group);
        }
        self.planned.extend(target_tree.processes().map(|target| target.id()));
        self.decisions.add_targets(&target_tree.targets, &target_tree, verdicts);
        // A supervisor with nothing below it may have something at the next scan.
        if !target_tree.targets.is_empty() || target_tree.supervisor.is_some() {
            self.target_trees.push(target_tree);
        }
    }

    /// Whether the process is a target.
    pub fn ends(&self, process: &Process) -> bool {
        self.planned.contains(&process.id())
    }

    /// Every process that is to be ended, including those in containers.
    pub fn targets(&self) -> impl Iterator<Item = &Arc<Process>> {
        self.target_trees.iter().flat_map(TargetTree::processes)
    }

    pub fn containers(&self) -> impl Iterator<Item = &ContainerTarget> {
        self.target_trees.iter().flat_map(TargetTree::containers)
    }

    pub fn selection(&self) -> &Selection {
        &self.policy.selection
    }

    /// The subtrees below the targets that are spared.
    pub fn spared_subtrees(&self) -> impl Iterator<Item = &PrunedSubtree<SpareReason>> {
        self.target_trees.iter().flat_map(|tree| &tree.spared_subtrees)
    }

    /// Whether anything in the plan is ended only because of an `--include-*` option.
    pub fn goes_beyond_proof(&self) -> bool {
        let is_included = |reason: EndReason| matches!(reason, EndReason::Included(_));
        self.target_trees
            .iter()
            .any(|tree| is_included(tree.reason) || tree.signalled().any(|target| is_included(target.reason)))
    }

    /// Looks up what the plan does with a process, and why. A process with no record is a bystander.
    pub fn process_decision(&self, process: &Process, verdicts: &Verdicts) -> ProcessDecision {
        if let Some(recorded) = self.decisions.of_process(process, verdicts) {
            return recorded;
        }
        let decision = decide(Subject::Bystander { process, prune_reason: None }, &self.policy);
        ProcessDecision { decision, server: None }
    }

    /// Sets `awaits_targets` on each spared server.
    fn mark_awaiting(&mut self) {
        let held: HashSet<Endpoint> = self.targets().flat_map(|target| target.endpoints()).collect();
        for spared in &mut self.spared {
            let is_spared_by_state = matches!(spared.why, SpareReason::Needs(_) | SpareReason::NeedsAll);
            spared.awaits_targets =
                is_spared_by_state && spared.far_endpoints.iter().any(|endpoint| held.contains(endpoint));
        }
    }

    /// Adds, after a later scan, what the targets have forked, and the selected servers that ending them has
    /// orphaned. Nothing else is ever added, so a replacement that a host has started meanwhile is safe.
    pub fn grow(&mut self, verdicts: &Verdicts) {
        for tree in &mut self.target_trees {
            let known = tree.targets.len();
            tree.grow(&self.planned, &self.policy, verdicts);
            let added = &tree.targets[known..];
            self.planned.extend(added.iter().flat_map(Target::processes).map(|process| process.id()));
            self.decisions.add_targets(added, tree, verdicts);
        }
        for spared in std::mem::take(&mut self.spared) {
            match self.newly_orphaned(&spared, verdicts) {
                Some(server) => self.add_server(server, EndReason::Orphan, verdicts),
                None => self.spared.push(spared),
            }
        }
        self.mark_awaiting();
    }

    /// The new verdict on a spared server, if ending the targets has made it an orphan that is to be ended.
    fn newly_orphaned<'a>(&self, spared: &Spared, verdicts: &'a Verdicts) -> Option<&'a Arc<Server>> {
        // A later scan asks no engine, so it cannot prove that a container is unused.
        if !spared.awaits_targets || spared.server.container.is_some() {
            return None;
        }
        // Its launcher may have exited when its wire closed, leaving another process on top.
        let mut living =
            spared.server.chain.iter().filter_map(|process| verdicts.snapshot.living(process.id()));
        let server = living.find_map(|process| verdicts.server_of(process.pid()))?;
        if self.decide_on_server(server, verdicts) != Decision::End(EndReason::Orphan) {
            return None;
        }
        Some(server)
    }
}
