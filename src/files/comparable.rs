//! The form in which two paths are compared, to learn whether they lead to one file.

use std::path::{Path, PathBuf};

use super::safe_path::real_path;

/// Returns the path with its links followed, or as it was given if that fails.
pub fn real_or_given(path: &Path) -> PathBuf {
    real_path(path).unwrap_or_else(|_| path.to_owned())
}
