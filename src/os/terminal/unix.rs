//! A Unix terminal, with its signals and job control.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::sync::Arc;

use nix::sys::signal::{self, SaFlags, SigAction, SigHandler, SigSet, Signal};
use nix::unistd::Pid;
use signal_hook::consts::{
    SIGALRM, SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGUSR1, SIGUSR2, SIGWINCH,
};
use signal_hook::iterator::Signals;

use super::notice::{Notice, StopScope};
use crate::os::Interrupt;

/// Whether Ctrl-Z can stop a program and return to the shell.
pub const HAS_JOB_CONTROL: bool = true;
/// Whether a character that was typed with AltGr arrives as one with Ctrl and Alt.
pub const ALT_GR_IS_CTRL_ALT: bool = false;

/// Returns the columns and rows of the terminal on stdout. A serial line reports zeroes.
pub fn size() -> Option<(u16, u16)> {
    rustix::termios::tcgetwinsize(io::stdout()).ok().map(|size| (size.ws_col, size.ws_row))
}

/// Returns whether escape sequences can be used, which needs no preparation here.
pub fn enable_escape_sequences() -> bool {
    true
}

/// Opens an unbuffered copy of stdout for drawing. After a hang-up, bytes left in the buffer of `io::stdout` would make
/// every later flush fail.
pub fn screen() -> io::Result<impl Write> {
    io::stdout().as_fd().try_clone_to_owned().map(File::from)
}

/// Writes to stderr without taking the lock of `io::stderr`, which a blocked write would hold for ever.
#[cfg(native_backend)]
pub fn write_stderr_unlocked(bytes: &[u8]) {
    let _ = rustix::io::write(rustix::stdio::stderr(), bytes);
}

/// Whether another job has the terminal. The kernel stops a background job that changes the terminal's modes.
pub fn is_in_background() -> bool {
    rustix::termios::tcgetpgrp(io::stdin()).is_ok_and(|group| group != rustix::process::getpgrp())
}

/// Catches the signals that concern a terminal or would end the process, and passes each to `notify` on a thread of its own.
pub fn forward_notices(_: Arc<Interrupt>, notify: impl Fn(Notice) + Send + 'static) -> io::Result<()> {
    let fatal = [SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM];
    let mut signals = Signals::new([SIGWINCH, SIGTSTP, SIGCONT].iter().chain(&fatal))?;
    std::thread::Builder::new().spawn(move || {
        for signal in &mut signals {
            notify(match signal {
                SIGWINCH => Notice::Resized,
                SIGTSTP => Notice::Suspend,
                SIGCONT => Notice::Continued,
                _ => Notice::Quit,
            });
        }
    })?;
    Ok(())
}

/// Stops this process or its group with TSTP, and returns once a CONT has arrived.
pub fn suspend(scope: StopScope) -> io::Result<()> {
    let stopped = match scope {
        StopScope::OwnProcess => Pid::this(),
        StopScope::OwnGroup => Pid::from_raw(0),
    };
    // Unlike STOP, an uncaught TSTP is discarded by the kernel when there is no shell to continue the job.
    let uncaught = SigAction::new(SigHandler::SigDfl, SaFlags::empty(), SigSet::empty());
    // SAFETY: the only handler that is installed is the one that was there before.
    #[allow(unsafe_code)]
    unsafe {
        let caught = signal::sigaction(Signal::SIGTSTP, &uncaught)?;
        let sent = signal::kill(stopped, Signal::SIGTSTP);
        signal::sigaction(Signal::SIGTSTP, &caught)?;
        Ok(sent?)
    }
}
