//! A Windows console.

use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::os::windows::io::AsHandle;
use std::sync::Arc;
use std::time::Duration;

use super::notice::{Notice, StopScope};
use crate::os::Interrupt;

/// Whether Ctrl-Z can stop a program and return to the shell.
pub const HAS_JOB_CONTROL: bool = false;
/// Whether a character that was typed with AltGr arrives as one with Ctrl and Alt.
pub const ALT_GR_IS_CTRL_ALT: bool = true;

/// Returns the columns and rows of the console's window, if stdout is that console.
pub fn size() -> Option<(u16, u16)> {
    if !io::stdout().is_terminal() {
        return None;
    }
    crossterm::terminal::size().ok()
}

/// Asks the console to obey escape sequences, and returns whether they can be used. They cannot in the legacy
/// console, or without any console.
pub fn enable_escape_sequences() -> bool {
    crossterm::ansi_support::supports_ansi()
}

/// Opens stdout for drawing. A console reads plain bytes in its code page, and `io::stdout` gives it UTF-16 instead.
pub fn screen() -> io::Result<impl Write> {
    Ok(io::stdout())
}

/// Writes to stderr without taking the lock of `io::stderr`, which a write to a full pipe would hold for ever.
pub fn write_stderr_unlocked(bytes: &[u8]) {
    let mut stderr = io::stderr();
    // A console is never full, and needs the UTF-16 that `io::stderr` gives it.
    if stderr.is_terminal() {
        let _ = stderr.write_all(bytes);
    } else if let Ok(handle) = stderr.as_handle().try_clone_to_owned() {
        let _ = File::from(handle).write_all(bytes);
    }
}

/// Whether another job has the terminal. A console belongs to all of its processes alike.
pub fn is_in_background() -> bool {
    false
}

/// Passes Ctrl+Break and the console's closing to `notify`, on a thread of its own.
pub fn forward_notices(
    interrupt: Arc<Interrupt>,
    notify: impl Fn(Notice) + Send + 'static,
) -> io::Result<()> {
    const LONG_SLEEP: Duration = Duration::from_secs(3600);
    std::thread::Builder::new().spawn(move || {
        while !interrupt.has_happened() {
            interrupt.sleep(LONG_SLEEP);
        }
        notify(Notice::Quit);
    })?;
    Ok(())
}

/// Fails, since a console has no job control.
pub fn suspend(_: StopScope) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
