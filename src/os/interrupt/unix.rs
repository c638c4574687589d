//! Turns Ctrl-C, TERM and a hang-up into something that can be waited for.

use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, Result};
use rustix::event::{PollFd, PollFlags};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

/// The record of whether INT, TERM or HUP has come.
pub struct Interrupt {
    /// A socket that becomes readable at the first signal, and stays so.
    readable: UnixStream,
    happened: Arc<AtomicBool>,
    /// Once this is set, the handlers take each signal's default action.
    released: Arc<AtomicBool>,
}

impl Interrupt {
    /// Installs the handlers. From then on these signals do not end the process.
    pub fn catch() -> Result<Self> {
        Self::register_handlers().context("cannot catch signals")
    }

    fn register_handlers() -> std::io::Result<Self> {
        let (readable, writable) = UnixStream::pair()?;
        let happened = Arc::new(AtomicBool::new(false));
        let released = Arc::new(AtomicBool::new(false));
        for signal in [SIGINT, SIGTERM, SIGHUP] {
            // Under `nohup`, a hang-up stays ignored.
            if signal == SIGHUP && is_ignored(signal) {
                continue;
            }
            signal_hook::flag::register_conditional_default(signal, Arc::clone(&released))?;
            signal_hook::flag::register(signal, Arc::clone(&happened))?;
            signal_hook::low_level::pipe::register(signal, writable.try_clone()?)?;
        }
        Ok(Self { readable, happened, released })
    }

    /// Lets the signals end this process as usual from now on, so that a write that blocks can be broken off.
    pub fn release(&self) {
        self.released.store(true, Ordering::Relaxed);
    }

    /// Sends INT to this process alone, as if Ctrl-C had been pressed.
    pub fn raise(&self) -> std::io::Result<()> {
        signal_hook::low_level::raise(SIGINT)
    }

    pub fn has_happened(&self) -> bool {
        self.happened.load(Ordering::Relaxed)
    }

    pub fn as_fd(&self) -> BorrowedFd<'_> {
        self.readable.as_fd()
    }

    /// Waits until stdout can be written to. Returns false if interrupted while it was full.
    pub fn await_room_in_stdout(&self) -> bool {
        let output = std::io::stdout();
        let mut polled = [PollFd::new(&output, PollFlags::OUT), PollFd::new(&self.readable, PollFlags::IN)];
        while rustix::event::poll(&mut polled, None) == Err(rustix::io::Errno::INTR) {}
        !polled[0].revents().is_empty()
    }

    /// Sleeps for `duration`, or until interrupted.
    pub fn sleep(&self, duration: Duration) {
        crate::os::poll::poll(&mut [PollFd::new(&self.readable, PollFlags::IN)], Some(duration));
    }
}

/// Whether this process ignores the signal.
fn is_ignored(signal: i32) -> bool {
    let mut action = std::mem::MaybeUninit::<nix::libc::sigaction>::zeroed();
    // SAFETY: a null new action makes the call read-only, and all zeroes is a valid `sigaction`.
    #[allow(unsafe_code)]
    let handler = unsafe {
        nix::libc::sigaction(signal, std::ptr::null(), action.as_mut_ptr());
        action.assume_init().sa_sigaction
    };
    handler == nix::libc::SIG_IGN
}
