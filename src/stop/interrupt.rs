//! Turns Ctrl-C, TERM and a hang-up into something that can be waited for.

use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, Result};
use rustix::event::{PollFd, PollFlags};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

pub struct Interrupt {
    readable: UnixStream,
    happened: Arc<AtomicBool>,
    released: Arc<AtomicBool>,
}

impl Interrupt {
    pub fn catch() -> Result<Self> {
        let catch = || -> std::io::Result<Self> {
            let (readable, writable) = UnixStream::pair()?;
            let (happened, released) = (Arc::default(), Arc::default());
            for signal in [SIGINT, SIGTERM, SIGHUP]
                .into_iter()
                .filter(|&signal| signal != SIGHUP || !is_ignored(signal))
            {
                signal_hook::flag::register_conditional_default(signal, Arc::clone(&released))?;
                signal_hook::flag::register(signal, Arc::clone(&happened))?;
                signal_hook::low_level::pipe::register(signal, writable.try_clone()?)?;
            }
            Ok(Self { readable, happened, released })
        };
        catch().context("cannot catch signals")
    }

    /// From now on the signals end this process as usual, so that a write that blocks can be broken off.
    pub fn release(&self) {
        self.released.store(true, Ordering::Relaxed);
    }

    pub fn has_happened(&self) -> bool {
        self.happened.load(Ordering::Relaxed)
    }

    pub fn as_fd(&self) -> BorrowedFd<'_> {
        self.readable.as_fd()
    }

    /// Returns false if interrupted while `output` was full.
    pub fn await_room_in(&self, output: BorrowedFd<'_>) -> bool {
        let mut polled = [PollFd::new(&output, PollFlags::OUT), PollFd::new(&self.readable, PollFlags::IN)];
        while rustix::event::poll(&mut polled, None) == Err(rustix::io::Errno::INTR) {}
        !polled[0].revents().is_empty()
    }

    /// Returns early when interrupted.
    pub fn sleep(&self, span: Duration) {
        crate::os::poll(&mut [PollFd::new(&self.readable, PollFlags::IN)], Some(span));
    }
}

/// As under `nohup`.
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
