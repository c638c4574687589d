//! Collects what belongs to a server: its descendants, and the members of the groups that they lead.
//!
//! The members are ended with the server, and what is pruned is spared. A "suspect" here is a pruned process that an
//! option such as `--include-suspect` can still end. The same walk collects all that is below `wrap` or `run`. A job is
//! the command that `run` started.
//!
//! A process "takes another along" if Windows ends the other when it exits, because it holds a job object that the
//! other is in. That never happens on Unix.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::containers::usage;
use super::reason::PruneReason;
use super::resources::TreeResources;
use super::{chain, prune};
use crate::evidence::{Kind, runs_commands};
use crate::model::{Direction, Endpoint, Liveness, Pid, Process, ProcessId};
use crate::survey::Snapshot;

/// The processes that belong to a server, and those below it that do not or may not.
#[derive(Clone, Debug, Default)]
pub struct Tree {
    /// The processes that are ended with the server, each after its parent.
    pub members: Vec<Arc<Process>>,
    pub pruned: Vec<PrunedSubtree>,
}

/// A process that is cut off from a tree, with what is below it.
#[derive(Clone, Debug)]
pub struct PrunedSubtree<Why = PruneReason> {
    pub process: Arc<Process>,
    /// The descendants that are cut off with it. A suspect has none here, since each of them is pruned by itself.
    pub below: Vec<Arc<Process>>,
    pub why: Why,
}

impl Tree {
    /// The PIDs of the members.
    pub fn pids(&self) -> HashSet<Pid> {
        self.members.iter().map(|member| member.pid()).collect()
    }

    /// The pruned processes that an option can end.
    pub fn suspects(&self) -> impl Iterator<Item = &Arc<Process>> {
        self.pruned.iter().filter(|subtree| subtree.why.is_suspect()).map(|subtree| &subtree.process)
    }

    /// The first pruned subtree that would not survive the end of `process`. A subtree that is merely `Detached` does
    /// not count: a process that put it in such a job object did not mean it to stay.
    pub fn taken_along_by(&self, process: &Process) -> Option<&PrunedSubtree> {
        let mut to_stay = self.pruned.iter().filter(|subtree| subtree.why != PruneReason::Detached);
        to_stay.find(|subtree| subtree.all().any(|pruned| process.takes_along(pruned)))
    }

    /// The first pruned subtree that would not survive the end of the members.
    pub fn taken_along(&self) -> Option<&PrunedSubtree> {
        self.members.iter().find_map(|member| self.taken_along_by(member))
    }

    /// The members and every pruned process.
    pub fn all_processes(&self) -> impl Iterator<Item = &Arc<Process>> {
        self.members.iter().chain(self.pruned.iter().flat_map(PrunedSubtree::all))
    }
}

impl<Why> PrunedSubtree<Why> {
    pub fn all(&self) -> impl Iterator<Item = &Arc<Process>> {
        [&self.process].into_iter().chain(&self.below)
    }
}

/// Where a walk starts, and what it knows of the server that it is about.
#[derive(Clone, Debug, Default)]
pub struct TreeWalk {
    pub roots: Vec<Arc<Process>>,
    /// The process groups to take in although their leaders are gone.
    pub groups: Vec<Pid>,
    /// The processes that belong, whatever they look like.
    pub known_members: HashSet<ProcessId>,
    /// The processes that are pruned, whatever they look like.
    pub spared: HashSet<ProcessId>,
    /// The server's controlling terminal.
    pub terminal: Option<i32>,
    /// The server's stdin.
    pub input: Option<Endpoint>,
    /// Whether the server exists to run the user's commands.
    pub runs_commands: bool,
    /// Whether the roots are what a job left, and so need not share a pipe or a session with any server.
    pub is_job: bool,
    /// The `wrap` or `run` that has adopted the roots.
    pub supervisor: Option<Arc<Process>>,
    /// The sessions and endpoints of earlier members, which may be gone by now.
    pub resources: TreeResources,
}

/// How a process belongs to the tree, or why it does not. The walk hands this down to the process's children.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Membership {
    /// A member that a job left, with no server above it.
    OutsideServers,
    /// A member at or below a server.
    Attached,
    /// A member at or below a server that runs the user's commands and has this stdin.
    BelowRunner {
        input: Option<Endpoint>,
    },
    Pruned(PruneReason),
}

