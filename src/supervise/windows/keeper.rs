//! The keeper, which waits for the command and ends what that leaves in the job object.
//!
//! A thread waits for each thing that can happen, and sends an `Event`. So the keeper needs no timer, and the proxy's
//! death is acted on at once, even during a scan.
//!
//! The keeper passes no signal on. The caller's Ctrl+C reaches the command by itself, and Windows has no TERM that
//! could be sent to one process.

use std::collections::HashSet;
use std::ffi::OsString;
use std::io;
use std::os::windows::io::OwnedHandle;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::channel::{Interruption, Notice, Receiver, Sender};
use super::console;
use super::handles::{ProcessHandle, Standard};
use super::job_object::JobObject;
use crate::model::text::as_word;
use crate::model::{Argv, Exit, Pid};
use crate::os::windows::calls::Nt;
use crate::os::windows::{Adoption, Windows};
use crate::os::{System, own_pid};
use crate::plan::{CommandOrigin, Supervised};
use crate::stop::EarlierTerm;
use crate::supervise::supervisee::Supervisor;
use crate::supervise::wakeup::Wakeup;
use crate::survey::{Extras, Request, Surveyor};
use crate::verdict::Verdicts;

/// How long output may block once the keeper has been asked to exit.
const OUTPUT_ALLOWANCE: Duration = Duration::from_secs(1);

/// All that the keeper gets from the proxy.
pub struct Handover {
    pub args: Vec<OsString>,
    pub proxy: Pid,
    pub proxy_handle: ProcessHandle,
    pub sender: Sender,
    pub receiver: Receiver,
    pub job: JobObject,
    pub child: ProcessHandle,
    /// The proxy's stderr, unless that is a console.
    pub stderr: Option<OwnedHandle>,
    pub stderr_is_console: bool,
}

/// The state of the keeper process.
pub struct Keeper {
    /// The proxy's arguments.
    args: Vec<OsString>,
    pub(super) proxy: Pid,
    /// Keeps the proxy's PID from being reused.
    _proxy_handle: ProcessHandle,
    to_proxy: Sender,
    stderr_is_console: bool,
    job: Arc<JobObject>,
    /// The command's process.
    child: Arc<ProcessHandle>,
    /// The child's exit code, once the keeper has noticed its exit.
    status: Option<u32>,
    /// The proxy has died. Under `wrap` the child is then terminated. The flag is set first, so that whoever sees that
    /// exit sees the flag too.
    proxy_was_terminated: Arc<AtomicBool>,
    events: mpsc::Receiver<Event>,
    event_sender: mpsc::Sender<Event>,
    /// The wakeup that an interruption has caused, until `next_wakeup` has returned it.
    pending: Option<Wakeup>,
    /// When the first Ctrl+C came that was not from the terminal.
    interrupted_at: Option<Instant>,
    /// A Ctrl+C or Ctrl+Break has come, or the proxy has died.
    was_asked_to_exit: bool,
}

/// What one of the keeper's threads has seen.
enum Event {
    ChildExited,
    ProxyDied,
    Interruption(Interruption, Instant),
    /// A function that was passed to `Keeper::watch` has returned true.
    Watched,
}

impl Keeper {
    pub(super) fn new(supervisor: Supervisor, handover: Handover) -> io::Result<Self> {
        // The keeper has run the same code in `cli/` as the proxy. It gets its stderr only now, so that the warnings of
        // that code are not printed twice.
        Standard::Error.replace(handover.stderr);
        let (event_sender, events) = mpsc::channel();
        let keeper = Self {
            args: handover.args,
            proxy: handover.proxy,
            _proxy_handle: handover.proxy_handle,
            to_proxy: handover.sender,
            stderr_is_console: handover.stderr_is_console,
            job: Arc::new(handover.job),
            child: Arc::new(handover.child),
            status: None,
            proxy_was_terminated: Arc::default(),
            events,
            event_sender,
            pending: None,
            interrupted_at: None,
            was_asked_to_exit: false,
        };
        let (child, events, mut from_proxy) =
            (keeper.child.clone(), keeper.event_sender.clone(), handover.receiver);
        let proxy_was_terminated = keeper.proxy_was_terminated.clone();
        std::thread::Builder::new().spawn(move || {
            while let Some(interruption) = from_proxy.receive() {
                let _ = events.send(Event::Interruption(interruption, Instant::now()));
            }
            // The proxy does not exit before the keeper, so EOF means that it was terminated. Under `wrap`, that was
            // meant for the server.
            proxy_was_terminated.store(true, Ordering::SeqCst);
            if supervisor == Supervisor::Wrap {
                child.terminate();
            }
            events.send(Event::ProxyDied)
        })?;
        let (child, events) = (keeper.child.clone(), keeper.event_sender.clone());
        std::thread::Builder::new().spawn(move || {
            child.wait();
            events.send(Event::ChildExited)
        })?;
        Ok(keeper)
    }

    /// Calls `wait` on a thread of its own. If that returns true, the keeper wakes with `Wakeup::Ready`.
    pub(super) fn watch(&self, wait: impl FnOnce() -> bool + Send + 'static) {
        let events = self.event_sender.clone();
        // Without the thread the keeper misses a reason to end the server, which is the safe side.
        let _ = std::thread::Builder::new().spawn(move || wait() && events.send(Event::Watched).is_ok());
    }

