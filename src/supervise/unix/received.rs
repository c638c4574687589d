//! One signal, and what is known of where it came from. The keeper decides from that whether to forward it.

use nix::sys::signal::Signal;
use nix::unistd;
use serde::{Deserialize, Serialize};

use crate::model::Pid;

/// A signal that the proxy, the keeper or the probe has received.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct ReceivedSignal {
    number: i32,
    pub sender: Pid,
    /// The terminal sent the signal, as it does for Ctrl-C.
    pub is_from_terminal: bool,
    /// The process group whose every member is known to have got the signal too.
    pub reached_group: Option<Pid>,
}

impl ReceivedSignal {
    pub fn new(number: i32, sender: Pid, is_from_terminal: bool) -> Self {
        // A terminal signals its whole foreground group, but tells only the session's leader of a hang-up.
        let is_hang_up = matches!(number, nix::libc::SIGHUP | nix::libc::SIGCONT)
            && unistd::getsid(None) == Ok(unistd::getpid());
        let went_to_group = is_from_terminal && !is_hang_up;
        let reached_group = if went_to_group { Some(unistd::getpgrp().as_raw()) } else { None };
        Self { number, sender, is_from_terminal, reached_group }
    }

    /// Returns the signal, if it is one to pass on to the command. CHLD and PIPE are only about their receiver, and
    /// real-time signals are not passed on.
    pub fn for_command(self) -> Option<Signal> {
        Signal::try_from(self.number)
            .ok()
            .filter(|signal| !matches!(signal, Signal::SIGCHLD | Signal::SIGPIPE))
    }
}
