//! The back end for every Unix, on sysinfo. It sees no descriptors and no terminals,
//! and its start times are whole seconds.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Result;
use sysinfo::{ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, UpdateKind};

use super::system::{BasicInfo, PidView, System, process_group};
use crate::model::{Argv, Capabilities, Clock, Environ, Pid, ProcessId, RunState, Stat, Status, Uid, text};
use crate::os::control::{PinnedProcess, ProcessControl, Wait};
use crate::os::interrupt::Interrupt;
use crate::os::unix;

/// The sysinfo back end. Its only state is the value that `pid_view` returns.
pub struct Portable(pub PidView);

/// Reads some fields of one process, and returns what `extract` makes of them.
///
/// Each read has a table to itself, so nothing goes stale, and a read that blocks holds up no other.
fn read<T>(pid: Pid, fields: ProcessRefreshKind, extract: impl FnOnce(&sysinfo::Process) -> T) -> Option<T> {
    let pid = sysinfo::Pid::from_u32(u32::try_from(pid).ok()?);
    let mut table = sysinfo::System::new().ok()?;
    table.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), true, fields);
    table.process(pid).map(extract)
}

/// Returns the smallest set of fields that sysinfo can read.
fn base_fields() -> ProcessRefreshKind {
    ProcessRefreshKind::nothing().without_tasks()
}

fn owner(process: &sysinfo::Process) -> Uid {
    process.user_id().map_or(0, |uid| **uid)
}

impl ProcessControl for Portable {
    fn pin(&self, pid: Pid) -> Option<Box<dyn PinnedProcess + '_>> {
        unix::pin(pid)
    }

    fn wait_for_exit(&self, process: ProcessId, deadline: Instant, interrupt: Option<&Interrupt>) -> Wait {
        unix::wait_for_exit(self, process, deadline, interrupt)
    }
}

impl System for Portable {
    fn capabilities(&self) -> Capabilities {
        Capabilities::default()
    }

    fn pid_view(&self) -> PidView {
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
        table.refresh_processes_specifics(ProcessesToUpdate::All, true, base_fields());
        anyhow::ensure!(!table.processes().is_empty(), "cannot list processes");
        let mut pids: Vec<Pid> =
            table.processes().keys().filter_map(|pid| pid.as_u32().try_into().ok()).collect();
        pids.sort_unstable();
        Ok(pids)
    }

    fn basic_info(&self, pid: Pid) -> Option<BasicInfo> {
        let fields = base_fields()
            .with_cmd(UpdateKind::Always)
            .with_cwd(UpdateKind::Always)
            .with_user(UpdateKind::Always);
        read(pid, fields, |process| BasicInfo {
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
            has_lost_parent: process.parent().map(|parent| parent.as_u32() == 1),
            group: self.group(pid),
            session: nix::unistd::getsid(Some(raw)).ok().map(nix::unistd::Pid::as_raw),
            terminal: None,
            run_state: match process.status() {
                ProcessStatus::Zombie if !has_other_threads(pid) => RunState::Zombie,
                ProcessStatus::Stop => RunState::Stopped,
                _ => RunState::Running,
            },
            threads: 1,
            cpu: Duration::from_millis(process.accumulated_cpu_time()),
            is_part_of_system: process.thread_kind() == Some(sysinfo::ThreadKind::Kernel),
            is_fork: false,
        };
        match read(pid, base_fields().with_cpu(), stat) {
            // sysinfo gives no reason, so ask the kernel whether the process is really gone.
            None if self.group(pid).is_some() => Err(std::io::ErrorKind::PermissionDenied.into()),
            found => Ok(found),
        }
    }

    fn status(&self, stat: &Stat) -> Option<Status> {
        let status = |process: &sysinfo::Process| Status {
            uid: process.user_id().map(|uid| **uid),
            memory_bytes: process.memory(),
            ..Status::default()
        };
        read(stat.id.pid, base_fields().with_memory().with_user(UpdateKind::Always), status)
    }

    fn group(&self, pid: Pid) -> Option<Pid> {
        process_group(pid)
    }

    fn exe(&self, pid: Pid) -> Option<PathBuf> {
        read(pid, base_fields().with_exe(UpdateKind::Always), |process| process.exe().map(Path::to_owned))?
    }

    fn environ(&self, pid: Pid) -> Option<Environ> {
        read(pid, base_fields().with_environ(UpdateKind::Always), |process| {
            Environ(process.environ().iter().flat_map(|pair| [pair.as_bytes(), b"\0"].concat()).collect())
        })
    }
}

/// Whether the process has a thread besides its first. On Linux it shows as a zombie once the first has exited, even
/// while the others run.
fn has_other_threads(pid: Pid) -> bool {
    let others = |process: &sysinfo::Process| {
        process.tasks().is_some_and(|tasks| tasks.iter().any(|task| *task != process.pid()))
    };
    read(pid, ProcessRefreshKind::nothing().with_tasks(), others).unwrap_or(false)
}
