//! The keeper, which is the command's parent. It forwards signals to the command, and collects zombies.
//!
//! As a subreaper it stays the ancestor of all that the command starts, whatever their names, groups or environments
//! become. Where it cannot be one, it keeps track of them: see `tracker`.
//!
//! A signal that went to the command's whole process group is not forwarded, since the command has had it. Under
//! `wrap`, the group probe shows which those are: it is an idle child of the keeper that stays in the caller's group.

use std::os::fd::BorrowedFd;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use nix::sys::signal::Signal;
use rustix::event::{PollFd, PollFlags};
use rustix::io::Errno;
use rustix::process::{WaitOptions, WaitStatus};

use super::channel::{Channel, Message};
use super::group_probe::{GroupProbe, SAME_SIGNAL_WITHIN};
use super::proxy::release_output;
use super::received::ReceivedSignal;
use super::signals::Signals;
use super::tracker::DescendantTracker;
use crate::model::{Exit, Pid, RunState};
use crate::os::unix::signal_child;
use crate::os::{self, Backend, System, own_pid, poll, process_group};
use crate::plan::Supervised;
use crate::stop::EarlierTerm;
use crate::supervise::supervisee::Supervisor;
use crate::supervise::wakeup::Wakeup;
use crate::survey::{Extras, Request, Surveyor};
use crate::verdict::Verdicts;

/// How long output may block once the keeper has been asked to exit.
const OUTPUT_ALLOWANCE: Duration = Duration::from_secs(1);

/// The state of the keeper process.
pub struct Keeper {
    supervisor: Supervisor,
    /// The proxy's parent, from before the command was started.
    pub(super) caller: Pid,
    /// The command's process.
    child: Pid,
    /// The child's exit status as a shell would give it, once the child has been collected.
    status: Option<u8>,
    proxy: Channel,
    /// The group probe, which only `wrap` has.
    probe: Option<GroupProbe>,
    signals: Signals,
    tracker: DescendantTracker,
    /// The wakeup that a signal has caused, until `next_wakeup` has returned it.
    pending: Option<Wakeup>,
    /// When the first INT came that was not from the terminal.
    interrupted_at: Option<Instant>,
    /// When the child first had a TERM, from us or as a member of its group.
    terminated_at: Option<Instant>,
    /// Which process received the latest TERM that needed forwarding, and when. See `forward_term`.
    last_term: Option<(Receiver, Instant)>,
    /// A HUP, INT, QUIT or TERM has come.
    was_asked_to_exit: bool,
}

/// The process at which a signal arrived.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Receiver {
    Proxy,
    Keeper,
}

impl Keeper {
    pub(super) fn new(
        supervisor: Supervisor,
        caller: Pid,
        child: Pid,
        proxy: Channel,
        probe: Option<GroupProbe>,
        signals: Signals,
        tracker: DescendantTracker,
    ) -> Self {
        Self {
            supervisor,
            caller,
            child,
            status: None,
            proxy,
            probe,
            signals,
            tracker,
            pending: None,
            interrupted_at: None,
            terminated_at: None,
            last_term: None,
            was_asked_to_exit: false,
        }
    }

    /// Opens the back end anew. One from before the fork would remember the proxy's PID as its own.
    pub fn open_system(&self) -> Result<Arc<dyn System>> {
        Backend::NATIVE.open()
    }

    /// Scans the keeper's descendants. The request's `trees` and `extras` are replaced.
    pub fn scan_below(&self, surveyor: &mut Surveyor, request: Request) -> Result<Supervised> {
        let descendants = self.tracker.descendants();
        let trees = descendants.iter().map(|id| id.pid).chain([own_pid()]).collect();
        let extras = Extras { environments: true, ..Extras::default() };
        let snapshot = surveyor.scan(&Request { trees, extras, ..request })?;
        Supervised::new(Verdicts::new(snapshot), self.tracker.origin, &descendants)
            .context("this process cannot see itself")
    }

    /// Returns the child's PID until the child is collected. After that the PID may be reused.
    pub fn child(&self) -> Option<Pid> {
        if self.status.is_some() { None } else { Some(self.child) }
    }

    /// Returns the child's exit status, once the child has been collected.
    pub fn status(&self) -> Option<u32> {
        self.status.map(u32::from)
    }

    /// Reads the signals that have come, and returns the time of the first INT that was not from the terminal.
    pub fn interrupted_at(&mut self) -> Option<Instant> {
        self.read_signals();
        self.interrupted_at
    }

    pub fn kill_child(&self) {
        self.signal_child(Signal::SIGKILL);
    }

    fn signal_child(&self, signal: Signal) {
        if let Some(child) = self.child() {
            signal_child(child, signal);
        }
    }

    pub fn terminate_child(&mut self) {
        self.signal_child(Signal::SIGTERM);
        self.note_term();
    }

