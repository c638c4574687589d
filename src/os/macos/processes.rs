//! A process's identity, relatives and owner.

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
/// Any other argument than 0 makes the kernel look among the zombies too.
const WITH_ZOMBIES: u64 = 1;

/// What both of the kernel's records of a process tell.
pub struct Vitals {
    pub id: ProcessId,
    pub group: Pid,
    pub effective_uid: Uid,
    pub real_uid: Uid,
    parent: Pid,
    status: u32,
    terminal: i32,
    name: String,
}

/// `Ok(None)` is proof that the process is gone.
pub fn vitals(kernel: &dyn Kernel, pid: Pid) -> Result<Option<Vitals>, Errno> {
    let question = Question::Process { pid, flavor: PROC_PIDTBSDINFO, argument: WITH_ZOMBIES };
    let vitals = match kernel.record::<BsdInfo>(question) {
        Ok(info) if info.flags & PROC_FLAG_TRACED == 0 => Some(info.into()),
        // A debugger poses as the parent, and only sysctl knows the true one. It is slower, but answers
        // for other users too: launchd and `login` are root's, and are among everyone's ancestors.
        Ok(_) | Err(Errno::EPERM) => by_sysctl(kernel, pid)?,
        Err(Errno::ESRCH) => None,
        Err(errno) => return Err(errno),
    };
    if vitals.as_ref().is_some_and(|vitals| vitals.id.pid != pid) { Err(Errno::EPROTO) } else { Ok(vitals) }
}

fn by_sysctl(kernel: &dyn Kernel, pid: Pid) -> Result<Option<Vitals>, Errno> {
    let answer =
        kernel.bytes(Question::Sysctl(&[CTL_KERN, KERN_PROC, KERN_PROC_PID, pid]), KinfoProc::SIZE)?;
    // It is empty for a process that has gone since, and for one that a sandbox hides.
    if answer.is_empty() && kernel.session(pid) == Err(Errno::ESRCH) {
        return Ok(None);
    }
    KinfoProc::decode(&answer).map(|info| Some(info.into())).ok_or(Errno::EPROTO)
}

/// Without its CPU time, which is in another record.
pub fn stat(kernel: &dyn Kernel, pid: Pid) -> Result<Option<Stat>, Errno> {
    let Some(vitals) = vitals(kernel, pid)? else { return Ok(None) };
    let session = match kernel.session(pid) {
        // getsid loses a process as soon as it begins to exit, while it may still hold its descriptors.
        Err(Errno::ESRCH) => 0,
        session => session?,
    };
    let run_state = match vitals.status {
        SZOMB => RunState::Zombie,
        SSTOP => RunState::Stopped,
        _ => RunState::Running,
    };
    Ok(Some(Stat {
        id: vitals.id,
        comm: vitals.name,
        parent: vitals.parent,
        group: vitals.group,
        session,
        terminal: (vitals.terminal != NODEV).then_some(vitals.terminal),
        run_state,
        threads: 1,
        cpu: Duration::ZERO,
        kernel_thread: pid == 0,
    }))
}

pub fn unique_info(kernel: &dyn Kernel, pid: Pid) -> Option<UniqueInfo> {
    let question = Question::Process { pid, flavor: PROC_PIDUNIQIDENTIFIERINFO, argument: WITH_ZOMBIES };
    // They count up from the kernel's own 0, so a true parent has the lower one.
    kernel.record::<UniqueInfo>(question).ok().filter(|info| info.parent < info.own)
}

/// An exec under a debugger makes the debugger the recorded parent, and that stays after it has let go.
pub fn serials(info: &UniqueInfo, launchd: &UniqueInfo) -> Serials {
    let is_launchds = info.first_parents_version != 0 && info.first_parents_version == launchd.version;
    Serials {
        own: info.own,
        parent: if is_launchds { launchd.own } else { info.parent },
        version: info.version,
    }
}

/// The first of its groups is the effective one.
pub fn credentials(kernel: &dyn Kernel, pid: Pid) -> Option<Credentials> {
    let rights: Rights = kernel.record(Question::Sysctl(&[CTL_KERN, KERN_PROC, KERN_PROC_PID, pid])).ok()?;
    let groups = rights.groups.chunks(u32::SIZE).take(rights.group_count.into());
    let groups: Vec<u32> = groups.map(u32::decode).collect::<Option<_>>()?;
    let uid = [rights.real_uid, rights.saved_uid, rights.effective_uid].into_iter().all_equal_value().ok()?;
    let gid = [rights.real_gid, rights.saved_gid, *groups.first()?].into_iter().all_equal_value().ok()?;
    (rights.flags & P_SUGID == 0).then_some(Credentials { uid, gid, groups })
}

fn identity(pid: Pid, seconds: u64, micros: u64) -> ProcessId {
    ProcessId { pid, start_ticks: seconds.saturating_mul(MICROS_PER_SECOND).saturating_add(micros) }
}

impl From<BsdInfo> for Vitals {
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

impl From<KinfoProc> for Vitals {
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
