//! Follows the descendants of a process that cannot adopt them.
//!
//! It takes in a process only on proof that a known one is its parent. So it can miss a descendant whose
//! parent it never saw. The one false proof, which takes a debugger, is in docs/macos.md.

use std::collections::HashMap;

use itertools::Itertools;

use crate::model::{Pid, ProcessId};
use crate::os::System;

pub struct Descendants {
    root: Member,
    members: HashMap<Pid, Member>,
}

#[derive(Clone, Copy)]
struct Member {
    id: ProcessId,
    serial: Option<u64>,
}

/// How a process names its parent. It says where to look, and proves nothing.
#[derive(PartialEq, Eq, Hash)]
enum Parentage {
    Serial(u64),
    Pid(Pid),
}

impl Descendants {
    pub fn of(root: ProcessId, system: &dyn System) -> Self {
        let serial = system.serials(root.pid).map(|serials| serials.own);
        Self { root: Member { id: root, serial }, members: HashMap::new() }
    }

    /// Zombies are among them.
    pub fn ids(&self) -> impl Iterator<Item = ProcessId> {
        self.members.values().map(|member| member.id)
    }

    /// Returns those that are new.
    pub fn look(&mut self, system: &dyn System) -> Vec<ProcessId> {
        let mut parents = self.members.values().copied().chain([self.root]).collect_vec();
        // Those that are gone before the list is made can have no child that it lacks, so this is their last look.
        let gone = self.ids().filter(|id| exists(*id, system) == Some(false)).collect_vec();
        let Ok(pids) = system.pids() else { return Vec::new() };
        gone.iter().for_each(|id| _ = self.members.remove(&id.pid));

        let strangers = pids.into_iter().filter(|pid| !self.members.contains_key(pid));
        let claims = strangers.filter_map(|pid| Some((claim(pid, system)?, pid))).into_group_map();
        let mut newcomers = Vec::new();
        while let Some(parent) = parents.pop() {
            let names =
                parent.serial.map(Parentage::Serial).into_iter().chain([Parentage::Pid(parent.id.pid)]);
            let claimants = names.filter_map(|name| claims.get(&name)).flatten();
            let children = claimants.filter_map(|&pid| confirm(pid, parent, system)).collect_vec();
            for child in children {
                if self.members.insert(child.id.pid, child).is_none() {
                    newcomers.push(child.id);
                    parents.push(child);
                }
            }
        }
        newcomers
    }
}

fn claim(pid: Pid, system: &dyn System) -> Option<Parentage> {
    match system.serials(pid) {
        Some(serials) => Some(Parentage::Serial(serials.parent)),
        None => Some(Parentage::Pid(system.stat(pid).ok()??.parent)),
    }
}

/// Reads the claimant anew. `parent` was there before that, so if it is alive afterwards, its PID meant it all along.
fn confirm(pid: Pid, parent: Member, system: &dyn System) -> Option<Member> {
    let stat = system.stat(pid).ok()??;
    let serials = system.serials(pid);
    let is_its_child = match system.run_state(parent.id).ok()? {
        Some(_) => stat.parent == parent.id.pid,
        // Only an orphan is asked for the serial: a debugger leaves its own on a stranger who calls exec.
        None => stat.parent == 1 && serials.is_some_and(|serials| Some(serials.parent) == parent.serial),
    };
    // Likewise, the serials are the claimant's only if it is still there.
    (is_its_child && exists(stat.id, system)?)
        .then(|| Member { id: stat.id, serial: serials.map(|serials| serials.own) })
}

