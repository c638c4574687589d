//! The servers of the previous scan, and the events that follow from a comparison with the next.
//!
//! `watch` prints the events, and ends only the servers that this history shows to have been orphans for long enough. A
//! duplicate group is too many copies of one server that one live host holds in one directory.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::model::{Outcome, Pid, ProcessId};
use crate::plan::duplicate_groups;
use crate::verdict::{Server, State};

/// One thing that `watch` reports about a server.
pub struct WatchEvent {
    pub server: Arc<Server>,
    pub change: Change,
}

/// What has happened to a server.
#[derive(Clone, Copy)]
pub enum Change {
    /// The server was there at the first scan, or has been running unselected.
    Found,
    /// The server has appeared since the previous scan.
    Started,
    /// The server is in another state than at the previous scan.
    Changed { from: State },
    /// All processes of the server's chain have died, and not by a sweep of `watch`.
    Ended,
    /// `watch` has swept the server's tree. `outcome` is the worst among its processes.
    Swept { outcome: Outcome, processes: usize, freed_memory: u64 },
    /// The server is the first of a new duplicate group, which has too many copies.
    Duplicates { copies: usize },
}

/// The servers that `watch` is following.
pub struct History {
    /// The most copies of one server that are not yet a duplicate group.
    max_copies: usize,
    /// The leaves of all servers of the previous scan, selected or not. `None` before the first scan.
    previous_leaves: Option<HashSet<ProcessId>>,
    records: Vec<Record>,
    /// The duplicate groups of the previous scan, which have been reported.
    duplicate_groups: HashSet<DuplicateKey>,
}

/// What the servers of one duplicate group have in common.
#[derive(PartialEq, Eq, Hash)]
struct DuplicateKey {
    host: Option<Pid>,
    name: String,
    cwd: Option<PathBuf>,
}

/// One server, as the last scan that selected it saw it.
struct Record {
    server: Arc<Server>,
    in_state_since: Instant,
    /// A sweep has failed to end the server. Trying again each round would only fill the log.
    has_outlived_sweep: bool,
    /// The server lives, but the latest scan did not select it.
    is_unselected: bool,
}

impl History {
    pub fn new(max_copies: usize) -> Self {
        Self { max_copies, previous_leaves: None, records: Vec::new(), duplicate_groups: HashSet::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.records.is_empty()
    }

    /// Whether the server has been recorded: its leaf, the process below its launchers, is in a recorded chain.
    pub fn knows(&self, server: &Server) -> bool {
        let mut processes = self.records.iter().flat_map(|record| &record.server.chain);
        processes.any(|process| process.id() == server.leaf.id())
    }

    /// Records the selected `servers` of a new scan, which found `all`. Returns what has changed since the previous one.
    pub fn advance(
        &mut self,
        servers: &[Arc<Server>],
        all: &[Arc<Server>],
        is_alive: impl Fn(ProcessId) -> bool,
        now: Instant,
    ) -> Vec<WatchEvent> {
        // A launcher starts before its server and may exit before it, so any process in common means the same server.
        let mut index_by_process: HashMap<ProcessId, usize> = HashMap::new();
        for (index, record) in self.records.iter().enumerate() {
            index_by_process.extend(record.server.chain.iter().map(|process| (process.id(), index)));
        }
        // Each record is taken out of this list by the first server that matches it.
        let mut unmatched: Vec<Option<Record>> = self.records.drain(..).map(Some).collect();
        let mut events = Vec::new();
        for server in servers {
            let mut indices = server.chain.iter().filter_map(|process| index_by_process.get(&process.id()));
            let previous = indices.find_map(|&index| unmatched[index].take());
            if let Some(change) = self.change_in(server, previous.as_ref()) {
                events.push(WatchEvent { server: server.clone(), change });
            }
            self.records.push(Record::new(server, previous, now));
        }
        for record in unmatched.into_iter().flatten() {
            // A server can be missing and yet alive: the selection may no longer fit it, and an exiting process loses
            // its argv just before it is dead.
            if record.server.chain.iter().any(|process| is_alive(process.id())) {
                self.records.push(Record { is_unselected: true, ..record });
            } else {
                events.push(WatchEvent { server: record.server, change: Change::Ended });
            }
        }
        events.extend(self.note_duplicate_groups(servers));
        self.previous_leaves = Some(all.iter().map(|server| server.leaf.id()).collect());
        events
    }

    /// Returns what there is to report of a server, given its record from the previous scan.
    fn change_in(&self, server: &Server, previous: Option<&Record>) -> Option<Change> {
        if let Some(previous) = previous {
            let from = previous.server.state();
            return if from == server.state() { None } else { Some(Change::Changed { from }) };
        }
        if self.previous_leaves.as_ref().is_none_or(|leaves| leaves.contains(&server.leaf.id())) {
            return Some(Change::Found);
        }
        if server.state() == State::Zombie {
            return None;
        }
        Some(Change::Started)
    }

    /// Records the scan's duplicate groups, and returns an event for each that the previous scan did not have.
    fn note_duplicate_groups(&mut self, servers: &[Arc<Server>]) -> Vec<WatchEvent> {
        let reported = std::mem::take(&mut self.duplicate_groups);
        let mut events = Vec::new();
        for group in duplicate_groups(servers, self.max_copies) {
            let first = group[0];
            let key = DuplicateKey {
                host: first.host_pid(),
                name: first.name().to_owned(),
                cwd: first.top.program.cwd.clone(),
            };
            if !reported.contains(&key) {
                events.push(WatchEvent {
                    server: first.clone(),
                    change: Change::Duplicates { copies: group.len() },
                });
            }
            self.duplicate_groups.insert(key);
        }
        events
    }

    /// Returns the servers that have been orphans for at least `settle`, except those that outlived a sweep.
    pub fn orphaned_for(&self, settle: Duration, now: Instant) -> HashSet<ProcessId> {
        self.records
            .iter()
            .filter(|record| record.server.state() == State::Orphaned && !record.has_outlived_sweep)
            .filter(|record| now.duration_since(record.in_state_since) >= settle)
            .map(|record| record.server.id())
            .collect()
    }

    /// Notes the outcome of a server's sweep. A server that is gone is forgotten, so no `Ended` event follows.
    pub fn note_swept(&mut self, server: &Server, outcome: Outcome) {
        if !outcome.is_failure() {
            self.records.retain(|record| record.server.id() != server.id());
            return;
        }
        for record in self.records.iter_mut().filter(|record| record.server.id() == server.id()) {
            record.has_outlived_sweep = true;
        }
    }
}

impl Record {
    /// Returns the record of a selected server. It continues `previous` if the server has stayed in one state.
    fn new(server: &Arc<Server>, previous: Option<Self>, now: Instant) -> Self {
        // Time spent protected or unselected does not count. Otherwise a protected orphan would be ended at once when
        // its rule vanishes for a moment, as it does while the config is being saved.
        if let Some(previous) = previous
            && previous.server.state() == server.state()
            && !previous.server.is_protected
            && !previous.is_unselected
        {
            return Self { server: server.clone(), ..previous };
        }
        Self { server: server.clone(), in_state_since: now, has_outlived_sweep: false, is_unselected: false }
    }
}
