//! What became of a process that was to be ended.

use serde::Serialize;

// From best to worst.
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
    pub const ALL: [Self; 5] =
        [Self::Terminated, Self::Killed, Self::AlreadyGone, Self::Denied, Self::Survived];

    pub fn is_failure(self) -> bool {
        matches!(self, Self::Denied | Self::Survived)
    }
}