    /// Sends TERM to the child, unless it has already had one. Returns whether the child has had a TERM by now, which
    /// is false only on Windows.
    pub fn terminate_child_once(&mut self) -> bool {
        self.read_signals();
        if self.terminated_at.is_none() {
            self.terminate_child();
        }
        true
    }

    /// Returns which processes have already had a TERM, so that the sweep sends them no second one. Their grace period
    /// counts from the first TERM.
    pub fn earlier_term(&mut self, grace: Duration) -> Option<EarlierTerm> {
        self.read_signals();
        // A launcher can die of the group's TERM before the proxy has told us of that.
        let group_term = self.probe.as_mut().and_then(|probe| probe.last_received(Signal::SIGTERM));
        // A TERM to the group long before the shutdown came from within the tree, and the server went on.
        let shutdown_began = self.terminated_at.unwrap_or_else(Instant::now);
        let group_term = group_term.filter(|at| *at + SAME_SIGNAL_WITHIN >= shutdown_began);
        let first = self.terminated_at.into_iter().chain(group_term).min()?;
        Some(EarlierTerm {
            child: if self.terminated_at.is_some() { self.child() } else { None },
            group: group_term.map(|at| (self.tracker.origin.group, at)),
            kill_at: first + grace,
        })
    }

    /// Ends the group probe, so that all that is left below the keeper is the command's.
    pub fn end_probe(&mut self) {
        if let Some(probe) = &mut self.probe {
            probe.end();
        }
    }

    /// Closes the proxy's and the keeper's copies of stdout, which would keep its reader from seeing EOF.
    pub fn release_output(&self) {
        self.proxy.send(&Message::ReleaseOutput);
        release_output();
    }

    /// Forwards signals and collects zombies until there is a `Wakeup` to return. `until` is the deadline, if any.
    pub fn next_wakeup(&mut self, until: Option<Instant>) -> Wakeup {
        self.next_wakeup_watching(&[], until)
    }

