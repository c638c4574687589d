//! The tables of the whole machine. Each is read at most once in a scan, when it is first needed.

use std::collections::{HashMap, HashSet};
use std::io;
use std::sync::{Mutex, OnceLock, PoisonError};

use itertools::Itertools;

use super::kernel::{Kernel, PortRow, ProcessRow};
use crate::model::{Pid, ProcessId};

/// The tables of one scan.
pub struct Tables {
    processes: HashMap<Pid, ProcessRow>,
    /// The processes, by the PID that each records as its parent's.
    by_parent: HashMap<Pid, Vec<ProcessId>>,
    ports: OnceLock<Option<Vec<PortRow>>>,
    window_owners: OnceLock<Option<HashSet<Pid>>>,
    /// The processes that have passed the checks of `processes::open_readable` in this scan.
    readable: Mutex<HashMap<Pid, ProcessId>>,
}

impl Tables {
    /// Reads the process table.
    pub fn read(kernel: &impl Kernel) -> io::Result<Self> {
        let rows = kernel.process_rows()?;
        Ok(Self {
            by_parent: rows.iter().map(|row| (row.parent, row.id)).into_group_map(),
            processes: rows.into_iter().map(|row| (row.id.pid, row)).collect(),
            ports: OnceLock::new(),
            window_owners: OnceLock::new(),
            readable: Mutex::default(),
        })
    }

    pub fn pids(&self) -> Vec<Pid> {
        self.processes.keys().copied().filter(|&pid| pid > 0).sorted().collect()
    }

    /// The row of whichever process had the PID when the table was read.
    pub fn row_at(&self, pid: Pid) -> Option<&ProcessRow> {
        self.processes.get(&pid)
    }

    pub fn row_of(&self, process: ProcessId) -> Option<&ProcessRow> {
        self.row_at(process.pid).filter(|row| row.id == process)
    }

    /// The process's children. A process that records this PID as its parent's but is older is left out: its parent was
    /// an earlier process with the same PID.
    pub fn children(&self, parent: ProcessId) -> impl Iterator<Item = &ProcessRow> {
        let recorded = self.by_parent.get(&parent.pid).into_iter().flatten();
        recorded
            .filter(move |child| child.start_ticks >= parent.start_ticks && **child != parent)
            .filter_map(|child| self.row_of(*child))
    }

    /// The process with this PID that has been noted as readable.
    pub fn readable_at(&self, pid: Pid) -> Option<ProcessId> {
        self.readable.lock().unwrap_or_else(PoisonError::into_inner).get(&pid).copied()
    }

    pub fn note_readable(&self, process: ProcessId) {
        self.readable.lock().unwrap_or_else(PoisonError::into_inner).insert(process.pid, process);
    }

    /// The TCP and UDP sockets, unless their tables cannot be read.
    pub fn ports(&self, kernel: &impl Kernel) -> Option<&[PortRow]> {
        self.ports.get_or_init(|| kernel.port_rows().ok()).as_deref()
    }

    /// The PIDs that have a window, unless the windows cannot be listed.
    pub fn window_owners(&self, kernel: &impl Kernel) -> Option<&HashSet<Pid>> {
        self.window_owners.get_or_init(|| kernel.window_owners().ok()).as_ref()
    }
}
