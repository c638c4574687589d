//! Records the keeper's descendants where the kernel would lose track of them, and decides when to look for new ones.
//!
//! On Linux the keeper is normally a subreaper: the kernel makes it the parent of each descendant that loses its own.
//! Otherwise, as on macOS, descendants have to be noted while they can still be traced to it, or it could not end them.
//! A scan here is only that search, and makes no `Snapshot`.

use std::collections::HashSet;
use std::os::fd::BorrowedFd;
use std::sync::Arc;
use std::time::Duration;

use nix::errno::Errno;

use super::descendants::Descendants;
use crate::model::ProcessId;
use crate::os::event_queue::EventQueue;
use crate::os::{self, System, own_pid};
use crate::plan::CommandOrigin;

/// The pause between scans, where the kernel does not report forks.
const SCAN_INTERVAL: Duration = Duration::from_millis(250);

/// Whether the kernel makes the keeper the parent of each descendant that loses its own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Adoption {
    Subreaper,
    Unavailable,
}

/// The keeper's record of where its command started and, if it is no subreaper, of its descendants.
pub struct DescendantTracker {
    /// The terminal, group and session in which the command started. The keeper leaves them, to lead a new session.
    pub origin: CommandOrigin,
    /// The search for descendants. A subreaper has none, since it adopts them instead.
    scanner: Option<Scanner>,
}

/// The repeated search for descendants.
struct Scanner {
    system: Arc<dyn System>,
    descendants: Descendants,
    /// The queue that reports each descendant's forks. Without it, scans follow a timer.
    forks: Option<EventQueue>,
    /// The last scan found a new process, which may have forked before it was watched.
    is_behind: bool,
}

impl DescendantTracker {
    /// Starts tracking. It must be called before the keeper leaves the caller's session.
    pub fn new(adoption: Adoption) -> Self {
        let system = os::open_own();
        let own = system.as_ref().and_then(|system| system.stat(own_pid()).ok()?);
        let mut scanner = None;
        if adoption != Adoption::Subreaper
            && let Some(system) = system
            && let Some(own) = &own
        {
            scanner = Some(Scanner {
                descendants: Descendants::of(own.id, system.as_ref()),
                system,
                forks: EventQueue::open().ok(),
                is_behind: false,
            });
        }
        let origin = CommandOrigin {
            terminal: own.as_ref().and_then(|own| own.terminal),
            group: nix::unistd::getpgrp().as_raw(),
            session: own.and_then(|own| own.session),
        };
        let mut tracker = Self { origin, scanner };
        // The command is held back until this has returned, so its first fork is already watched.
        tracker.scan();
        tracker
    }

    /// Returns the descendants as of the last scan. The set is empty for a subreaper, which needs no record of them.
    pub fn descendants(&self) -> HashSet<ProcessId> {
        let Some(scanner) = &self.scanner else { return HashSet::new() };
        scanner.descendants.ids().collect()
    }

    /// Returns a descriptor that is readable when a descendant has forked since the last scan.
    pub fn fork_events(&self) -> Option<BorrowedFd<'_>> {
        self.scanner.as_ref()?.forks.as_ref().map(EventQueue::as_fd)
    }

    /// Returns the longest that the keeper may sleep before the next scan. `None` if there is no limit.
    pub fn scan_interval(&self) -> Option<Duration> {
        let scanner = self.scanner.as_ref()?;
        if scanner.forks.is_none() {
            return Some(SCAN_INTERVAL);
        }
        if scanner.is_behind {
            return Some(Duration::ZERO);
        }
        None
    }

    pub fn scan(&mut self) {
        if let Some(scanner) = &mut self.scanner {
            scanner.scan();
        }
    }

    pub fn stop_tracking(&mut self) {
        self.scanner = None;
    }
}

impl Scanner {
    /// Finds the new descendants, and watches their forks.
    fn scan(&mut self) {
        if let Some(forks) = &self.forks {
            forks.clear();
        }
        let newcomers = self.descendants.scan(self.system.as_ref());
        self.is_behind = !newcomers.is_empty();
        let Some(forks) = &self.forks else { return };
        for newcomer in newcomers {
            // ESRCH only means that the process has exited.
            if let Err(error) = forks.watch_forks(newcomer.pid)
                && error.raw_os_error() != Some(Errno::ESRCH as i32)
            {
                // If one process cannot be watched, the timer takes over.
                self.forks = None;
                return;
            }
        }
    }
}
