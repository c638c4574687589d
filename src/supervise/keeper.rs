//! The command's parent. As a subreaper it stays the ancestor of all that the command starts, whatever
//! their names, groups or environments become. Where it cannot be one, it keeps track of them.

use std::os::fd::BorrowedFd;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use nix::sys::signal::Signal;
use rustix::event::{PollFd, PollFlags};
use rustix::io::Errno;
use rustix::process::{WaitOptions, WaitStatus};

use super::front::release_output;
use super::lineage::Lineage;
use super::link::{Link, Message};
use super::received::Received;
use super::signals::Signals;
use crate::model::{Exit, Pid};
use crate::os::{own_pid, poll, process_group};
use crate::plan::Supervised;
use crate::stop::signal::forward_to_child;
use crate::survey::{Extras, Request, Surveyor};
use crate::verdict::Verdicts;

/// How long output may block once the keeper has been told to go.
const OUTPUT_ALLOWANCE: Duration = Duration::from_secs(1);

pub struct Keeper {
    child: Pid,
    /// As a shell would give it, once the child has been collected.
    status: Option<u8>,
    front: Link,
    signals: Signals,
    lineage: Lineage,
    /// What signals ask for, until `next` has returned it.
    pending: Option<Wakeup>,
    interrupted_at: Option<Instant>,
    was_told_to_go: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wakeup {
    Exited,
    /// TERM has arrived, and has not been passed on.
    Terminate,
    /// An INT that is not from the terminal has been passed on.
    Interrupted,
    /// A watched descriptor is ready.
    Ready,
    Timeout,
}

impl Keeper {
    pub(super) fn new(child: Pid, front: Link, signals: Signals, lineage: Lineage) -> Self {
        let (status, pending, interrupted_at) = (None, None, None);
        Self { child, status, front, signals, lineage, pending, interrupted_at, was_told_to_go: false }
    }

    pub fn look_below(&self, surveyor: &mut Surveyor, request: Request) -> Result<Supervised> {
        let descendants = self.lineage.descendants();
        let trees = descendants.iter().map(|id| id.pid).chain([own_pid()]).collect();
        let extras = Extras { environments: true, ..Extras::default() };
        let snapshot = surveyor.look(&Request { trees, extras, ..request })?;
        Supervised::new(Verdicts::new(snapshot), self.lineage.terminal, &descendants)
            .context("this process cannot see itself")
    }

    /// The child's PID, for as long as it is certainly the child's.
    pub fn child(&self) -> Option<Pid> {
        self.status.is_none().then_some(self.child)
    }

    pub fn status(&self) -> Option<u8> {
        self.status
    }

    /// When the first INT came that was not from the terminal.
    pub fn interrupted_at(&mut self) -> Option<Instant> {
        self.read_signals();
        self.interrupted_at
    }

    pub fn signal_child(&self, signal: Signal) {
        self.child().into_iter().for_each(|child| forward_to_child(child, signal));
    }

    /// A stopped process runs its handler only once it is continued.
    pub fn terminate_child(&self) {
        self.signal_child(Signal::SIGTERM);
        self.signal_child(Signal::SIGCONT);
    }

    /// Closes both processes' copies of stdout.
    pub fn release_output(&self) {
        self.front.send(&Message::ReleaseOutput);
        release_output();
    }

    /// Forwards signals and collects zombies until something happens. A subreaper never wakes without cause.
    pub fn next(&mut self, watched: &[(BorrowedFd<'_>, PollFlags)], until: Option<Instant>) -> Wakeup {
        loop {
            // Before a signal is passed on, which may cut children loose.
            self.lineage.look();
            self.read_signals();
            self.collect_zombies();
            if let Some(wakeup) = self.pending.take().or(self.status.map(|_| Wakeup::Exited)) {
                return wakeup;
            }
            let left = until.map(|until| until.saturating_duration_since(Instant::now()));
            if self.sleep(watched, left.into_iter().chain(self.lineage.look_interval()).min()) {
                return Wakeup::Ready;
            }
            if until.is_some_and(|until| Instant::now() >= until) {
                return Wakeup::Timeout;
            }
        }
    }

    /// Waits for the child alone, passing any further TERM on. Returns early after an INT.
    pub fn wait_for_child(&mut self, until: Option<Instant>) -> Wakeup {
        loop {
            match self.next(&[], until) {
                Wakeup::Terminate => self.signal_child(Signal::SIGTERM),
                wakeup => return wakeup,
            }
        }
    }

    /// Collects every zombie, and returns whether any descendant is left.
    pub fn collect(&mut self) -> bool {
        let has_children = self.collect_zombies();
        // The dead may have forked since the last look.
        self.lineage.look();
        has_children || !self.lineage.descendants().is_empty()
    }

    /// Returns whether any child is left.
    fn collect_zombies(&mut self) -> bool {
        loop {
            match rustix::process::wait(WaitOptions::NOHANG | WaitOptions::UNTRACED) {
                Ok(Some((pid, status))) if Some(pid.as_raw_pid()) == self.child() => self.note_child(status),
                Ok(Some(_)) => {}
                Err(Errno::CHILD) => return false,
                Ok(None) | Err(_) => return true,
            }
        }
    }

    /// The work is done, and what follows may block on a full pipe. A signal, or the front's death, still ends that.
    pub fn exit_if_held_up(mut self, exit: Exit) {
        self.lineage.stop_tracking();
        let _ = std::thread::Builder::new().spawn(move || {
            while !self.was_told_to_go && !self.front.is_broken() {
                self.sleep(&[], None);
                self.read_signals();
            }
            std::thread::sleep(OUTPUT_ALLOWANCE);
            std::process::exit(exit.code().into());
        });
    }

    /// Any signal cuts it short. Returns whether one of `watched` is ready.
    fn sleep(&self, watched: &[(BorrowedFd<'_>, PollFlags)], span: Option<Duration>) -> bool {
        let mut polled: Vec<PollFd<'_>> = watched.iter().map(|(fd, flags)| PollFd::new(fd, *flags)).collect();
        let sources =
            self.front.as_fd().into_iter().chain([self.signals.as_fd()]).chain(self.lineage.forks());
        polled.extend(sources.map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN)));
        poll(&mut polled, span);
        polled[..watched.len()].iter().any(|polled| !polled.revents().is_empty())
    }

    fn note_child(&mut self, status: WaitStatus) {
        let ended = status.exit_status().or(status.terminating_signal().map(|signal| 128 + signal));
        self.status = ended.and_then(|status| u8::try_from(status).ok());
        if let Some(signal) = status.stopping_signal() {
            self.front.send(&Message::Stopped { command: self.child, signal });
        }
    }

    fn read_signals(&mut self) {
        while let Some(Message::Signal(received)) = self.front.receive() {
            self.handle(received);
        }
        while let Some(received) = self.signals.read() {
            self.handle(received);
        }
    }

    fn handle(&mut self, received: Received) {
        use Signal::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
        let Some(signal) = received.for_command() else { return };
        self.was_told_to_go |= matches!(signal, SIGHUP | SIGINT | SIGQUIT | SIGTERM);
        if signal == SIGTERM {
            self.pending = Some(Wakeup::Terminate);
            return;
        }
        if signal == SIGINT && !received.is_from_terminal {
            self.interrupted_at.get_or_insert_with(Instant::now);
            self.pending.get_or_insert(Wakeup::Interrupted);
        }
        let has_reached_child =
            received.reached_group.is_some_and(|group| process_group(self.child) == Some(group));
        if !has_reached_child && received.sender != self.child {
            self.signal_child(signal);
        }
    }
}