impl TreeWalk {
    /// The walk for the server whose chain starts at `top`.
    pub fn of_chain(top: &Arc<Process>, chain: &[Arc<Process>]) -> Self {
        Self {
            roots: vec![top.clone()],
            known_members: chain.iter().map(|process| process.id()).collect(),
            terminal: top.stat.terminal,
            input: top.endpoint(0),
            ..Self::default()
        }
    }

    /// Collects the tree.
    ///
    /// Some reasons to prune a process show only once the whole tree is known: it is in use from outside the tree, it
    /// would pass TERM on to a pruned process, or it would take one along. So the walk is repeated with such processes
    /// left out.
    pub fn collect(&self, snapshot: &Snapshot) -> Tree {
        let mut tree = self.collect_without(&HashMap::new(), snapshot);
        let reached = || tree.members.iter().chain(tree.suspects());
        let inside: HashSet<Pid> = reached().map(|process| process.pid()).collect();
        let used = reached().filter(|process| self.is_used_outside(process, &inside, snapshot));
        let mut left_out: HashMap<Pid, PruneReason> =
            used.map(|process| (process.pid(), PruneReason::InUseOutside)).collect();
        for subtree in &tree.pruned {
            let mut above = prune::passing_term_to(&subtree.process, subtree.why, snapshot);
            above.retain(|process| !self.known_members.contains(&process.id()));
            left_out.extend(above.iter().map(|process| (process.pid(), subtree.why)));
        }
        if !left_out.is_empty() {
            tree = self.collect_without(&left_out, snapshot);
        }
        while snapshot.capabilities.handle_tables && self.leave_out_job_holders(&tree, &mut left_out) {
            tree = self.collect_without(&left_out, snapshot);
        }
        tree
    }

    /// Adds to `left_out` each process that would take a pruned process along, with the pruned process's reason.
    /// For example, a virtual environment's `python.exe` takes the real Python along. Returns whether any was added.
    fn leave_out_job_holders(&self, tree: &Tree, left_out: &mut HashMap<Pid, PruneReason>) -> bool {
        let known = left_out.len();
        for process in tree.members.iter().chain(tree.suspects()) {
            if !self.known_members.contains(&process.id())
                && let Some(subtree) = tree.taken_along_by(process)
            {
                left_out.entry(process.pid()).or_insert(subtree.why);
            }
        }
        left_out.len() > known
    }

    /// Whether the process's stdin is live, is not the server's, and has no known writer in the tree.
    fn is_used_outside(&self, process: &Process, inside: &HashSet<Pid>, snapshot: &Snapshot) -> bool {
        let Some(input) = process.endpoint(0).filter(|input| Some(*input) != self.input) else {
            return false;
        };
        // Windows does not say who made a pipe that is being read. A parent that takes the process along is assumed
        // to have made it.
        if snapshot.parent(process).is_some_and(|parent| parent.takes_along(process)) {
            return false;
        }
        !self.known_members.contains(&process.id())
            && snapshot.wires.liveness(input, Direction::In) == Liveness::Live
            && !snapshot.far_holders(input).iter().any(|holder| inside.contains(&holder.pid()))
    }

    /// Walks once: depth first from the roots, and then through each process group that a visited process leads.
    /// The processes in `left_out` are pruned for the reason given there.
    fn collect_without(&self, left_out: &HashMap<Pid, PruneReason>, snapshot: &Snapshot) -> Tree {
        let mut tree = Tree::default();
        let mut seen = HashSet::new();
        let mut resources = self.resources.clone();
        let outermost = self.outermost();
        let mut pending: Vec<(&Arc<Process>, Membership)> =
            self.roots.iter().rev().map(|root| (root, outermost)).collect();
        let mut groups: Vec<(Pid, Membership)> =
            self.groups.iter().map(|&group| (group, outermost)).collect();
        loop {
            while let Some((process, above)) = pending.pop() {
                if !seen.insert(process.pid()) {
                    continue;
                }
                let membership = if let Some(why) = left_out.get(&process.pid()) {
                    Membership::Pruned(*why)
                } else {
                    self.membership(process, above, &resources, snapshot)
                };
                if let Membership::Pruned(why) = membership {
                    if !why.is_suspect() {
                        // No option ends this process, so all of its descendants are spared with it.
                        let mut below = snapshot.descendants(process);
                        below.retain(|below| seen.insert(below.pid()));
                        tree.pruned.push(PrunedSubtree { process: process.clone(), below, why });
                        continue;
                    }
                    tree.pruned.push(PrunedSubtree { process: process.clone(), below: Vec::new(), why });
                } else {
                    resources.add(process);
                    tree.members.push(process.clone());
                }
                let children = snapshot.children(process.pid());
                pending.extend(children.iter().rev().map(|child| (child, membership)));
                if process.leads_group() && !process.is_zombie() {
                    groups.push((process.pid(), membership));
                }
            }
            // Descendants come before groups, so that a pruned process's descendants cannot join through a group.
            let Some((group, membership)) = groups.pop() else { return tree };
            let unseen = topmost_unseen(group, &seen, snapshot);
            pending.extend(unseen.into_iter().rev().map(|member| (member, membership)));
        }
    }

