//! The verdict on one server.

use std::hash::Hash;
use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;
use serde::Serialize;

use super::chain;
use super::host::Host;
use super::leftover::LeftoverSign;
use super::listeners::Listener;
use super::naming::Names;
use super::observation::Observation;
use super::reason::{Reason, State};
use super::tree::{Tree, TreeWalk};
use super::wire::Wire;
use crate::evidence::{Confidence, Evidence};
use crate::model::{Container, Pid, Process, ProcessId, Uid, text};

// What a process is to MCP. These are no doc comments, since those would change the JSON schemas.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    Server,
    // A process that stands above a server only to run it.
    Launcher,
    // A process that a server has started.
    Helper,
    Host,
    // A host's child that is no server.
    GatewayChild,
    Other,
}

/// Why something is listed as a server.
#[derive(Debug)]
pub enum Identity {
    /// A server, with the evidence that it is one.
    Server(Evidence),
    /// No server, but a helper whose server is gone.
    Leftover(LeftoverSign),
}

/// The verdict on one server, or on a helper that has outlived its server.
#[derive(Debug)]
pub struct Server {
    /// The topmost launcher, or the server itself if it has none. Its PID stands for the server.
    pub top: Arc<Process>,
    /// The server itself, below all its launchers.
    pub leaf: Arc<Process>,
    /// The processes from `top` to `leaf`.
    pub chain: Vec<Arc<Process>>,
    pub tree: Tree,
    /// How the tree was collected, so that a sweep can collect it again in the same way.
    pub walk: TreeWalk,
    pub names: Names,
    pub identity: Identity,
    pub confidence: Confidence,
    pub reason: Reason,
    pub host: Option<Host>,
    pub wire: Wire,
    pub listeners: Vec<Listener>,
    /// Whether a `protect` rule matches the server, one of its launchers, or a process in its container.
    pub is_protected: bool,
    /// The container that the server runs in, whose processes are among the tree's members. With no tied
    /// container client, its init is the whole chain.
    pub container: Option<Arc<Container>>,
    /// For an untied container, the container clients of which one must have started it. A plan that ends all of
    /// them ends the container too, unless the container is active or has a veto.
    pub possible_clients: Vec<ProcessId>,
    /// What `watch` saw of the server earlier. It is set only once the server's wire is dead.
    pub remembered: Option<Observation>,
}

impl Server {
    pub fn id(&self) -> ProcessId {
        self.top.id()
    }

    pub fn pid(&self) -> Pid {
        self.top.pid()
    }

    pub fn name(&self) -> &str {
        &self.names.display
    }

    pub fn state(&self) -> State {
        self.reason.state()
    }

    pub fn evidence(&self) -> Option<&Evidence> {
        if let Identity::Server(evidence) = &self.identity { Some(evidence) } else { None }
    }

    pub fn has_in_chain(&self, process: &Process) -> bool {
        chain::contains(&self.chain, process)
    }

    pub fn is_leftover(&self) -> bool {
        matches!(self.identity, Identity::Leftover(_))
    }

    /// Whether the server is a container, and no id, name or label shows which container client started it.
    pub fn is_untied_container(&self) -> bool {
        self.top.container_as_init().is_some()
    }

    /// Whether the server is a container client, and no id, name or label shows which container it started.
    pub fn is_untied_client(&self) -> bool {
        self.container.is_none() && self.leaf.launch().is_container_client()
    }

    /// The server's owner. For an untied container it is the engine's owner, since its processes may run as anyone.
    pub fn user(&self) -> Option<Uid> {
        self.top.container_as_init().map_or(self.top.status.uid, |container| Some(container.engine.owner))
    }

    pub fn host_pid(&self) -> Option<Pid> {
        self.host.as_ref().map(|host| host.process.pid())
    }

    /// A key that is equal for the copies of one server under one host.
    pub fn copy_key(&self) -> (Option<Pid>, &str, u64) {
        (self.host_pid(), self.name(), self.names.variant)
    }

    /// A key that is equal for the copies that can stand in for each other. A host may need a copy for each
    /// directory, so they must share user and directory too.
    pub fn duplicate_key(&self) -> impl Hash + Eq {
        (self.copy_key(), self.top.status.uid, &self.top.program.cwd)
    }

    pub fn is_in_deleted_folder(&self) -> bool {
        self.top.program.cwd.as_deref().is_some_and(|cwd| text::undeleted(cwd) != cwd)
    }

    /// Whether the server may still have work or a client. Only an orphan or a zombie is known not to.
    pub fn may_be_in_use(&self) -> bool {
        !matches!(self.state(), State::Orphaned | State::Zombie)
    }

    /// The names of the hosts whose configs declare the server.
    pub fn declared_by(&self) -> Vec<&str> {
        self.names
            .entries
            .iter()
            .flat_map(|entry| &entry.hosts)
            .map(String::as_str)
            .sorted()
            .dedup()
            .collect()
    }

    pub fn ports(&self) -> Vec<u16> {
        self.listeners.iter().filter_map(Listener::port).sorted().dedup().collect()
    }

    pub fn cpu(&self) -> Duration {
        self.tree.members.iter().map(|member| member.stat.cpu).sum()
    }

    /// The role of a process in the server's tree.
    pub fn role_of(&self, pid: Pid) -> Role {
        if self.container.as_ref().and_then(|container| container.init()).is_some_and(|init| init.pid == pid)
        {
            return Role::Server;
        }
        if self.is_leftover() || !self.chain.iter().any(|process| process.pid() == pid) {
            return Role::Helper;
        }
        if pid == self.leaf.pid() { Role::Server } else { Role::Launcher }
    }
}
