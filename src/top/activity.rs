//! Measures each server's CPU use and idle time from one scan to the next.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use crate::model::{Process, ProcessId};
use crate::verdict::{Server, Verdicts};

/// What a server has done lately. Nothing is known at the first scan that sees it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Activity {
    /// The share of one core that its tree has used since the previous scan.
    pub cpu_percent: Option<f64>,
    /// How long no thread of its tree has been seen to run. Unknown where run times cannot be read.
    pub idle: Option<Duration>,
}

/// Remembers the previous scan's counters.
#[derive(Default)]
pub struct ActivityMeter {
    samples: HashMap<ProcessId, Sample>,
}

/// One server's counters at one scan.
struct Sample {
    /// The time that each living process of the tree has run.
    run_times: HashMap<ProcessId, Duration>,
    taken: Instant,
    /// The same moment in the unit of start ticks.
    taken_ticks: u64,
    unchanged_since: Instant,
}

impl ActivityMeter {
    /// Returns the activity of each server, by its identity.
    pub fn measure(&mut self, verdicts: &Verdicts, now: Instant) -> HashMap<ProcessId, Activity> {
        let previous_samples = std::mem::take(&mut self.samples);
        let mut activities = HashMap::new();
        for server in &verdicts.servers {
            let mut sample = Sample {
                run_times: living(server).map(|process| (process.id(), run_time(process))).collect(),
                taken: now,
                taken_ticks: verdicts.snapshot.clock.now_ticks,
                unchanged_since: now,
            };
            let mut activity = Activity::default();
            if let Some(previous) = previous_samples.get(&server.id()) {
                activity.cpu_percent = Some(sample.cpu_percent_since(previous));
                // The CPU time in `stat` counts whole ticks, so it may stand still while a process works.
                if living(server).all(|process| process.run_time.is_some()) {
                    if sample.run_times == previous.run_times {
                        sample.unchanged_since = previous.unchanged_since;
                    }
                    activity.idle = Some(now - sample.unchanged_since);
                }
            }
            activities.insert(server.id(), activity);
            self.samples.insert(server.id(), sample);
        }
        activities
    }
}

impl Sample {
    /// Returns the share of one core that the tree has used since `previous`. A process that was not in that sample
    /// counts only if it has started since, because otherwise some of its run time is from before.
    fn cpu_percent_since(&self, previous: &Self) -> f64 {
        let mut used = Duration::ZERO;
        for (process, run_time) in &self.run_times {
            if let Some(before) = previous.run_times.get(process) {
                used += run_time.saturating_sub(*before);
            } else if process.start_ticks >= previous.taken_ticks {
                used += *run_time;
            }
        }
        100.0 * used.div_duration_f64((self.taken - previous.taken).max(Duration::from_millis(1)))
    }
}

/// The processes whose work counts as the server's. They are the same as for `--idle-for`.
fn living(server: &Server) -> impl Iterator<Item = &Process> {
    let processes = server.tree.members.iter().chain(server.tree.suspects());
    processes.map(AsRef::as_ref).filter(|process| !process.is_zombie())
}

fn run_time(process: &Process) -> Duration {
    process.run_time.unwrap_or(process.stat.cpu)
}
