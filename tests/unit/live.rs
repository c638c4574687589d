//! A fake machine that takes signals, so that whole sweeps run on it.

use std::collections::HashMap;
use std::io;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard};
use std::time::Instant;

use super::fake::Fake;
use crate::model::*;
use crate::os::{
    BasicInfo, Interrupt, PidView, PinnedProcess, ProcessControl, SendError, Signal, System, Wait,
};

/// What a sweep has done to the machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Pin(Pid),
    /// It has read the start time of a process that it holds a pin of.
    Check(Pid),
    Send(Pid, Signal),
}

type Reaction = Box<dyn FnMut(&mut Fake) + Send>;

/// A process exits on TERM and on KILL, unless the test has given that step a reaction of its own.
pub struct LiveMachine {
    machine: Mutex<Fake>,
    steps: Mutex<Vec<Step>>,
    reactions: Mutex<Vec<(Step, Reaction)>>,
    pinned: Mutex<Option<Pid>>,
    /// Signals to this process are refused.
    pub forbidden: Option<Pid>,
}

struct Pin<'a> {
    live: &'a LiveMachine,
    process: ProcessId,
}

impl LiveMachine {
    pub fn new(machine: &Fake) -> Self {
        let (steps, reactions, pinned) = Default::default();
        Self { machine: Mutex::new(machine.clone()), steps, reactions, pinned, forbidden: None }
    }

    /// `reaction` runs right after each such step.
    pub fn on(self, step: Step, reaction: impl FnMut(&mut Fake) + Send + 'static) -> Self {
        self.reactions.lock().unwrap().push((step, Box::new(reaction)));
        self
    }

    pub fn steps(&self) -> Vec<Step> {
        self.steps.lock().unwrap().clone()
    }

    pub fn signals(&self) -> Vec<(Pid, Signal)> {
        let sent = |step| if let Step::Send(pid, signal) = step { Some((pid, signal)) } else { None };
        self.steps().into_iter().filter_map(sent).collect()
    }

    pub fn machine(&self) -> MutexGuard<'_, Fake> {
        self.machine.lock().unwrap()
    }

    /// Returns whether the step had a reaction.
    fn take_step(&self, step: Step) -> bool {
        self.steps.lock().unwrap().push(step);
        let mut reactions = self.reactions.lock().unwrap();
        let reaction = reactions.iter_mut().find(|(trigger, _)| *trigger == step);
        reaction.map(|(_, react)| react(&mut self.machine())).is_some()
    }
}

impl ProcessControl for LiveMachine {
    fn pin(&self, pid: Pid) -> Option<Box<dyn PinnedProcess + '_>> {
        let process = self.machine().stat(pid).unwrap()?.id;
        *self.pinned.lock().unwrap() = Some(pid);
        self.take_step(Step::Pin(pid));
        Some(Box::new(Pin { live: self, process }))
    }

    fn wait_for_exit(&self, process: ProcessId, deadline: Instant, _: Option<&Interrupt>) -> Wait {
        if !self.machine().is_alive(process) {
            return Wait::Gone;
        }
        // Nothing happens on this machine but what a signal causes.
        std::thread::sleep(deadline.saturating_duration_since(Instant::now()));
        Wait::TimedOut
    }
}

impl PinnedProcess for Pin<'_> {
    fn send(&self, signal: Signal) -> Result<(), SendError> {
        let pid = self.process.pid;
        if !self.live.machine().is_alive(self.process) {
            return Err(SendError::Stale);
        }
        if self.live.forbidden == Some(pid) {
            return Err(SendError::Denied);
        }
        let has_reacted = self.live.take_step(Step::Send(pid, signal));
        if !has_reacted && matches!(signal, Signal::Term | Signal::Kill) {
            self.live.machine().exit(pid);
        }
        Ok(())
    }
}

impl Drop for Pin<'_> {
    fn drop(&mut self) {
        *self.live.pinned.lock().unwrap() = None;
    }
}

impl System for LiveMachine {
    fn stat(&self, pid: Pid) -> io::Result<Option<Stat>> {
        let stat = self.machine().stat(pid);
        if *self.pinned.lock().unwrap() == Some(pid) {
            self.take_step(Step::Check(pid));
        }
        stat
    }

    fn capabilities(&self) -> Capabilities {
        self.machine().capabilities()
    }

    fn pid_view(&self) -> PidView {
        self.machine().pid_view()
    }

    fn clock(&self) -> Clock {
        self.machine().clock()
    }

    fn epoch(&self) -> String {
        self.machine().epoch()
    }

    fn pids(&self) -> anyhow::Result<Vec<Pid>> {
        self.machine().pids()
    }

    fn basic_info(&self, pid: Pid) -> Option<BasicInfo> {
        self.machine().basic_info(pid)
    }

    fn status(&self, stat: &Stat) -> Option<Status> {
        self.machine().status(stat)
    }

    fn group(&self, pid: Pid) -> Option<Pid> {
        self.machine().group(pid)
    }

    fn exe(&self, pid: Pid) -> Option<PathBuf> {
        self.machine().exe(pid)
    }

    fn environ(&self, pid: Pid) -> Option<Environ> {
        self.machine().environ(pid)
    }

    fn descriptors(&self, pid: Pid) -> Option<Descriptors> {
        self.machine().descriptors(pid)
    }

    fn probe_pipe(&self, pid: Pid, descriptor: &Descriptor) -> Liveness {
        self.machine().probe_pipe(pid, descriptor)
    }

    fn sockets(&self, holders: &HashMap<Handle, (Pid, i32)>) -> HashMap<Handle, Socket> {
        self.machine().sockets(holders)
    }

    fn populated_groups(&self, groups: &std::collections::HashSet<Pid>) -> std::collections::HashSet<Pid> {
        self.machine().populated_groups(groups)
    }
}
