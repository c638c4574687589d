//! The console calls of the proxy and the keeper: catching a console's events, joining a console and leaving it.
//!
//! Ctrl+C and the closing of the window reach every process on a console, so neither is ever forwarded to the command.

#![allow(unsafe_code, reason = "std has no safe form of these calls")]

use std::fs::File;
use std::os::windows::io::AsRawHandle;
use std::sync::OnceLock;

use windows_sys::Win32::System::Console::{
    AttachConsole, CTRL_BREAK_EVENT, CTRL_C_EVENT, FreeConsole, GetConsoleMode, GetConsoleProcessList,
    SetConsoleCtrlHandler,
};
use windows_sys::core::BOOL;

use super::handles::Standard;
use crate::model::Pid;

/// A control event, which a console sends to all its processes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ConsoleEvent {
    CtrlC,
    CtrlBreak,
    /// The console or the user's session is closing. The process is terminated once its handler has returned.
    Closing,
}

type Handler = Box<dyn Fn(ConsoleEvent) + Send + Sync>;

static HANDLER: OnceLock<Handler> = OnceLock::new();

/// Whether this process has a console, even one without a window.
pub fn is_attached() -> bool {
    // SAFETY: the list has room for the one PID that is asked for.
    unsafe { GetConsoleProcessList(&mut 0, 1) != 0 }
}

/// Whether the handle is this process's console. std's `is_terminal` would also ask a pipe for its name, which blocks
/// while another process reads from it.
pub fn is_console(standard: Standard) -> bool {
    // SAFETY: the handle is open, and the call writes one number.
    standard.get().is_some_and(|handle| unsafe { GetConsoleMode(handle.as_raw_handle(), &mut 0) } != 0)
}

/// Calls `handler` for each event, in place of exiting. Only the first call's `handler` is ever used.
///
/// Children do not inherit a handler, whereas they would inherit the flag that ignores Ctrl+C.
pub fn catch_events(handler: impl Fn(ConsoleEvent) + Send + Sync + 'static) {
    extern "system" fn on_event(event: u32) -> BOOL {
        let Some(handler) = HANDLER.get() else { return 0 };
        handler(match event {
            CTRL_C_EVENT => ConsoleEvent::CtrlC,
            CTRL_BREAK_EVENT => ConsoleEvent::CtrlBreak,
            _ => ConsoleEvent::Closing,
        });
        1
    }
    HANDLER.get_or_init(|| Box::new(handler));
    // SAFETY: `on_event` may run on any thread, at any time.
    unsafe { SetConsoleCtrlHandler(Some(on_event), 1) };
}

/// Joins the console of another process, and makes it this process's stderr. Returns whether that has worked.
pub fn join_for_stderr(pid: Pid) -> bool {
    // SAFETY: the call takes no pointer.
    if unsafe { AttachConsole(pid.cast_unsigned()) } == 0 {
        return false;
    }
    // Joining a console drops the handlers.
    catch_events(|_| {});
    Standard::Error.replace(File::options().read(true).write(true).open("CONOUT$").ok().map(File::into));
    true
}

pub fn leave() {
    // SAFETY: the call takes no pointer.
    unsafe { FreeConsole() };
}
