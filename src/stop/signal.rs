//! The only sender of signals. It signals one process at a time, never a group, and only
//! after checking that the PID still belongs to the process that was looked at.
//!
//! It holds one descriptor at a time, so the number of targets is not limited by `ulimit -n`.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use nix::sys::signal::Signal;
use rustix::event::{PollFd, PollFlags};

use super::token;
use crate::model::{Pid, ProcessId, RunState};
use crate::os::{System, poll};

/// How often a process is checked where its exit cannot be watched.
const POLL_INTERVAL: Duration = Duration::from_millis(10);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Delivery {
    Sent,
    Gone,
    Denied,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wait {
    Gone,
    TimedOut,
    Interrupted,
}

pub struct Signaller<'a> {
    system: &'a dyn System,
}

impl<'a> Signaller<'a> {
    /// Fails where no signal may be sent at all.
    pub fn new(system: &'a dyn System) -> Result<Self> {
        ensure!(
            !system.vantage().foreign_table,
            "/proc belongs to another PID namespace, so its numbers mean other processes here; refusing to signal"
        );
        Ok(Self { system })
    }

    /// A stopped process is continued after TERM, since it runs its handler only then.
    pub fn signal(&self, target: ProcessId, signal: Signal) -> Delivery {
        // 0 and negative numbers address groups.
        if target.pid <= 1 {
            return Delivery::Denied;
        }
        let by_token = token::sender(signal).and_then(|send| token::send_pinned(self.system, target, send));
        match by_token.unwrap_or_else(|| self.send_by_pid(target, signal)) {
            Ok(RunState::Stopped) if signal == Signal::SIGTERM => {
                self.signal(target, Signal::SIGCONT);
                Delivery::Sent
            }
            Ok(_) => Delivery::Sent,
            Err(error) if is_no_such_process(&error) => Delivery::Gone,
            Err(_) => Delivery::Denied,
        }
    }

    /// Returns the state that the target was in.
    fn send_by_pid(&self, target: ProcessId, signal: Signal) -> io::Result<RunState> {
        // Pin first, check second: if the ticks still fit, the pidfd can only be the target's.
        let pidfd = match open_pidfd(target.pid) {
            Err(error) if is_no_such_process(&error) => return Err(error),
            pidfd => pidfd.ok(),
        };
        let run_state = token::confirm(self.system, target)?;
        send(target.pid, pidfd.as_ref(), signal).map(|()| run_state)
    }

    /// Waits until the target is dead, `deadline` passes, or `interrupt` becomes readable.
    pub fn wait(&self, target: ProcessId, deadline: Instant, interrupt: Option<BorrowedFd<'_>>) -> Wait {
        // On macOS one that has begun to exit cannot be watched, and is not yet dead.
        let (mut exit, mut timeout) = (watch_exit(target.pid).ok(), Duration::ZERO);
        loop {
            let sources = interrupt.into_iter().chain(exit.as_ref().map(AsFd::as_fd));
            let mut polled: Vec<_> = sources.map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN)).collect();
            poll(&mut polled, Some(timeout));
            let is_ready =
                |polled: Option<&PollFd<'_>>| polled.is_some_and(|polled| !polled.revents().is_empty());
            let has_exited = exit.is_some() && is_ready(polled.last());
            match self.system.run_state(target) {
                Ok(None) => return Wait::Gone,
                // Whoever has the PID now, its exit means that the target is gone too.
                Err(_) if has_exited => return Wait::Gone,
                _ if interrupt.is_some() && is_ready(polled.first()) => return Wait::Interrupted,
                // macOS announces an exit before the process can be collected.
                _ => _ = exit.take_if(|_| has_exited),
            }
            let left = deadline.saturating_duration_since(Instant::now());
            if left.is_zero() {
                return Wait::TimedOut;
            }
            timeout = if exit.is_some() { left } else { left.min(POLL_INTERVAL) };
        }
    }
}

/// Passes a signal to our own child, whose PID cannot be reused until we collect it.
#[cfg(native_backend)]
pub fn forward_to_child(child: Pid, signal: Signal) {
    if child > 1 {
        let _ = send(child, None, signal);
    }
}

fn is_no_such_process(error: &io::Error) -> bool {
    error.raw_os_error() == Some(nix::libc::ESRCH)
}

/// A descriptor that is readable once whoever has the PID now has exited.
pub fn watch_exit(pid: Pid) -> io::Result<OwnedFd> {
    #[cfg(target_os = "macos")]
    return crate::os::event_queue::EventQueue::for_exit(pid);
    #[cfg(not(target_os = "macos"))]
    open_pidfd(pid)
}

#[cfg(target_os = "linux")]
fn open_pidfd(pid: Pid) -> io::Result<OwnedFd> {
    let pid = rustix::process::Pid::from_raw(pid.max(0)).ok_or(io::ErrorKind::InvalidInput)?;
    Ok(rustix::process::pidfd_open(pid, rustix::process::PidfdFlags::empty())?)
}

#[cfg(not(target_os = "linux"))]
fn open_pidfd(_pid: Pid) -> io::Result<OwnedFd> {
    Err(io::ErrorKind::Unsupported.into())
}

/// Old kernels and container profiles refuse pidfds. Then only the check just before protects against reuse.
fn send(pid: Pid, pidfd: Option<&OwnedFd>, signal: Signal) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    if let (Some(pidfd), Some(signal)) = (pidfd, rustix::process::Signal::from_named_raw(signal as i32)) {
        match rustix::process::pidfd_send_signal(pidfd, signal) {
            Err(rustix::io::Errno::NOSYS | rustix::io::Errno::PERM) => {}
            result => return Ok(result?),
        }
    }
    #[cfg(not(target_os = "linux"))]
    let _ = pidfd;
    Ok(nix::sys::signal::kill(nix::unistd::Pid::from_raw(pid), signal)?)
}
