//! The `System` trait: all that mcpreap reads about processes, which each back end implements.

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use super::control::ProcessControl;
use crate::model::{
    Argv, Capabilities, Cgroup, Clock, Credentials, Descriptor, Descriptors, Environ, FdTarget, Handle,
    Liveness, Pid, ProcessId, RunState, Socket, Stat, Status, Uid, Wires,
};

/// How the process table that a back end reads relates to this process.
#[derive(Clone, Copy, Debug)]
pub struct PidView {
    /// The PID under which the table lists this process, if it does.
    pub own_pid: Option<Pid>,
    /// The process table belongs to another PID namespace, so its numbers must not be signalled.
    pub foreign_table: bool,
}

/// The little that is read of every process.
#[derive(Clone, Debug, Default)]
pub struct BasicInfo {
    pub argv: Argv,
    pub uid: Uid,
    pub cwd: Option<PathBuf>,
}

/// Numbers that name a process and its parent and, unlike PIDs, are given out only once. Only macOS has them.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(windows, allow(dead_code, reason = "only macOS has them"))]
pub struct Serials {
    /// The serial of the process itself.
    pub own: u64,
    /// The parent's serial. It stays when the parent dies, until the child calls exec.
    pub parent: u64,
    /// The PID's version. With the PID it names the process until its next exec.
    #[cfg_attr(
        not(any(target_os = "macos", all(test, unix))),
        allow(dead_code, reason = "only macOS has one")
    )]
    pub version: u32,
}

/// A back end's view of the machine's processes.
///
/// `None` means that the process is gone, access was denied or this back end cannot read it. It never means "empty".
/// The methods with a default body are optional, or are built on the others.
pub trait System: ProcessControl + Send + Sync {
    fn capabilities(&self) -> Capabilities;
    fn pid_view(&self) -> PidView;
    fn clock(&self) -> Clock;
    /// Returns a name for the boot and the PID namespace. Start ticks compare only within one epoch.
    fn epoch(&self) -> String;
    fn pids(&self) -> Result<Vec<Pid>>;
    fn basic_info(&self, pid: Pid) -> Option<BasicInfo>;
    /// Reads the process's `Stat` anew. `Ok(None)` is proof that the process is gone.
    fn stat(&self, pid: Pid) -> io::Result<Option<Stat>>;
    fn status(&self, stat: &Stat) -> Option<Status>;
    /// Returns the process group.
    fn group(&self, pid: Pid) -> Option<Pid>;
    fn exe(&self, pid: Pid) -> Option<PathBuf>;
    fn environ(&self, pid: Pid) -> Option<Environ>;

    /// Returns the exact CPU time, which changes whenever any thread has run, and so with any I/O too.
    fn run_time(&self, _pid: Pid) -> Option<Duration> {
        None
    }
    #[cfg_attr(windows, allow(dead_code, reason = "only macOS has them"))]
    fn serials(&self, _pid: Pid) -> Option<Serials> {
        None
    }
    /// Returns the children's PIDs. After `None`, a caller has to find them by every process's parent.
    fn children(&self, _parent: &Stat) -> Option<Vec<Pid>> {
        None
    }
    /// Returns where the process's files are, if its root directory is not ours.
    fn foreign_root(&self, _pid: Pid) -> Option<PathBuf> {
        None
    }
    /// Returns the user and groups of a process that runs as one user throughout.
    ///
    /// `None` also if it has rights from a set-ID program: whoever starts one of those chooses its arguments and
    /// environment.
    fn credentials(&self, _pid: Pid) -> Option<Credentials> {
        None
    }
    /// Whether the process may be in a sandbox that we are not in. If mcpreap ran that process's Docker or Podman CLI,
    /// the program would run outside the sandbox.
    fn is_confined(&self, _pid: Pid) -> bool {
        true
    }
    fn cgroups(&self, _pid: Pid) -> Vec<Cgroup> {
        Vec::new()
    }
    /// Returns descriptor 0 alone, which is cheaper than `descriptors`.
    fn stdin(&self, _pid: Pid) -> Option<FdTarget> {
        None
    }
    /// Returns how long the terminal that the process has under this descriptor has had no input.
    fn terminal_idle_time(&self, _pid: Pid, _descriptor: &Descriptor) -> Option<Duration> {
        None
    }
    fn descriptors(&self, _pid: Pid) -> Option<Descriptors> {
        None
    }
    /// Returns whether anyone holds the far endpoint of the pipe that the process has under this descriptor.
    fn probe_pipe(&self, _pid: Pid, _descriptor: &Descriptor) -> Liveness {
        Liveness::Unknown
    }
    /// Describes each socket, given a PID that holds it and the descriptor's number there. A socket that is left out of
    /// the result is no wire.
    fn sockets(&self, _holders: &HashMap<Handle, (Pid, i32)>) -> HashMap<Handle, Socket> {
        HashMap::new()
    }
    /// Describes the pipes and sockets under all of these descriptors, in place of `probe_pipe` and `sockets`. A back
    /// end whose queries can block implements it, so that they share a deadline. The others return `None`.
    fn probe_together(&self, _held: &[(ProcessId, Descriptor)]) -> Option<Wires> {
        None
    }
    /// Whether the back end passes its self-check, which this runs if it has not run yet.
    ///
    /// Call it before believing that a wire is dead.
    fn passes_check(&self) -> bool {
        self.fault().is_none()
    }
    /// Returns what the back end got wrong in that check. After a fault it describes no descriptor.
    fn fault(&self) -> Option<&str> {
        None
    }
    /// Whether other users' processes are hidden altogether.
    fn hides_processes(&self) -> bool {
        false
    }
    /// Returns the state of a living process. `Ok(None)` if it has died, even if its PID lives on.
    fn run_state(&self, process: ProcessId) -> io::Result<Option<RunState>> {
        let Some(stat) = self.stat(process.pid)? else { return Ok(None) };
        if stat.id != process || stat.run_state == RunState::Zombie {
            return Ok(None);
        }
        Ok(Some(stat.run_state))
    }
    /// Whether the process is known to be alive. False also if it cannot be read.
    fn is_alive(&self, process: ProcessId) -> bool {
        matches!(self.run_state(process), Ok(Some(_)))
    }
    /// Returns the process groups among `groups` that still have a member.
    fn populated_groups(&self, groups: &HashSet<Pid>) -> HashSet<Pid> {
        // On gVisor `has_member` is true even of a group that cannot exist. There each process's group is read instead.
        if has_member(Pid::MAX)
            && let Ok(pids) = self.pids()
        {
            return pids
                .into_iter()
                .filter_map(|pid| self.group(pid))
                .filter(|group| groups.contains(group))
                .collect();
        }
        groups.iter().copied().filter(|&group| has_member(group)).collect()
    }
}

/// Whether a process group has a member. getpriority asks about a whole group at one instant without signalling it.
#[cfg(unix)]
fn has_member(group: Pid) -> bool {
    let group = rustix::process::Pid::from_raw(group);
    group.is_some() && rustix::process::getpriority_pgrp(group) != Err(rustix::io::Errno::SRCH)
}

/// Windows has no process groups.
#[cfg(windows)]
fn has_member(_group: Pid) -> bool {
    false
}

#[cfg(all(unix, any(native_backend, feature = "portable")))]
pub fn process_group(pid: Pid) -> Option<Pid> {
    nix::unistd::getpgid(Some(nix::unistd::Pid::from_raw(pid))).ok().map(nix::unistd::Pid::as_raw)
}

pub fn own_pid() -> Pid {
    std::process::id().cast_signed()
}
