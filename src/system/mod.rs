//! Reads processes, wires and sockets. Knows nothing of MCP, and changes nothing.

#[cfg(test)]
pub mod fake;
#[cfg(target_os = "linux")]
pub mod linux;
mod portable;
mod process;
pub mod users;
mod wire;

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use serde::{Deserialize, Serialize};

pub use process::{Argv, Clock, Environ, Glance, Pid, ProcessId, RunState, Stat, Status, Uid};
pub use wire::{Address, Descriptor, Descriptors, Direction, End, Inode, Liveness, Socket, Target, Wires};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Backend {
    Procfs,
    Portable,
}

impl Backend {
    pub const NATIVE: Self = if cfg!(target_os = "linux") { Self::Procfs } else { Self::Portable };

    pub fn open(self) -> Result<Arc<dyn System>> {
        #[cfg(test)]
        if let Some(fake) = crate::tests::MACHINE.take() {
            return Ok(Arc::new(fake));
        }
        #[cfg(target_os = "linux")]
        let procfs = linux::Procfs::open()?;
        match self {
            #[cfg(target_os = "linux")]
            Self::Procfs => Ok(Arc::new(procfs)),
            #[cfg(not(target_os = "linux"))]
            Self::Procfs => anyhow::bail!("the procfs back end needs Linux"),
            #[cfg(target_os = "linux")]
            Self::Portable => Ok(Arc::new(portable::Portable::new(procfs.vantage()))),
            #[cfg(not(target_os = "linux"))]
            Self::Portable => Ok(Arc::new(portable::Portable::new(Vantage::default()))),
        }
    }
}

/// Where this process looks from.
#[derive(Clone, Debug)]
pub struct Vantage {
    pub own_pid: Option<Pid>,
    /// The process table belongs to another PID namespace, so its numbers must not be signalled.
    pub foreign_table: bool,
}

impl Default for Vantage {
    fn default() -> Self {
        Self { own_pid: Some(nix::unistd::getpid().as_raw()), foreign_table: false }
    }
}

/// What a back end can read. `None` means gone, denied or beyond this back end, never "empty".
pub trait System: Send + Sync {
    fn backend(&self) -> Backend;
    fn vantage(&self) -> Vantage;
    fn clock(&self) -> Clock;
    /// Names the boot and the PID namespace: start ticks compare only within one epoch.
    fn epoch(&self) -> String;
    fn pids(&self) -> Result<Vec<Pid>>;
    fn glance(&self, pid: Pid) -> Option<Glance>;
    /// Always fresh. `Ok(None)` is proof that the process is gone.
    fn stat(&self, pid: Pid) -> std::io::Result<Option<Stat>>;
    fn status(&self, stat: &Stat) -> Option<Status>;
    fn group(&self, pid: Pid) -> Option<Pid>;
    fn exe(&self, pid: Pid) -> Option<PathBuf>;
    fn environ(&self, pid: Pid) -> Option<Environ>;

    /// Changes whenever any of its threads has run, and so with any I/O too.
    fn run_time(&self, _pid: Pid) -> Option<std::time::Duration> {
        None
    }
    fn children(&self, _parent: &Stat) -> Option<Vec<Pid>> {
        None
    }
    /// Where the process's files are, if its root directory is not ours.
    fn foreign_root(&self, _pid: Pid) -> Option<PathBuf> {
        None
    }
    fn cgroups(&self, _pid: Pid) -> Vec<Cgroup> {
        Vec::new()
    }
    fn descriptors(&self, _pid: Pid) -> Option<Descriptors> {
        None
    }
    fn probe_pipe(&self, _pid: Pid, _descriptor: &Descriptor) -> Liveness {
        Liveness::Unknown
    }
    /// Describes each socket, given a process that holds it.
    fn sockets(&self, _holders: &HashMap<Inode, Pid>) -> HashMap<Inode, Socket> {
        HashMap::new()
    }
    /// Whether other users' processes are hidden altogether.
    fn hides_processes(&self) -> bool {
        false
    }
    fn is_alive(&self, process: ProcessId) -> bool {
        self.stat(process.pid).is_ok_and(|stat| {
            stat.is_some_and(|stat| stat.id == process && stat.run_state != RunState::Zombie)
        })
    }
    /// Those of `groups` that still have a member.
    fn populated(&self, groups: &HashSet<Pid>) -> HashSet<Pid> {
        // getpriority asks about a whole group at one instant without signalling it.
        let has_member = |group: &Pid| {
            let group = rustix::process::Pid::from_raw(*group);
            group.is_some() && rustix::process::getpriority_pgrp(group) != Err(rustix::io::Errno::SRCH)
        };
        groups.iter().copied().filter(has_member).collect()
    }
}

/// A process's place in one hierarchy. The unified (v2) hierarchy has no controllers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cgroup {
    pub controllers: String,
    pub path: PathBuf,
}

fn process_group(pid: Pid) -> Option<Pid> {
    nix::unistd::getpgid(Some(nix::unistd::Pid::from_raw(pid))).ok().map(nix::unistd::Pid::as_raw)
}
