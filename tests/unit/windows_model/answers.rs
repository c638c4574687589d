//! The model's answers to the back end's questions.

use std::collections::HashSet;
use std::io;
use std::path::PathBuf;
use std::time::Duration;

use super::machine::{Machine, Object, Process, State};
use crate::model::{Environ, Pid, ProcessId, Uid};
use crate::os::windows::kernel::{
    Device, FileHandle, HandleValue, Handles, Kernel, Life, OpenError, Owner, Parameters, PipeInfo,
    PipeState, PortRow, ProcessRow, Purpose,
};

/// The value of each process's handle to its job object.
const JOB: HandleValue = 4000;

/// A handle of mcpreap's to a process.
pub struct Opened {
    id: ProcessId,
    parent: Pid,
    purpose: Purpose,
}

/// A handle of mcpreap's to any other object. It is in mcpreap's table, and so keeps a pipe's end open.
pub struct Held {
    machine: Machine,
    object: Object,
    value: HandleValue,
}

impl Drop for Held {
    fn drop(&mut self) {
        self.machine.change(|state| state.process(Machine::OWN).handles.remove(&self.value));
    }
}

impl Machine {
    fn hold(&self, object: Object) -> Held {
        Held { machine: self.clone(), object, value: self.change(|state| state.give(Self::OWN, object)) }
    }

    fn living(&self, opened: &Opened) -> io::Result<Process> {
        let process = self.state().processes.get(&opened.id.pid).cloned();
        process.filter(|process| process.id == opened.id).ok_or(io::ErrorKind::PermissionDenied.into())
    }

    /// Returns the process, if it was opened for one of these purposes.
    fn allowed(&self, opened: &Opened, purposes: &[Purpose]) -> io::Result<Process> {
        assert!(purposes.contains(&opened.purpose), "a handle for {:?} lacks the right", opened.purpose);
        self.living(opened)
    }
}

fn parameters(process: Process) -> Parameters {
    Parameters {
        command_line: process.line,
        cwd: std::env::temp_dir(),
        standard_handles: process.standard_handles,
    }
}

fn name(process: &Process) -> String {
    process.line.split(' ').next().unwrap().to_owned()
}

impl Kernel for Machine {
    type Process = Opened;
    type File = Held;

    fn now(&self) -> u64 {
        self.state().now
    }

    fn own_pid(&self) -> Pid {
        Self::OWN
    }

    fn own_uid(&self) -> Uid {
        crate::os::users::own_uid()
    }

    fn own_parameters(&self) -> io::Result<Parameters> {
        Ok(parameters(self.state().process(Self::OWN).clone()))
    }

    fn process_rows(&self) -> io::Result<Vec<ProcessRow>> {
        let row = |process: &Process| ProcessRow {
            id: process.id,
            parent: process.parent,
            name: name(process),
            threads: 1,
            session_id: process.session_id,
            ..ProcessRow::default()
        };
        Ok(self.state().processes.values().map(row).collect())
    }

    fn port_rows(&self) -> io::Result<Vec<PortRow>> {
        Ok(self.state().ports.clone())
    }

    fn window_owners(&self) -> io::Result<HashSet<Pid>> {
        Ok(self.state().windows.clone())
    }

    fn open(&self, pid: Pid, purpose: Purpose) -> Result<Opened, OpenError> {
        let mut state = self.state();
        let process = state.processes.get(&pid).ok_or(OpenError::NoSuchProcess)?.clone();
        if purpose == Purpose::CopyHandles {
            state.looked_into.insert(pid);
        }
        match (process.owner, purpose) {
            (Owner::Own, _) | (Owner::Elevated, Purpose::Query) => {
                Ok(Opened { id: process.id, parent: process.parent, purpose })
            }
            _ => Err(OpenError::Denied),
        }
    }

    fn life(&self, process: &Opened) -> io::Result<Life> {
        let has_exited = self.living(process).is_err();
        Ok(Life { created: process.id.start_ticks, parent: process.parent, cpu: Duration::ZERO, has_exited })
    }

    fn owner(&self, process: &Opened) -> Owner {
        self.living(process).map_or(Owner::Other, |process| process.owner)
    }

    fn is_32_bit(&self, process: &Opened) -> bool {
        self.living(process).map_or(true, |process| process.is_32_bit)
    }

    fn exe(&self, process: &Opened) -> io::Result<PathBuf> {
        Ok(std::env::temp_dir().join(name(&self.living(process)?)))
    }

    fn command_line(&self, process: &Opened) -> io::Result<String> {
        Ok(self.living(process)?.line)
    }

