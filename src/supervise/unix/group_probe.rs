//! Determines whether a signal was sent to the whole process group, or only to `wrap`'s PID.
//!
//! The kernel does not tell a receiver how a signal was addressed. The probe is an idle process in the caller's
//! group, and the server's sibling. So a signal for the group or for the whole tree reaches it, and no other does.
//!
//! The keeper needs to know, because a server in that group has already had the group's signal, and must not get it
//! twice.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use anyhow::Result;
use nix::sys::signal::Signal;

use super::signals::BlockedSignals;
use crate::model::Pid;
use crate::os::unix::signal_child;

/// How far the probe may be behind, since a group's members get a signal one after the other.
const DELIVERY_TIME: Duration = Duration::from_millis(10);
/// The time within which several arrivals of one signal count as copies of a single request. The `timeout` command
/// signals both a PID and its group, and a service manager signals both the proxy and the keeper.
pub const SAME_SIGNAL_WITHIN: Duration = Duration::from_secs(1);
/// How long the keeper waits for the probe's reply. A probe that is stopped never replies.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(1);

/// The keeper's handle to the probe.
pub struct GroupProbe {
    /// The probe's PID, until the probe has been collected.
    pid: Option<Pid>,
    /// The socket to the probe, until the probe has failed to answer.
    socket: Option<UnixStream>,
    /// When the probe last reported each signal.
    reported: HashMap<Signal, Instant>,
}

impl GroupProbe {
    pub fn new(pid: Pid, socket: UnixStream) -> Self {
        let socket = match socket.set_read_timeout(Some(ANSWER_TIMEOUT)) {
            Ok(()) => Some(socket),
            // Without a timeout, `ask` could block forever.
            Err(_) => None,
        };
        Self { pid: Some(pid), socket, reported: HashMap::new() }
    }

    /// Whether a signal that `wrap` has just received went to the whole group.
    pub fn has_received(&mut self, signal: Signal) -> bool {
        if !self.is_recent(signal) {
            std::thread::sleep(DELIVERY_TIME);
        }
        self.is_recent(signal)
    }

    /// Returns when the probe last reported this signal.
    pub fn last_received(&mut self, signal: Signal) -> Option<Instant> {
        if self.ask().is_err() {
            self.socket = None;
        }
        self.reported.get(&signal).copied()
    }

    /// Records the last signals that the probe has received, and then kills and collects the probe.
    pub fn end(&mut self) {
        let _ = self.ask();
        self.socket = None;
        if let Some(pid) = self.pid.take() {
            signal_child(pid, Signal::SIGKILL);
            let _ = nix::sys::wait::waitpid(nix::unistd::Pid::from_raw(pid), None);
        }
    }

    /// Notes that the keeper has collected one of its children, whose PID may now be reused.
    pub fn note_collected(&mut self, child: Pid) {
        if self.pid == Some(child) {
            self.pid = None;
        }
    }

    fn is_recent(&mut self, signal: Signal) -> bool {
        self.last_received(signal).is_some_and(|at| at.elapsed() < SAME_SIGNAL_WITHIN)
    }

    /// Asks the probe which signals it has received since the last question, and records them.
    fn ask(&mut self) -> io::Result<()> {
        let Some(socket) = &mut self.socket else { return Ok(()) };
        let mut answer = [0; 8];
        socket.write_all(&[0])?;
        socket.read_exact(&mut answer)?;
        let received = Signal::iterator().filter(|signal| u64::from_ne_bytes(answer) & bit(*signal) != 0);
        self.reported.extend(received.map(|signal| (signal, Instant::now())));
        Ok(())
    }
}

/// The probe's main loop. For each byte from the keeper, it replies with a bit mask of the signals that have come since
/// the previous reply. It returns when the keeper has closed the socket.
pub fn serve(mut socket: UnixStream, blocked: BlockedSignals) -> Result<()> {
    // A copy of the wire here would hide the server's exit from its client.
    let null = File::options().read(true).write(true).open("/dev/null")?;
    rustix::stdio::dup2_stdin(&null)?;
    rustix::stdio::dup2_stdout(&null)?;
    rustix::stdio::dup2_stderr(&null)?;
    // Under a name with "mcpreap" in it, `pkill mcpreap` would pass for a signal to the group.
    #[cfg(target_os = "linux")]
    nix::sys::prctl::set_name(c"wrap-probe")?;
    let mut signals = blocked.listen()?;
    while socket.read_exact(&mut [0]).is_ok() {
        let mut answer = 0;
        while let Some(received) = signals.read() {
            answer |= received.for_command().map_or(0, bit);
        }
        socket.write_all(&answer.to_ne_bytes())?;
    }
    Ok(())
}

/// Returns the signal's bit in an answer.
fn bit(signal: Signal) -> u64 {
    1 << signal as u32
}
