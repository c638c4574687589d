//! One tree that is to be ended, and how to find what else belongs to it at a later scan.
//!
//! A supervisor is the keeper of `wrap` or `run`. To "ignore" a process is to leave it out with no decision of its own,
//! as for those in a container that has been decided on as a whole.
//!
//! The verdicts have already sorted a tree into members and pruned subtrees. Both are put to `decide`: a veto can spare
//! a member, and an option such as `--include-suspect` can end a pruned one. What it ends becomes a target. What it
//! spares, and what is ignored, is noted in the tree's walk, so that a later scan does not take it in again.

use std::collections::HashSet;
use std::sync::Arc;

use super::containers::{self, UseByOthers, container_facts};
use super::decide::{Decision, EndReason, SpareReason, Subject, decide, is_spared_only_by_container};
use super::facts::process_facts;
use super::policy::Policy;
use super::target::{ContainerTarget, EndMethod, ProcessTarget, Target, TargetIds};
use crate::model::{Container, Endpoint, Pid, Process, ProcessId};
use crate::survey::Snapshot;
use crate::verdict::{PruneReason, PrunedSubtree, Server, Tree, TreeWalk, Verdicts, is_reparented};

/// The targets that are ended together: those of one server, or everything below a supervisor.
#[derive(Debug)]
pub struct TargetTree {
    /// The server whose tree this is, or `None` for a supervisor's.
    pub server: Option<Arc<Server>>,
    /// The `wrap` or `run` whose tree this is. It is a subreaper, so all of its children belong.
    pub supervisor: Option<Pid>,
    /// Why the server, or everything below the supervisor, is ended.
    pub reason: EndReason,
    /// The targets, parents before their children.
    pub targets: Vec<Target>,
    /// The subtrees below the targets that are spared.
    pub spared_subtrees: Vec<PrunedSubtree<SpareReason>>,
    /// A process group that a target shares with the caller or the host. It is only reported.
    pub shared_group: Option<(Pid, SharedWith)>,
    /// How to collect the tree again at a later scan.
    walk: TreeWalk,
    /// The targets that lead a group whose new members still belong to the tree.
    leaders: Vec<Arc<Process>>,
}

/// Who else is in a target's process group.
#[derive(Clone, Copy, Debug)]
pub enum SharedWith {
    Caller,
    Host,
}

impl TargetTree {
    /// An empty tree for a server that is to be ended.
    pub fn of_server(server: &Arc<Server>, reason: EndReason) -> Self {
        Self { server: Some(server.clone()), ..Self::empty(reason, server.walk.clone()) }
    }

    /// An empty tree for everything below `wrap` or `run`.
    pub fn of_supervisor(supervisor: Pid, reason: EndReason, walk: TreeWalk) -> Self {
        Self { supervisor: Some(supervisor), ..Self::empty(reason, walk) }
    }

    fn empty(reason: EndReason, walk: TreeWalk) -> Self {
        Self {
            server: None,
            supervisor: None,
            reason,
            targets: Vec::new(),
            spared_subtrees: Vec::new(),
            shared_group: None,
            walk,
            leaders: Vec::new(),
        }
    }

    /// Every process that is to be ended, including those in containers.
    pub fn processes(&self) -> impl Iterator<Item = &Arc<Process>> {
        self.targets.iter().flat_map(Target::processes)
    }

    /// The targets that are ended by signals, which are those outside containers.
    pub fn signalled(&self) -> impl Iterator<Item = &ProcessTarget> {
        self.targets.iter().filter_map(|target| match target {
            Target::Process(process) => Some(process),
            Target::Container(_) => None,
        })
    }

    pub fn containers(&self) -> impl Iterator<Item = &ContainerTarget> {
        self.targets.iter().filter_map(|target| match target {
            Target::Container(container) => Some(container),
            Target::Process(_) => None,
        })
    }

    /// The processes that a supervisor has spared only because the latest scan could not read them.
    pub fn unreadable(&self) -> impl Iterator<Item = ProcessId> {
        let spared = self.spared_subtrees.iter().filter(|subtree| self.decides_again(subtree.why));
        spared.map(|subtree| subtree.process.id())
    }

    /// Whether a process that is spared for this reason gets a new decision at the next scan. Only a supervisor
    /// decides again, since once it exits nothing shows whose the process was.
    fn decides_again(&self, why: SpareReason) -> bool {
        self.supervisor.is_some() && !why.is_permanent()
    }

    /// Leaves these processes and all below them out of the tree for good, and out of the report.
    pub fn ignore(&mut self, processes: impl IntoIterator<Item = ProcessId>) {
        self.walk.spared.extend(processes);
    }

    /// The groups that a target led, which outlive it.
    pub fn groups(&self) -> impl Iterator<Item = Pid> {
        self.leaders.iter().map(|leader| leader.pid())
    }

    /// Stops following each group that has no member left, since an empty group's number is free to be reused.
    pub fn retain_groups(&mut self, populated_groups: &HashSet<Pid>) {
        self.leaders.retain(|leader| populated_groups.contains(&leader.pid()));
    }