/// Even as a zombie. `None` if the kernel will not say.
fn exists(id: ProcessId, system: &dyn System) -> Option<bool> {
    Some(system.stat(id.pid).ok()?.is_some_and(|stat| stat.id == id))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;
    use std::io::{BufRead, BufReader, Write};
    use std::process::{Command, Stdio};

    use nix::errno::Errno;
    use proptest::prelude::*;

    use super::*;
    use crate::os::macos::model::{LAUNCHD, Mac};
    use crate::os::macos::{Libproc, Question};

    fn track(pid: Pid, system: &dyn System) -> Descendants {
        Descendants::of(system.stat(pid).unwrap().unwrap().id, system)
    }

    fn look(descendants: &mut Descendants, system: &dyn System) -> BTreeSet<Pid> {
        descendants.look(system);
        descendants.ids().map(|id| id.pid).collect()
    }

    fn keeper_with_server() -> (Mac, Libproc, Descendants, Pid) {
        let mac = Mac::new();
        let (system, keeper) = (mac.open(), mac.start(LAUNCHD, "keeper"));
        let (mut descendants, server) = (track(keeper, &system), mac.start(keeper, "server"));
        assert_eq!(look(&mut descendants, &system), [server].into());
        (mac, system, descendants, server)
    }

    #[test]
    fn the_orphan_of_a_known_parent_is_found_by_its_serial() {
        let (mac, system, mut descendants, server) = keeper_with_server();
        let orphan = mac.start(server, "helper");
        let grandchild = mac.start(orphan, "worker");
        mac.start(LAUNCHD, "bystander");
        mac.exit(server);
        assert_eq!(look(&mut descendants, &system), [orphan, grandchild].into());
        mac.exec(orphan);
        assert_eq!(look(&mut descendants, &system), [orphan, grandchild].into());
    }

    #[test]
    fn an_unseen_parent_or_an_unseen_orphans_exec_breaks_the_chain() {
        let (mac, system, mut descendants, server) = keeper_with_server();
        let (middle, orphan) = (mac.start(server, "sh"), mac.start(server, "helper"));
        mac.start(middle, "daemon");
        [middle, server].into_iter().for_each(|pid| mac.exit(pid));
        mac.exec(orphan);
        assert_eq!(look(&mut descendants, &system), [].into());
    }

    #[test]
    fn a_parent_that_is_a_zombie_or_another_users_does_not() {
        let (mac, system, mut descendants, server) = keeper_with_server();
        let (zombie, sudo) = (mac.start(server, "sh"), mac.start(server, "sudo"));
        let (daemon, command) = (mac.start(zombie, "daemon"), mac.start(sudo, "command"));
        mac.become_zombie(zombie);
        mac.change(sudo, |process| process.uid += 1);
        assert_eq!(look(&mut descendants, &system), [server, zombie, sudo, daemon, command].into());
        assert!(descendants.look(&system).is_empty(), "a newcomer would call for another look, for good");
    }

    #[test]
    fn a_stranger_that_a_descendant_debugs_is_not_its_child() {
        let (mac, system, mut descendants, server) = keeper_with_server();
        let stranger = mac.start(LAUNCHD, "editor");
        mac.change(stranger, |process| (process.parent_before_tracing, process.parent) = (LAUNCHD, server));
        mac.exec(stranger);
        assert_eq!(look(&mut descendants, &system), [server].into());
    }

    #[test]
    fn nor_is_it_its_orphan_once_the_debugger_has_let_go_and_exited() {
        let (mac, system, mut descendants, debugger) = keeper_with_server();
        for parent in [LAUNCHD, mac.start(LAUNCHD, "zsh")] {
            let stranger = mac.start(parent, "daemon");
            mac.change(stranger, |process| process.parent = debugger);
            mac.exec(stranger);
            mac.change(stranger, |process| process.parent = parent);
        }
        let orphan = mac.start(debugger, "helper");
        mac.exit(debugger);
        assert_eq!(look(&mut descendants, &system), [orphan].into());
    }

    proptest! {
        /// PIDs die and go to strangers, who fork in turn, between any two questions of a look.
        #[test]
        fn no_reuse_of_pids_brings_a_stranger_in(has_serials: bool, moments in prop::array::uniform3(0..60_usize)) {
            let (mac, system, _, server) = keeper_with_server();
            if !has_serials {
                mac.lie(|question, answer| match question {
                    Question::Process { flavor: 17, .. } => Err(Errno::EINVAL),
                    _ => answer,
                });
            }
            let mut descendants = track(server, &system);
            let known = mac.start(server, "ours");
            descendants.look(&system);
            let unseen = mac.start(known, "ours");
            let lowest = mac.start(unseen, "ours");
            for (moment, (pid, parent)) in moments.into_iter().zip([(known, LAUNCHD), (unseen, known), (lowest, unseen)]) {
                mac.after_questions(moment, move |mac| {
                    mac.exit(pid);
                    // A stranger is the child of a stranger, or of launchd.
                    let parent = if mac.name_of(parent) == "stranger" { parent } else { LAUNCHD };
                    mac.start_as(pid, parent, "stranger");
                    mac.start(pid, "stranger");
                });
            }
            for _ in 0..4 {
                descendants.look(&system);
                let living = descendants.ids().filter_map(|id| system.stat(id.pid).unwrap().filter(|stat| stat.id == id));
                prop_assert!(living.into_iter().all(|stat| stat.comm == "ours"));
            }
        }
    }

    /// Nothing here is a subreaper, so the orphan really leaves the tree. Each process ends when a pipe does.
    #[test]
    fn a_real_process_is_followed_after_its_parent_has_exited() {
        let (lifeline, _holder) = std::io::pipe().unwrap();
        let spawn = || {
            let script = "sh -c 'cat <&2 >/dev/null & echo $$ $!; read -r cue'; echo reaped; read -r end";
            let mut shell = Command::new("sh");
            shell.args(["-c", script]).stdin(Stdio::piped()).stdout(Stdio::piped());
            let mut shell = shell.stderr(lifeline.try_clone().unwrap()).spawn().unwrap();
            let mut lines = BufReader::new(shell.stdout.take().unwrap()).lines();
            let pids =
                lines.next().unwrap().unwrap().split(' ').map(|pid| pid.parse().unwrap()).collect_vec();
            (shell, lines, pids)
        };
        let ((mut root, mut lines, pids), (mut bystander, ..)) = (spawn(), spawn());
        let (system, [middle, orphan]) =
            (crate::os::open_own().unwrap(), <[Pid; 2]>::try_from(pids).unwrap());
        let mut descendants = track(root.id().cast_signed(), system.as_ref());
        assert_eq!(look(&mut descendants, system.as_ref()), [middle, orphan].into());

        root.stdin.as_ref().unwrap().write_all(b"\n").unwrap();
        assert_eq!(lines.next().unwrap().unwrap(), "reaped");
        assert_eq!(look(&mut descendants, system.as_ref()), [orphan].into());
        assert_eq!(look(&mut track(root.id().cast_signed(), system.as_ref()), system.as_ref()), [].into());
        root.wait().and(bystander.wait()).unwrap();
    }
}
