//! The kind of machine that `doctor` runs on.

use crate::os::{self, Backend};

/// The facts about the machine that a bug report needs. The machine's name is not among them.
pub struct Platform {
    /// The kernel's name and release, and the architecture.
    pub system: String,
    pub backend: Backend,
}

impl Platform {
    pub fn new(backend: Backend) -> Self {
        Self { system: os::system_name(), backend }
    }
}
