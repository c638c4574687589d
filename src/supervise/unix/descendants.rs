//! Follows the keeper's descendants where it cannot adopt those that lose their parent, as on macOS. The keeper counts
//! what is found here as its command's, and so may end it.
//!
//! A process is added only on proof that its parent is a known descendant. So a descendant can be missed if its parent
//! was never seen. While the parent lives, the proof is the child's parent PID. Once it has died, that PID is 1, and
//! the proof is a serial: a number that macOS gives each process and never reuses. A child's record names its dead
//! parent's serial until the child calls exec.
//!
//! That proof can be false in one case. If a descendant debugs an unrelated process while that calls exec, the kernel
//! records the debugger's serial as the parent's. If the debugger exits and that process has lost its own parent, it is
//! added as a descendant. See docs/macos.md.

use std::collections::HashMap;

use itertools::Itertools;

use crate::model::{Pid, ProcessId};
use crate::os::System;

/// The known descendants of one process, the root.
pub struct Descendants {
    root: Member,
    members: HashMap<Pid, Member>,
}

/// The root, or one of its known descendants.
#[derive(Clone, Copy)]
struct Member {
    id: ProcessId,
    /// The process's `Serials::own`, where the system has serials.
    serial: Option<u64>,
}

/// The number by which a process refers to its parent. It finds candidates for children, and proves nothing.
#[derive(PartialEq, Eq, Hash)]
enum ParentRef {
    Serial(u64),
    Pid(Pid),
}

impl Descendants {
    pub fn of(root: ProcessId, system: &dyn System) -> Self {
        let serial = system.serials(root.pid).map(|serials| serials.own);
        Self { root: Member { id: root, serial }, members: HashMap::new() }
    }

    /// Returns the descendants as of the last scan, zombies included.
    pub fn ids(&self) -> impl Iterator<Item = ProcessId> {
        self.members.values().map(|member| member.id)
    }

