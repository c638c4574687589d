//! Collects what belongs to a server: its descendants, and the members of the groups that they lead.

use std::collections::HashSet;
use std::sync::Arc;

use super::apart;
use super::attachment::Bonds;
use super::container;
use super::reason::Apart;
use crate::evidence::runs_commands;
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
    /// The roots are what a job left, and so need not be attached to anything.
    pub is_job: bool,
    /// Those of members that may be gone by now.
    pub bonds: Bonds,
}

/// What a process's place makes of it, and of all below it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Standing {
    OutsideServers,
    Attached,
    /// Attached, at or below a server that runs the user's commands and has this stdin.
    BelowRunner {
        input: Option<End>,
    },
    Apart(Apart),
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
        !self.certain.contains(&process.id())
            && snapshot.wires.liveness(input, Direction::In) == Liveness::Live
            && !snapshot.far_holders(input).iter().any(|holder| inside.contains(&holder.pid()))
    }

    fn collect_without(&self, used_outside: &HashSet<Pid>, snapshot: &Snapshot) -> Tree {
        let (mut tree, mut seen, mut bonds) = (Tree::default(), HashSet::new(), self.bonds.clone());
        let outermost = self.outermost();
        let mut pending: Vec<(&Arc<Process>, Standing)> =
            self.roots.iter().rev().map(|root| (root, outermost)).collect();
        let mut groups: Vec<(Pid, Standing)> = self.groups.iter().map(|&group| (group, outermost)).collect();
        loop {
            while let Some((process, above)) = pending.pop() {
                if !seen.insert(process.pid()) {
                    continue;
                }
                let is_used = used_outside.contains(&process.pid());
                let standing = if is_used {
                    Standing::Apart(Apart::InUseOutside)
                } else {
                    self.standing(process, above, &bonds, snapshot)
                };
                match standing {
                    Standing::Apart(why) if !why.is_suspect() => {
                        let mut below = snapshot.descendants(process);
                        below.retain(|below| seen.insert(below.pid()));
                        tree.offshoots.push(Offshoot { process: process.clone(), below, why });
                        continue;
                    }
                    Standing::Apart(why) => {
                        tree.offshoots.push(Offshoot { process: process.clone(), below: Vec::new(), why })
                    }
                    _ => {
                        bonds.add(process);
                        tree.members.push(process.clone());
                    }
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

    fn outermost(&self) -> Standing {
        match (self.is_job, self.runs_commands) {
            (true, _) => Standing::OutsideServers,
            (false, true) => Standing::BelowRunner { input: self.input },
            (false, false) => Standing::Attached,
        }
    }

    fn standing(&self, process: &Process, above: Standing, bonds: &Bonds, snapshot: &Snapshot) -> Standing {
        let is_certain = self.certain.contains(&process.id()) || process.is_zombie();
        if let Some(why) = (!is_certain).then(|| self.why_apart(process, above, bonds, snapshot)).flatten() {
            return Standing::Apart(why);
        }
        let is_server = snapshot.kind(process).is_server();
        match above {
            Standing::OutsideServers if !is_server => above,
            Standing::OutsideServers | Standing::Attached
                if is_server && runs_commands(&process.program, &snapshot.rules) =>
            {
                Standing::BelowRunner { input: process.end(0) }
            }
            Standing::OutsideServers => Standing::Attached,
            _ => above,
        }
    }

    fn why_apart(
        &self,
        process: &Process,
        above: Standing,
        bonds: &Bonds,
        snapshot: &Snapshot,
    ) -> Option<Apart> {
        if self.spared.contains(&process.id()) {
            return Some(Apart::SparedBefore);
        }
        let by_nature = apart::as_the_users(process, self.terminal, bonds, snapshot);
        by_nature.or_else(|| container::why_apart(process, snapshot)).or_else(|| match above {
            Standing::OutsideServers => None,
            Standing::BelowRunner { input } if !input.is_some_and(|input| process.holds(input)) => {
                Some(Apart::UsersCommand)
            }
            Standing::Apart(Apart::Detached) => {
                apart::as_unattached(process, bonds, snapshot).or(Some(Apart::Detached))
            }
            Standing::Apart(why) => Some(why),
            Standing::Attached | Standing::BelowRunner { .. } => {
                apart::as_unattached(process, bonds, snapshot)
            }
        })
    }
}

fn topmost_unseen<'a>(group: Pid, seen: &HashSet<Pid>, snapshot: &'a Snapshot) -> Vec<&'a Arc<Process>> {
    let is_unseen_member = |process: &Process| process.stat.group == group && !seen.contains(&process.pid());
    let unseen = snapshot.group(group).iter().filter(|member| is_unseen_member(member));
    unseen.filter(|member| !snapshot.parent(member).is_some_and(|parent| is_unseen_member(parent))).collect()
}
