//! The process that the caller started. It passes signals to the keeper, and stops and exits as the command does.

use std::fs::File;

use anyhow::{Result, bail};
use nix::sys::signal::Signal;
use rustix::event::{PollFd, PollFlags};
use rustix::process::{WaitOptions, WaitStatus};

use super::link::{Link, Message};
use super::signals::{Signals, take_default_action};
use crate::model::{Pid, RunState};
use crate::os;

pub struct Front {
    keeper: Pid,
    link: Link,
    signals: Signals,
    was_asked_to_stop: bool,
    /// The user pressed Ctrl-C.
    was_interrupted: bool,
}

impl Front {
    pub fn new(keeper: Pid, link: Link, signals: Signals) -> Self {
        Self { keeper, link, signals, was_asked_to_stop: false, was_interrupted: false }
    }

    /// Returns the keeper's exit status.
    pub fn serve(mut self) -> Result<i32> {
        let ended = self.await_keeper();
        let Some(status) = ended.exit_status() else {
            self.signals.release();
            bail!("the keeper (PID {}) was killed, so the command may run on unsupervised", self.keeper);
        };
        // The keeper's exit can be collected before the signal that caused it has been read.
        self.relay_signals();
        // A shell abandons its script after Ctrl-C only if its child died of it, as the command did.
        if self.was_interrupted && status == 128 + Signal::SIGINT as i32 {
            take_default_action(Signal::SIGINT);
        }
        Ok(status)
    }

    fn await_keeper(&mut self) -> WaitStatus {
        loop {
            let sources = self.link.as_fd().into_iter().chain([self.signals.as_fd()]);
            let mut polled: Vec<_> = sources.map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN)).collect();
            let _ = rustix::event::poll(&mut polled, None);
            // Read first, so that the signal behind a stop is known by the time the stop is handled.
            let message = self.link.receive();
            self.relay_signals();
            match message {
                Some(Message::Stopped { command, signal }) => self.stop_with(command, signal),
                Some(Message::ReleaseOutput) => release_output(),
                Some(Message::Signal(_)) | None => {}
            }
            // As a container's init, or after an `exec`, it has other children too.
            while let Ok(Some((pid, status))) = rustix::process::wait(WaitOptions::NOHANG) {
                if pid.as_raw_pid() == self.keeper {
                    return status;
                }
            }
        }
    }

    fn relay_signals(&mut self) {
        while let Some(received) = self.signals.read() {
            match received.for_command() {
                Some(Signal::SIGTSTP | Signal::SIGTTIN | Signal::SIGTTOU) => self.was_asked_to_stop = true,
                Some(Signal::SIGCONT) => self.was_asked_to_stop = false,
                Some(Signal::SIGINT) => self.was_interrupted |= received.is_from_terminal,
                Some(_) => {}
                None => continue,
            }
            self.link.send(&Message::Signal(received));
        }
    }

    /// A shell sees only us, so its job stops when we do. Without a shell nobody would continue us.
    fn stop_with(&mut self, command: Pid, signal: i32) {
        let Ok(signal) = Signal::try_from(signal) else { return };
        let is_wanted = std::mem::take(&mut self.was_asked_to_stop) || is_job_control(signal);
        if is_wanted && !runs_again(command) {
            take_default_action(signal);
        }
    }
}

/// A full-screen program reads Ctrl-Z as a key and stops itself.
fn is_job_control(signal: Signal) -> bool {
    let Ok(terminal) = File::open("/dev/tty") else { return false };
    signal != Signal::SIGSTOP || rustix::termios::tcgetpgrp(terminal) == Ok(rustix::process::getpid())
}

/// The job can be continued while the news of its stop is still on the way.
fn runs_again(command: Pid) -> bool {
    let Some(system) = os::open_own() else { return false };
    system.stat(command).is_ok_and(|stat| stat.is_none_or(|stat| stat.run_state != RunState::Stopped))
}

pub fn release_output() {
    let _ = File::options().write(true).open("/dev/null").map(rustix::stdio::dup2_stdout);
}
