//! One signal, and what is known of where it came from.

use nix::sys::signal::Signal;
use nix::unistd;
use serde::{Deserialize, Serialize};

use crate::model::Pid;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Received {
    number: i32,
    pub sender: Pid,
    pub is_from_terminal: bool,
    /// Every process in this group is known to have got it too.
    pub reached_group: Option<Pid>,
}

impl Received {
    pub fn new(number: i32, sender: Pid, is_from_terminal: bool) -> Self {
        // A terminal signals its whole foreground group, but tells only the session's leader of a hang-up.
        let is_hang_up = matches!(number, nix::libc::SIGHUP | nix::libc::SIGCONT)
            && unistd::getsid(None) == Ok(unistd::getpid());
        let reached_group = (is_from_terminal && !is_hang_up).then(|| unistd::getpgrp().as_raw());
        Self { number, sender, is_from_terminal, reached_group }
    }

    /// `None` for one that is only about its receiver, and for a real-time signal.
    pub fn for_command(self) -> Option<Signal> {
        Signal::try_from(self.number)
            .ok()
            .filter(|signal| !matches!(signal, Signal::SIGCHLD | Signal::SIGPIPE))
    }
}