    /// The endpoints of the server's wire, by which a re-parented child can still be recognised.
    pub fn wire(&self) -> &[Endpoint] {
        let Some(server) = &self.server else { return &[] };
        // Whoever holds a container's stdio is inside it, or is its engine.
        if server.is_untied_container() {
            return &[];
        }
        server.wire.endpoints()
    }

    /// Decides on each process of `tree` that is new to the plan: first the protected subtrees, then the members, then
    /// the top of each other pruned subtree. `planned` are the plan's targets so far.
    pub fn add_targets(&mut self, tree: &Tree, planned: &TargetIds, policy: &Policy, verdicts: &Verdicts) {
        let snapshot = &verdicts.snapshot;
        let is_new = |process: &Process| !process.is_zombie() && !planned.contains(&process.id());
        // A protected server's re-parented helpers can be members here. Sparing the server first spares them too.
        for subtree in tree.pruned.iter().filter(|subtree| subtree.why == PruneReason::Protected) {
            if is_new(&subtree.process) && !self.is_ignored(&subtree.process, planned, snapshot) {
                self.end_or_spare(&subtree.process, Some(subtree.why), planned, policy, verdicts);
            }
        }
        for member in &tree.members {
            if self.is_ignored(member, planned, snapshot) {
                self.ignore([member.id()]);
            } else if is_new(member) {
                self.end_or_spare(member, None, planned, policy, verdicts);
            }
        }
        for subtree in &tree.pruned {
            if self.is_ignored(&subtree.process, planned, snapshot) {
                self.ignore(subtree.all().map(|process| process.id()));
            } else if is_new(&subtree.process) {
                self.end_or_spare(&subtree.process, Some(subtree.why), planned, policy, verdicts);
            }
        }
        self.forget_groups_of_spared();
    }

    /// Whether the process needs no decision: it was spared or ignored before, or is left to a container's engine.
    fn is_ignored(&self, process: &Process, planned: &TargetIds, snapshot: &Snapshot) -> bool {
        self.walk.spared.contains(&process.id())
            || containers::is_monitor_of_target(process, planned, snapshot)
    }

    /// Stops following each group that holds something spared, since a new member may be the spared one's child.
    fn forget_groups_of_spared(&mut self) {
        let spared = self.spared_subtrees.iter().flat_map(PrunedSubtree::all);
        let groups: HashSet<Pid> = spared.filter_map(|process| process.stat.group).collect();
        self.leaders.retain(|leader| !groups.contains(&leader.pid()));
    }

    /// Asks `decide` about one process, and adds it to the targets or to the spared subtrees.
    ///
    /// Ending a container client or an init ends its container, so the one decision is about both.
    fn end_or_spare(
        &mut self,
        process: &Arc<Process>,
        prune_reason: Option<PruneReason>,
        planned: &TargetIds,
        policy: &Policy,
        verdicts: &Verdicts,
    ) {
        let snapshot = &verdicts.snapshot;
        let facts = process_facts(process, prune_reason, verdicts);
        let container = process.container.as_ref();
        let inside =
            container.map(|container| container_facts(container, self.use_by_others(container), verdicts));
        match decide(Subject::Process { facts: &facts, container: inside.as_ref() }, policy) {
            Decision::End(reason) => {
                if let Some(container) = container {
                    self.add_container_target(container, reason, planned, snapshot);
                }
                // A container's init is never signalled.
                if process.container_as_init().is_none() {
                    self.add_process_target(process, reason);
                }
            }
            Decision::Spare(why) => {
                if let Some(container) = container
                    && is_spared_only_by_container(&facts, policy)
                {
                    self.ignore_container(container, snapshot);
                }
                self.spare_subtree(process, facts.top_of, why, snapshot);
            }
        }
    }

    fn add_process_target(&mut self, process: &Arc<Process>, reason: EndReason) {
        if process.leads_group() {
            self.leaders.push(process.clone());
        }
        self.walk.known_members.insert(process.id());
        self.walk.resources.add(process);
        let method = EndMethod::for_ending(process);
        self.targets.push(Target::Process(ProcessTarget { process: process.clone(), reason, method }));
    }

    /// Spares a process with its descendants. If the process is the top of a server's chain, `top_of` is that server,
    /// and its whole tree is spared too.
    fn spare_subtree(
        &mut self,
        process: &Arc<Process>,
        top_of: Option<&Server>,
        why: SpareReason,
        snapshot: &Snapshot,
    ) {
        let mut below = snapshot.descendants(process);
        if !self.decides_again(why) {
            self.walk.spared.insert(process.id());
            if let Some(server) = top_of {
                below.extend(server.tree.all_processes().cloned());
            }
            // Each process is listed once, under the first subtree that spares it.
            below.retain(|below| self.walk.spared.insert(below.id()));
        }
        self.spared_subtrees.push(PrunedSubtree { process: process.clone(), below, why });
    }

