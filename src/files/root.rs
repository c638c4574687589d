//! The root folder of a process, which differs from mcpreap's if the process is in a container.

use std::path::{Path, PathBuf};

/// A process's root folder: the path by which mcpreap reaches it, or `None` if it is mcpreap's own `/`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Root(pub Option<PathBuf>);

impl Root {
    /// The path by which mcpreap reaches the process's `real_path`.
    ///
    /// Only the last component may be a symlink, and the caller must not follow it: it could lead out of the root.
    pub fn locate(&self, real_path: &Path) -> PathBuf {
        match &self.0 {
            Some(root) => root.join(real_path.strip_prefix("/").unwrap_or(real_path)),
            None => real_path.to_owned(),
        }
    }
}
