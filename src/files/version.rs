//! Types for noticing that a file has changed since it was read.

use std::time::Duration;

/// A file's identity, size and times, which serve as a cache key for its content. A write gives another version, unless
/// it keeps the size and falls within the same tick of the file system's clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FileVersion {
    pub(super) device: u64,
    pub(super) inode: u64,
    pub(super) size: u64,
    /// The time of the last write, which a program can set to anything. On Unix this is seconds and nanoseconds. On
    /// Windows the second number is the time of creation.
    pub(super) modified: (i64, i64),
    /// The time of the last change to the content or the metadata, since the Unix epoch.
    pub changed: Duration,
}

/// The outcome of replacing a file that must still have the content that was read.
#[derive(Debug, PartialEq, Eq)]
pub enum Replaced {
    Yes,
    /// Another program has saved or removed the file, and mcpreap has left it that way.
    FileHasChanged,
}
