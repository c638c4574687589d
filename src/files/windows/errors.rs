//! Interprets the Windows error code of a failed file operation, for messages to the user.

use std::io;

use windows_sys::Win32::Foundation::{
    ERROR_CANT_RESOLVE_FILENAME, ERROR_LOCK_VIOLATION, ERROR_SHARING_VIOLATION,
};

pub const LOCKED: &str = "is locked by another program";

/// Says why a file cannot be read, in a clause that can follow its name.
pub fn why_unreadable(code: i32) -> String {
    let error = io::Error::from_raw_os_error(code);
    if is_locked(&error) {
        return LOCKED.to_owned();
    }
    if code.cast_unsigned() == ERROR_CANT_RESOLVE_FILENAME {
        return "is a loop of symbolic links".to_owned();
    }
    match error.kind() {
        io::ErrorKind::NotFound => "cannot be read: no such file or directory".to_owned(),
        io::ErrorKind::PermissionDenied => "cannot be read: permission denied".to_owned(),
        _ => format!("cannot be read: {error}"),
    }
}

/// Whether another program has the file open and does not share it, or has locked a part of it.
pub fn is_locked(error: &io::Error) -> bool {
    matches!(
        error.raw_os_error().map(i32::cast_unsigned),
        Some(ERROR_SHARING_VIOLATION | ERROR_LOCK_VIOLATION)
    )
}

/// Whether access is denied to this program in particular. Always false: an access list applies to all of the user's
/// programs.
pub fn is_denied_to_this_program(_error: &io::Error) -> bool {
    false
}
