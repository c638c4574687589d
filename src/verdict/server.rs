//! The verdict on one server.

use std::hash::Hash;
use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;
use serde::Serialize;

use super::host::Host;
use super::leftover::LeftoverSign;
use super::listeners::Listener;
use super::naming::Names;
use super::reason::{Reason, State};
use super::tree::{Tree, TreeWalk};
use super::wire::Wire;
use crate::evidence::{Confidence, Evidence};
use crate::model::{Container, Pid, Process, ProcessId, Uid, text};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    Server,
    Launcher,
    Helper,
    Host,
    GatewayChild,
    Other,
}

/// Why it has a row at all.
#[derive(Debug)]
pub enum Identity {
    Server(Evidence),
    /// It is no server, but a helper whose server is gone.
    Leftover(LeftoverSign),
}

#[derive(Debug)]
pub struct Server {
    pub top: Arc<Process>,
    pub leaf: Arc<Process>,
    /// From `top` to `leaf`.
    pub chain: Vec<Arc<Process>>,
    pub tree: Tree,
    /// How the tree was collected, so that a sweep can look again in the same way.
    pub walk: TreeWalk,
    pub names: Names,
    pub identity: Identity,
    pub confidence: Confidence,
    pub reason: Reason,
    pub host: Option<Host>,
    pub wire: Wire,
    pub listeners: Vec<Listener>,
    /// A protect rule matches it or one of its launchers.
    pub is_protected: bool,
    /// Its processes are among the tree's members. With no proven client, its init is the whole chain.
    pub container: Option<Arc<Container>>,
    /// For a container that nothing ties: one of these clients is its own. Unless it is active, nothing else keeps it.
    pub possible_clients: Vec<ProcessId>,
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

    pub fn is_leftover(&self) -> bool {
        matches!(self.identity, Identity::Leftover(_))
    }

    pub fn is_container_alone(&self) -> bool {
        self.top.own_container().is_some()
    }

    pub fn is_client_alone(&self) -> bool {
        self.container.is_none() && self.leaf.launch().is_container_client()
    }

    /// A container's processes may run as anyone.
    pub fn user(&self) -> Uid {
        self.top.own_container().map_or(self.top.status.uid, |container| container.engine.owner)
    }

    pub fn host_pid(&self) -> Option<Pid> {
        self.host.as_ref().map(|host| host.process.pid())
    }

    /// Servers with equal keys are copies of one server under one host.
    pub fn copy_key(&self) -> (Option<Pid>, &str, u64) {
        (self.host_pid(), self.name(), self.names.variant)
    }

    /// A host may need a copy for each directory, so only those in one directory stand in for each other.
    pub fn pile_key(&self) -> impl Hash + Eq {
        (self.copy_key(), self.top.status.uid, &self.top.program.cwd)
    }

    pub fn is_in_deleted_folder(&self) -> bool {
        self.top.program.cwd.as_deref().is_some_and(|cwd| text::undeleted(cwd) != cwd)
    }

    /// Whether it still has work or a client, as far as anyone can tell.
    pub fn may_be_in_use(&self) -> bool {
        !matches!(self.state(), State::Orphaned | State::Zombie)
    }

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

    pub fn role_of(&self, pid: Pid) -> Role {
        if self.container.as_ref().and_then(|container| container.init()).is_some_and(|init| init.pid == pid)
        {
            return Role::Server;
        }
        if self.is_leftover() || !self.chain.iter().any(|link| link.pid() == pid) {
            return Role::Helper;
        }
        if pid == self.leaf.pid() { Role::Server } else { Role::Launcher }
    }
}
