//! Interprets the `errno` of a failed file operation, for messages to the user.

use std::io;

use nix::errno::Errno;

/// Says why a file cannot be read, in a clause that can follow its name.
pub fn why_unreadable(code: i32) -> String {
    match Errno::from_raw(code) {
        Errno::ELOOP => "is a loop of symbolic links".to_owned(),
        errno => format!("cannot be read: {}", errno.desc().to_lowercase()),
    }
}

/// Whether access is denied to this program in particular (`EPERM`), as by the privacy protection of macOS. File modes
/// give `EACCES` instead, and apply to all of the user's programs.
pub fn is_denied_to_this_program(error: &io::Error) -> bool {
    error.raw_os_error() == Some(Errno::EPERM as i32)
}
