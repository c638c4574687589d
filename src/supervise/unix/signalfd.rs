//! The source of `Signals` on Linux, where signals stay blocked and are read from a signalfd.

use std::os::fd::{AsFd, BorrowedFd};

use anyhow::Result;
use nix::sys::signal::SigSet;
use nix::sys::signalfd::{SfdFlags, SignalFd};

use super::received::ReceivedSignal;

/// A signalfd for all signals. The methods are those of `Signals`.
pub struct SignalfdInbox(SignalFd);

impl SignalfdInbox {
    pub fn open() -> Result<Self> {
        Ok(Self(SignalFd::with_flags(&SigSet::all(), SfdFlags::SFD_CLOEXEC | SfdFlags::SFD_NONBLOCK)?))
    }

    pub fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }

    pub fn read(&mut self) -> Option<ReceivedSignal> {
        let info = self.0.read_signal().ok()??;
        // A terminal's signal, such as the INT of Ctrl-C, has this code. A signal from `kill` has `SI_USER`.
        let is_from_terminal = info.ssi_code == nix::libc::SI_KERNEL;
        Some(ReceivedSignal::new(info.ssi_signo.cast_signed(), info.ssi_pid.cast_signed(), is_from_terminal))
    }
}
