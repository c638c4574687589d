//! Implements `System` for Windows.
//!
//! It reads the memory and handles only of this user's processes that are 64-bit and have no more rights than mcpreap.
//! Of this user's other processes it still reads the command line. Of other users' it knows little more than the name,
//! the age and the parent.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use bstr::ByteSlice;

use super::adoption::Adoption;
use super::kernel::{Kernel, OpenError, Owner, Purpose, TICKS_PER_SECOND};
use super::pipes::Prober;
use super::processes::{self, Living};
use super::tables::Tables;
use super::{check, control, descriptors, ports};
use crate::model::{
    Argv, Capabilities, Clock, Descriptor, Descriptors, Environ, FdTarget, Liveness, Pid, ProcessId, Stat,
    Status, WindowSign, Wires, command_line,
};
use crate::os::control::{PinnedProcess, ProcessControl, Wait};
use crate::os::interrupt::Interrupt;
use crate::os::system::{BasicInfo, PidView, System};

/// The made-up descriptor number that stands for a process's pseudoconsole, which is a terminal for other programs. No
/// handle is given this number.
const PSEUDOCONSOLE: i32 = 5;

/// The Windows back end.
pub struct Windows<K: Kernel> {
    kernel: Arc<K>,
    prober: Prober<K>,
    /// The tables of the scan in progress. `System::pids`, with which a scan begins, replaces them.
    tables: Mutex<Option<Arc<Tables>>>,
    /// What the self-check got wrong, once it has run.
    fault: OnceLock<Option<String>>,
    /// Makes the command's processes look like this process's descendants. Only the keeper of `wrap` or `run` sets it.
    pub adoption: Option<Adoption>,
}

impl<K: Kernel> Windows<K> {
    pub fn new(kernel: K) -> Self {
        let kernel = Arc::new(kernel);
        Self {
            prober: Prober::new(kernel.clone()),
            kernel,
            tables: Mutex::default(),
            fault: OnceLock::new(),
            adoption: None,
        }
    }

    fn kernel(&self) -> &K {
        self.kernel.as_ref()
    }

    /// Returns the tables, which are read now if no scan has begun.
    fn tables(&self) -> std::io::Result<Arc<Tables>> {
        let mut tables = self.tables.lock().unwrap_or_else(PoisonError::into_inner);
        match &*tables {
            Some(tables) => Ok(tables.clone()),
            None => Ok(tables.insert(Arc::new(Tables::read(self.kernel())?)).clone()),
        }
    }

    fn open_readable(&self, pid: Pid, purpose: Purpose) -> Option<Living<K>> {
        processes::open_readable(self.kernel(), self.tables().ok()?.as_ref(), pid, purpose)
    }

    /// Returns whether the process has a window. `None` if that cannot be determined.
    fn window(&self, tables: &Tables, process: ProcessId) -> Option<WindowSign> {
        // Only the windows of mcpreap's own desktop can be listed.
        if tables.row_of(process)?.session_id != tables.row_at(self.kernel.own_pid())?.session_id {
            return None;
        }
        let has_window = tables.window_owners(self.kernel())?.contains(&process.pid);
        Some(if has_window { WindowSign::Present } else { WindowSign::Absent })
    }

    /// Returns the process's sockets. The tables name only the process that made a socket, so those of a dead parent
    /// may be the child's by inheritance, unless another process has that PID now.
    fn sockets_of(&self, tables: &Tables, process: &Living<K>) -> Vec<Descriptor> {
        let parent = process.life.parent;
        let mut owners = vec![process.id.pid];
        let is_parent_pid_unused =
            matches!(processes::open(self.kernel(), parent, Purpose::Query), Err(OpenError::NoSuchProcess));
        if parent > 0 && is_parent_pid_unused {
            owners.push(parent);
        }
        ports::descriptors(tables.ports(self.kernel()), &owners)
    }

    /// Whether the process has made a pseudoconsole. Its console host is then a child with `--signal` in its command
    /// line, which an ordinary console's host lacks.
    fn has_pseudoconsole(&self, tables: &Tables, process: ProcessId) -> bool {
        let mut hosts = tables.children(process).filter(|child| processes::is_console_host(child));
        hosts.any(|host| {
            let line = processes::command_line(self.kernel(), host.id.pid);
            line.is_some_and(|line| line.as_bytes().contains_str(" --signal "))
        })
    }
}

impl<K: Kernel> ProcessControl for Windows<K> {
    fn pin(&self, pid: Pid) -> Option<Box<dyn PinnedProcess + '_>> {
        control::pin(self.kernel(), pid)
    }

    fn ask_to_exit(&self, processes: &[ProcessId]) {
        if !processes.is_empty() {
            self.kernel.send_ctrl_c(processes);
        }
    }

    fn wait_for_exit(&self, process: ProcessId, deadline: Instant, interrupt: Option<&Interrupt>) -> Wait {
        control::wait_for_exit(self.kernel(), process, deadline, interrupt)
    }
}

impl<K: Kernel> System for Windows<K> {
    fn capabilities(&self) -> Capabilities {
        Capabilities { wires: true, run_times: true, handle_tables: true, ..Capabilities::default() }
    }

    fn pid_view(&self) -> PidView {
        PidView { own_pid: Some(self.kernel.own_pid()), foreign_table: false }
    }

    /// Returns the wall clock, as creation times have it.
    fn clock(&self) -> Clock {
        Clock { now_ticks: self.kernel.now(), ticks_per_second: TICKS_PER_SECOND }
    }

    /// Returns the start time of the kernel's own process, which identifies the boot.
    fn epoch(&self) -> String {
        let boot =
            self.tables().ok().and_then(|tables| Some(tables.row_at(processes::SYSTEM)?.id.start_ticks));
        format!("boot at {}", boot.unwrap_or(0))
    }

