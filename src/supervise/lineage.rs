//! What the keeper has to remember of its tree because the kernel will not tell later, and when to look.

use std::collections::HashSet;
use std::os::fd::BorrowedFd;
use std::sync::Arc;
use std::time::Duration;

use nix::errno::Errno;

use super::descendants::Descendants;
use crate::model::ProcessId;
use crate::os::event_queue::EventQueue;
use crate::os::{self, System, own_pid};

/// Where the kernel does not report forks.
const LOOK_INTERVAL: Duration = Duration::from_millis(250);

pub struct Lineage {
    /// The one that the command started on. The keeper gives it up with its session.
    pub terminal: Option<i32>,
    /// A subreaper adopts its descendants instead, and never looks.
    tracker: Option<Tracker>,
}

struct Tracker {
    system: Arc<dyn System>,
    descendants: Descendants,
    forks: Option<EventQueue>,
    /// The last look found someone, who may have forked before being watched.
    is_behind: bool,
}

impl Lineage {
    pub fn new(is_subreaper: bool) -> Self {
        let system = os::open_own();
        let own = system.as_ref().and_then(|system| system.stat(own_pid()).ok()?);
        let tracker = system.zip(own.as_ref()).filter(|_| !is_subreaper).map(|(system, own)| Tracker {
            descendants: Descendants::of(own.id, system.as_ref()),
            system,
            forks: EventQueue::open().ok(),
            is_behind: false,
        });
        let mut lineage = Self { terminal: own.and_then(|own| own.terminal), tracker };
        // The command is held back until this has returned, so its first fork is already watched.
        lineage.look();
        lineage
    }

    /// Those that were alive at the last look.
    pub fn descendants(&self) -> HashSet<ProcessId> {
        self.tracker.iter().flat_map(|tracker| tracker.descendants.ids()).collect()
    }

    /// It is readable when a descendant has forked since the last look.
    pub fn forks(&self) -> Option<BorrowedFd<'_>> {
        self.tracker.as_ref()?.forks.as_ref().map(EventQueue::as_fd)
    }

    pub fn look_interval(&self) -> Option<Duration> {
        let tracker = self.tracker.as_ref()?;
        if tracker.forks.is_some() {
            tracker.is_behind.then_some(Duration::ZERO)
        } else {
            Some(LOOK_INTERVAL)
        }
    }

    pub fn look(&mut self) {
        self.tracker.iter_mut().for_each(Tracker::look);
    }

    pub fn stop_tracking(&mut self) {
        self.tracker = None;
    }
}

impl Tracker {
    fn look(&mut self) {
        self.forks.iter().for_each(EventQueue::clear);
        let newcomers = self.descendants.look(self.system.as_ref());
        self.is_behind = !newcomers.is_empty();
        let is_unwatched = |forks: &EventQueue, newcomer: &ProcessId| {
            forks
                .watch_forks(newcomer.pid)
                .is_err_and(|error| error.raw_os_error() != Some(Errno::ESRCH as i32))
        };
        // If one cannot be watched, the timer takes over.
        self.forks.take_if(|forks| newcomers.iter().any(|newcomer| is_unwatched(forks, newcomer)));
    }
}
