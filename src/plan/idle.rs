//! Tells which servers did nothing between two looks.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use crate::model::ProcessId;
use crate::verdict::{Server, Verdicts};

/// Each member with the time that it has run. No I/O happens without some.
type Activity = Vec<(ProcessId, Duration)>;

#[derive(Default)]
pub struct Idleness(HashMap<ProcessId, (Activity, Instant)>);

impl Idleness {
    /// Returns the servers whose counters have stood still for at least `span`.
    pub fn observe(&mut self, verdicts: &Verdicts, span: Duration, now: Instant) -> HashSet<ProcessId> {
        let mut earlier = std::mem::take(&mut self.0);
        let mut idle = HashSet::new();
        for (id, activity) in
            verdicts.servers.iter().filter_map(|server| Some((server.id(), activity(server)?)))
        {
            let still_since =
                earlier.remove(&id).filter(|(before, _)| *before == activity).map(|(_, since)| since);
            idle.extend(still_since.filter(|since| now.duration_since(*since) >= span).map(|_| id));
            self.0.insert(id, (activity, still_since.unwrap_or(now)));
        }
        idle
    }
}

/// `None` if any counter cannot be read: that is no proof of idleness.
fn activity(server: &Server) -> Option<Activity> {
    let living =
        server.tree.members.iter().chain(server.tree.suspects()).filter(|member| !member.is_zombie());
    living.map(|member| Some((member.id(), member.run_time?))).collect()
}
