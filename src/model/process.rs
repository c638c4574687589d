//! One process, as a back end describes it.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use bstr::{BStr, BString};

use super::container::Container;
use super::identity::{Pid, ProcessId, Uid};
use super::launch::Launch;
use super::program::Program;
use super::wire::{Descriptor, Descriptors, End, Opened};

/// What a back end can tell at all. Code asks this, and never which back end it has.
#[derive(Clone, Copy, Debug, Default)]
pub struct Capabilities {
    pub wires: bool,
    pub cgroups: bool,
    pub run_times: bool,
    /// A closed end's handle is not soon given to another, so handles compare from one look to the next.
    pub unique_handles: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum RunState {
    #[default]
    Running,
    Stopped,
    /// Every thread has exited.
    Zombie,
}

#[derive(Clone, Debug, Default)]
pub struct Stat {
    pub id: ProcessId,
    pub comm: String,
    pub parent: Pid,
    pub group: Pid,
    pub session: Pid,
    pub terminal: Option<i32>,
    pub run_state: RunState,
    pub threads: u64,
    pub cpu: Duration,
    pub kernel_thread: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Status {
    pub uid: Uid,
    /// Anonymous memory plus swap: what ending the process gives back.
    pub memory_bytes: u64,
    /// Its PID in a nested PID namespace.
    pub inner_pid: Option<Pid>,
    pub window: WindowSign,
    /// Its parent is init, and perhaps not by adoption: launchd starts every app on macOS.
    pub may_be_started_by_init: bool,
}

/// Of a window that no socket shows, as on macOS.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(not(target_os = "macos"), allow(dead_code, reason = "elsewhere a display is a socket"))]
pub enum WindowSign {
    #[default]
    Absent,
    Present,
    Unreadable,
}

/// A process's place in one hierarchy. The unified (v2) hierarchy has no controllers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cgroup {
    pub controllers: BString,
    pub path: PathBuf,
}

#[derive(Clone, Debug, Default)]
pub struct Process {
    pub stat: Stat,
    pub program: Program,
    pub status: Status,
    pub exe: Option<PathBuf>,
    pub descriptors: Option<Descriptors>,
    /// It is in the snapshot only as someone's ancestor or host.
    pub has_unread_children: bool,
    pub cgroups: Vec<Cgroup>,
    pub run_time: Option<Duration>,
    /// The one whose init or proven client it is.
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

    /// Of the machine or of a container.
    pub fn is_init(&self) -> bool {
        self.pid() == 1 || self.status.inner_pid == Some(1)
    }

    /// The container whose init it is.
    pub fn own_container(&self) -> Option<&Arc<Container>> {
        self.container.as_ref().filter(|container| container.init() == Some(self.id()))
    }

    /// Root's engine does not tell whose container it runs. Only a client does.
    pub fn may_be_of(&self, user: Uid) -> bool {
        match self.own_container().filter(|container| container.client.is_empty()) {
            Some(container) => [0, user].contains(&container.engine.owner),
            None => self.status.uid == user,
        }
    }

    pub fn variable(&self, name: &str) -> Option<&BStr> {
        self.program.environ.as_ref()?.get(name)
    }

    pub fn opened(&self, number: i32) -> Option<&Opened> {
        self.descriptors.as_ref()?.get(number)
    }

    pub fn end(&self, number: i32) -> Option<End> {
        self.opened(number)?.end()
    }

    pub fn each_descriptor(&self) -> impl Iterator<Item = &Descriptor> {
        self.descriptors.iter().flat_map(|descriptors| &descriptors.0)
    }

    pub fn ends(&self) -> impl Iterator<Item = End> {
        self.descriptors.iter().flat_map(Descriptors::ends)
    }

    pub fn serves_terminal(&self) -> bool {
        self.each_descriptor().any(|descriptor| descriptor.opened == Opened::TerminalMaster)
    }

    pub fn holds(&self, end: End) -> bool {
        self.ends().any(|held| held == end)
    }
}

/// Now, in the unit of start ticks.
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
