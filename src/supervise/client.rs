//! The client's side of `wrap`: its end of the wire, and its process.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec};

use super::keeper::{Keeper, Wakeup};
use crate::model::{End, Pid, ProcessId, Wires};
use crate::os::linux::Procfs;
use crate::os::{System, own_pid};
use crate::stop::signal::open_pidfd;

/// The kernel has no event for a drained pipe, nor for a process's death without pidfds.
const DRAIN_CHECK: Duration = Duration::from_millis(50);
const CLIENT_CHECK: Duration = Duration::from_millis(500);
const MAX_LAUNCHERS: usize = 8;

pub struct Client {
    process: Option<(Procfs, ProcessId)>,
    pidfd: Option<OwnedFd>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Terminated,
    ServerExited,
    ClientLeft,
}

pub fn stdin_end(procfs: &Procfs) -> Option<End> {
    procfs.descriptors(procfs.vantage().own_pid?)?.get(0)?.end()
}

impl Client {
    /// `parent` is the PID of the front's parent, from before the server was started.
    pub fn find(parent: Pid) -> Self {
        let process = Procfs::open_own()
            .and_then(|procfs| client_above(parent, &procfs).map(|client| (procfs, client)));
        // A pidfd follows the whole process. A parent-death signal would fire when the thread that forked us exits.
        let pidfd = process.as_ref().and_then(|(_, client)| open_pidfd(client.pid).ok());
        Self { process, pidfd }
    }

    /// Returns when it is time to end the server's tree.
    pub fn outlast(&self, keeper: &mut Keeper, linger: Duration, patience: Duration) -> Cause {
        let left = self.await_leaving(keeper).and_then(|()| await_drain(keeper, patience));
        left.and_then(|()| wait(keeper, &[], Some(linger))).err().unwrap_or(Cause::ClientLeft)
    }

    fn await_leaving(&self, keeper: &mut Keeper) -> Result<(), Cause> {
        let stdin = std::io::stdin();
        // Asking for no data event means that traffic on the wire never wakes us.
        let mut watched = vec![(stdin.as_fd(), PollFlags::RDHUP)];
        watched.extend(self.pidfd.iter().map(|pidfd| (pidfd.as_fd(), PollFlags::IN)));
        let check = (self.process.is_some() && self.pidfd.is_none()).then_some(CLIENT_CHECK);
        while !self.has_died() && wait(keeper, &watched, check)? == Wakeup::Timeout {}
        Ok(())
    }

    fn has_died(&self) -> bool {
        self.process.as_ref().is_some_and(|(procfs, client)| matches!(procfs.run_state(*client), Ok(None)))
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
) -> Result<Wakeup, Cause> {
    let until = span.map(|span| Instant::now() + span);
    loop {
        match keeper.next(watched, until) {
            Wakeup::Terminate => return Err(Cause::Terminated),
            Wakeup::Exited => return Err(Cause::ServerExited),
            Wakeup::Interrupted => {}
            wakeup => return Ok(wakeup),
        }
    }
}

/// The nearest ancestor that holds the other end of the wire, or without a wire the parent.
/// The death of a launcher, or of a helper that handed us someone else's pipes, is not the client's.
fn client_above(parent: Pid, procfs: &Procfs) -> Option<ProcessId> {
    let parent = procfs.stat(parent).ok()??;
    let Some(input) = stdin_end(procfs) else { return Some(parent.id) };
    let socket = if let End::Socket(inode) = input { Some((inode, (own_pid(), 0))) } else { None };
    let far_end = Wires { sockets: procfs.sockets(&socket.into_iter().collect()), ..Wires::default() }
        .far_end(input)?;
    let mut ancestors =
        std::iter::successors(Some(parent), |stat| procfs.stat(stat.parent).ok()?).take(MAX_LAUNCHERS);
    ancestors
        .find(|stat| {
            procfs.descriptors(stat.id.pid).is_some_and(|held| held.ends().any(|end| end == far_end))
        })
        .map(|stat| stat.id)
}

fn is_ready(fd: BorrowedFd<'_>, flags: PollFlags) -> bool {
    rustix::event::poll(&mut [PollFd::new(&fd, flags)], Some(&Timespec::default()))
        .is_ok_and(|ready| ready > 0)
}

fn has_hung_up(input: BorrowedFd<'_>) -> bool {
    is_ready(input, PollFlags::RDHUP)
}

/// A peer that has only finished sending still reads.
fn has_hung_up_fully(output: BorrowedFd<'_>) -> bool {
    is_ready(output, PollFlags::empty())
}
