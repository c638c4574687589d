//! Every signal, blocked and read from a descriptor.

use std::os::fd::{AsFd, BorrowedFd};

use anyhow::Result;
use nix::sys::signal::{SigHandler, SigSet, SigmaskHow, Signal};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use nix::unistd;
use serde::{Deserialize, Serialize};

use crate::model::Pid;

pub struct Signals {
    source: SignalFd,
    original_mask: SigSet,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Received {
    number: i32,
    pub sender: Pid,
    pub is_from_terminal: bool,
    /// Every process in this group is known to have got it too.
    pub reached_group: Option<Pid>,
}

impl Signals {
    pub fn block() -> Result<Self> {
        // A fault of our own is not held back by this.
        let original_mask = SigSet::all().thread_swap_mask(SigmaskHow::SIG_BLOCK)?;
        // SAFETY: the default action runs no code of ours. An inherited SIG_IGN would discard a child's status.
        #[allow(unsafe_code)]
        unsafe { nix::sys::signal::signal(Signal::SIGCHLD, SigHandler::SigDfl) }?;
        Self::open(original_mask)
    }

    /// Under gVisor, an inherited descriptor reads the signals of the process that made it.
    pub fn after_fork(self) -> Result<Self> {
        Self::open(self.original_mask)
    }

    fn open(original_mask: SigSet) -> Result<Self> {
        let source = SignalFd::with_flags(&SigSet::all(), SfdFlags::SFD_CLOEXEC | SfdFlags::SFD_NONBLOCK)?;
        Ok(Self { source, original_mask })
    }

    pub fn unblock(&self) {
        let _ = self.original_mask.thread_set_mask();
    }

    pub fn as_fd(&self) -> BorrowedFd<'_> {
        self.source.as_fd()
    }

    pub fn read(&self) -> Option<Received> {
        let info = self.source.read_signal().ok()??;
        let number = info.ssi_signo.cast_signed();
        let is_from_terminal = info.ssi_code == nix::libc::SI_KERNEL;
        // A terminal signals its whole foreground group, but tells only the session's leader of a hang-up.
        let is_hang_up = matches!(number, nix::libc::SIGHUP | nix::libc::SIGCONT)
            && unistd::getsid(None) == Ok(unistd::getpid());
        let reached_group = (is_from_terminal && !is_hang_up).then(|| unistd::getpgrp().as_raw());
        Some(Received { number, sender: info.ssi_pid.cast_signed(), is_from_terminal, reached_group })
    }
}

impl Received {
    /// `None` for one that is only about its receiver, and for a real-time signal.
    pub fn for_command(self) -> Option<Signal> {
        Signal::try_from(self.number)
            .ok()
            .filter(|signal| !matches!(signal, Signal::SIGCHLD | Signal::SIGPIPE))
    }
}

pub fn take_default_action(signal: Signal) {
    let only = SigSet::from(signal);
    let _ = nix::sys::signal::raise(signal)
        .and_then(|()| only.thread_unblock())
        .and_then(|()| only.thread_block());
}
