//! What ties a descendant to its server: a pipe, a socket or a session.
//!
//! The walk in `tree` fills this in as it takes in members. `prune` then asks it whether the next descendant shares any
//! of them, and so can be ended with the server.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use crate::model::{Endpoint, Pid, Process, ProcessId};
use crate::survey::Snapshot;

/// The sessions and descriptors of all that is known to be the server's.
#[derive(Clone, Debug, Default)]
pub struct TreeResources {
    sessions: HashSet<Pid>,
    endpoints: HashSet<Endpoint>,
    /// The processes whose endpoints those are. A pipe that one of them has made is the tree's too.
    holders: HashSet<ProcessId>,
    /// The answers of `has_stdio_of` that are known from other evidence than a process's descriptors.
    attached: HashMap<ProcessId, bool>,
}

impl TreeResources {
    pub fn of(members: &[Arc<Process>]) -> Self {
        let mut resources = Self::default();
        for member in members {
            resources.add(member);
        }
        resources
    }

    /// Adds a member's session and endpoints.
    pub fn add(&mut self, member: &Process) {
        self.sessions.extend(member.stat.session);
        self.add_endpoints(member);
    }

    /// Adds a member's pipes and sockets except stderr, which is the host's and which any process may have inherited.
    pub fn add_endpoints(&mut self, member: &Process) {
        self.holders.insert(member.id());
        let stderr = member.endpoint(2);
        self.endpoints.extend(member.endpoints().filter(|endpoint| Some(*endpoint) != stderr));
    }

    /// Sets whether the process's stdio counts as being on the tree's pipes.
    #[cfg_attr(not(native_backend), allow(dead_code, reason = "only a native back end has a use for it"))]
    pub fn set_attached(&mut self, process: &Process, is_attached: bool) {
        self.attached.insert(process.id(), is_attached);
    }

    pub fn forget_endpoints(&mut self) {
        self.endpoints.clear();
    }

    pub fn holds(&self, endpoint: Endpoint) -> bool {
        self.endpoints.contains(&endpoint)
    }

    /// Whether the process's stdin or stdout is on either side of a pipe or socket of the tree.
    pub fn has_stdio_of(&self, process: &Process, snapshot: &Snapshot) -> bool {
        if let Some(&is_attached) = self.attached.get(&process.id()) {
            return is_attached;
        }
        let mut stdio = [process.endpoint(0), process.endpoint(1)].into_iter().flatten();
        stdio.any(|endpoint| {
            self.holds(endpoint)
                || snapshot.wires.far_endpoint(endpoint).is_some_and(|far| self.holds(far))
                || snapshot.wires.makers.get(&endpoint).is_some_and(|maker| self.holders.contains(maker))
        })
    }

    pub fn has_session_of(&self, process: &Process) -> bool {
        process.stat.session.is_some_and(|session| self.sessions.contains(&session))
    }
}
