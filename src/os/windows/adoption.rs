//! Rewrites parents so that the keeper of `wrap` or `run` sees its command's processes as its own descendants, as it
//! does on Linux.
//!
//! On Windows the proxy is the command's parent, the keeper is not its ancestor, and nobody adopts a process whose
//! parent has exited. Only the job object shows which processes are the command's. So in the keeper's back end, and in
//! no other, the keeper is the proxy's child and has the proxy's command line, and it is the parent of each member of
//! the job whose real parent is the proxy or has exited.

#![cfg_attr(not(windows), allow(dead_code, reason = "only a keeper on Windows makes one"))]

use super::kernel::{Kernel, Purpose};
use super::processes;
use super::tables::Tables;
use crate::model::{Argv, Pid, Stat};

/// What the keeper's back end needs in order to rewrite parents.
pub struct Adoption {
    /// The proxy's PID. The keeper holds a handle to the proxy, so that this is not reused.
    pub proxy: Pid,
    /// The proxy's command line.
    pub argv: Argv,
    /// Returns the PIDs that are in the job object at this moment.
    pub members: Box<dyn Fn() -> Vec<Pid> + Send + Sync>,
}

impl Adoption {
    /// Returns `stat` with its parent rewritten, if it is the keeper's or an adopted process's.
    pub(super) fn apply(&self, kernel: &impl Kernel, mut stat: Stat) -> Stat {
        let parent = if stat.id.pid == kernel.own_pid() {
            processes::open(kernel, self.proxy, Purpose::Query).ok().map(|proxy| proxy.id.pid)
        } else if self.is_adopted(kernel, &stat) {
            Some(kernel.own_pid())
        } else {
            None
        };
        if let Some(parent) = parent {
            (stat.parent, stat.has_lost_parent) = (parent, Some(false));
        }
        stat
    }

    /// Returns the members of the job that count as the keeper's children.
    pub(super) fn children(&self, kernel: &impl Kernel, tables: &Tables) -> Vec<Pid> {
        let stats =
            (self.members)().into_iter().filter_map(|pid| processes::stat(kernel, tables, pid).ok()?);
        stats.filter(|stat| self.is_adopted(kernel, stat)).map(|stat| stat.id.pid).collect()
    }

    fn is_adopted(&self, kernel: &impl Kernel, stat: &Stat) -> bool {
        if stat.parent != self.proxy && stat.has_lost_parent != Some(true) {
            return false;
        }
        // While the process is open, its PID in the job's list cannot be another's.
        let opened = processes::open(kernel, stat.id.pid, Purpose::Query);
        opened.is_ok_and(|process| process.id == stat.id && (self.members)().contains(&process.id.pid))
    }
}
