//! The two conventions for command lines and paths.

/// The family of systems whose conventions a command line or a path follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Platform {
    Unix,
    Windows,
}

impl Platform {
    /// The platform that mcpreap was built for.
    pub const NATIVE: Self = if cfg!(windows) { Self::Windows } else { Self::Unix };

    pub const fn is_windows(self) -> bool {
        matches!(self, Self::Windows)
    }
}
