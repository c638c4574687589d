//! The proxy, which is the process that the caller started. It passes signals to the keeper, and stops and exits as
//! the command does.

use std::fs::File;

use anyhow::{Result, bail};
use nix::sys::signal::Signal;
use rustix::event::{PollFd, PollFlags};
use rustix::process::{WaitOptions, WaitStatus};

use super::channel::{Channel, Message};
use super::signals::{Signals, take_default_action};
use crate::model::{Pid, RunState};
use crate::os;

/// The state of the proxy process.
pub struct SignalProxy {
    keeper: Pid,
    channel: Channel,
    signals: Signals,
    /// A TSTP, TTIN or TTOU has come, and no CONT since.
    was_asked_to_stop: bool,
    /// The user pressed Ctrl-C.
    was_interrupted: bool,
}

impl SignalProxy {
    pub fn new(keeper: Pid, channel: Channel, signals: Signals) -> Self {
        Self { keeper, channel, signals, was_asked_to_stop: false, was_interrupted: false }
    }

    /// Relays signals until the keeper exits, and returns the keeper's exit status.
    pub fn serve(mut self) -> Result<i32> {
        let Some(status) = self.await_keeper().exit_status() else {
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

    /// Handles signals and the keeper's messages until the keeper has died.
    fn await_keeper(&mut self) -> WaitStatus {
        loop {
            let sources = self.channel.as_fd().into_iter().chain([self.signals.as_fd()]);
            let mut polled: Vec<_> = sources.map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN)).collect();
            let _ = rustix::event::poll(&mut polled, None);
            // Read first, so that the signal behind a stop is known by the time the stop is handled.
            let message = self.channel.receive();
            self.relay_signals();
            match message {
                Some(Message::Stopped { command, signal }) => self.stop_with(command, signal),
                Some(Message::ReleaseOutput) => release_output(),
                Some(Message::Signal(_)) | None => {}
            }
            // As a container's init, or after an `exec`, the proxy has other children too.
            while let Ok(Some((pid, status))) = rustix::process::wait(WaitOptions::NOHANG) {
                if pid.as_raw_pid() == self.keeper {
                    return status;
                }
            }
        }
    }

    /// Sends the keeper each signal that has come for the command.
    fn relay_signals(&mut self) {
        while let Some(received) = self.signals.read() {
            match received.for_command() {
                Some(Signal::SIGTSTP | Signal::SIGTTIN | Signal::SIGTTOU) => self.was_asked_to_stop = true,
                Some(Signal::SIGCONT) => self.was_asked_to_stop = false,
                Some(Signal::SIGINT) => self.was_interrupted |= received.is_from_terminal,
                Some(_) => {}
                None => continue,
            }
            self.channel.send(&Message::Signal(received));
        }
    }

    /// Stops this process with the signal that has stopped the command, if that was job control.
    ///
    /// A shell sees only the proxy, so the shell's job stops only when the proxy does. Other stops are not copied,
    /// since nobody would continue the proxy.
    fn stop_with(&mut self, command: Pid, signal: i32) {
        let Ok(signal) = Signal::try_from(signal) else { return };
        let is_wanted = std::mem::take(&mut self.was_asked_to_stop) || is_job_control(signal);
        if is_wanted && !is_no_longer_stopped(command) {
            take_default_action(signal);
        }
    }
}

/// Whether the command's stop is job control although the proxy got no stop signal, as when a full-screen program reads
/// Ctrl-Z as a key and stops itself.
///
/// There must be a controlling terminal. For SIGSTOP, the proxy must also lead that terminal's foreground group.
fn is_job_control(signal: Signal) -> bool {
    let Ok(terminal) = File::open("/dev/tty") else { return false };
    signal != Signal::SIGSTOP || rustix::termios::tcgetpgrp(terminal) == Ok(rustix::process::getpid())
}

/// Whether the command runs again or is gone. It may have been continued before `Message::Stopped` has arrived.
fn is_no_longer_stopped(command: Pid) -> bool {
    let Some(system) = os::open_own() else { return false };
    system.stat(command).is_ok_and(|stat| stat.is_none_or(|stat| stat.run_state != RunState::Stopped))
}

/// Points this process's stdout at /dev/null, so that it does not hold the reader's EOF back.
pub fn release_output() {
    let _ = File::options().write(true).open("/dev/null").map(rustix::stdio::dup2_stdout);
}
