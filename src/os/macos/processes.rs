//! A process's identity, relatives and owner.
//!
//! A serial is a number that macOS gives each process and, unlike a PID, never reuses. A version is a number that
//! changes at each exec too. A process records its parent's serial and, from macOS 15.4 on, its first parent's version.

use std::time::Duration;

use itertools::Itertools;
use nix::errno::Errno;

use super::kernel::{Kernel, Question};
use super::layout::{
    BsdInfo, CTL_KERN, KERN_PROC, KERN_PROC_PID, KinfoProc, NODEV, P_SUGID, PROC_FLAG_TRACED,
    PROC_PIDTBSDINFO, PROC_PIDUNIQIDENTIFIERINFO, Rights, SSTOP, SZOMB, UniqueInfo,
};
use super::record::{Record, until_nul};
use crate::model::{Credentials, Pid, ProcessId, RunState, Stat, Uid, text};
use crate::os::system::Serials;

pub const LAUNCHD: Pid = 1;
pub const MICROS_PER_SECOND: u64 = 1_000_000;
/// The argument that makes `proc_pidinfo` search the zombies too. Any but 0 does.
const WITH_ZOMBIES: u64 = 1;

/// The facts that both of the kernel's records of a process have: `BsdInfo` and `KinfoProc`.
pub struct Summary {
    pub id: ProcessId,
    pub group: Pid,
    pub effective_uid: Uid,
    pub real_uid: Uid,
    parent: Pid,
    status: u32,
    terminal: i32,
    name: String,
}

/// Reads a process's summary. `Ok(None)` is proof that the process is gone.
pub fn summary(kernel: &dyn Kernel, pid: Pid) -> Result<Option<Summary>, Errno> {
    let question = Question::Process { pid, flavor: PROC_PIDTBSDINFO, argument: WITH_ZOMBIES };
    let summary = match kernel.record::<BsdInfo>(question) {
        Ok(info) if info.flags & PROC_FLAG_TRACED == 0 => Some(info.into()),
        // `BsdInfo` gives a traced process's debugger as its parent, and only sysctl gives the true one. sysctl is
        // slower, but also works for other users' processes: launchd and `login` are root's, and are among everyone's
        // ancestors.
        Ok(_) | Err(Errno::EPERM) => by_sysctl(kernel, pid)?,
        Err(Errno::ESRCH) => None,
        Err(errno) => return Err(errno),
    };
    // A record with another PID has some other layout.
    if summary.as_ref().is_some_and(|summary| summary.id.pid != pid) {
        return Err(Errno::EPROTO);
    }
    Ok(summary)
}

fn by_sysctl(kernel: &dyn Kernel, pid: Pid) -> Result<Option<Summary>, Errno> {
    let answer =
        kernel.bytes(Question::Sysctl(&[CTL_KERN, KERN_PROC, KERN_PROC_PID, pid]), KinfoProc::SIZE)?;
    // The result is empty for a process that has gone since, and for one that a sandbox hides.
    if answer.is_empty() && kernel.session(pid) == Err(Errno::ESRCH) {
        return Ok(None);
    }
    KinfoProc::decode(&answer).map(|info| Some(info.into())).ok_or(Errno::EPROTO)
}

/// Returns a process's `Stat` without its CPU time, which is in another record.
pub fn stat(kernel: &dyn Kernel, pid: Pid) -> Result<Option<Stat>, Errno> {
    let Some(summary) = summary(kernel, pid)? else { return Ok(None) };
    let session = match kernel.session(pid) {
        // getsid fails as soon as a process begins to exit, while it may still hold its descriptors.
        Err(Errno::ESRCH) => 0,
        session => session?,
    };
    let run_state = match summary.status {
        SZOMB => RunState::Zombie,
        SSTOP => RunState::Stopped,
        _ => RunState::Running,
    };
    Ok(Some(Stat {
        id: summary.id,
        comm: summary.name,
        parent: summary.parent,
        has_lost_parent: Some(summary.parent == LAUNCHD),
        group: Some(summary.group),
        session: Some(session),
        terminal: (summary.terminal != NODEV).then_some(summary.terminal),
        run_state,
        threads: 1,
        cpu: Duration::ZERO,
        is_part_of_system: pid == 0,
        is_fork: false,
    }))
}

/// Reads the record of a process's serials. `None` also if their values are impossible.
pub fn unique_info(kernel: &dyn Kernel, pid: Pid) -> Option<UniqueInfo> {
    let question = Question::Process { pid, flavor: PROC_PIDUNIQIDENTIFIERINFO, argument: WITH_ZOMBIES };
    // Serials count up from the kernel's own 0, so a true parent has the lower one.
    kernel.record::<UniqueInfo>(question).ok().filter(|info| info.parent < info.own)
}

/// Returns a process's serials, with launchd as the parent if launchd was the first one.
///
/// An exec under a debugger makes the debugger the recorded parent, and that stays after the debugger has detached.
pub fn serials(info: &UniqueInfo, launchd: &UniqueInfo) -> Serials {
    let was_started_by_launchd =
        info.first_parents_version != 0 && info.first_parents_version == launchd.version;
    Serials {
        own: info.own,
        parent: if was_started_by_launchd { launchd.own } else { info.parent },
        version: info.version,
    }
}

/// Implements `System::credentials`.
pub fn credentials(kernel: &dyn Kernel, pid: Pid) -> Option<Credentials> {
    let rights: Rights = kernel.record(Question::Sysctl(&[CTL_KERN, KERN_PROC, KERN_PROC_PID, pid])).ok()?;
    let groups = rights.groups.chunks(u32::SIZE).take(rights.group_count.into());
    let groups: Vec<u32> = groups.map(u32::decode).collect::<Option<_>>()?;
    let uid = [rights.real_uid, rights.saved_uid, rights.effective_uid].into_iter().all_equal_value().ok()?;
    // The first of the groups is the effective one.
    let gid = [rights.real_gid, rights.saved_gid, *groups.first()?].into_iter().all_equal_value().ok()?;
    if rights.flags & P_SUGID != 0 {
        return None;
    }
    Some(Credentials { uid, gid, groups })
}

fn identity(pid: Pid, seconds: u64, micros: u64) -> ProcessId {
    ProcessId { pid, start_ticks: seconds.saturating_mul(MICROS_PER_SECOND).saturating_add(micros) }
}

impl From<BsdInfo> for Summary {
    fn from(info: BsdInfo) -> Self {
        Self {
            id: identity(info.pid, info.start_seconds, info.start_micros),
            group: info.group,
            effective_uid: info.effective_uid,
            real_uid: info.real_uid,
            parent: info.parent,
            status: info.status,
            terminal: info.terminal,
            name: text::readable(until_nul(&info.name)),
        }
    }
}

impl From<KinfoProc> for Summary {
    fn from(info: KinfoProc) -> Self {
        Self {
            id: identity(info.pid, info.start_seconds, info.start_micros.into()),
            group: info.group,
            effective_uid: info.effective_uid,
            real_uid: info.real_uid,
            parent: if info.parent_before_tracing > 0 { info.parent_before_tracing } else { info.parent },
            status: info.status.into(),
            terminal: info.terminal,
            name: text::readable(until_nul(&info.name)),
        }
    }
}
