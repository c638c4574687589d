//! Follows the links in a process's paths. Every process that mcpreap reads sees the same files as mcpreap.

use std::io;
use std::path::{Path, PathBuf};

use super::root::Root;
use super::safe_path::{SafePath, real_path};

/// How many paths one `Resolver` looks up. Each lookup opens a file.
const MAX_LOOKUPS: usize = 50_000;

/// A resolver of a limited number of paths.
pub struct Resolver<'a> {
    root: &'a Root,
    lookups: usize,
}

impl<'a> Resolver<'a> {
    pub fn new(root: &'a Root) -> Self {
        Self { root, lookups: 0 }
    }

    /// Returns `path` with its links followed. A relative path starts in `real_folder`.
    pub fn resolve(&mut self, real_folder: &Path, path: &Path) -> io::Result<PathBuf> {
        self.lookups += 1;
        if self.is_exhausted() {
            return Err(io::Error::other("too many paths were looked up"));
        }
        let path = real_folder.join(path);
        // Windows would complete the path with mcpreap's own drive or folder, and not with the process's.
        if !path.is_absolute() {
            return Err(io::Error::other("the path has no drive"));
        }
        real_path(&path).map_err(|error| match error.kind() {
            // No file can have a name such as `a*b`, so none is there.
            io::ErrorKind::InvalidFilename => io::ErrorKind::NotFound.into(),
            _ => error,
        })
    }

    /// Whether the resolver has reached its limit, so that `resolve` fails from here on.
    pub fn is_exhausted(&self) -> bool {
        self.lookups > MAX_LOOKUPS
    }

    /// The `SafePath` by which to open a result of `resolve`.
    pub fn safe_path(&self, real_path: &Path) -> io::Result<SafePath> {
        SafePath::to(&self.root.locate(real_path))
    }
}