    fn parameters(&self, process: &Opened) -> io::Result<Parameters> {
        Ok(parameters(self.allowed(process, &[Purpose::ReadMemory, Purpose::CopyHandles])?))
    }

    fn standard_handles(&self, process: &Opened) -> io::Result<[HandleValue; 3]> {
        Ok(self.parameters(process)?.standard_handles)
    }

    fn environment(&self, process: &Opened) -> io::Result<Environ> {
        self.allowed(process, &[Purpose::ReadMemory, Purpose::CopyHandles])?;
        Ok(Environ::from_pairs([("OS", "Windows_NT")]))
    }

    fn handles(&self, process: &Opened) -> io::Result<Handles> {
        let handles = self.allowed(process, &[Purpose::CopyHandles])?.handles;
        let state = self.state();
        let as_file = |(value, object)| match object {
            Object::End(index) => {
                let end = &state.ends[index];
                Some(FileHandle { value, can_read: end.can_read, can_write: end.can_write })
            }
            Object::Null => Some(FileHandle { value, can_read: true, can_write: true }),
            Object::Event => None,
        };
        Ok(Handles { files: handles.into_iter().filter_map(as_file).collect(), jobs: vec![JOB] })
    }

    fn ended_by_closing(&self, process: &Opened, _job: HandleValue) -> io::Result<Vec<Pid>> {
        Ok(self.allowed(process, &[Purpose::CopyHandles])?.job)
    }

    fn copy_handle(&self, process: &Opened, value: HandleValue) -> io::Result<Held> {
        let handles = self.allowed(process, &[Purpose::CopyHandles])?.handles;
        Ok(self.hold(*handles.get(&value).ok_or(io::ErrorKind::InvalidInput)?))
    }

    fn wait(&self, process: &Opened, timeout: Duration) -> bool {
        if self.living(process).is_ok() {
            std::thread::sleep(timeout);
        }
        self.living(process).is_err()
    }

    fn terminate(&self, process: &Opened) -> io::Result<()> {
        let process = self.allowed(process, &[Purpose::Terminate])?;
        self.change(|state| {
            state.terminated.push(process.line);
            state.exit(process.id.pid);
        });
        Ok(())
    }

    fn send_ctrl_c(&self, processes: &[ProcessId]) {
        self.change(|state| {
            state.sent_ctrl_c.extend(processes.iter().map(|process| process.pid));
            state
                .processes
                .retain(|_, process| !(process.exits_on_ctrl_c && processes.contains(&process.id)));
        });
    }

    fn device(&self, file: &Held) -> io::Result<Device> {
        match file.object {
            Object::End(_) => Ok(Device::Pipe),
            Object::Null => Ok(Device::Null),
            Object::Event => Err(io::ErrorKind::InvalidInput.into()),
        }
    }

    fn is_same(&self, one: &Held, other: &Held) -> bool {
        one.object == other.object
    }

    fn pipe_info(&self, file: &Held) -> io::Result<PipeInfo> {
        let Object::End(index) = file.object else { return Err(io::ErrorKind::InvalidInput.into()) };
        // Closing the far end completes the read.
        let is_locked = |state: &State| {
            state.ends[index].has_pending_read
                && (state.ends[index].is_listening || state.is_held(Object::End(index ^ 1)))
        };
        let lies = {
            let state = self.state();
            state.calls_pending_closed && is_locked(&state)
        };
        self.change(|state| state.blocked += 1);
        drop(self.wait_until(|state| lies || !is_locked(state)));
        self.change(|state| state.blocked -= 1);
        let state = self.state();
        let pipe_state = if state.ends[index].is_listening {
            PipeState::Listening
        } else if state.is_held(Object::End(index ^ 1)) && !lies {
            PipeState::Connected
        } else {
            PipeState::Closing
        };
        Ok(PipeInfo {
            state: pipe_state,
            is_server_end: index % 2 == 0,
            server: Some(state.ends[index & !1].maker),
            client: Some(state.ends[index | 1].maker),
            name: format!(r"\pipe-{}", index / 2),
        })
    }

    fn make_pipe(&self) -> io::Result<[(Held, HandleValue); 2]> {
        Ok(self.change(|state| state.pipe(Self::OWN)).map(|end| {
            let held = self.hold(end);
            let value = held.value;
            (held, value)
        }))
    }

    fn read_to_end(&self, file: &Held) {
        let Object::End(index) = file.object else { return };
        self.change(|state| state.ends[index].has_pending_read = true);
        drop(self.wait_until(|state| !state.is_held(Object::End(index ^ 1))));
    }
}
