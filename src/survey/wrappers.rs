//! Checks that the mcpreap which a wrapped entry names is still there.
//!
//! A wrapped entry is one whose command is `mcpreap wrap`. If that copy of mcpreap is gone, the host cannot start the
//! server. `configs` and `doctor` report that.

use std::collections::HashMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;

use crate::files;
use crate::hosts::{Entry, wrapped_command};
use crate::os::{ThreadPool, map_with_timeout};

/// How long to wait for a path, which may be on a dead mount.
const TIMEOUT: Duration = Duration::from_secs(2);

/// Why a program cannot be started.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ProgramFault {
    Missing,
    NotExecutable,
}

/// The copies of mcpreap that entries name and that cannot be started.
pub struct BrokenWrappers(HashMap<PathBuf, ProgramFault>);

impl BrokenWrappers {
    /// Checks the copy of mcpreap that each of these entries names.
    pub fn among<'a>(entries: impl Iterator<Item = &'a Arc<Entry>>) -> Self {
        let paths = entries.filter_map(|entry| wrapper_path(entry)).unique().collect_vec();
        let faults = map_with_timeout(&ThreadPool::default(), paths, TIMEOUT, |path| {
            // Windows adds `.exe` to a path that lacks it.
            if files::find_executable(path.as_os_str()).is_some() {
                return None;
            }
            Some((path.clone(), program_fault(path)?))
        });
        Self(faults.into_iter().flatten().flatten().collect())
    }

    /// The entry's mcpreap and what is wrong with it, if anything is.
    pub fn of(&self, entry: &Entry) -> Option<(&Path, ProgramFault)> {
        let (path, fault) = self.0.get_key_value(&wrapper_path(entry)?)?;
        Some((path, *fault))
    }
}

/// Returns why the program cannot be started. `None` if it can be, or if that is unknown, as it is below a folder that
/// this user may not enter.
pub fn program_fault(path: &Path) -> Option<ProgramFault> {
    let file = match path.metadata() {
        Ok(file) => file,
        Err(error) => {
            let is_missing = matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory);
            return if is_missing { Some(ProgramFault::Missing) } else { None };
        }
    };
    if !file.is_file() {
        return Some(ProgramFault::Missing);
    }
    if !files::is_executable(path, &file) {
        return Some(ProgramFault::NotExecutable);
    }
    None
}

/// The absolute path of the entry's mcpreap on this machine. A bare `mcpreap` gives `None`, since the host's PATH is
/// not known.
fn wrapper_path(entry: &Entry) -> Option<PathBuf> {
    if entry.is_remote {
        return None;
    }
    let words = entry.command_lines().into_iter().find(|words| wrapped_command(words).is_some())?;
    let program = words.first()?;
    // `/usr/bin/env KEY=value /usr/bin/mcpreap` is a command line, and no path with spaces in it.
    if program.split_whitespace().skip(1).any(|word| word.contains('=') || word.starts_with(['/', '-'])) {
        return None;
    }
    entry.resolve(program, &|_| None).path_for(b"").filter(|path| path.is_absolute())
}