    fn pids(&self) -> Result<Vec<Pid>> {
        let tables = Arc::new(Tables::read(self.kernel()).context("cannot list processes")?);
        *self.tables.lock().unwrap_or_else(PoisonError::into_inner) = Some(tables.clone());
        Ok(tables.pids())
    }

    fn basic_info(&self, pid: Pid) -> Option<BasicInfo> {
        let readable = self.open_readable(pid, Purpose::ReadMemory);
        let (line, cwd) = match readable.and_then(|process| self.kernel.parameters(&process.handle).ok()) {
            Some(parameters) => (parameters.command_line, Some(parameters.cwd)),
            None => (processes::command_line(self.kernel(), pid)?, None),
        };
        let argv = match &self.adoption {
            Some(adoption) if pid == self.kernel.own_pid() => adoption.argv.clone(),
            _ => Argv::exact(command_line::split(&line)),
        };
        Some(BasicInfo { argv, uid: self.kernel.own_uid(), cwd })
    }

    fn stat(&self, pid: Pid) -> std::io::Result<Option<Stat>> {
        let stat = processes::stat(self.kernel(), self.tables()?.as_ref(), pid)?;
        let Some(adoption) = &self.adoption else { return Ok(stat) };
        Ok(stat.map(|stat| adoption.apply(self.kernel(), stat)))
    }

    fn status(&self, stat: &Stat) -> Option<Status> {
        let tables = self.tables().ok()?;
        let opened = self.kernel.open(stat.id.pid, Purpose::Query);
        let is_own = opened.is_ok_and(|process| self.kernel.owner(&process) != Owner::Other);
        Some(Status {
            uid: if is_own { Some(self.kernel.own_uid()) } else { None },
            memory_bytes: tables.row_of(stat.id).map_or(0, |row| row.private_bytes),
            window: self.window(&tables, stat.id).unwrap_or(WindowSign::Unreadable),
            ..Status::default()
        })
    }

    fn group(&self, _pid: Pid) -> Option<Pid> {
        None
    }

    fn exe(&self, pid: Pid) -> Option<PathBuf> {
        self.kernel.exe(&self.kernel.open(pid, Purpose::Query).ok()?).ok()
    }

    fn environ(&self, pid: Pid) -> Option<Environ> {
        let process = self.open_readable(pid, Purpose::ReadMemory)?;
        self.kernel.environment(&process.handle).ok()
    }

    /// Returns the CPU time plus a nanosecond for each I/O operation. Windows counts CPU time in steps of 16 ms, so a
    /// short request would not change that alone.
    fn run_time(&self, pid: Pid) -> Option<Duration> {
        let process = processes::open(self.kernel(), pid, Purpose::Query).ok()?;
        Some(process.life.cpu + Duration::from_nanos(self.tables().ok()?.row_of(process.id)?.io_operations))
    }

    fn children(&self, parent: &Stat) -> Option<Vec<Pid>> {
        let tables = self.tables().ok()?;
        let mut children: Vec<Pid> = tables.children(parent.id).map(|child| child.id.pid).collect();
        if let Some(adoption) = &self.adoption
            && parent.id.pid == self.kernel.own_pid()
        {
            children.extend(adoption.children(self.kernel(), &tables));
        }
        Some(children)
    }

    fn descriptors(&self, pid: Pid) -> Option<Descriptors> {
        if self.fault().is_some() {
            return None;
        }
        let tables = self.tables().ok()?;
        let process = self.open_readable(pid, Purpose::CopyHandles)?;
        // A pipe is named after the topmost ancestor that shares it. A keeper holds the wire, and counts as one.
        let keeper = self.adoption.as_ref().and_then(|_| tables.row_at(self.kernel.own_pid()));
        let mut descriptors = descriptors::read(self.kernel(), &tables, &process, keeper.map(|row| row.id))?;
        if self.has_pseudoconsole(&tables, process.id) {
            descriptors.push(Descriptor { number: PSEUDOCONSOLE, fd_target: FdTarget::TerminalMaster });
        }
        descriptors.extend(self.sockets_of(&tables, &process));
        Some(Descriptors(descriptors))
    }

    fn probe_pipe(&self, pid: Pid, descriptor: &Descriptor) -> Liveness {
        let probe = || {
            let holder = processes::open(self.kernel(), pid, Purpose::Query).ok()?.id;
            let wires = self.probe_together(&[(holder, descriptor.clone())])?;
            wires.pipes.get(&descriptor.fd_target.endpoint()?).copied()
        };
        probe().unwrap_or(Liveness::Unknown)
    }

    fn probe_together(&self, held: &[(ProcessId, Descriptor)]) -> Option<Wires> {
        let tables = self.tables().ok()?;
        let (sockets, pipes): (Vec<_>, Vec<_>) =
            held.iter().cloned().partition(|(_, descriptor)| descriptor.number == ports::NUMBER);
        let mut wires = self.prober.probe(&tables, &pipes);
        for endpoint in sockets.iter().filter_map(|(_, descriptor)| descriptor.fd_target.endpoint()) {
            let socket = ports::describe(tables.ports(self.kernel()), endpoint.handle());
            wires.sockets.insert(endpoint.handle(), socket);
        }
        Some(wires)
    }

    fn passes_check(&self) -> bool {
        let check = || check::run(self.kernel(), self).err().map(|error| format!("{error:#}"));
        self.fault.get_or_init(check).is_none()
    }

    fn fault(&self) -> Option<&str> {
        self.fault.get()?.as_deref()
    }

    /// Other users' processes are hidden, but that does not matter to a keeper, which needs only its job's members.
    fn hides_processes(&self) -> bool {
        self.adoption.is_none()
    }
}
