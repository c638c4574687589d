//! One tree that is to be ended, and how to tell what else belongs to it on a later look.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::decide::{Decision, EndReason, SpareReason, Subject, decide};
use super::parts::{enclosure, part};
use super::policy::Policy;
use super::target::{ContainerTarget, Means, ProcessTarget, Target};
use crate::model::{Container, End, Pid, Process, ProcessId};
use crate::survey::Snapshot;
use crate::verdict::{Apart, Offshoot, Server, Tree, TreeWalk, Verdicts, is_reparented};

/// Every target of the plan so far, with the index of its tree.
pub type TargetIndex = HashMap<ProcessId, usize>;

#[derive(Debug)]
pub struct Doomed {
    /// `None` for whatever a supervisor has below it.
    pub server: Option<Arc<Server>>,
    /// A subreaper: all of its children belong.
    pub supervisor: Option<Pid>,
    pub reason: EndReason,
    /// Parents before their children.
    pub targets: Vec<Target>,
    /// Below the targets, and left running.
    pub kept: Vec<Offshoot<SpareReason>>,
    /// A group of the targets' that holds others too.
    pub shared_group: Option<(Pid, SharedWith)>,
    walk: TreeWalk,
    /// Of the groups that are still followed.
    leaders: Vec<Arc<Process>>,
}

#[derive(Clone, Copy, Debug)]
pub enum SharedWith {
    Caller,
    Host,
}

impl Doomed {
    pub fn new(
        server: Option<Arc<Server>>,
        supervisor: Option<Pid>,
        reason: EndReason,
        walk: TreeWalk,
    ) -> Self {
        let (targets, kept, leaders) = Default::default();
        Self { server, supervisor, reason, targets, kept, shared_group: None, walk, leaders }
    }

    pub fn processes(&self) -> impl Iterator<Item = &Arc<Process>> {
        self.targets.iter().flat_map(Target::processes)
    }

    /// Those that are outside its containers.
    pub fn signalled(&self) -> impl Iterator<Item = &ProcessTarget> {
        self.targets
            .iter()
            .filter_map(|target| if let Target::Process(own) = target { Some(own) } else { None })
    }

    pub fn containers(&self) -> impl Iterator<Item = &ContainerTarget> {
        self.targets
            .iter()
            .filter_map(|target| if let Target::Container(own) = target { Some(own) } else { None })
    }

    /// They and all below them are never taken in, and nothing is said of them.
    pub fn overlook(&mut self, processes: impl IntoIterator<Item = ProcessId>) {
        self.walk.spared.extend(processes);
    }

    /// The groups that a target led, which outlive it.
    pub fn groups(&self) -> impl Iterator<Item = Pid> {
        self.leaders.iter().map(|leader| leader.pid())
    }

    /// An empty group's number is free to be reused, so it is never followed again.
    pub fn keep_groups(&mut self, populated: &HashSet<Pid>) {
        self.leaders.retain(|leader| populated.contains(&leader.pid()));
    }

    pub fn wire(&self) -> &[End] {
        // Whoever holds a container's own stdio is inside it, or is its engine.
        self.server
            .as_ref()
            .filter(|server| !server.is_container_alone())
            .map_or(&[], |server| server.wire.ends())
    }

    /// Decides on each process of `tree` that is new to the plan.
    pub fn absorb(&mut self, tree: &Tree, taken: &TargetIndex, policy: &Policy, verdicts: &Verdicts) {
        let members = tree.members.iter().map(|member| (member, None));
        for (process, offshoot) in
            members.chain(tree.offshoots.iter().map(|offshoot| (&offshoot.process, Some(offshoot))))
        {
            let init_below = verdicts.snapshot.monitored_by(process).and_then(|container| container.init());
            if self.walk.spared.contains(&process.id())
                || init_below.is_some_and(|init| taken.contains_key(&init))
            {
                self.walk.spared.insert(process.id());
                self.walk
                    .spared
                    .extend(offshoot.iter().flat_map(|offshoot| offshoot.all()).map(|below| below.id()));
            } else if !process.is_zombie() && !taken.contains_key(&process.id()) {
                self.absorb_one(process, offshoot.map(|offshoot| offshoot.why), taken, policy, verdicts);
            }
        }
        // A newcomer in a group that also holds something spared may be that one's child.
        let spared_groups: HashSet<Pid> =
            self.kept.iter().flat_map(Offshoot::all).map(|kept| kept.stat.group).collect();
        self.leaders.retain(|leader| !spared_groups.contains(&leader.pid()));
    }

