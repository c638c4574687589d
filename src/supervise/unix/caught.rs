//! The source of `Signals` on macOS, which has no signalfd.
//!
//! Only a signal handler learns the sender's PID there. So handlers catch the signals, and make a socket readable.

#![cfg_attr(not(target_os = "macos"), allow(dead_code, reason = "elsewhere only its tests use it"))]

use std::collections::VecDeque;
use std::fs::File;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;

use anyhow::Result;
use nix::libc::siginfo_t;
use nix::sys::signal::{SigSet, Signal};
use signal_hook::iterator::backend::SignalDelivery;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;

use super::received::ReceivedSignal;
use crate::model::{FdTarget, Pid};
use crate::os::{self, System};

/// The signals that handlers have caught. The public methods are those of `Signals`.
pub struct HandlerInbox {
    delivery: SignalDelivery<UnixStream, WithRawSiginfo>,
    unread: VecDeque<ReceivedSignal>,
}

impl HandlerInbox {
    /// Catches every signal that can safely be caught.
    pub fn open() -> Result<Self> {
        use Signal::{SIGBUS, SIGFPE, SIGILL, SIGKILL, SIGPIPE, SIGSEGV, SIGSTOP, SIGTRAP};
        // KILL and STOP cannot be caught, and PIPE is never forwarded. After a fault such as SEGV, a handler would
        // return to the faulting instruction. All of these that can be blocked stay blocked.
        let uncaught = [SIGKILL, SIGSTOP, SIGPIPE, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP];
        Self::only(Signal::iterator().filter(|signal| !uncaught.contains(signal)).collect())
    }

    /// Installs handlers for these signals, and unblocks them.
    fn only(signals: SigSet) -> Result<Self> {
        let (readable, writable) = UnixStream::pair()?;
        let numbers = signals.iter().map(|signal| signal as i32);
        let delivery = SignalDelivery::with_pipe(readable, writable, WithRawSiginfo, numbers)?;
        signals.thread_unblock()?;
        Ok(Self { delivery, unread: VecDeque::new() })
    }

    pub fn as_fd(&self) -> BorrowedFd<'_> {
        self.delivery.get_read().as_fd()
    }

    pub fn read(&mut self) -> Option<ReceivedSignal> {
        self.unread.extend(self.delivery.pending().map(|info| received(&info)));
        self.unread.pop_front()
    }
}

fn received(info: &siginfo_t) -> ReceivedSignal {
    // SAFETY: on macOS this is a plain field, and elsewhere any bits are a valid number.
    #[allow(unsafe_code)]
    let sender = unsafe { info.si_pid() };
    ReceivedSignal::new(info.si_signo, sender, is_from_terminal(info.si_signo, sender))
}

/// Whether the signal seems to come from the terminal.
///
/// macOS does not mark a terminal's signal. It names whoever wrote the key to the terminal as the sender.
fn is_from_terminal(number: i32, sender: Pid) -> bool {
    use Signal::{SIGINT, SIGQUIT, SIGTSTP, SIGTTIN, SIGTTOU, SIGWINCH};
    let is_in_foreground = || {
        let terminal = File::open("/dev/tty").ok()?;
        Some(rustix::termios::tcgetpgrp(terminal).ok()? == rustix::process::getpgrp())
    };
    match Signal::try_from(number) {
        Ok(SIGINT | SIGQUIT | SIGTSTP | SIGWINCH) if is_in_foreground() == Some(true) => {
            os::open_own().is_none_or(|system| may_serve_terminal(sender, system.as_ref()))
        }
        Ok(SIGTTIN | SIGTTOU) => is_in_foreground() == Some(false),
        _ => false,
    }
}

/// Whether the sender may hold the master side of a terminal, as a terminal emulator does.
///
/// A live sender whose descriptors cannot be read is another user's, and may be sshd. A sender that has exited is taken
/// for a command such as `kill`. A sender of 0 means that the kernel does not know who sent the signal.
fn may_serve_terminal(sender: Pid, system: &dyn System) -> bool {
    match system.descriptors(sender) {
        Some(held) => held.0.iter().any(|descriptor| descriptor.fd_target == FdTarget::TerminalMaster),
        None => {
            sender != 0
                && system.stat(sender).is_ok_and(|stat| stat.is_some_and(|stat| system.is_alive(stat.id)))
        }
    }
}

#[cfg(test)]
mod tests {
    use rustix::event::{PollFd, PollFlags};

    use super::*;
    use crate::tests::macos_model::{LAUNCHD, Mac};

    #[test]
    fn a_caught_signal_wakes_a_poll_and_names_its_sender() {
        let mut caught = HandlerInbox::only(Signal::SIGURG.into()).unwrap();
        assert!(caught.read().is_none());
        nix::sys::signal::kill(nix::unistd::getpid(), Signal::SIGURG).unwrap();
        while rustix::event::poll(&mut [PollFd::new(&caught.as_fd(), PollFlags::IN)], None).is_err() {}
        let received = caught.read().unwrap();
        assert_eq!(
            (received.for_command(), received.sender, received.is_from_terminal),
            (Some(Signal::SIGURG), os::own_pid(), false)
        );
        assert!(caught.read().is_none());
    }

    #[test]
    fn only_a_holder_of_a_terminal_passes_for_the_keyboard() {
        let mac = Mac::new();
        let [emulator, sshd, shell, kill] =
            ["Terminal", "sshd", "zsh", "kill"].map(|name| mac.start(LAUNCHD, name));
        mac.open_device(emulator, 5, "/dev/ptmx");
        mac.change(sshd, |process| process.uid += 1);
        mac.exit(kill);
        let system = mac.open();
        let verdicts = [emulator, sshd, shell, kill, 0].map(|sender| may_serve_terminal(sender, &system));
        assert_eq!(verdicts, [true, true, false, false, false]);
    }
}
