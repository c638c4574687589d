//! What became of a process that was to be ended.

use serde::Serialize;

/// What became of a target.
// The variants go from best to worst, so `max` gives a tree's outcome. `AlreadyGone` needed no signal, `Terminated` no
// KILL, and `Denied` could not be signalled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    AlreadyGone,
    Terminated,
    Killed,
    Denied,
    Survived,
}

impl Outcome {
    /// Every outcome, in the order of a report.
    pub const ALL: [Self; 5] =
        [Self::Terminated, Self::Killed, Self::AlreadyGone, Self::Denied, Self::Survived];

    /// Whether the target may still be running.
    pub fn is_failure(self) -> bool {
        matches!(self, Self::Denied | Self::Survived)
    }
}
