//! A process's identity and parent, and which processes' memory and handles may be read.

use std::io;
use std::time::Duration;

use super::kernel::{Kernel, Life, OpenError, Owner, ProcessRow, Purpose};
use super::tables::Tables;
use crate::model::{Pid, ProcessId, RunState, Stat, text};

/// The PID of the kernel's own process.
pub const SYSTEM: Pid = 4;

/// An open process that has not exited. While it is held, its PID cannot be given to another.
pub struct Living<K: Kernel> {
    pub handle: K::Process,
    pub id: ProcessId,
    pub life: Life,
}

/// Opens whichever living process has the PID now.
pub fn open<K: Kernel>(kernel: &K, pid: Pid, purpose: Purpose) -> Result<Living<K>, OpenError> {
    let handle = kernel.open(pid, purpose)?;
    let life = kernel.life(&handle).map_err(|_| OpenError::Denied)?;
    if life.has_exited {
        return Err(OpenError::NoSuchProcess);
    }
    Ok(Living { handle, id: ProcessId { pid, start_ticks: life.created }, life })
}

/// Opens a process to read its memory or its handles, if it is a 64-bit process of this user with no more rights than
/// ours. Security software may flag even a failed attempt to open any other process for that.
pub fn open_readable<K: Kernel>(
    kernel: &K,
    tables: &Tables,
    pid: Pid,
    purpose: Purpose,
) -> Option<Living<K>> {
    if let Some(known) = tables.readable_at(pid) {
        return open_again(kernel, known, purpose);
    }
    let queried = open(kernel, pid, Purpose::Query).ok()?;
    // A 32-bit process keeps its standard handles and its folder in a second record, which is not read.
    if kernel.owner(&queried.handle) != Owner::Own || kernel.is_32_bit(&queried.handle) {
        return None;
    }
    tables.note_readable(queried.id);
    Some(Living { handle: kernel.open(pid, purpose).ok()?, ..queried })
}

/// Opens a process that has been found readable, if it still has its PID.
pub fn open_again<K: Kernel>(kernel: &K, process: ProcessId, purpose: Purpose) -> Option<Living<K>> {
    open(kernel, process.pid, purpose).ok().filter(|living| living.id == process)
}

/// Returns the identity of whichever living process has the PID now, if it is no younger than `process`.
///
/// Windows records PIDs of parents and of pipes' makers, but reuses those PIDs after an exit. A younger process cannot
/// be the one that was recorded.
pub fn no_younger_than(
    kernel: &impl Kernel,
    tables: &Tables,
    pid: Pid,
    process: ProcessId,
) -> Option<ProcessId> {
    let found = match open(kernel, pid, Purpose::Query) {
        Ok(living) => living.id,
        Err(OpenError::Denied) => tables.row_at(pid)?.id,
        Err(OpenError::NoSuchProcess) => return None,
    };
    if found.start_ticks > process.start_ticks { None } else { Some(found) }
}

/// Implements `System::stat`. A process that cannot be opened is described by its row.
pub fn stat(kernel: &impl Kernel, tables: &Tables, pid: Pid) -> io::Result<Option<Stat>> {
    let (row, cpu) = match open(kernel, pid, Purpose::Query) {
        Ok(living) => {
            let row = tables.row_of(living.id).cloned();
            (row.unwrap_or_else(|| row_of_newcomer(kernel, &living)), living.life.cpu)
        }
        Err(OpenError::Denied) => {
            (tables.row_at(pid).ok_or(io::ErrorKind::PermissionDenied)?.clone(), Duration::ZERO)
        }
        Err(OpenError::NoSuchProcess) => return Ok(None),
    };
    let parent = no_younger_than(kernel, tables, row.parent, row.id).filter(|parent| *parent != row.id);
    Ok(Some(Stat {
        id: row.id,
        parent: parent.map_or(0, |parent| parent.pid),
        has_lost_parent: Some(parent.is_none()),
        group: None,
        session: None,
        terminal: None,
        run_state: RunState::Running,
        threads: row.threads,
        cpu,
        is_part_of_system: pid == SYSTEM || is_console_host(&row),
        is_fork: false,
        comm: row.name,
    }))
}

/// Makes a row for a process that has started since the table was read.
fn row_of_newcomer<K: Kernel>(kernel: &K, living: &Living<K>) -> ProcessRow {
    let exe = kernel.exe(&living.handle).unwrap_or_default();
    let name = exe.file_name().map(text::readable_path).unwrap_or_default();
    ProcessRow { id: living.id, parent: living.life.parent, name, threads: 1, ..ProcessRow::default() }
}

/// Whether the process is the one behind a console. Windows starts it as a child of the process that asks for the
/// console, and ends it once nobody is attached.
pub fn is_console_host(row: &ProcessRow) -> bool {
    ["conhost.exe", "OpenConsole.exe"].iter().any(|name| row.name.eq_ignore_ascii_case(name))
}

/// Returns the command line of one of this user's processes, even if it is elevated or 32-bit.
pub fn command_line(kernel: &impl Kernel, pid: Pid) -> Option<String> {
    let queried = open(kernel, pid, Purpose::Query).ok()?;
    let owner = kernel.owner(&queried.handle);
    if owner == Owner::Other {
        return None;
    }
    let line = kernel.command_line(&queried.handle).ok();
    if line.is_some() || owner == Owner::Elevated {
        return line;
    }
    Some(kernel.parameters(&kernel.open(pid, Purpose::ReadMemory).ok()?).ok()?.command_line)
}
