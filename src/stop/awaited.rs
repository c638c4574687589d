//! One process whose death a sweep is waiting for.

use std::sync::Arc;
use std::time::Instant;

use crate::model::{ContainerId, Outcome, Process};
use crate::plan::{EndMethod, ProcessTarget};

/// A target that the sweep has begun to end, and has not yet seen dead.
pub struct Awaited {
    pub process: Arc<Process>,
    /// When the process is due for KILL. `None` once it has had its KILL, and for a container client whose container
    /// is not known to be gone.
    pub kill_at: Option<Instant>,
    /// The outcome to record when the process is seen dead.
    pub outcome_on_death: Outcome,
    /// For a container client, the container that has to stop before the client may be killed.
    pub waits_for_container: Option<ContainerId>,
}

impl Awaited {
    /// Returns the entry for a target. `grace_deadline` is when the target's grace period runs out.
    pub fn new(target: &ProcessTarget, grace_deadline: Instant) -> Self {
        let (kill_at, waits_for_container) = match &target.method {
            EndMethod::TermThenKill => (Some(grace_deadline), None),
            EndMethod::TermOnly => (None, None),
            EndMethod::AfterContainer(id) => (None, Some(id.clone())),
        };
        Self {
            process: target.process.clone(),
            kill_at,
            outcome_on_death: Outcome::Terminated,
            waits_for_container,
        }
    }

    /// Whether the process is due for KILL at `time`.
    pub fn is_overdue_at(&self, time: Instant) -> bool {
        self.kill_at.is_some_and(|kill_at| kill_at <= time)
    }
}
