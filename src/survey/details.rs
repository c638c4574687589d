//! Reads the details of one process, and makes a `Process` of them. Costly ones, such as the environment and the
//! executable, are read only where a verdict could depend on them.
//!
//! Its `stat` has been read before, and the start time is checked again before any signal. So whatever leads to a
//! signal was read of one and the same process.

use std::sync::{Arc, Mutex, PoisonError};

use super::reader::{Reader, ScannedProcess};
use super::request::Extras;
use crate::evidence::wiring::moved;
use crate::model::{Container, Descriptors, Endpoint, Process, Program, Stat};

/// The request to describe one process, as it is handed to a reading thread.
pub struct DetailRequest {
    pub stat: Stat,
    /// What the cheap read saw, if that still holds. The thread takes it out, which saves a copy.
    pub scanned: Mutex<Option<Box<ScannedProcess>>>,
    /// Whether the process may be a server or a server's launcher.
    pub is_candidate: bool,
    /// Whether the process's children are described too.
    pub is_in_tree: bool,
    /// Whether reading the process's memory blocks, so that its argv and environment must not be read.
    pub is_stuck: bool,
    pub extras: Extras,
    /// The container, if the process is its init or the container client that is tied to it.
    pub container: Option<Arc<Container>>,
}

impl DetailRequest {
    /// Reads the details, or returns `None` if the process is gone.
    pub fn describe(&self, reader: &Reader) -> Option<Process> {
        let (system, pid) = (&reader.system, self.stat.id.pid);
        let mut program = self.program(reader).unwrap_or_default();
        let status = system.status(&self.stat)?;
        // A launcher such as `npx` only stands above the program. `node server.js` is the program itself.
        let is_program_itself = program.launch.launcher_kind.is_none() && !program.argv.words.is_empty();
        let may_be_server = self.is_candidate && (is_program_itself || program.launch.is_container_client());
        let is_init = self.container.as_ref().is_some_and(|container| container.init() == Some(self.stat.id));
        // Outside the trees, descriptors only serve to show who holds a far endpoint. Windows' handle tables cannot.
        let wants_descriptors = self.is_in_tree || !system.capabilities().handle_tables;
        let descriptors = if wants_descriptors { system.descriptors(pid) } else { None };
        // The environment shows whether a socket leads to the process's display, and whether a variable set its port.
        let has_socket = self.is_in_tree && descriptors.as_ref().is_some_and(holds_socket);
        let wants_environ = self.extras.environments
            || ((may_be_server || is_init || (has_socket && is_program_itself))
                && status.uid.is_some_and(|uid| reader.may_inspect(uid)));
        if wants_environ && !self.is_stuck && program.environ.is_none() {
            program.environ = system.environ(pid);
        }
        // Only a compiled program, which runs through no interpreter, has an executable that says more than its argv.
        let is_native = is_program_itself && program.launch.through.is_empty();
        if is_init {
            program.in_container = true;
        } else if is_native && self.is_candidate {
            program.in_container = system.foreign_root(pid).is_some();
        }
        let mut process = Process {
            stat: self.stat.clone(),
            program,
            status,
            exe: if is_native { system.exe(pid) } else { None },
            descriptors,
            has_unread_children: !self.is_in_tree,
            cgroups: if self.extras.cgroups { system.cgroups(pid) } else { Vec::new() },
            run_time: if self.extras.run_times { system.run_time(pid) } else { None },
            container: self.container.clone(),
        };
        if system.capabilities().handle_tables && moved(&process, &reader.rules).is_none() {
            drop_other_pipes(&mut process);
        }
        Some(process)
    }

    /// What the process runs: as the cheap read saw it, or else read anew.
    fn program(&self, reader: &Reader) -> Option<Program> {
        if self.is_stuck {
            return None;
        }
        let scanned = self.scanned.lock().unwrap_or_else(PoisonError::into_inner).take();
        match scanned {
            Some(scanned) => Some(scanned.program),
            None => Some(reader.scan_process(self.stat.id.pid)?.program),
        }
    }
}

fn holds_socket(descriptors: &Descriptors) -> bool {
    descriptors.endpoints().any(|endpoint| matches!(endpoint, Endpoint::Socket(_)))
}

/// Drops the pipes that are not the process's stdio. On Windows a child also inherits the other inheritable handles of
/// its parent, so holding a pipe does not show that it uses it.
fn drop_other_pipes(process: &mut Process) {
    if let Some(Descriptors(descriptors)) = &mut process.descriptors {
        descriptors.retain(|held| {
            held.number <= 2 || !matches!(held.fd_target.endpoint(), Some(Endpoint::Pipe { .. }))
        });
    }
}
