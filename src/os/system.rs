//! What a back end has to answer.

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use crate::model::{
    Argv, Capabilities, Cgroup, Clock, Credentials, Descriptor, Descriptors, Environ, Handle, Liveness,
    Opened, Pid, ProcessId, RunState, Socket, Stat, Status, Uid,
};

/// Where this process looks from.
#[derive(Clone, Copy, Debug)]
pub struct Vantage {
    pub own_pid: Option<Pid>,
    /// The process table belongs to another PID namespace, so its numbers must not be signalled.
    pub foreign_table: bool,
}

/// The little that is read of every process.
#[derive(Clone, Debug, Default)]
pub struct Glance {
    pub argv: Argv,
    pub uid: Uid,
    pub cwd: Option<PathBuf>,
}

/// Numbers that, unlike PIDs, are given out only once.
#[derive(Clone, Copy, Debug)]
pub struct Serials {
    pub own: u64,
    /// It stays when the parent dies, until the orphan calls exec.
    pub parent: u64,
    /// With the PID it names this process until its next exec.
    pub version: u32,
}

/// `None` means gone, denied or beyond this back end, never "empty".
pub trait System: Send + Sync {
    fn capabilities(&self) -> Capabilities;
    fn vantage(&self) -> Vantage;
    fn clock(&self) -> Clock;
    /// Names the boot and the PID namespace: start ticks compare only within one epoch.
    fn epoch(&self) -> String;
    fn pids(&self) -> Result<Vec<Pid>>;
    fn glance(&self, pid: Pid) -> Option<Glance>;
    /// Always fresh. `Ok(None)` is proof that the process is gone.
    fn stat(&self, pid: Pid) -> io::Result<Option<Stat>>;
    fn status(&self, stat: &Stat) -> Option<Status>;
    fn group(&self, pid: Pid) -> Option<Pid>;
    fn exe(&self, pid: Pid) -> Option<PathBuf>;
    fn environ(&self, pid: Pid) -> Option<Environ>;

    /// Changes whenever any of its threads has run, and so with any I/O too.
    fn run_time(&self, _pid: Pid) -> Option<Duration> {
        None
    }
    fn serials(&self, _pid: Pid) -> Option<Serials> {
        None
    }
    fn children(&self, _parent: &Stat) -> Option<Vec<Pid>> {
        None
    }
    /// Where the process's files are, if its root directory is not ours.
    fn foreign_root(&self, _pid: Pid) -> Option<PathBuf> {
        None
    }
    /// `None` unless it runs as one user throughout, with no rights from a set-ID program:
    /// whoever starts one of those chooses its arguments and environment.
    fn credentials(&self, _pid: Pid) -> Option<Credentials> {
        None
    }
    /// Whether it may be in a sandbox that we are not in. A program that it names would escape through us.
    fn is_confined(&self, _pid: Pid) -> bool {
        true
    }
    fn cgroups(&self, _pid: Pid) -> Vec<Cgroup> {
        Vec::new()
    }
    fn stdin(&self, _pid: Pid) -> Option<Opened> {
        None
    }
    fn descriptors(&self, _pid: Pid) -> Option<Descriptors> {
        None
    }
    fn probe_pipe(&self, _pid: Pid, _descriptor: &Descriptor) -> Liveness {
        Liveness::Unknown
    }
    /// Describes each socket, given a process that holds it and under which number. One that is left out is no wire.
    fn sockets(&self, _holders: &HashMap<Handle, (Pid, i32)>) -> HashMap<Handle, Socket> {
        HashMap::new()
    }
    /// Has it try itself on wires of its own, if it has not yet. Asked before a dead wire is believed.
    fn passes_check(&self) -> bool {
        self.fault().is_none()
    }
    /// What it got wrong in that check. From then on it describes no descriptor.
    fn fault(&self) -> Option<&str> {
        None
    }
    /// Whether other users' processes are hidden altogether.
    fn hides_processes(&self) -> bool {
        false
    }
    /// `Ok(None)` if the process has died, even if its PID lives on.
    fn run_state(&self, process: ProcessId) -> io::Result<Option<RunState>> {
        let stat = self.stat(process.pid)?.filter(|stat| stat.id == process);
        Ok(stat.map(|stat| stat.run_state).filter(|run_state| *run_state != RunState::Zombie))
    }
    fn is_alive(&self, process: ProcessId) -> bool {
        matches!(self.run_state(process), Ok(Some(_)))
    }
    /// Those of `groups` that still have a member.
    fn populated(&self, groups: &HashSet<Pid>) -> HashSet<Pid> {
        // gVisor finds a member in any group, even one that cannot exist.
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

/// getpriority asks about a whole group at one instant without signalling it.
fn has_member(group: Pid) -> bool {
    let group = rustix::process::Pid::from_raw(group);
    group.is_some() && rustix::process::getpriority_pgrp(group) != Err(rustix::io::Errno::SRCH)
}

#[cfg(any(native_backend, feature = "portable"))]
pub fn process_group(pid: Pid) -> Option<Pid> {
    nix::unistd::getpgid(Some(nix::unistd::Pid::from_raw(pid))).ok().map(nix::unistd::Pid::as_raw)
}

pub fn own_pid() -> Pid {
    std::process::id().cast_signed()
}
