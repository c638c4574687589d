//! The signals, waits and terminal times that the Unix back ends share.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags};

use super::control::Wait;
use super::interrupt::Interrupt;
use super::poll::poll;
use super::system::System;
use crate::model::{Pid, ProcessId};

/// How often a process is checked where its exit cannot be watched.
const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// Pins a process by a pidfd, where the system has them.
#[cfg(any(target_os = "linux", feature = "portable"))]
pub fn pin(pid: Pid) -> Option<Box<dyn super::control::PinnedProcess>> {
    #[cfg(target_os = "linux")]
    return super::pidfd::pin(pid);
    #[cfg(not(target_os = "linux"))]
    Some(Box::new(super::bare_pid::BarePid(pid)))
}

/// Signals a child of this process, whose PID cannot be reused until it is collected.
#[cfg(native_backend)]
pub fn signal_child(child: Pid, signal: nix::sys::signal::Signal) {
    if child > 1 {
        let _ = nix::sys::signal::kill(nix::unistd::Pid::from_raw(child), signal);
    }
}

/// Opens a descriptor that is readable once the process that has the PID now has exited.
#[cfg_attr(not(native_backend), allow(unused_variables, reason = "no such descriptor is known there"))]
pub fn watch_exit(pid: Pid) -> io::Result<OwnedFd> {
    #[cfg(target_os = "linux")]
    return Ok(super::pidfd::open(pid)?);
    #[cfg(target_os = "macos")]
    return super::event_queue::EventQueue::for_exit(pid);
    #[cfg(not(native_backend))]
    Err(io::ErrorKind::Unsupported.into())
}

/// Implements `ProcessControl::wait_for_exit` with one descriptor, so that `ulimit -n` does not limit a sweep.
pub fn wait_for_exit(
    system: &dyn System,
    process: ProcessId,
    deadline: Instant,
    interrupt: Option<&Interrupt>,
) -> Wait {
    // On macOS a process that has begun to exit cannot be watched, and is not yet dead.
    let mut exit_fd = watch_exit(process.pid).ok();
    // The first round does not wait: the PID may have been reused before `watch_exit`, which then watches another
    // process.
    let mut timeout = Duration::ZERO;
    loop {
        let sources = exit_fd.as_ref().map(AsFd::as_fd).into_iter().chain(interrupt.map(Interrupt::as_fd));
        let mut polled: Vec<_> = sources.map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN)).collect();
        poll(&mut polled, Some(timeout));
        let has_exited = exit_fd.is_some() && !polled[0].revents().is_empty();
        match system.run_state(process) {
            Ok(None) => return Wait::Gone,
            // The watched process was this one or a later one with its PID. Either way this one is gone.
            Err(_) if has_exited => return Wait::Gone,
            _ => {}
        }
        if interrupt.is_some_and(Interrupt::has_happened) {
            return Wait::Interrupted;
        }
        if has_exited {
            // macOS announces an exit before the process is a zombie. The descriptor stays readable, so the remaining
            // rounds sleep for `POLL_INTERVAL` instead.
            exit_fd = None;
        }
        let left = deadline.saturating_duration_since(Instant::now());
        if left.is_zero() {
            return Wait::TimedOut;
        }
        timeout = if exit_fd.is_some() { left } else { left.min(POLL_INTERVAL) };
    }
}

/// Returns the time since a terminal's last input. The kernel keeps that as the device's access time, on Linux in
/// steps of 8 s.
#[cfg(any(native_backend, test))]
pub fn time_since_input(terminal: &std::path::Path) -> Option<Duration> {
    let last_input = terminal.metadata().ok()?.accessed().ok()?;
    // The access time is in the future after the clock has been set back.
    Some(last_input.elapsed().unwrap_or_default())
}
