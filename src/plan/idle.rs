//! Finds which servers did nothing between two scans.
//!
//! This is for `--idle-for`, which selects only those. A server is idle if its processes are the same, and none has
//! used any CPU time.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::model::{Process, ProcessId};
use crate::verdict::{Server, Verdicts};

/// Each process of a server with the CPU time that it has used. All I/O takes some CPU time, so it shows here too.
type Activity = Vec<(ProcessId, Duration)>;

/// The latest activity of each server, and since when it has been unchanged.
#[derive(Default)]
pub struct Idleness(HashMap<ProcessId, (Activity, Instant)>);

impl Idleness {
    /// Records a new scan, and returns the servers whose processes and CPU times are unchanged for at least `span`.
    pub fn observe(&mut self, verdicts: &Verdicts, span: Duration, now: Instant) -> HashSet<ProcessId> {
        let mut earlier = std::mem::take(&mut self.0);
        let mut idle = HashSet::new();
        for server in &verdicts.servers {
            let Some(activity) = activity(server) else { continue };
            let mut unchanged_since = now;
            if let Some((before, since)) = earlier.remove(&server.id())
                && before == activity
            {
                unchanged_since = since;
                if now.duration_since(since) >= span {
                    idle.insert(server.id());
                }
            }
            self.0.insert(server.id(), (activity, unchanged_since));
        }
        idle
    }
}

/// The activity of a server's living processes. A counter that cannot be read gives `None`, since that is no
/// proof of idleness.
fn activity(server: &Server) -> Option<Activity> {
    living(server).map(|member| Some((member.id(), member.run_time?))).collect()
}

/// The processes whose work counts as the server's.
fn living(server: &Server) -> impl Iterator<Item = &Arc<Process>> {
    server.tree.members.iter().chain(server.tree.suspects()).filter(|member| !member.is_zombie())
}

/// A server that `--idle-for` has left out.
#[derive(Debug)]
pub struct BusyServer {
    pub server: Arc<Server>,
    /// The processes that ran between the two scans, the busiest first. Empty if the only change is that a process
    /// has exited, or if a counter cannot be read.
    pub processes: Vec<Arc<Process>>,
}

impl BusyServer {
    /// Compares the server's processes with those of the earlier scan.
    pub fn new(server: Arc<Server>, earlier: &Verdicts) -> Self {
        let time_run = |process: &Arc<Process>| {
            let before = earlier.snapshot.living(process.id()).and_then(|before| before.run_time);
            process.run_time.unwrap_or_default().saturating_sub(before.unwrap_or_default())
        };
        let mut processes: Vec<Arc<Process>> =
            living(&server).filter(|process| !time_run(process).is_zero()).cloned().collect();
        processes.sort_by_key(|process| Reverse(time_run(process)));
        Self { server, processes }
    }
}
