//! A TERM that some targets have had before the sweep began.
//!
//! Only `wrap` and `run` have one, since they signal their own command before they sweep what it leaves.

use std::time::{Duration, Instant};

use crate::model::{Clock, Pid, Process};

/// The most by which a process's age may be wrong, since it is known only to a clock tick.
const AGE_ERROR: Duration = Duration::from_millis(20);

/// The processes that have had a TERM already. A sweep sends them no second one, since many programs abandon
/// their clean shutdown at a second TERM.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(not(native_backend), allow(dead_code, reason = "only a native back end has a use for it"))]
pub struct EarlierTerm {
    /// The child of this process that got the TERM. It has not been collected, so its PID cannot have been reused.
    pub child: Option<Pid>,
    /// A process group, and when it last had a TERM.
    pub group: Option<(Pid, Instant)>,
    /// When the grace period of these processes runs out.
    pub kill_at: Instant,
}

impl EarlierTerm {
    /// Whether the process got this TERM: it is the child, or a member of the group that is older than the signal.
    pub fn has_reached(&self, process: &Process, clock: Clock) -> bool {
        if self.child == Some(process.pid()) {
            return true;
        }
        let Some((group, sent_at)) = self.group else { return false };
        process.stat.group == Some(group) && clock.age(process.id()) + AGE_ERROR >= sent_at.elapsed()
    }
}
