//! Collects what belongs to a server: its descendants, and the members of the groups that they lead.

use std::collections::HashSet;
use std::sync::Arc;

use super::apart::{self, Apart};
use crate::evidence::matching_rules;
use crate::model::{Direction, End, Liveness, Pid, Process, ProcessId};
use crate::survey::Snapshot;

#[derive(Clone, Debug, Default)]
pub struct Tree {
    /// Each after its parent.
    pub members: Vec<Arc<Process>>,
    pub offshoots: Vec<Offshoot>,
}

/// A process that stands apart from the tree. What is below a suspect has offshoots of its own.
#[derive(Clone, Debug)]
pub struct Offshoot<Why = Apart> {
    pub process: Arc<Process>,
    pub below: Vec<Arc<Process>>,
    pub why: Why,
}

impl Tree {
    pub fn pids(&self) -> HashSet<Pid> {
        self.members.iter().map(|member| member.pid()).collect()
    }

    pub fn suspects(&self) -> impl Iterator<Item = &Arc<Process>> {
        self.offshoots.iter().filter(|offshoot| offshoot.why.is_suspect()).map(|offshoot| &offshoot.process)
    }

    pub fn everyone(&self) -> impl Iterator<Item = &Arc<Process>> {
        self.members.iter().chain(self.offshoots.iter().flat_map(Offshoot::all))
    }
}

impl<Why> Offshoot<Why> {
    pub fn all(&self) -> impl Iterator<Item = &Arc<Process>> {
        [&self.process].into_iter().chain(&self.below)
    }
}

/// Where a walk starts, and what it knows of the server that it is about.
#[derive(Clone, Debug, Default)]
pub struct TreeWalk {
    pub roots: Vec<Arc<Process>>,
    /// Groups to take in although their leaders are gone.
    pub groups: Vec<Pid>,
    /// These belong, whatever they look like.
    pub certain: HashSet<ProcessId>,
    pub spared: HashSet<ProcessId>,
    pub terminal: Option<i32>,
    pub input: Option<End>,
    pub runs_commands: bool,
}

/// What a process's place below a command-running server makes of it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Standing {
    Plain,
    BelowRunner { input: Option<End> },
    Command,
}

impl TreeWalk {
    pub fn collect(&self, snapshot: &Snapshot) -> Tree {
        let tree = self.collect_without(&HashSet::new(), snapshot);
        let reached = || tree.members.iter().chain(tree.suspects());
        let inside: HashSet<Pid> = reached().map(|process| process.pid()).collect();
        let used = reached().filter(|process| self.is_used_outside(process, &inside, snapshot));
        let used: HashSet<Pid> = used.map(|process| process.pid()).collect();
        if used.is_empty() { tree } else { self.collect_without(&used, snapshot) }
    }

    fn is_used_outside(&self, process: &Process, inside: &HashSet<Pid>, snapshot: &Snapshot) -> bool {
        let Some(input) = process.end(0).filter(|input| Some(*input) != self.input) else { return false };
        snapshot.kind(process).is_server()
            && !self.certain.contains(&process.id())
            && snapshot.wires.liveness(input, Direction::In) == Liveness::Live
            && !snapshot.far_holders(input).iter().any(|holder| inside.contains(&holder.pid()))
    }

    fn collect_without(&self, used_outside: &HashSet<Pid>, snapshot: &Snapshot) -> Tree {
        let (mut tree, mut seen) = (Tree::default(), HashSet::new());
        let outermost =
            if self.runs_commands { Standing::BelowRunner { input: self.input } } else { Standing::Plain };
        let mut pending: Vec<(&Arc<Process>, Standing)> =
            self.roots.iter().rev().map(|root| (root, outermost)).collect();
        let mut groups: Vec<(Pid, Standing)> = self.groups.iter().map(|&group| (group, outermost)).collect();
        loop {
            while let Some((process, above)) = pending.pop() {
                if !seen.insert(process.pid()) {
                    continue;
                }
                if let Some(why) = self.why_pruned(process, used_outside, snapshot) {
                    let mut below = snapshot.descendants(process);
                    below.retain(|below| seen.insert(below.pid()));
                    tree.offshoots.push(Offshoot { process: process.clone(), below, why });
                    continue;
                }
                let standing = self.standing(process, above, snapshot);
                if standing == Standing::Command {
                    tree.offshoots.push(Offshoot {
                        process: process.clone(),
                        below: Vec::new(),
                        why: Apart::UsersCommand,
                    });
                } else {
                    tree.members.push(process.clone());
                }
                pending.extend(snapshot.children(process.pid()).iter().rev().map(|child| (child, standing)));
                if process.stat.group == process.pid() && !process.is_zombie() {
                    groups.push((process.pid(), standing));
                }
            }
            // Descendants come first, so that whatever is pruned has taken its own with it.
            let Some((group, standing)) = groups.pop() else { return tree };
            pending.extend(
                topmost_unseen(group, &seen, snapshot).into_iter().rev().map(|member| (member, standing)),
            );
        }
    }

    fn standing(&self, process: &Process, above: Standing, snapshot: &Snapshot) -> Standing {
        let runs_commands =
            || matching_rules(&process.program, &snapshot.rules).iter().any(|rule| rule.runs_commands);
        match above {
            Standing::BelowRunner { .. } if self.certain.contains(&process.id()) => above,
            Standing::BelowRunner { input } if !input.is_some_and(|input| process.holds(input)) => {
                Standing::Command
            }
            Standing::Plain if snapshot.kind(process).is_server() && runs_commands() => {
                Standing::BelowRunner { input: process.end(0) }
            }
            _ => above,
        }
    }

    fn why_pruned(
        &self,
        process: &Process,
        used_outside: &HashSet<Pid>,
        snapshot: &Snapshot,
    ) -> Option<Apart> {
        if self.certain.contains(&process.id()) || process.is_zombie() {
            None
        } else if used_outside.contains(&process.pid()) {
            Some(Apart::InUseOutside)
        } else if self.spared.contains(&process.id()) {
            Some(Apart::SparedBefore)
        } else {
            apart::by_itself(process, self.terminal, snapshot)
        }
    }
}

fn topmost_unseen<'a>(group: Pid, seen: &HashSet<Pid>, snapshot: &'a Snapshot) -> Vec<&'a Arc<Process>> {
    let is_unseen_member = |process: &Process| process.stat.group == group && !seen.contains(&process.pid());
    let unseen = snapshot.group(group).iter().filter(|member| is_unseen_member(member));
    unseen.filter(|member| !snapshot.parent(member).is_some_and(|parent| is_unseen_member(parent))).collect()
}
