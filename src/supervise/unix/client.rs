//! Tells when the client of a wrapped server has left: it has closed its endpoint of the wire, or has died.
//!
//! The client is the host that started `wrap`. Once it has left, the server may read its last requests, and then has
//! the linger time to exit by itself. After that, `wrap` ends its tree.

use std::collections::HashMap;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec};

use super::keeper::Keeper;
use crate::model::{Endpoint, FdTarget, Handle, Pid, ProcessId, Wires};
use crate::os::event_queue::EventQueue;
use crate::os::unix::watch_exit;
use crate::os::{self, System, own_pid};
use crate::supervise::wakeup::{Cause, Wakeup};

/// How often stdin is checked for unread requests. The kernel has no event for a drained pipe.
const DRAIN_CHECK_INTERVAL: Duration = Duration::from_millis(50);
/// How often the client is checked where no descriptor reports its death, as without pidfds.
const CLIENT_CHECK_INTERVAL: Duration = Duration::from_millis(500);
/// How many ancestors are searched for the client.
const MAX_ANCESTORS: usize = 8;

// The events that poll must be asked for, so that it reports a hang-up of an input or an output. macOS reports one
// only for a direction that it was asked about.
#[cfg(target_os = "linux")]
const INPUT_EVENTS: PollFlags = PollFlags::RDHUP;
#[cfg(target_os = "linux")]
const OUTPUT_EVENTS: PollFlags = PollFlags::empty();
#[cfg(target_os = "macos")]
const INPUT_EVENTS: PollFlags = PollFlags::IN;
#[cfg(target_os = "macos")]
const OUTPUT_EVENTS: PollFlags = PollFlags::OUT;

/// The MCP client that started `wrap`.
pub struct Client {
    /// The client's process, with the back end that can check it. `None` if it was not found.
    process: Option<(Arc<dyn System>, ProcessId)>,
    /// A descriptor that becomes readable when that process exits.
    exit: Option<OwnedFd>,
}

/// Returns the number by which the kernel identifies the pipe or socket on this process's stdin. Returns `None` for any
/// other stdin, and on a system that soon reuses these numbers.
pub fn stdin_handle(system: &dyn System) -> Option<Handle> {
    if !system.capabilities().unique_handles {
        return None;
    }
    Some(system.stdin(system.pid_view().own_pid?)?.endpoint()?.handle())
}

impl Client {
    /// Finds the client among the proxy's ancestors.
    pub fn find(keeper: &Keeper) -> Self {
        let process = os::open_own().and_then(|system| {
            find_client_process(keeper.caller, system.as_ref()).map(|client| (system, client))
        });
        // `PR_SET_PDEATHSIG` would not do: it fires when the forking thread exits, even if its process lives on.
        let exit = process.as_ref().and_then(|(_, client)| watch_exit(client.pid).ok());
        Self { process, exit }
    }

    /// Waits until the server has exited, has had a TERM, or has outlived its client by `linger`.
    pub fn wait_for_shutdown(&self, keeper: &mut Keeper, linger: Duration, drain_timeout: Duration) -> Cause {
        match self.await_linger(keeper, linger, drain_timeout) {
            Ok(()) => Cause::ClientLeft,
            Err(cause) => cause,
        }
    }

    /// Waits for the client to leave, for the server to read its last requests, and then for `linger`.
    fn await_linger(
        &self,
        keeper: &mut Keeper,
        linger: Duration,
        drain_timeout: Duration,
    ) -> Result<(), Cause> {
        self.await_leaving(keeper)?;
        await_drain(keeper, drain_timeout)?;
        wait(keeper, &[], Some(linger))
    }

    /// Waits until the client has died or has hung up on stdin.
    fn await_leaving(&self, keeper: &mut Keeper) -> Result<(), Cause> {
        let stdin = std::io::stdin();
        // Only macOS has an event queue (kqueue). It reports the hang-up of stdin there.
        let queue = EventQueue::open().ok().filter(|queue| queue.watch_hang_up(0).is_ok());
        let mut watched = Vec::new();
        if let Some(exit) = &self.exit {
            watched.push((exit.as_fd(), PollFlags::IN));
        }
        if let Some(queue) = &queue {
            watched.push((queue.as_fd(), PollFlags::IN));
        } else if cfg!(target_os = "linux") {
            // Asking for no data event means that traffic on the wire never wakes us.
            watched.push((stdin.as_fd(), INPUT_EVENTS));
        }
        let needs_timer = self.process.is_some() && self.exit.is_none();
        let timeout = if needs_timer { Some(CLIENT_CHECK_INTERVAL) } else { None };
        while !self.has_died() && !input_has_hung_up(stdin.as_fd()) {
            wait(keeper, &watched, timeout)?;
            if let Some(queue) = &queue {
                queue.clear();
            }
        }
        Ok(())
    }