    /// Asks `decide` about the container in which the server of a `wrap` runs, and adds it if it is to be ended.
    pub fn add_wrapped_container(
        &mut self,
        container: &Arc<Container>,
        planned: &TargetIds,
        policy: &Policy,
        verdicts: &Verdicts,
    ) {
        let facts = container_facts(container, UseByOthers::Weighed, verdicts);
        match decide(Subject::Container(&facts), policy) {
            Decision::End(reason) => {
                self.add_container_target(container, reason, planned, &verdicts.snapshot)
            }
            Decision::Spare(_) => self.ignore_container(container, &verdicts.snapshot),
        }
    }

    /// Adds a container to the targets, unless the plan has it already.
    fn add_container_target(
        &mut self,
        container: &Arc<Container>,
        reason: EndReason,
        planned: &TargetIds,
        snapshot: &Snapshot,
    ) {
        self.ignore_container(container, snapshot);
        if !self.has_container(container) && !containers::is_planned(container, planned) {
            let processes = snapshot.inside(container);
            self.targets.push(Target::Container(ContainerTarget {
                container: container.clone(),
                processes,
                reason,
            }));
        }
    }

    /// Ignores the processes and the monitor of a container that has been decided on as a whole.
    fn ignore_container(&mut self, container: &Container, snapshot: &Snapshot) {
        self.ignore(snapshot.inside(container).iter().map(|process| process.id()));
        self.ignore(container.place.map(|place| place.monitor));
    }

    fn has_container(&self, container: &Container) -> bool {
        self.containers().any(|target| target.container.id == container.id)
    }

    fn use_by_others(&self, container: &Container) -> UseByOthers {
        let servers_container = self.server.as_ref().and_then(|server| server.container.as_ref());
        if self.has_container(container) || servers_container.is_some_and(|other| other.id == container.id) {
            return UseByOthers::Weighed;
        }
        UseByOthers::NotWeighed
    }

    /// Sets `shared_group` from the first target that is in the caller's group or the host's.
    pub fn note_shared_group(&mut self, callers_group: Option<Pid>) {
        let host = self.server.as_ref().and_then(|server| server.host.as_ref());
        let hosts_group = host.and_then(|host| host.process.stat.group);
        let shared = self.signalled().find_map(|target| {
            let group = target.process.stat.group?;
            // Any group from outside this PID namespace shows as 0.
            if group == 0 {
                None
            } else if Some(group) == callers_group {
                Some((group, SharedWith::Caller))
            } else if Some(group) == hosts_group {
                Some((group, SharedWith::Host))
            } else {
                None
            }
        });
        self.shared_group = shared;
    }

    /// Adds the targets' new descendants and the new members of their groups.
    pub fn grow(&mut self, planned: &TargetIds, policy: &Policy, verdicts: &Verdicts) {
        let snapshot = &verdicts.snapshot;
        // A supervisor decides again on what the previous scan could not read.
        if self.supervisor.is_some() {
            self.spared_subtrees.retain(|subtree| subtree.why.is_permanent());
        }
        self.leaders.retain(|leader| is_still_its_group(leader, snapshot));
        let mut roots: Vec<Arc<Process>> =
            self.signalled().filter_map(|target| snapshot.living(target.process.id())).cloned().collect();
        if let Some(supervisor) = self.supervisor {
            roots.extend_from_slice(snapshot.children(supervisor));
        }
        if snapshot.capabilities.unique_handles {
            roots.extend(self.reparented_on_wire(planned, snapshot));
        } else {
            // The kernel may have given a dead target's handles to an unrelated process by now. The walk collects
            // those of the living targets anew.
            self.walk.resources.forget_endpoints();
        }
        let walk = TreeWalk { roots, groups: self.groups().collect(), ..self.walk.clone() };
        self.add_targets(&walk.collect(snapshot), planned, policy, verdicts);
    }

    /// The holders of the server's wire that did not get it from their present parent.
    ///
    /// A child forked by a dying target is re-parented at once, and only the wire still ties it to the tree.
    /// That is proof only while every holder is a target or is new since the previous scan. Any other holder could
    /// have handed the wire on itself.
    fn reparented_on_wire(&self, planned: &TargetIds, snapshot: &Snapshot) -> Vec<Arc<Process>> {
        let wire = self.wire();
        let mut holders: Vec<Arc<Process>> =
            wire.iter().flat_map(|endpoint| snapshot.holders(*endpoint)).cloned().collect();
        let is_target_or_new = |holder: &Arc<Process>| {
            planned.contains(&holder.id()) || snapshot.newcomers.contains(&holder.pid())
        };
        if !holders.iter().all(is_target_or_new) {
            return Vec::new();
        }
        holders.retain(|holder| {
            let readable_parent = snapshot.parent(holder).filter(|parent| parent.descriptors.is_some());
            match readable_parent {
                Some(parent) => !parent.endpoints().any(|endpoint| wire.contains(&endpoint)),
                None => is_reparented(holder, snapshot),
            }
        });
        holders
    }
}

/// Whether the process group with the leader's PID is still the one that it led, and the PID has not been reused.
fn is_still_its_group(leader: &Process, snapshot: &Snapshot) -> bool {
    snapshot.processes.get(&leader.pid()).is_none_or(|holder| holder.id() == leader.id())
        && snapshot.group(leader.pid()).iter().all(|member| member.shares_session_with(leader))
}
