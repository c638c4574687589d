//! The back end for every Unix, on sysinfo. It sees no descriptors and no terminals,
//! and its start times are whole seconds.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use sysinfo::{ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, UpdateKind};

use super::system::{Glance, System, Vantage, process_group};
use crate::model::{Argv, Capabilities, Clock, Environ, Pid, ProcessId, RunState, Stat, Status, Uid, text};

pub struct Portable(pub Vantage);

/// Each read has a table of its own: nothing goes stale, and a read that blocks holds up no other.
fn read<T>(pid: Pid, kind: ProcessRefreshKind, take: impl FnOnce(&sysinfo::Process) -> T) -> Option<T> {
    let pid = sysinfo::Pid::from_u32(u32::try_from(pid).ok()?);
    let mut table = sysinfo::System::new().ok()?;
    table.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), true, kind);
    table.process(pid).map(take)
}

fn basics() -> ProcessRefreshKind {
    ProcessRefreshKind::nothing().without_tasks()
}

fn owner(process: &sysinfo::Process) -> Uid {
    process.user_id().map_or(0, |uid| **uid)
}

impl System for Portable {
    fn capabilities(&self) -> Capabilities {
        Capabilities { wires: false, cgroups: false, run_times: false, unique_handles: false }
    }

    fn vantage(&self) -> Vantage {
        self.0
    }

    fn clock(&self) -> Clock {
        let now_ticks = sysinfo::System::boot_time().unwrap_or(0) + sysinfo::System::uptime().unwrap_or(0);
        Clock { now_ticks, ticks_per_second: 1 }
    }

    fn epoch(&self) -> String {
        format!("boot at {}", sysinfo::System::boot_time().unwrap_or(0))
    }

    fn pids(&self) -> Result<Vec<Pid>> {
        let mut table =
            sysinfo::System::new().map_err(|error| anyhow::anyhow!("cannot list processes: {error}"))?;
        table.refresh_processes_specifics(ProcessesToUpdate::All, true, basics());
        anyhow::ensure!(!table.processes().is_empty(), "cannot list processes");
        let mut pids: Vec<Pid> =
            table.processes().keys().filter_map(|pid| pid.as_u32().try_into().ok()).collect();
        pids.sort_unstable();
        Ok(pids)
    }

    fn glance(&self, pid: Pid) -> Option<Glance> {
        let kind =
            basics().with_cmd(UpdateKind::Always).with_cwd(UpdateKind::Always).with_user(UpdateKind::Always);
        read(pid, kind, |process| Glance {
            argv: Argv::new(process.cmd().iter().map(|word| word.as_bytes().into()).collect(), |title| {
                self.exe(pid).is_some_and(|exe| exe.file_name() == title.file_name())
            }),
            uid: owner(process),
            cwd: process.cwd().map(Path::to_owned),
        })
    }

    fn stat(&self, pid: Pid) -> std::io::Result<Option<Stat>> {
        let raw = nix::unistd::Pid::from_raw(pid);
        let stat = |process: &sysinfo::Process| Stat {
            id: ProcessId { pid, start_ticks: process.start_time() },
            comm: text::readable_path(process.name()),
            parent: process.parent().and_then(|parent| parent.as_u32().try_into().ok()).unwrap_or(0),
            group: self.group(pid).unwrap_or(0),
            session: nix::unistd::getsid(Some(raw)).map_or(0, nix::unistd::Pid::as_raw),
            terminal: None,
            run_state: match process.status() {
                ProcessStatus::Zombie if !has_other_threads(pid) => RunState::Zombie,
                ProcessStatus::Stop => RunState::Stopped,
                _ => RunState::Running,
            },
            threads: 1,
            cpu: Duration::from_millis(process.accumulated_cpu_time()),
            kernel_thread: process.thread_kind() == Some(sysinfo::ThreadKind::Kernel),
        };
        match read(pid, basics().with_cpu(), stat) {
            // sysinfo gives no reason, so ask the kernel whether the process is really gone.
            None if self.group(pid).is_some() => Err(std::io::ErrorKind::PermissionDenied.into()),
            found => Ok(found),
        }
    }

    fn status(&self, stat: &Stat) -> Option<Status> {
        let status = |process: &sysinfo::Process| Status {
            uid: owner(process),
            memory_bytes: process.memory(),
            ..Status::default()
        };
        read(stat.id.pid, basics().with_memory().with_user(UpdateKind::Always), status)
    }

    fn group(&self, pid: Pid) -> Option<Pid> {
        process_group(pid)
    }

    fn exe(&self, pid: Pid) -> Option<PathBuf> {
        read(pid, basics().with_exe(UpdateKind::Always), |process| process.exe().map(Path::to_owned))?
    }

    fn environ(&self, pid: Pid) -> Option<Environ> {
        read(pid, basics().with_environ(UpdateKind::Always), |process| {
            Environ(process.environ().iter().flat_map(|pair| [pair.as_bytes(), b"\0"].concat()).collect())
        })
    }
}

/// On Linux a process whose first thread has exited shows as a zombie while the others run.
fn has_other_threads(pid: Pid) -> bool {
    let others = |process: &sysinfo::Process| {
        process.tasks().is_some_and(|tasks| tasks.iter().any(|task| *task != process.pid()))
    };
    read(pid, ProcessRefreshKind::nothing().with_tasks(), others).unwrap_or(false)
}
