//! Blocks every signal before the keeper and the command are forked, and then delivers signals through a descriptor.
//!
//! The proxy and the keeper receive signals this way so that they can pass them on to the command, and not die of them.

use std::os::fd::BorrowedFd;

use anyhow::Result;
use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, SigmaskHow, Signal, sigaction};

#[cfg(target_os = "macos")]
use super::caught::HandlerInbox as Inbox;
use super::received::ReceivedSignal;
#[cfg(target_os = "linux")]
use super::signalfd::SignalfdInbox as Inbox;

/// Proof that every signal is blocked, with the mask to go back to.
#[derive(Clone, Copy)]
pub struct BlockedSignals {
    original_mask: SigSet,
}

/// The signals that this process receives, as a queue to read from.
pub struct Signals {
    inbox: Inbox,
    blocked: BlockedSignals,
}

impl BlockedSignals {
    /// Blocks every signal.
    pub fn all() -> Result<Self> {
        // A crash of this process, such as a SEGV, is not held back by this.
        let original_mask = SigSet::all().thread_swap_mask(SigmaskHow::SIG_BLOCK)?;
        // This restores the default action. An inherited SIG_IGN would make the kernel discard a child's exit status.
        set_action(Signal::SIGCHLD, None)?;
        Ok(Self { original_mask })
    }

    /// Begins to receive signals.
    ///
    /// Each process calls it after the forks: under gVisor, an inherited descriptor reads the signals of the process
    /// that made it.
    pub fn listen(self) -> Result<Signals> {
        Ok(Signals { inbox: Inbox::open()?, blocked: self })
    }

    /// Restores the original mask.
    pub fn unblock(self) {
        let _ = self.original_mask.thread_set_mask();
    }
}

impl Signals {
    /// Lets signals end this process as usual from now on.
    pub fn release(&self) {
        if cfg!(target_os = "macos") {
            for signal in Signal::iterator().filter(|signal| *signal != Signal::SIGPIPE) {
                let _ = set_action(signal, None);
            }
        }
        self.blocked.unblock();
    }

    /// Returns a descriptor that is readable when a signal has come.
    pub fn as_fd(&self) -> BorrowedFd<'_> {
        self.inbox.as_fd()
    }

    /// Returns the next signal if one has come, without waiting.
    pub fn read(&mut self) -> Option<ReceivedSignal> {
        self.inbox.read()
    }
}

/// Raises the signal with its default action, which ends or stops this process. After a stop, it returns once the
/// process is continued.
pub fn take_default_action(signal: Signal) {
    // On macOS the signal has a handler, which is set aside meanwhile.
    let handler = if cfg!(target_os = "macos") { set_action(signal, None).ok() } else { None };
    let _ = nix::sys::signal::raise(signal)
        .and_then(|()| SigSet::from(signal).thread_swap_mask(SigmaskHow::SIG_UNBLOCK))
        .and_then(|mask| mask.thread_set_mask());
    if handler.is_some() {
        let _ = set_action(signal, handler);
    }
}

/// Sets the signal's action to `earlier`, which a previous call returned, or to the default if that is `None`. Returns
/// the action that it replaced.
fn set_action(signal: Signal, earlier: Option<SigAction>) -> nix::Result<SigAction> {
    let default = SigAction::new(SigHandler::SigDfl, SaFlags::empty(), SigSet::empty());
    // SAFETY: the default action runs no code of ours, and the other was in place before.
    #[allow(unsafe_code)]
    unsafe {
        sigaction(signal, &earlier.unwrap_or(default))
    }
}
