//! Every signal, blocked across the forks and then read from a descriptor.

use std::os::fd::BorrowedFd;

use anyhow::Result;
use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, SigmaskHow, Signal, sigaction};

#[cfg(target_os = "macos")]
use super::caught::Caught as Inbox;
use super::received::Received;
#[cfg(target_os = "linux")]
use super::signalfd::Queued as Inbox;

pub struct Blocked {
    original_mask: SigSet,
}

pub struct Signals {
    inbox: Inbox,
    blocked: Blocked,
}

impl Blocked {
    pub fn all() -> Result<Self> {
        // A fault of our own is not held back by this.
        let original_mask = SigSet::all().thread_swap_mask(SigmaskHow::SIG_BLOCK)?;
        // An inherited SIG_IGN would discard a child's status.
        set_action(Signal::SIGCHLD, None)?;
        Ok(Self { original_mask })
    }

    /// After the forks: under gVisor, an inherited descriptor reads the signals of the process that made it.
    pub fn listen(self) -> Result<Signals> {
        Ok(Signals { inbox: Inbox::open()?, blocked: self })
    }

    pub fn unblock(&self) {
        let _ = self.original_mask.thread_set_mask();
    }
}

impl Signals {
    /// From now on, signals end this process as usual.
    pub fn release(&self) {
        if cfg!(target_os = "macos") {
            Signal::iterator()
                .filter(|signal| *signal != Signal::SIGPIPE)
                .for_each(|signal| _ = set_action(signal, None));
        }
        self.blocked.unblock();
    }

    pub fn as_fd(&self) -> BorrowedFd<'_> {
        self.inbox.as_fd()
    }

    pub fn read(&mut self) -> Option<Received> {
        self.inbox.read()
    }
}

pub fn take_default_action(signal: Signal) {
    let handler = if cfg!(target_os = "macos") { set_action(signal, None).ok() } else { None };
    let _ = nix::sys::signal::raise(signal)
        .and_then(|()| SigSet::from(signal).thread_swap_mask(SigmaskHow::SIG_UNBLOCK))
        .and_then(|mask| mask.thread_set_mask());
    if handler.is_some() {
        let _ = set_action(signal, handler);
    }
}

/// Sets the default action, or one that an earlier call returned.
fn set_action(signal: Signal, earlier: Option<SigAction>) -> nix::Result<SigAction> {
    let default = SigAction::new(SigHandler::SigDfl, SaFlags::empty(), SigSet::empty());
    // SAFETY: the default action runs no code of ours, and the other was in place before.
    #[allow(unsafe_code)]
    unsafe {
        sigaction(signal, &earlier.unwrap_or(default))
    }
}
