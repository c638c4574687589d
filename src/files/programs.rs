//! The Unix rules for finding a command's file, and the explanations for a file that does not start.

use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::model::text::{as_path, readable};

/// What `execvp` searches when PATH is not set.
const DEFAULT_PATH: &str = "/usr/bin:/bin";
/// No kernel reads more of a `#!` line.
const LONGEST_SHEBANG: u64 = 512;

/// Whether a regular file has an execute bit for its owner, its group or others. Only Windows needs the path.
pub fn is_executable(_path: &Path, file: &Metadata) -> bool {
    file.permissions().mode() & 0o111 != 0
}

/// The names that the file of a command may have. On Unix, that is only the command's own name.
pub fn file_names(command: &Path) -> Vec<PathBuf> {
    vec![command.to_owned()]
}

/// The folders in which to look for a command that is given without one.
pub fn command_folders() -> Vec<PathBuf> {
    std::env::split_paths(&std::env::var_os("PATH").unwrap_or_else(|| DEFAULT_PATH.into())).collect()
}

/// Whether the caller can start the file.
pub fn may_start(file: &Path) -> bool {
    file.is_file() && rustix::fs::access(file, rustix::fs::Access::EXEC_OK).is_ok()
}

/// Says why a program that was found did not start.
pub fn why_not_started(error: &io::Error) -> String {
    error.kind().to_string()
}

/// Says what is missing when starting a file that exists fails with "not found".
pub fn why_not_found(file: &Path) -> String {
    let Some(interpreter) = interpreter_of(file) else {
        return "the file exists, but its interpreter or dynamic loader is missing".to_owned();
    };
    let name = readable(&interpreter);
    if name.ends_with('\r') {
        format!("its interpreter {name} is missing, because the script has Windows line endings (CRLF)")
    } else if as_path(&interpreter).exists() {
        format!("its interpreter {name} exists, but that one's own interpreter or dynamic loader is missing")
    } else {
        format!("its interpreter {name} is missing")
    }
}

/// The first word of a script's `#!` line. As for the kernel, a carriage return is part of it.
fn interpreter_of(script: &Path) -> Option<Vec<u8>> {
    let mut start = Vec::new();
    File::open(script).ok()?.take(LONGEST_SHEBANG).read_to_end(&mut start).ok()?;
    let line = start.strip_prefix(b"#!")?.split(|&byte| byte == b'\n').next()?;
    line.split(|byte| b" \t\0".contains(byte)).find(|word| !word.is_empty()).map(<[u8]>::to_vec)
}

/// Returns another spelling of the folder that has no spaces, if the system has one. Only Windows does.
pub fn short_name(_folder: &Path) -> Option<PathBuf> {
    None
}

/// Returns nothing: on Unix a command is looked for only on PATH.
pub fn system_folders() -> Vec<PathBuf> {
    Vec::new()
}
