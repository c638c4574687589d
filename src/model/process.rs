//! One process, as a back end describes it.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use bstr::{BStr, BString};

use super::container::Container;
use super::identity::{Pid, ProcessId, Uid};
use super::launch::Launch;
use super::program::Program;
use super::wire::{Descriptor, Descriptors, Endpoint, FdTarget};

/// What a back end is able to read. Other code checks these fields, and never which back end it has.
#[derive(Clone, Copy, Debug, Default)]
pub struct Capabilities {
    /// The back end reads descriptors, and determines whether anyone holds their far endpoints.
    pub wires: bool,
    /// The back end supports `System::cgroups`.
    pub cgroups: bool,
    /// The back end supports `System::run_time`.
    pub run_times: bool,
    /// A closed endpoint's handle is not soon reused, so handles can be compared from one scan to the next.
    pub unique_handles: bool,
    /// Descriptors are read from each process's handle table, as on Windows. That shows less than on Unix: the holder
    /// of a far endpoint cannot be found, and only the process's own record says which handles are stdin and stdout.
    pub handle_tables: bool,
}

/// Whether a process can run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum RunState {
    /// Running or asleep.
    #[default]
    Running,
    /// Stopped by a signal, until it gets CONT.
    Stopped,
    /// Every thread has exited.
    Zombie,
}

/// A process's identity, relatives and state, as in /proc/PID/stat.
#[derive(Clone, Debug, Default)]
pub struct Stat {
    pub id: ProcessId,
    /// The kernel's short name for the process.
    pub comm: String,
    pub parent: Pid,
    /// The back end's own sign that the parent has exited. On Unix it is that PID 1 is the parent.
    pub has_lost_parent: Option<bool>,
    /// The process group. `None` where the back end has no such thing, or cannot read it.
    pub group: Option<Pid>,
    /// The session. `None` where the back end has no such thing, or cannot read it.
    pub session: Option<Pid>,
    /// The device number of the controlling terminal.
    pub terminal: Option<i32>,
    pub run_state: RunState,
    pub threads: u64,
    /// The CPU time used so far.
    pub cpu: Duration,
    /// The process is a kernel thread or, on Windows, System or a console host. It belongs to no tree.
    pub is_part_of_system: bool,
    /// The process was forked, and has not called exec since. Only Linux reports this.
    pub is_fork: bool,
}

/// A process's owner and memory, as in /proc/PID/status, and what macOS adds to that.
#[derive(Clone, Debug, Default)]
pub struct Status {
    /// The real user. `None` if that cannot be read.
    pub uid: Option<Uid>,
    /// Anonymous memory plus swap: what ending the process gives back.
    pub memory_bytes: u64,
    /// The PID that the process has in its PID namespace, if that is nested in ours.
    pub inner_pid: Option<Pid>,
    pub window: WindowSign,
    /// The parent is init, and perhaps not by adoption: launchd starts every app on macOS.
    pub may_be_started_by_init: bool,
}

/// Whether a process seems to have a window, on macOS and Windows. On Linux, a socket to the display shows that.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(dead_code, reason = "on Linux a display is a socket")]
pub enum WindowSign {
    #[default]
    Absent,
    Present,
    Unreadable,
}

/// A process's place in one cgroup hierarchy. The unified (v2) hierarchy has no controllers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cgroup {
    pub controllers: BString,
    pub path: PathBuf,
}

/// All that a scan has read about one process.
#[derive(Clone, Debug, Default)]
pub struct Process {
    pub stat: Stat,
    pub program: Program,
    pub status: Status,
    pub exe: Option<PathBuf>,
    /// The open descriptors. `None` if they were not read, or could not be.
    pub descriptors: Option<Descriptors>,
    /// The scan did not list the children: the process is in the snapshot only as someone's ancestor or host.
    pub has_unread_children: bool,
    pub cgroups: Vec<Cgroup>,
    /// The exact CPU time, if the scan was asked for it.
    pub run_time: Option<Duration>,
    /// The container, if this process is its init or a container client that is tied to it.
    pub container: Option<Arc<Container>>,
}