    /// Opens the back end, as one in which the job's processes are the keeper's descendants.
    pub fn open_system(&self) -> Result<Arc<dyn System>> {
        let job = self.job.clone();
        let mut system = Windows::new(Nt::default());
        system.adoption = Some(Adoption {
            proxy: self.proxy,
            argv: Argv::exact(self.args.iter().map(|arg| as_word(arg).to_owned())),
            members: Box::new(move || job.members().unwrap_or_default()),
        });
        Ok(Arc::new(system))
    }

    /// Scans the job's processes. The request's `trees` and `extras` are replaced.
    pub fn scan_below(&self, surveyor: &mut Surveyor, request: Request) -> Result<Supervised> {
        let extras = Extras { environments: true, ..Extras::default() };
        let snapshot = surveyor.scan(&Request { trees: vec![own_pid()], extras, ..request })?;
        Supervised::new(Verdicts::new(snapshot), CommandOrigin::default(), &HashSet::new())
            .context("this process cannot see itself")
    }

    /// Returns the child's PID until its exit has been noticed.
    pub fn child(&self) -> Option<Pid> {
        if self.status.is_some() { None } else { Some(self.child.pid()) }
    }

    /// Returns the child's exit code, once its exit has been noticed.
    pub fn status(&self) -> Option<u32> {
        self.status
    }

    /// Returns the time of the first Ctrl+C that was not from the terminal.
    pub fn interrupted_at(&mut self) -> Option<Instant> {
        self.read_signals();
        self.interrupted_at
    }

    pub(super) fn proxy_was_terminated(&self) -> bool {
        self.proxy_was_terminated.load(Ordering::SeqCst)
    }

    pub fn kill_child(&self) {
        self.child.terminate();
    }

    /// Does nothing, since Windows has no TERM. `run` calls this after a Ctrl+C, which the child has had too.
    pub fn terminate_child(&mut self) {}

    /// Sends nothing, and returns false: the child has had no TERM. The sweep sends Ctrl+C to the whole tree at once.
    pub fn terminate_child_once(&mut self) -> bool {
        false
    }

    /// Returns `None`, since nobody has a TERM before the sweep.
    pub fn earlier_term(&mut self, _grace: Duration) -> Option<EarlierTerm> {
        None
    }

    /// Does nothing. There are no process groups here, and so no probe.
    pub fn end_probe(&mut self) {}

    /// Closes the proxy's and the keeper's copies of stdout, and asks the proxy to leave the command's console.
    pub fn release_output(&self) {
        let _ = self.to_proxy.send(&Notice::Release);
        Standard::Output.replace(None);
    }

    /// Waits until there is a `Wakeup` to return. `until` is the deadline, if any.
    pub fn next_wakeup(&mut self, until: Option<Instant>) -> Wakeup {
        loop {
            self.read_signals();
            self.status = self.child.exit_code();
            if let Some(wakeup) = self.pending.take() {
                return wakeup;
            }
            if self.status.is_some() {
                return Wakeup::Exited;
            }
            let event = match until {
                Some(until) => self.events.recv_timeout(until.saturating_duration_since(Instant::now())).ok(),
                None => self.events.recv().ok(),
            };
            let Some(event) = event else { return Wakeup::Timeout };
            self.handle(event);
        }
    }

    pub fn wait_for_exit(&mut self, until: Option<Instant>) {
        while !matches!(self.next_wakeup(until), Wakeup::Exited | Wakeup::Timeout) {}
    }

    /// Notes whether the child has exited, and returns whether any process may be left in the job.
    pub fn collect(&mut self) -> bool {
        self.status = self.child.exit_code();
        self.status.is_none() || !self.job.members().is_ok_and(|members| members.is_empty())
    }

    /// Takes in the events that have come, without waiting for any.
    pub fn read_signals(&mut self) {
        while let Ok(event) = self.events.try_recv() {
            self.handle(event);
        }
    }

    fn handle(&mut self, event: Event) {
        self.was_asked_to_exit |= matches!(event, Event::ProxyDied | Event::Interruption(..));
        match event {
            Event::Interruption(Interruption::Terminate, _) => self.pending = Some(Wakeup::Terminate),
            Event::Interruption(Interruption::Interrupt, at) => {
                self.interrupted_at.get_or_insert(at);
                self.pending.get_or_insert(Wakeup::Interrupted);
            }
            Event::Watched => _ = self.pending.get_or_insert(Wakeup::Ready),
            Event::Interruption(Interruption::FromTerminal, _) | Event::ChildExited | Event::ProxyDied => {}
        }
    }

    /// Calls `print` while the keeper can write to the caller's stderr. If that is a console, the keeper is on it only
    /// meanwhile, since a process does not survive the closing of its console.
    pub fn with_stderr(&self, print: impl FnOnce()) {
        let has_joined = self.stderr_is_console && console::join_for_stderr(self.proxy);
        print();
        if has_joined {
            Standard::Error.replace(None);
            console::leave();
        }
    }

    /// Tells the proxy that the keeper's exit code is the result.
    pub fn finish(&self) {
        let _ = self.to_proxy.send(&Notice::Finished);
    }

    /// Calls `finish`, and starts a thread that exits the process soon after a Ctrl+C, or after the proxy dies.
    ///
    /// `run` calls this before it prints its report, which may block on a pipe that nobody reads.
    pub fn exit_on_signal_if_blocked(mut self, exit: Exit) {
        self.finish();
        if self.stderr_is_console {
            console::join_for_stderr(self.proxy);
        }
        let _ = std::thread::Builder::new().spawn(move || {
            while !self.was_asked_to_exit
                && let Ok(event) = self.events.recv()
            {
                self.handle(event);
            }
            std::thread::sleep(OUTPUT_ALLOWANCE);
            exit.now()
        });
    }
}
