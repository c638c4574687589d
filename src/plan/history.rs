//! What `watch` remembers between two looks, and the events that follow from it.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::leaks::piles;
use crate::model::{Outcome, Pid, ProcessId};
use crate::verdict::{Server, State};

pub struct WatchEvent {
    pub server: Arc<Server>,
    pub change: Change,
}

#[derive(Clone, Copy)]
pub enum Change {
    /// It was there at the first look.
    Found,
    Started,
    Changed {
        from: State,
    },
    Ended,
    /// With the worst outcome among its processes.
    Swept {
        outcome: Outcome,
        processes: usize,
    },
    Pile {
        copies: usize,
    },
}

pub struct History {
    max_copies: usize,
    has_looked: bool,
    records: Vec<Record>,
    /// The piles that have been warned of, by host, name and directory.
    piles: HashSet<(Option<Pid>, String, Option<PathBuf>)>,
}

struct Record {
    server: Arc<Server>,
    in_state_since: Instant,
    /// It outlived a sweep, and trying again each round would only fill the log.
    is_given_up: bool,
    /// It lives, but the latest look did not select it.
    is_out_of_sight: bool,
}

impl History {
    pub fn new(max_copies: usize) -> Self {
        Self { max_copies, has_looked: false, records: Vec::new(), piles: HashSet::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.records.is_empty()
    }

    pub fn knows(&self, server: &Server) -> bool {
        self.records.iter().any(|record| record.server.chain.iter().any(|link| link.id() == server.leaf.id()))
    }

    pub fn advance(
        &mut self,
        servers: &[Arc<Server>],
        is_alive: impl Fn(ProcessId) -> bool,
        now: Instant,
    ) -> Vec<WatchEvent> {
        // Launchers come before their server and may go before it, so any link in common means the same server.
        let mut by_link: HashMap<ProcessId, usize> = HashMap::new();
        for (index, record) in self.records.iter().enumerate() {
            by_link.extend(record.server.chain.iter().map(|link| (link.id(), index)));
        }
        let mut earlier: Vec<Option<Record>> = self.records.drain(..).map(Some).collect();
        let mut events = Vec::new();
        for server in servers {
            let known = server.chain.iter().find_map(|link| earlier[*by_link.get(&link.id())?].take());
            events.extend(
                self.note(server, known, now).map(|change| WatchEvent { server: server.clone(), change }),
            );
        }
        // An exiting process loses its argv, and with it its row, a moment before it is dead.
        for record in earlier.into_iter().flatten() {
            if record.server.chain.iter().any(|link| is_alive(link.id())) {
                self.records.push(Record { is_out_of_sight: true, ..record });
            } else {
                events.push(WatchEvent { server: record.server, change: Change::Ended });
            }
        }
        events.extend(self.new_piles(servers));
        self.has_looked = true;
        events
    }

    fn note(&mut self, server: &Arc<Server>, known: Option<Record>, now: Instant) -> Option<Change> {
        let change = match known.as_ref().map(|known| known.server.state()) {
            None if !self.has_looked => Some(Change::Found),
            None => (server.state() != State::Zombie).then_some(Change::Started),
            Some(from) => (from != server.state()).then_some(Change::Changed { from }),
        };
        // Time spent under a protect rule does not count: a config that is being saved is briefly not there.
        let unchanged =
            known.filter(|known| change.is_none() && !known.server.is_protected && !known.is_out_of_sight);
        let (in_state_since, is_given_up) =
            unchanged.map_or((now, false), |known| (known.in_state_since, known.is_given_up));
        self.records.push(Record {
            server: server.clone(),
            in_state_since,
            is_given_up,
            is_out_of_sight: false,
        });
        change
    }

    fn new_piles(&mut self, servers: &[Arc<Server>]) -> Vec<WatchEvent> {
        let (warned, mut events) = (std::mem::take(&mut self.piles), Vec::new());
        for pile in piles(servers, self.max_copies) {
            let key = (pile[0].host_pid(), pile[0].name().to_owned(), pile[0].top.program.cwd.clone());
            if !warned.contains(&key) {
                events.push(WatchEvent {
                    server: pile[0].clone(),
                    change: Change::Pile { copies: pile.len() },
                });
            }
            self.piles.insert(key);
        }
        events
    }

    pub fn orphaned_for(&self, settle: Duration, now: Instant) -> HashSet<ProcessId> {
        let orphans = self
            .records
            .iter()
            .filter(|record| record.server.state() == State::Orphaned && !record.is_given_up);
        orphans
            .filter(|record| now.duration_since(record.in_state_since) >= settle)
            .map(|record| record.server.id())
            .collect()
    }

    pub fn note_swept(&mut self, server: &Server, has_survived: bool) {
        self.records.retain_mut(|record| {
            let is_it = record.server.id() == server.id();
            record.is_given_up |= is_it;
            has_survived || !is_it
        });
    }
}