    /// Brings the set up to date, and returns the descendants that are new.
    pub fn scan(&mut self, system: &dyn System) -> Vec<ProcessId> {
        let mut parents = self.members.values().copied().chain([self.root]).collect_vec();
        // Gone members are determined before the PIDs are listed, so all their living children are in that list. They
        // stay in `parents` for this one scan, and can then be forgotten.
        let gone = self.ids().filter(|id| exists(*id, system) == Some(false)).collect_vec();
        let Ok(pids) = system.pids() else { return Vec::new() };
        for id in gone {
            self.members.remove(&id.pid);
        }

        let non_members = pids.into_iter().filter(|pid| !self.members.contains_key(pid));
        let by_parent = non_members.filter_map(|pid| Some((parent_ref(pid, system)?, pid))).into_group_map();
        let mut newcomers = Vec::new();
        while let Some(parent) = parents.pop() {
            let refs = [parent.serial.map(ParentRef::Serial), Some(ParentRef::Pid(parent.id.pid))];
            let candidates = refs.iter().flatten().filter_map(|key| by_parent.get(key)).flatten();
            let children = candidates.filter_map(|&pid| confirm_child(pid, parent, system)).collect_vec();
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

fn parent_ref(pid: Pid, system: &dyn System) -> Option<ParentRef> {
    match system.serials(pid) {
        Some(serials) => Some(ParentRef::Serial(serials.parent)),
        None => Some(ParentRef::Pid(system.stat(pid).ok()??.parent)),
    }
}

/// Reads a candidate anew, and returns it if it is proven to be the child of `parent`.
///
/// The order of the reads guards against PID reuse. `parent` existed before the candidate was read, so if it is still
/// alive afterwards, no other process had its PID in between.
fn confirm_child(pid: Pid, parent: Member, system: &dyn System) -> Option<Member> {
    let stat = system.stat(pid).ok()??;
    let serials = system.serials(pid);
    let is_its_child = match system.run_state(parent.id).ok()? {
        Some(_) => stat.parent == parent.id.pid,
        // The parent has died. The serial counts only for a process whose parent is now PID 1, since an unrelated
        // process that `parent` has debugged across an exec has that serial too.
        None => stat.parent == 1 && serials.is_some_and(|serials| Some(serials.parent) == parent.serial),
    };
    if !is_its_child {
        return None;
    }
    // The candidate's PID may have been reused too, in which case the serials are another process's.
    if !exists(stat.id, system)? {
        return None;
    }
    Some(Member { id: stat.id, serial: serials.map(|serials| serials.own) })
}

/// Whether the process exists, even as a zombie. `None` if its status cannot be read.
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
    use crate::os::macos::{Libproc, Question};
    use crate::tests::macos_model::{LAUNCHD, Mac};

    fn track(pid: Pid, system: &dyn System) -> Descendants {
        Descendants::of(system.stat(pid).unwrap().unwrap().id, system)
    }

    fn scan(descendants: &mut Descendants, system: &dyn System) -> BTreeSet<Pid> {
        descendants.scan(system);
        descendants.ids().map(|id| id.pid).collect()
    }

    fn keeper_with_server() -> (Mac, Libproc, Descendants, Pid) {
        let mac = Mac::new();
        let (system, keeper) = (mac.open(), mac.start(LAUNCHD, "keeper"));
        let (mut descendants, server) = (track(keeper, &system), mac.start(keeper, "server"));
        assert_eq!(scan(&mut descendants, &system), [server].into());
        (mac, system, descendants, server)
    }

    #[test]
    fn the_reparented_child_of_a_known_parent_is_found_by_its_serial() {
        let (mac, system, mut descendants, server) = keeper_with_server();
        let helper = mac.start(server, "helper");
        let grandchild = mac.start(helper, "worker");
        mac.start(LAUNCHD, "bystander");
        mac.exit(server);
        assert_eq!(scan(&mut descendants, &system), [helper, grandchild].into());
        mac.exec(helper);
        assert_eq!(scan(&mut descendants, &system), [helper, grandchild].into());
    }

    #[test]
    fn an_unseen_parent_or_an_unseen_childs_exec_breaks_the_chain() {
        let (mac, system, mut descendants, server) = keeper_with_server();
        let (middle, helper) = (mac.start(server, "sh"), mac.start(server, "helper"));
        mac.start(middle, "daemon");
        [middle, server].into_iter().for_each(|pid| mac.exit(pid));
        mac.exec(helper);
        assert_eq!(scan(&mut descendants, &system), [].into());
    }

    #[test]
    fn a_parent_that_is_a_zombie_or_another_users_does_not() {
        let (mac, system, mut descendants, server) = keeper_with_server();
        let (zombie, sudo) = (mac.start(server, "sh"), mac.start(server, "sudo"));
        let (daemon, command) = (mac.start(zombie, "daemon"), mac.start(sudo, "command"));
        mac.become_zombie(zombie);
        mac.change(sudo, |process| process.uid += 1);
        assert_eq!(scan(&mut descendants, &system), [server, zombie, sudo, daemon, command].into());
        assert!(descendants.scan(&system).is_empty(), "a newcomer would call for another scan, for good");
    }

    #[test]
    fn a_stranger_that_a_descendant_debugs_is_not_its_child() {
        let (mac, system, mut descendants, server) = keeper_with_server();
        let stranger = mac.start(LAUNCHD, "editor");
        mac.change(stranger, |process| (process.parent_before_tracing, process.parent) = (LAUNCHD, server));
        mac.exec(stranger);
        assert_eq!(scan(&mut descendants, &system), [server].into());
    }

    #[test]
    fn nor_is_it_its_child_once_the_debugger_has_let_go_and_exited() {
        let (mac, system, mut descendants, debugger) = keeper_with_server();
        for parent in [LAUNCHD, mac.start(LAUNCHD, "zsh")] {
            let stranger = mac.start(parent, "daemon");
            mac.change(stranger, |process| process.parent = debugger);
            mac.exec(stranger);
            mac.change(stranger, |process| process.parent = parent);
        }
        let helper = mac.start(debugger, "helper");
        mac.exit(debugger);
        assert_eq!(scan(&mut descendants, &system), [helper].into());
    }

    proptest! {
        /// PIDs die and go to strangers, who fork in turn, between any two questions of a scan.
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
            descendants.scan(&system);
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
                descendants.scan(&system);
                let living = descendants.ids().filter_map(|id| system.stat(id.pid).unwrap().filter(|stat| stat.id == id));
                prop_assert!(living.into_iter().all(|stat| stat.comm == "ours"));
            }
        }
    }

    /// Nothing here is a subreaper, so the grandchild really leaves the tree. Each process ends when a pipe does.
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
        let (system, [middle, helper]) =
            (crate::os::open_own().unwrap(), <[Pid; 2]>::try_from(pids).unwrap());
        let mut descendants = track(root.id().cast_signed(), system.as_ref());
        assert_eq!(scan(&mut descendants, system.as_ref()), [middle, helper].into());

        root.stdin.as_ref().unwrap().write_all(b"\n").unwrap();
        assert_eq!(lines.next().unwrap().unwrap(), "reaped");
        assert_eq!(scan(&mut descendants, system.as_ref()), [helper].into());
        assert_eq!(scan(&mut track(root.id().cast_signed(), system.as_ref()), system.as_ref()), [].into());
        root.wait().and(bystander.wait()).unwrap();
    }
}