impl Process {
    pub fn id(&self) -> ProcessId {
        self.stat.id
    }

    pub fn pid(&self) -> Pid {
        self.stat.id.pid
    }

    pub fn launch(&self) -> &Launch {
        &self.program.launch
    }

    pub fn is_zombie(&self) -> bool {
        self.stat.run_state == RunState::Zombie
    }

    pub fn leads_group(&self) -> bool {
        self.stat.group == Some(self.pid())
    }

    pub fn leads_session(&self) -> bool {
        self.stat.session == Some(self.pid())
    }

    /// Whether both are known to be in the same session.
    pub fn shares_session_with(&self, other: &Self) -> bool {
        self.stat.session.is_some() && self.stat.session == other.stat.session
    }

    /// Whether the back end says that the parent has exited. False if that is unknown.
    pub fn has_lost_parent(&self) -> bool {
        self.stat.has_lost_parent == Some(true)
    }

    /// Whether the process is PID 1 of the machine or of a container.
    pub fn is_init(&self) -> bool {
        self.pid() == 1 || self.status.inner_pid == Some(1)
    }

    /// Returns the container whose init this process is.
    pub fn container_as_init(&self) -> Option<&Arc<Container>> {
        self.container.as_ref().filter(|container| container.init() == Some(self.id()))
    }

    /// Whether the process may belong to `user`.
    ///
    /// A container with no known container client may be anyone's if its engine is root's, since the engine does not
    /// record who started it.
    pub fn may_belong_to(&self, user: Uid) -> bool {
        if let Some(container) = self.container_as_init()
            && container.client.is_empty()
        {
            return [0, user].contains(&container.engine.owner);
        }
        self.status.uid.is_none_or(|owner| owner == user)
    }

    /// Returns a variable of the environment. `None` also if the environment was not read.
    pub fn variable(&self, name: &str) -> Option<&BStr> {
        self.program.environ.as_ref()?.get(name)
    }

    pub fn fd_target(&self, number: i32) -> Option<&FdTarget> {
        self.descriptors.as_ref()?.get(number)
    }

    /// Returns the pipe's or socket's endpoint that is open under this descriptor number.
    pub fn endpoint(&self, number: i32) -> Option<Endpoint> {
        self.fd_target(number)?.endpoint()
    }

    pub fn each_descriptor(&self) -> impl Iterator<Item = &Descriptor> {
        self.descriptors.iter().flat_map(|descriptors| &descriptors.0)
    }

    pub fn endpoints(&self) -> impl Iterator<Item = Endpoint> {
        self.descriptors.iter().flat_map(Descriptors::endpoints)
    }

    /// Whether the process is known to have neither stdin nor stdout any more, as a launcher that has handed both on.
    pub fn has_given_up_stdio(&self) -> bool {
        self.descriptors.as_ref().is_some_and(Descriptors::has_given_up_stdio)
    }

    /// Whether the process holds the master side of a terminal, as tmux and sshd do.
    pub fn serves_terminal(&self) -> bool {
        self.each_descriptor().any(|descriptor| descriptor.fd_target == FdTarget::TerminalMaster)
    }

    /// Whether Windows may end `other` when this process exits, as it does the children of Node that are not detached.
    /// The job object of `wrap` ends nobody.
    pub fn takes_along(&self, other: &Self) -> bool {
        let holds_other = |descriptor: &Descriptor| matches!(&descriptor.fd_target, FdTarget::JobObject(members) if members.contains(&other.pid()));
        self.each_descriptor().any(holds_other) && self.id() != other.id() && !self.launch().is_wrap()
    }

    pub fn holds(&self, endpoint: Endpoint) -> bool {
        self.endpoints().any(|held| held == endpoint)
    }
}

/// The time of a scan, in the unit of `ProcessId::start_ticks`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Clock {
    pub now_ticks: u64,
    pub ticks_per_second: u64,
}

impl Clock {
    pub fn age(&self, process: ProcessId) -> Duration {
        let ticks = self.now_ticks.saturating_sub(process.start_ticks);
        Duration::from_millis(ticks.saturating_mul(1000) / self.ticks_per_second.max(1))
    }
}