    /// Works like `next_wakeup`, and also returns `Wakeup::Ready` when one of `watched` is ready.
    pub(super) fn next_wakeup_watching(
        &mut self,
        watched: &[(BorrowedFd<'_>, PollFlags)],
        until: Option<Instant>,
    ) -> Wakeup {
        loop {
            // Scan first. A forwarded signal may kill a parent, and its children could then no longer be traced.
            self.tracker.scan();
            self.read_signals();
            self.collect_zombies();
            if let Some(wakeup) = self.pending.take() {
                return wakeup;
            }
            if self.status.is_some() {
                return Wakeup::Exited;
            }
            let time_left = until.map(|until| until.saturating_duration_since(Instant::now()));
            let timeout = [time_left, self.tracker.scan_interval()].into_iter().flatten().min();
            if self.sleep(watched, timeout) {
                return Wakeup::Ready;
            }
            if until.is_some_and(|until| Instant::now() >= until) {
                return Wakeup::Timeout;
            }
        }
    }

    /// Waits for the child's exit, and passes signals on meanwhile.
    pub fn wait_for_exit(&mut self, until: Option<Instant>) {
        while !matches!(self.next_wakeup(until), Wakeup::Exited | Wakeup::Timeout) {}
    }

    /// Collects every zombie, and returns whether any descendant is left.
    pub fn collect(&mut self) -> bool {
        let has_children = self.collect_zombies();
        // A process that has just exited may have forked since the last scan.
        self.tracker.scan();
        has_children || !self.tracker.descendants().is_empty()
    }

    /// Collects every zombie, notes a stop of the command, and returns whether any child is left.
    fn collect_zombies(&mut self) -> bool {
        loop {
            match rustix::process::wait(WaitOptions::NOHANG | WaitOptions::UNTRACED) {
                Ok(Some((pid, status))) if Some(pid.as_raw_pid()) == self.child() => self.note_child(status),
                Ok(Some((pid, status))) => {
                    if let Some(probe) = &mut self.probe
                        && !status.stopped()
                    {
                        probe.note_collected(pid.as_raw_pid());
                    }
                }
                Err(Errno::CHILD) => return false,
                Ok(None) | Err(_) => return true,
            }
        }
    }

    /// Calls `print`. Only on Windows does the keeper have to prepare its stderr for that.
    pub fn with_stderr(&self, print: impl FnOnce()) {
        print();
    }

    /// Does nothing. On Unix, the keeper's wait status tells the proxy whether it has exited or was killed.
    pub fn finish(&self) {}

    /// Starts a thread that exits the process soon after a signal asks for that, or the proxy dies.
    ///
    /// `run` calls this before it prints its report, which may block on a pipe that nobody reads.
    pub fn exit_on_signal_if_blocked(mut self, exit: Exit) {
        self.tracker.stop_tracking();
        let _ = std::thread::Builder::new().spawn(move || {
            while !self.was_asked_to_exit && !self.proxy.is_broken() {
                self.sleep(&[], None);
                self.read_signals();
            }
            std::thread::sleep(OUTPUT_ALLOWANCE);
            exit.now();
        });
    }

    /// Waits for `watched`, a signal, a message or a fork, and returns whether one of `watched` is ready.
    fn sleep(&self, watched: &[(BorrowedFd<'_>, PollFlags)], timeout: Option<Duration>) -> bool {
        let mut polled: Vec<PollFd<'_>> = watched.iter().map(|(fd, flags)| PollFd::new(fd, *flags)).collect();
        let sources =
            self.proxy.as_fd().into_iter().chain([self.signals.as_fd()]).chain(self.tracker.fork_events());
        polled.extend(sources.map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN)));
        poll(&mut polled, timeout);
        polled[..watched.len()].iter().any(|polled| !polled.revents().is_empty())
    }

    /// Records the child's exit, or tells the proxy of its stop.
    fn note_child(&mut self, status: WaitStatus) {
        let code = status.exit_status().or(status.terminating_signal().map(|signal| 128 + signal));
        self.status = code.and_then(|code| u8::try_from(code).ok());
        if let Some(signal) = status.stopping_signal() {
            self.proxy.send(&Message::Stopped { command: self.child, signal });
        }
    }

    /// Passes on the signals that have come, without waiting for any.
    pub fn read_signals(&mut self) {
        let had_proxy = !self.proxy.is_broken();
        while let Some(Message::Signal(received)) = self.proxy.receive() {
            self.handle(received, Receiver::Proxy);
        }
        if had_proxy && self.proxy.is_broken() && self.supervisor == Supervisor::Wrap {
            // The proxy blocks every other signal, so its death was a KILL, and that was meant for the server.
            self.signal_child(Signal::SIGKILL);
        }
        while let Some(received) = self.signals.read() {
            self.handle(received, Receiver::Keeper);
        }
    }

    /// Forwards one signal, unless the child has already had it. A signal from the child itself is sent back only if
    /// it is a TERM. A TERM, or an INT that is not from the terminal, also causes a wakeup.
    fn handle(&mut self, received: ReceivedSignal, receiver: Receiver) {
        use Signal::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
        let Some(signal) = received.for_command() else { return };
        let has_reached_child = self.has_reached_child(signal, received);
        let is_from_child = received.sender == self.child;
        self.was_asked_to_exit |= matches!(signal, SIGHUP | SIGINT | SIGQUIT | SIGTERM);
        if signal == SIGTERM {
            // A group TERM from inside the tree starts no shutdown: a script may end its workers with `kill 0`, and
            // then go on.
            if has_reached_child && may_be_descendant(received.sender) {
                return;
            }
            if !has_reached_child {
                self.forward_term(receiver);
            }
            self.note_term();
            self.pending = Some(Wakeup::Terminate);
            return;
        }
        if signal == SIGINT && !received.is_from_terminal {
            self.interrupted_at.get_or_insert_with(Instant::now);
            self.pending.get_or_insert(Wakeup::Interrupted);
        }
        if !has_reached_child && !is_from_child {
            self.signal_child(signal);
        }
    }

    /// Whether the signal went to a whole group, with the child in it.
    fn has_reached_child(&mut self, signal: Signal, received: ReceivedSignal) -> bool {
        let mut group = received.reached_group;
        if self.probe.as_mut().is_some_and(|probe| probe.has_received(signal)) {
            group = Some(self.tracker.origin.group);
        }
        group.is_some() && group == process_group(self.child)
    }

    /// Passes a TERM on to the child, unless it is a second copy of the previous one.
    ///
    /// A client that signals a process and its children reaches both the proxy and the keeper with one TERM.
    fn forward_term(&mut self, receiver: Receiver) {
        let previous = self.last_term.replace((receiver, Instant::now()));
        let is_second_copy =
            previous.is_some_and(|(other, at)| other != receiver && at.elapsed() < SAME_SIGNAL_WITHIN);
        if !is_second_copy {
            self.signal_child(Signal::SIGTERM);
        }
    }

    /// Records that the child has had a TERM, and lets it act on that.
    fn note_term(&mut self) {
        self.terminated_at.get_or_insert_with(Instant::now);
        // A stopped process runs its handler only once it is continued.
        self.signal_child(Signal::SIGCONT);
    }
}

/// Whether a signal's sender may be a descendant of this process. It is true if the sender, or a process
/// on the way up from it, has exited.
fn may_be_descendant(sender: Pid) -> bool {
    const MAX_DEPTH: usize = 64;
    // A sender outside our PID namespace shows as 0.
    if sender == 0 {
        return false;
    }
    let Some(system) = os::open_own() else { return false };
    // A short-lived sender may exit between two reads, so each process is read once.
    let mut pid = sender;
    for _ in 0..MAX_DEPTH {
        let Ok(stat) = system.stat(pid) else { return false };
        let Some(stat) = stat else { return true };
        if pid == own_pid() {
            return true;
        }
        // A zombie that is just being collected shows no parent either.
        if stat.parent == 0 {
            return stat.run_state == RunState::Zombie;
        }
        pid = stat.parent;
    }
    false
}