    fn has_died(&self) -> bool {
        if let Some(exit) = &self.exit
            && !poll_now(exit.as_fd(), PollFlags::IN).is_empty()
        {
            return true;
        }
        let Some((system, client)) = &self.process else { return false };
        matches!(system.run_state(*client), Ok(None))
    }
}

/// Waits for the server to read the requests that were still unread at the hang-up.
///
/// It gives up when nobody reads stdout any more, or when the server has read nothing for `timeout`.
fn await_drain(keeper: &mut Keeper, timeout: Duration) -> Result<(), Cause> {
    let (stdin, stdout) = (std::io::stdin(), std::io::stdout());
    let mut unread = u64::MAX;
    let mut last_progress = Instant::now();
    while unread > 0
        && input_has_hung_up(stdin.as_fd())
        && !output_has_hung_up(stdout.as_fd())
        && last_progress.elapsed() < timeout
    {
        let now_unread = rustix::io::ioctl_fionread(&stdin).unwrap_or(0);
        if now_unread < unread {
            unread = now_unread;
            last_progress = Instant::now();
        } else {
            wait(keeper, &[], Some(DRAIN_CHECK_INTERVAL))?;
        }
    }
    Ok(())
}

/// Waits until one of `watched` is ready or `timeout` has passed. Returns `Err` if a TERM has come or the server has
/// exited, so that `?` skips the remaining waits.
fn wait(
    keeper: &mut Keeper,
    watched: &[(BorrowedFd<'_>, PollFlags)],
    timeout: Option<Duration>,
) -> Result<(), Cause> {
    let until = timeout.map(|timeout| Instant::now() + timeout);
    loop {
        match keeper.next_wakeup_watching(watched, until) {
            Wakeup::Terminate => return Err(Cause::Terminated),
            Wakeup::Exited => return Err(Cause::ServerExited),
            Wakeup::Interrupted => {}
            Wakeup::Ready | Wakeup::Timeout => return Ok(()),
        }
    }
}

/// Returns the nearest ancestor that holds the far endpoint of stdin, or the parent if stdin is no pipe or socket.
///
/// The parent itself may be only a launcher, or a process that passed on someone else's pipes. Its death must not count
/// as the client's.
fn find_client_process(parent: Pid, system: &dyn System) -> Option<ProcessId> {
    let parent = system.stat(parent).ok()??;
    let own = system.descriptors(system.pid_view().own_pid?)?;
    let Some(input) = own.get(0).and_then(FdTarget::endpoint) else { return Some(parent.id) };
    let far_endpoint = far_endpoint_of_stdin(input, system)?;
    let holds_far_endpoint = |pid| {
        system.descriptors(pid).is_some_and(|held| held.endpoints().any(|endpoint| endpoint == far_endpoint))
    };
    let ancestors = std::iter::successors(Some(parent), |stat| system.stat(stat.parent).ok()?);
    ancestors.take(MAX_ANCESTORS).map(|stat| stat.id).find(|ancestor| holds_far_endpoint(ancestor.pid))
}

/// Returns the endpoint that writes to `input`, which is this process's stdin.
fn far_endpoint_of_stdin(input: Endpoint, system: &dyn System) -> Option<Endpoint> {
    // A pipe's endpoint names its peer. For a socket, the kernel has to be asked.
    let mut holders = HashMap::new();
    if let Endpoint::Socket(handle) = input {
        holders.insert(handle, (own_pid(), 0));
    }
    Wires { sockets: system.sockets(&holders), ..Wires::default() }.far_endpoint(input)
}

/// Returns the descriptor's events, without waiting.
fn poll_now(fd: BorrowedFd<'_>, asked: PollFlags) -> PollFlags {
    let mut polled = [PollFd::new(&fd, asked)];
    let _ = rustix::event::poll(&mut polled, Some(&Timespec::default()));
    polled[0].revents()
}

/// Whether poll reports a hang-up or an error. `NVAL` is neither: macOS calls a device that it cannot poll invalid,
/// though it is open.
fn reports_hang_up(fd: BorrowedFd<'_>, asked: PollFlags) -> bool {
    let ignored = PollFlags::IN | PollFlags::OUT | PollFlags::NVAL;
    !poll_now(fd, asked).difference(ignored).is_empty()
}

fn input_has_hung_up(input: BorrowedFd<'_>) -> bool {
    reports_hang_up(input, INPUT_EVENTS)
}

/// Whether nobody reads the output any more. A peer that has only finished sending still reads.
fn output_has_hung_up(output: BorrowedFd<'_>) -> bool {
    reports_hang_up(output, OUTPUT_EVENTS)
}
