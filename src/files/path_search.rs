//! The search for a program in the folders of a PATH variable.
//!
//! On Windows a name also stands for that name with an extension from PATHEXT, as `npx` does for `npx.cmd`.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::programs::file_names;

/// Returns the first `FOLDER/name` on this process's PATH that `is_wanted` accepts. An unset PATH has no folders.
pub fn find_on_path(name: impl AsRef<Path>, is_wanted: impl Fn(&Path) -> bool) -> Option<PathBuf> {
    find_in_folders(&std::env::var_os("PATH")?, name, is_wanted)
}

/// Returns the first `FOLDER/name` that `is_wanted` accepts. `folders` is a list in the form of PATH.
pub fn find_in_folders(
    folders: &OsStr,
    name: impl AsRef<Path>,
    is_wanted: impl Fn(&Path) -> bool,
) -> Option<PathBuf> {
    find_among(std::env::split_paths(folders), name.as_ref(), is_wanted)
}

/// Returns the first `FOLDER/name` that `is_wanted` accepts.
pub(super) fn find_among(
    folders: impl IntoIterator<Item = PathBuf>,
    name: &Path,
    is_wanted: impl Fn(&Path) -> bool,
) -> Option<PathBuf> {
    let names = file_names(name);
    folders
        .into_iter()
        .find_map(|folder| names.iter().map(|name| folder.join(name)).find(|file| is_wanted(file)))
}
