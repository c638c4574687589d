//! The client's side of `wrap`: its end of the wire, and its process.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec};

use super::keeper::{Keeper, Wakeup};
use crate::model::{End, Opened, Pid, ProcessId, Wires};
use crate::os::event_queue::EventQueue;
use crate::os::{self, System, own_pid};
use crate::stop::signal::watch_exit;

/// The kernel has no event for a drained pipe, nor for a process's death without pidfds.
const DRAIN_CHECK: Duration = Duration::from_millis(50);
const CLIENT_CHECK: Duration = Duration::from_millis(500);
const MAX_LAUNCHERS: usize = 8;

/// What poll must be asked about an input and an output to report a hang-up. macOS reports one only
/// for a direction that it was asked about.
#[cfg(target_os = "linux")]
const ABOUT: (PollFlags, PollFlags) = (PollFlags::RDHUP, PollFlags::empty());
#[cfg(target_os = "macos")]
const ABOUT: (PollFlags, PollFlags) = (PollFlags::IN, PollFlags::OUT);

pub struct Client {
    process: Option<(Arc<dyn System>, ProcessId)>,
    exit: Option<OwnedFd>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Terminated,
    ServerExited,
    ClientLeft,
}

pub fn stdin_end(system: &dyn System) -> Option<End> {
    system.descriptors(system.vantage().own_pid?)?.get(0)?.end()
}

impl Client {
    /// `parent` is the PID of the front's parent, from before the server was started.
    pub fn find(parent: Pid) -> Self {
        let process = os::open_own()
            .and_then(|system| client_above(parent, system.as_ref()).map(|client| (system, client)));
        // This follows the whole process. A parent-death signal would fire when the thread that forked us exits.
        let exit = process.as_ref().and_then(|(_, client)| watch_exit(client.pid).ok());
        Self { process, exit }
    }

    /// Returns when it is time to end the server's tree.
    pub fn outlast(&self, keeper: &mut Keeper, linger: Duration, patience: Duration) -> Cause {
        let left = self.await_leaving(keeper).and_then(|()| await_drain(keeper, patience));
        left.and_then(|()| wait(keeper, &[], Some(linger))).err().unwrap_or(Cause::ClientLeft)
    }

    fn await_leaving(&self, keeper: &mut Keeper) -> Result<(), Cause> {
        let stdin = std::io::stdin();
        let queue = EventQueue::open().ok().filter(|queue| queue.watch_hang_up(0).is_ok());
        let exit = self.exit.as_ref().map(AsFd::as_fd);
        let mut watched = Vec::from_iter(exit.map(|exit| (exit, PollFlags::IN)));
        watched.extend(match &queue {
            Some(queue) => Some((queue.as_fd(), PollFlags::IN)),
            // Asking for no data event means that traffic on the wire never wakes us.
            None => cfg!(target_os = "linux").then(|| (stdin.as_fd(), ABOUT.0)),
        });
        let check = (self.process.is_some() && exit.is_none()).then_some(CLIENT_CHECK);
        while !self.has_died() && !has_hung_up(stdin.as_fd()) {
            wait(keeper, &watched, check)?;
            queue.iter().for_each(EventQueue::clear);
        }
        Ok(())
    }

    fn has_died(&self) -> bool {
        self.exit.as_ref().is_some_and(|exit| !poll_now(exit.as_fd(), PollFlags::IN).is_empty())
            || self
                .process
                .as_ref()
                .is_some_and(|(system, client)| matches!(system.run_state(*client), Ok(None)))
    }
}

/// A hang-up can come while requests are unread. They are worth answering while someone reads and the server gets on.
fn await_drain(keeper: &mut Keeper, patience: Duration) -> Result<(), Cause> {
    let (stdin, stdout) = (std::io::stdin(), std::io::stdout());
    let (mut unread, mut last_progress) = (u64::MAX, Instant::now());
    while unread > 0
        && has_hung_up(stdin.as_fd())
        && !has_hung_up_fully(stdout.as_fd())
        && last_progress.elapsed() < patience
    {
        let now_unread = rustix::io::ioctl_fionread(&stdin).unwrap_or(0);
        if now_unread < unread {
            (unread, last_progress) = (now_unread, Instant::now());
        } else {
            wait(keeper, &[], Some(DRAIN_CHECK))?;
        }
    }
    Ok(())
}

/// `Err` cuts all further waiting short.
fn wait(
    keeper: &mut Keeper,
    watched: &[(BorrowedFd<'_>, PollFlags)],
    span: Option<Duration>,
) -> Result<(), Cause> {
    let until = span.map(|span| Instant::now() + span);
    loop {
        match keeper.next(watched, until) {
            Wakeup::Terminate => return Err(Cause::Terminated),
            Wakeup::Exited => return Err(Cause::ServerExited),
            Wakeup::Interrupted => {}
            Wakeup::Ready | Wakeup::Timeout => return Ok(()),
        }
    }
}

/// The nearest ancestor that holds the other end of the wire, or without a wire the parent.
/// The death of a launcher, or of a helper that handed us someone else's pipes, is not the client's.
fn client_above(parent: Pid, system: &dyn System) -> Option<ProcessId> {
    let parent = system.stat(parent).ok()??;
    let own = system.descriptors(system.vantage().own_pid?)?;
    let Some(input) = own.get(0).and_then(Opened::end) else { return Some(parent.id) };
    let socket = if let End::Socket(handle) = input { Some((handle, (own_pid(), 0))) } else { None };
    let far_end = Wires { sockets: system.sockets(&socket.into_iter().collect()), ..Wires::default() }
        .far_end(input)?;
    let mut ancestors =
        std::iter::successors(Some(parent), |stat| system.stat(stat.parent).ok()?).take(MAX_LAUNCHERS);
    ancestors
        .find(|stat| {
            system.descriptors(stat.id.pid).is_some_and(|held| held.ends().any(|end| end == far_end))
        })
        .map(|stat| stat.id)
}

fn poll_now(fd: BorrowedFd<'_>, asked: PollFlags) -> PollFlags {
    let mut polled = [PollFd::new(&fd, asked)];
    let _ = rustix::event::poll(&mut polled, Some(&Timespec::default()));
    polled[0].revents()
}

/// macOS calls a device that it cannot poll invalid, though it is open.
fn reports_an_end(fd: BorrowedFd<'_>, asked: PollFlags) -> bool {
    let ignored = PollFlags::IN | PollFlags::OUT | PollFlags::NVAL;
    !poll_now(fd, asked).difference(ignored).is_empty()
}

fn has_hung_up(input: BorrowedFd<'_>) -> bool {
    reports_an_end(input, ABOUT.0)
}

/// A peer that has only finished sending still reads.
fn has_hung_up_fully(output: BorrowedFd<'_>) -> bool {
    reports_an_end(output, ABOUT.1)
}
