//! Whether a process may have a window.
//!
//! The window server is reached through Mach ports, which no descriptor shows. Either of two other
//! signs is enough: the process runs from an app's bundle, or it has AppKit's thread for events.
//!
//! A descendant with a window may be in a person's use, so it is pruned from its server's tree.

use std::path::Path;

use bstr::ByteSlice;
use nix::errno::Errno;

use super::kernel::{Kernel, Question};
use super::layout::{PROC_PIDLISTTHREADS, PROC_PIDTHREADINFO, ThreadInfo};
use super::record::until_nul;
use crate::model::{Pid, WindowSign, text};

/// The name of AppKit's thread for events. Tk, Qt, Java and Electron have it too, with a bundle or without.
const EVENT_THREAD: &[u8] = b"com.apple.NSEventThread";

/// Returns whether the process shows either sign of a window.
pub fn sign(kernel: &dyn Kernel, pid: Pid, executable: &Path) -> WindowSign {
    if is_an_app(executable) {
        return WindowSign::Present;
    }
    match thread_names(kernel, pid) {
        Ok(names) if names.iter().any(|name| name == EVENT_THREAD) => WindowSign::Present,
        Ok(names) if !names.is_empty() => WindowSign::Absent,
        _ => WindowSign::Unreadable,
    }
}

/// Whether the executable is an app bundle's. Python's bundle does not count: a framework build runs every script
/// from it, in case the script wants a window.
fn is_an_app(executable: &Path) -> bool {
    let folder = executable.parent().map(text::as_word).unwrap_or_default();
    folder.strip_suffix(b".app/Contents/MacOS").is_some_and(|bundle| !bundle.ends_with_str("/Python"))
}

fn thread_names(kernel: &dyn Kernel, pid: Pid) -> Result<Vec<Vec<u8>>, Errno> {
    let mut names = Vec::new();
    for thread in kernel.list(Question::Process { pid, flavor: PROC_PIDLISTTHREADS, argument: 0 })? {
        match kernel.record(Question::Process { pid, flavor: PROC_PIDTHREADINFO, argument: thread }) {
            Ok(ThreadInfo { name }) => names.push(until_nul(&name).to_vec()),
            // The thread has exited since the list was made.
            Err(Errno::ESRCH) => {}
            Err(errno) => return Err(errno),
        }
    }
    Ok(names)
}