    fn absorb_one(
        &mut self,
        process: &Arc<Process>,
        apart: Option<Apart>,
        taken: &TargetIndex,
        policy: &Policy,
        verdicts: &Verdicts,
    ) {
        let part = part(process, apart, verdicts);
        let mut decision = decide(Subject::Part(&part), policy);
        // Ending a client ends its container, so it takes both decisions.
        if let (Decision::End(_), Some(container)) = (decision, &process.container)
            && let spared @ Decision::Spare(_) =
                self.absorb_container(container, false, taken, policy, verdicts)
        {
            decision = spared;
        }
        match decision {
            Decision::End(_) if process.own_container().is_some() => {}
            Decision::End(reason) => {
                self.leaders.extend((process.stat.group == process.pid()).then(|| process.clone()));
                self.walk.certain.insert(process.id());
                self.walk.bonds.add(process);
                let (process, means) = (process.clone(), Means::for_ending(process));
                self.targets.push(Target::Process(ProcessTarget { process, reason, means }));
            }
            Decision::Spare(why) => {
                self.walk.spared.insert(process.id());
                let mut below = verdicts.snapshot.descendants(process);
                below.extend(part.top_of.iter().flat_map(|server| server.tree.everyone()).cloned());
                below.retain(|below| self.walk.spared.insert(below.id()));
                self.kept.push(Offshoot { process: process.clone(), below, why });
            }
        }
    }

    /// Whatever is decided, none of its processes is looked at again. `is_wraps` if it is the very server of a `wrap`.
    pub fn absorb_container(
        &mut self,
        container: &Arc<Container>,
        is_wraps: bool,
        taken: &TargetIndex,
        policy: &Policy,
        verdicts: &Verdicts,
    ) -> Decision {
        let is_same = |other: &Container| other.id == container.id;
        let is_target = self.containers().any(|target| is_same(&target.container));
        let is_judged = is_wraps
            || is_target
            || self.server.as_ref().and_then(|server| server.container.as_deref()).is_some_and(is_same);
        let processes = verdicts.snapshot.inside(container);
        let decision =
            decide(Subject::Container(&enclosure(container, &processes, is_judged, verdicts)), policy);
        self.overlook(
            processes.iter().map(|process| process.id()).chain(container.place.map(|place| place.monitor)),
        );
        let is_new = !is_target && !container.init().is_some_and(|init| taken.contains_key(&init));
        if is_new && matches!(decision, Decision::End(_)) {
            self.targets.push(Target::Container(ContainerTarget { container: container.clone(), processes }));
        }
        decision
    }

    pub fn note_shared_group(&mut self, callers_group: Pid) {
        let host = self.server.as_ref().and_then(|server| server.host.as_ref());
        let shared = self.signalled().find_map(|target| match target.process.stat.group {
            // Any group from outside this PID namespace shows as 0.
            0 => None,
            group if group == callers_group => Some((group, SharedWith::Caller)),
            group if host.is_some_and(|host| host.process.stat.group == group) => {
                Some((group, SharedWith::Host))
            }
            _ => None,
        });
        self.shared_group = shared;
    }

    /// Adds the targets' new descendants and the new members of their groups.
    pub fn grow(&mut self, taken: &TargetIndex, policy: &Policy, verdicts: &Verdicts) {
        let snapshot = &verdicts.snapshot;
        self.leaders.retain(|leader| is_still_its_group(leader, snapshot));
        let mut roots: Vec<Arc<Process>> =
            self.signalled().filter_map(|target| snapshot.living(target.process.id())).cloned().collect();
        roots.extend(self.supervisor.iter().flat_map(|&supervisor| snapshot.children(supervisor)).cloned());
        if snapshot.capabilities.unique_handles {
            roots.extend(self.strays_on_wire(taken, snapshot));
        } else {
            // The handles of the dead may be a stranger's by now. The walk gathers those of the living anew.
            self.walk.bonds.forget_ends();
        }
        let walk = TreeWalk { roots, groups: self.groups().collect(), ..self.walk.clone() };
        self.absorb(&walk.collect(snapshot), taken, policy, verdicts);
    }

    /// A child forked by a dying target is re-parented at once, and only the wire still ties it to the tree.
    /// That holds only while no older process has the wire to hand on.
    fn strays_on_wire(&self, taken: &TargetIndex, snapshot: &Snapshot) -> Vec<Arc<Process>> {
        let mut holders: Vec<Arc<Process>> =
            self.wire().iter().flat_map(|end| snapshot.holders(*end)).cloned().collect();
        if !holders
            .iter()
            .all(|holder| taken.contains_key(&holder.id()) || snapshot.newcomers.contains(&holder.pid()))
        {
            return Vec::new();
        }
        holders.retain(|holder| {
            match snapshot.parent(holder).filter(|parent| parent.descriptors.is_some()) {
                Some(parent) => !parent.ends().any(|end| self.wire().contains(&end)),
                None => is_reparented(holder, snapshot),
            }
        });
        holders
    }
}

fn is_still_its_group(leader: &Process, snapshot: &Snapshot) -> bool {
    snapshot.processes.get(&leader.pid()).is_none_or(|holder| holder.id() == leader.id())
        && snapshot.group(leader.pid()).iter().all(|member| member.stat.session == leader.stat.session)
}
