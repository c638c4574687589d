//! What one scan is to cover.
//!
//! To describe a process is to read it in detail and put it into the `Snapshot`. A candidate is a process that may be a
//! server or a server's launcher.

use std::collections::HashSet;

use bstr::BString;

use crate::model::{Endpoint, Pid};

/// What one scan is to describe, besides this mcpreap process and its ancestors.
#[derive(Clone, Debug, Default)]
pub struct Request {
    pub extent: Extent,
    /// Processes to describe with their ancestors, whatever they are.
    pub pids: Vec<Pid>,
    /// Processes to describe with their ancestors and descendants.
    pub trees: Vec<Pid>,
    /// Processes to describe as if they were servers. Only `Extent::Machine` heeds them.
    pub candidates: Vec<Pid>,
    /// Process groups whose members are described like the `trees`.
    pub groups: Vec<Pid>,
    /// The endpoints of a sweep's wires. If a process that is new since the previous scan holds one and is outside the
    /// `trees`, all their holders are described. `Extent::Machine` ignores them.
    pub wire_endpoints: HashSet<Endpoint>,
    pub extras: Extras,
    /// The command of a container client that this process has started. Its container is searched for even if the
    /// client is gone.
    pub own_client: Option<Vec<BString>>,
    /// Whether to ask Docker even if no container client is left in the `trees`.
    pub had_docker_client: bool,
}

/// The details of a process that are read only on request.
#[derive(Clone, Copy, Debug, Default)]
pub struct Extras {
    pub cgroups: bool,
    pub run_times: bool,
    /// Whether to read the environment of every described process, and not only of candidates.
    pub environments: bool,
}

/// How much of the machine a scan covers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Extent {
    /// Every server on the machine, and what the request names.
    #[default]
    Machine,
    /// Only what the request names.
    Requested,
    /// A quick rescan: only what the request names, with the configs that the previous scan read. No engine is asked.
    Again,
}
