//! Reads all that is wanted of one process.
//!
//! Its `stat` has been read before, and a signal checks the start ticks again, so whatever is read
//! between the two is about one and the same process.

use std::sync::{Arc, Mutex, PoisonError};

use super::census::{Reader, Sighting};
use super::request::Extras;
use crate::model::{Container, Descriptors, End, Process, Program, Stat, Status, Uid};

pub struct Order {
    pub stat: Stat,
    /// What the census saw, if that still holds.
    pub sighting: Mutex<Option<Box<Sighting>>>,
    pub is_candidate: bool,
    pub is_in_tree: bool,
    /// Reading its memory blocks.
    pub is_stuck: bool,
    pub extras: Extras,
    pub container: Option<Arc<Container>>,
}

impl Order {
    pub fn describe(&self, reader: &Reader) -> Option<Process> {
        let (system, pid) = (&reader.system, self.stat.id.pid);
        let mut program = self.program(reader).unwrap_or_default();
        let status = system.status(&self.stat)?;
        let is_program_itself = program.launch.waits.is_none() && !program.argv.words.is_empty();
        let may_be_server = self.is_candidate && (is_program_itself || program.launch.is_container_client());
        let is_init = self.container.as_ref().is_some_and(|container| container.init() == Some(self.stat.id));
        let descriptors = system.descriptors(pid);
        // Its variables tell whether a socket is its display, and whether it was given its port.
        let has_socket = self.is_in_tree
            && descriptors.iter().flat_map(Descriptors::ends).any(|end| matches!(end, End::Socket(_)));
        let wants_environ = self.extras.environments
            || ((may_be_server || is_init || (has_socket && is_program_itself))
                && reader.may_inspect(status.uid));
        if wants_environ && !self.is_stuck && program.environ.is_none() {
            program.environ = system.environ(pid);
        }
        // Only what runs natively has an executable that says more than its argv.
        let is_native = is_program_itself && program.launch.through.is_empty();
        if is_init {
            program.in_container = true;
        } else if is_native && self.is_candidate {
            program.in_container = system.foreign_root(pid).is_some();
        }
        Some(Process {
            stat: self.stat.clone(),
            program,
            status,
            exe: if is_native { system.exe(pid) } else { None },
            descriptors,
            has_unread_children: !self.is_in_tree,
            cgroups: if self.extras.cgroups { system.cgroups(pid) } else { Vec::new() },
            run_time: if self.extras.run_times { system.run_time(pid) } else { None },
            container: self.container.clone(),
        })
    }

    /// Stands for a process that did not answer in time.
    pub fn unanswered(stat: &Stat, is_in_tree: bool) -> Process {
        let status = Status { uid: Uid::MAX, ..Status::default() };
        Process { stat: stat.clone(), status, has_unread_children: !is_in_tree, ..Process::default() }
    }

    fn program(&self, reader: &Reader) -> Option<Program> {
        match self.sighting.lock().unwrap_or_else(PoisonError::into_inner).take() {
            _ if self.is_stuck => None,
            Some(sighting) => Some(sighting.program),
            None => Some(reader.sight(self.stat.id.pid)?.program),
        }
    }
}
