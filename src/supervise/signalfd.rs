//! On Linux, signals stay blocked and are read from a descriptor.

use std::os::fd::{AsFd, BorrowedFd};

use anyhow::Result;
use nix::sys::signal::SigSet;
use nix::sys::signalfd::{SfdFlags, SignalFd};

use super::received::Received;

pub struct Queued(SignalFd);

impl Queued {
    pub fn open() -> Result<Self> {
        Ok(Self(SignalFd::with_flags(&SigSet::all(), SfdFlags::SFD_CLOEXEC | SfdFlags::SFD_NONBLOCK)?))
    }

    pub fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }

    pub fn read(&mut self) -> Option<Received> {
        let info = self.0.read_signal().ok()??;
        let is_from_terminal = info.ssi_code == nix::libc::SI_KERNEL;
        Some(Received::new(info.ssi_signo.cast_signed(), info.ssi_pid.cast_signed(), is_from_terminal))
    }
}
