//! Says why a command could not be started.

use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};

use super::path_search::find_among;
use super::programs::{command_folders, file_names, may_start, why_not_found, why_not_started};
use crate::model::secret::{MASK, is_command_line, without_arguments};
use crate::model::text::readable_path;
use crate::model::{Exit, Failure};

impl Failure {
    /// The failure of `exec`, with the status that a shell would give.
    pub fn of_exec(program: &OsStr, error: &io::Error) -> Self {
        let (status, cause) = match error.kind() {
            io::ErrorKind::NotFound => (127, what_is_missing(program)),
            _ => (126, why_not_started(error)),
        };
        Self::new(Exit::Command(status), format!("{}: {cause}", printable_name(program)))
    }
}

/// Says whether the program or its interpreter is missing. The kernel gives the same error for a missing program as
/// for one whose interpreter is missing.
fn what_is_missing(program: &OsStr) -> String {
    let Some(file) = find_executable(program) else {
        if is_several_words(&readable_path(program)) {
            return "command not found; give the command and each argument as a word of its own".to_owned();
        }
        return "command not found".to_owned();
    };
    why_not_found(&file)
}

/// The file that a command's first word names: the one that `execvp` runs, or on Windows the one to start.
pub fn find_executable(program: &OsStr) -> Option<PathBuf> {
    let program = Path::new(program);
    if readable_path(program).contains(std::path::is_separator) {
        return file_names(program).into_iter().find(|file| may_start(file));
    }
    find_among(command_folders(), program, may_start)
}

/// Whether the program is probably a command with its arguments, and not a path with spaces in its folders.
fn is_several_words(program: &str) -> bool {
    let Some((first, _)) = program.trim().split_once(char::is_whitespace) else { return false };
    let file_name = program.rsplit(std::path::is_separator).next().unwrap_or(program);
    let starts_like_path = program.starts_with(['/', '.', '~']) || Path::new(program).has_root();
    if is_command_line(program) || !starts_like_path || file_name.contains(char::is_whitespace) {
        return true;
    }
    // As in `/bin/sh tools/start`.
    Path::new(first).is_file()
}

/// The program without anything that may be an argument. An argument may be a secret, and hosts log this message.
fn printable_name(program: &OsStr) -> String {
    let whole = readable_path(program);
    if Path::new(program).exists() || find_executable(program).is_some() {
        return whole;
    }
    // A URL may hold credentials, so only its scheme is shown.
    if let Some((scheme, _)) = whole.split_once("://")
        && scheme.chars().all(|c| c.is_ascii_alphanumeric() || "+.-".contains(c))
    {
        return format!("{scheme}://{MASK}");
    }
    match whole.split_whitespace().next() {
        Some(first) if is_several_words(&whole) => format!("{} …", without_arguments(first)),
        _ => without_arguments(&whole),
    }
}
