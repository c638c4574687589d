//! The modelled machine, and the means to set it up.

use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};

use crate::model::{Pid, ProcessId};
use crate::os::windows::kernel::{HandleValue, Owner, PortRow, TICKS_PER_SECOND};

/// What a handle is open on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Object {
    /// The index of a pipe's end. Ends 2n and 2n + 1 are one pipe's, and the first is its server end.
    End(usize),
    Null,
    /// An object that is no file.
    Event,
}

#[derive(Clone, Debug)]
pub struct End {
    pub maker: Pid,
    pub can_read: bool,
    pub can_write: bool,
    pub has_pending_read: bool,
    /// A named pipe's end that no client has dialled.
    pub is_listening: bool,
}

#[derive(Clone, Debug)]
pub struct Process {
    pub id: ProcessId,
    pub parent: Pid,
    pub line: String,
    pub owner: Owner,
    pub is_32_bit: bool,
    pub session_id: u32,
    pub standard_handles: [HandleValue; 3],
    pub handles: BTreeMap<HandleValue, Object>,
    pub exits_on_ctrl_c: bool,
    /// The members of a job object that ends them when this process exits.
    pub job: Vec<Pid>,
}

#[derive(Default)]
pub struct State {
    /// The living processes.
    pub processes: BTreeMap<Pid, Process>,
    pub ends: Vec<End>,
    pub ports: Vec<PortRow>,
    pub windows: HashSet<Pid>,
    pub now: u64,
    /// How many questions are blocked now.
    pub blocked: usize,
    /// The processes that were opened to be looked into.
    pub looked_into: HashSet<Pid>,
    pub sent_ctrl_c: Vec<Pid>,
    /// The command line of each process that was terminated.
    pub terminated: Vec<String>,
    /// A faulty kernel, which says "closed" in place of blocking.
    pub calls_pending_closed: bool,
}

/// The machine. All clones are the same one.
#[derive(Clone, Default)]
pub struct Machine(Arc<(Mutex<State>, Condvar)>);

impl Machine {
    /// The PID of mcpreap.
    pub const OWN: Pid = 8;

    pub fn new() -> Self {
        let machine = Self::default();
        machine.change(|state| state.start_as(Self::OWN, 0, "mcpreap", [None; 3]));
        machine
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.0.0.lock().unwrap()
    }

    pub fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let result = change(&mut self.state());
        self.0.1.notify_all();
        result
    }

    pub fn wait_until(&self, condition: impl Fn(&State) -> bool) -> MutexGuard<'_, State> {
        self.0.1.wait_while(self.state(), |state| !condition(state)).unwrap()
    }
}

impl State {
    pub fn start(&mut self, parent: Pid, line: &str, stdio: [Option<Object>; 3]) -> Pid {
        self.start_as(100 + 4 * (self.now / TICKS_PER_SECOND) as Pid, parent, line, stdio)
    }

    pub fn start_as(&mut self, pid: Pid, parent: Pid, line: &str, stdio: [Option<Object>; 3]) -> Pid {
        self.now += TICKS_PER_SECOND;
        let process = Process {
            id: ProcessId { pid, start_ticks: self.now },
            parent,
            line: line.to_owned(),
            owner: Owner::Own,
            is_32_bit: false,
            session_id: 1,
            standard_handles: [0; 3],
            handles: BTreeMap::new(),
            exits_on_ctrl_c: false,
            job: Vec::new(),
        };
        assert!(self.processes.insert(pid, process).is_none(), "PID {pid} is in use");
        self.process(pid).standard_handles =
            stdio.map(|object| object.map_or(0, |object| self.give(pid, object)));
        pid
    }

    /// Starts a child on two new pipes, as a host starts a server. The child has a read pending on its stdin.
    pub fn start_on_pipes(&mut self, parent: Pid, line: &str) -> Pid {
        let ([stdin, to_stdin], [from_stdout, stdout]) = (self.pipe(parent), self.pipe(parent));
        self.give(parent, to_stdin);
        self.give(parent, from_stdout);
        self.end(stdin).has_pending_read = true;
        self.start(parent, line, [Some(stdin), Some(stdout), None])
    }

    /// Starts a child that inherits its parent's standard handles.
    pub fn start_inheriting(&mut self, parent: Pid, line: &str) -> Pid {
        let stdio = [0, 1, 2].map(|number| self.standard(parent, number));
        self.start(parent, line, stdio)
    }

    /// Makes a pipe that nobody holds yet, and returns its reading end and its writing end.
    pub fn pipe(&mut self, maker: Pid) -> [Object; 2] {
        [true, false].map(|can_read| {
            let end =
                End { maker, can_read, can_write: !can_read, has_pending_read: false, is_listening: false };
            self.ends.push(end);
            Object::End(self.ends.len() - 1)
        })
    }

    /// Gives the process a handle to the object, under the lowest free value.
    pub fn give(&mut self, pid: Pid, object: Object) -> HandleValue {
        let handles = &mut self.process(pid).handles;
        let value = (4..).step_by(4).find(|value| !handles.contains_key(value)).unwrap();
        handles.insert(value, object);
        value
    }

    pub fn standard(&self, pid: Pid, number: usize) -> Option<Object> {
        let process = &self.processes[&pid];
        process.handles.get(&process.standard_handles[number]).copied()
    }

    /// Returns the far end of a standard handle.
    pub fn far_end(&self, pid: Pid, number: usize) -> Object {
        let Some(Object::End(index)) = self.standard(pid, number) else { panic!("it is no pipe") };
        Object::End(index ^ 1)
    }

    /// Closes the process's handles to the object. A standard handle's value stays recorded.
    pub fn close(&mut self, pid: Pid, object: Object) {
        self.process(pid).handles.retain(|_, held| *held != object);
    }

    pub fn exit(&mut self, pid: Pid) {
        self.processes.remove(&pid).unwrap();
    }

    pub fn process(&mut self, pid: Pid) -> &mut Process {
        self.processes.get_mut(&pid).unwrap()
    }

    pub fn end(&mut self, object: Object) -> &mut End {
        let Object::End(index) = object else { panic!("it is no pipe") };
        &mut self.ends[index]
    }

    pub fn is_held(&self, object: Object) -> bool {
        self.processes.values().any(|process| process.handles.values().any(|held| *held == object))
    }
}
