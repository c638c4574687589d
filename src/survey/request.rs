//! What one look is to cover.

use std::collections::HashSet;

use bstr::BString;

use crate::model::{End, Pid};

#[derive(Clone, Debug, Default)]
pub struct Request {
    pub extent: Extent,
    /// Described with their ancestors, whatever they are.
    pub pids: Vec<Pid>,
    /// Described with all below them too.
    pub trees: Vec<Pid>,
    pub groups: Vec<Pid>,
    /// If a new process holds one of these, all of its holders are described.
    pub wire_ends: HashSet<End>,
    pub extras: Extras,
    /// The command of a container's client that we have started. Its container is looked for even if it is gone.
    pub own_client: Option<Vec<BString>>,
    /// Docker is asked even if no client is left in the `trees`.
    pub had_docker_client: bool,
}

/// What is read only on request.
#[derive(Clone, Copy, Debug, Default)]
pub struct Extras {
    pub cgroups: bool,
    pub run_times: bool,
    /// Of every process, and not only of candidates.
    pub environments: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Extent {
    #[default]
    Machine,
    /// Only what the request names.
    Requested,
    /// The same, under the names that the previous look found. No engine is asked.
    Again,
}
