//! What ties a descendant to its server: a pipe, a socket or a session.

use std::collections::HashSet;

use crate::model::{End, Pid, Process};
use crate::survey::Snapshot;

/// The sessions and descriptors of all that is known to be the server's.
#[derive(Clone, Debug, Default)]
pub struct Bonds {
    sessions: HashSet<Pid>,
    ends: HashSet<End>,
}

impl Bonds {
    pub fn add(&mut self, member: &Process) {
        self.sessions.insert(member.stat.session);
        self.add_ends(member);
    }

    /// Stderr is the host's, and anything may have been handed it.
    pub fn add_ends(&mut self, member: &Process) {
        let stderr = member.end(2);
        self.ends.extend(member.ends().filter(|end| Some(*end) != stderr));
    }

    pub fn forget_ends(&mut self) {
        self.ends.clear();
    }

    pub fn holds(&self, end: End) -> bool {
        self.ends.contains(&end)
    }

    pub fn has_stdio_of(&self, process: &Process, snapshot: &Snapshot) -> bool {
        let mut stdio = [process.end(0), process.end(1)].into_iter().flatten();
        stdio.any(|end| self.holds(end) || snapshot.wires.far_end(end).is_some_and(|far| self.holds(far)))
    }

    pub fn has_session_of(&self, process: &Process) -> bool {
        self.sessions.contains(&process.stat.session)
    }
}