    /// The membership that the roots start from.
    fn outermost(&self) -> Membership {
        if self.is_job {
            Membership::OutsideServers
        } else if self.runs_commands {
            Membership::BelowRunner { input: self.input }
        } else {
            Membership::Attached
        }
    }

    /// The membership of a process, given that of the parent or group leader through which it was reached.
    fn membership(
        &self,
        process: &Process,
        above: Membership,
        resources: &TreeResources,
        snapshot: &Snapshot,
    ) -> Membership {
        let can_be_pruned = !self.known_members.contains(&process.id()) && !process.is_zombie();
        if can_be_pruned && let Some(why) = self.prune_reason(process, above, resources, snapshot) {
            return Membership::Pruned(why);
        }
        let can_start_server = matches!(above, Membership::OutsideServers | Membership::Attached);
        if !can_start_server || !snapshot.kind(process).is_server() {
            return above;
        }
        if runs_commands(&process.program, &snapshot.rules) {
            return Membership::BelowRunner { input: process.endpoint(0) };
        }
        Membership::Attached
    }

    /// Why a root that the supervisor has adopted is the user's, if it is.
    fn why_not_adopted(&self, process: &Process, snapshot: &Snapshot) -> Option<PruneReason> {
        let supervisor = self.supervisor.as_ref()?;
        if !self.roots.iter().any(|root| root.id() == process.id()) {
            return None;
        }
        prune::as_detached_by_user(process, supervisor, snapshot)
    }

    /// Why the process is not, or not surely, only the server's. The first reason that fits wins.
    fn prune_reason(
        &self,
        process: &Process,
        above: Membership,
        resources: &TreeResources,
        snapshot: &Snapshot,
    ) -> Option<PruneReason> {
        if self.spared.contains(&process.id()) {
            return Some(PruneReason::SparedBefore);
        }
        // The idle process that `wrap` keeps beside its server belongs to that server's tree.
        if matches!(above, Membership::Attached) && chain::is_wrap_probe(process, snapshot) {
            return None;
        }
        if let Some(why) = prune::as_the_users(process, self.terminal, resources, snapshot) {
            return Some(why);
        }
        if let Some(why) = self.why_not_adopted(process, snapshot) {
            return Some(why);
        }
        if let Some(why) = usage::prune_reason(process, snapshot) {
            return Some(why);
        }
        // An agent that a server has started may be at the user's work, with servers of its own.
        if above != Membership::OutsideServers && matches!(snapshot.kind(process), Kind::Host(_)) {
            return Some(PruneReason::Kept);
        }
        match above {
            Membership::OutsideServers => None,
            Membership::Attached => prune::as_unattached(process, resources, snapshot),
            Membership::BelowRunner { input } => {
                // On Windows a child also inherits copies of its parent's stdin by accident.
                let is_on_runners_wire = input.is_some_and(|input| {
                    process.endpoint(0) == Some(input)
                        || (process.holds(input) && !snapshot.capabilities.handle_tables)
                });
                if !is_on_runners_wire {
                    return Some(PruneReason::UsersCommand);
                }
                prune::as_unattached(process, resources, snapshot)
            }
            // What is below a detached process is detached too, unless it is a shared backend.
            Membership::Pruned(PruneReason::Detached) => {
                prune::as_unattached(process, resources, snapshot).or(Some(PruneReason::Detached))
            }
            Membership::Pruned(why) => Some(why),
        }
    }
}

/// The members of the group that the walk has not seen, without those whose parent is among them.
fn topmost_unseen<'a>(group: Pid, seen: &HashSet<Pid>, snapshot: &'a Snapshot) -> Vec<&'a Arc<Process>> {
    let is_unseen_member =
        |process: &Process| process.stat.group == Some(group) && !seen.contains(&process.pid());
    let unseen = snapshot.group(group).iter().filter(|member| is_unseen_member(member));
    unseen.filter(|member| !snapshot.parent(member).is_some_and(|parent| is_unseen_member(parent))).collect()
}
