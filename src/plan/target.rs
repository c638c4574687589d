//! What a plan ends, and by which means.

use std::collections::HashSet;
use std::sync::Arc;

use super::decide::EndReason;
use crate::model::{Container, ContainerId, Process, ProcessId};

/// Every process that a plan ends so far, including those in containers.
pub type TargetIds = HashSet<ProcessId>;

/// One thing that a plan ends.
#[derive(Clone, Debug)]
pub enum Target {
    Process(ProcessTarget),
    Container(ContainerTarget),
}

/// A process that is ended by signals.
#[derive(Clone, Debug)]
pub struct ProcessTarget {
    pub process: Arc<Process>,
    pub reason: EndReason,
    pub method: EndMethod,
}

/// A container that its engine is told to stop. None of its processes is signalled.
#[derive(Clone, Debug)]
pub struct ContainerTarget {
    pub container: Arc<Container>,
    pub processes: Vec<Arc<Process>>,
    pub reason: EndReason,
}

/// The signals that a process gets.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum EndMethod {
    /// TERM, and KILL after the grace period.
    TermThenKill,
    /// TERM alone, for a container client whose container is not known. It passes TERM on, and KILL would leave
    /// the container running without it.
    TermOnly,
    /// No TERM, for a container client that exits when this container does. It is killed only if it stays after
    /// that.
    AfterContainer(ContainerId),
}

impl Target {
    pub(super) fn reason(&self) -> EndReason {
        match self {
            Self::Process(target) => target.reason,
            Self::Container(target) => target.reason,
        }
    }

    /// The process, or every process in the container.
    pub fn processes(&self) -> &[Arc<Process>] {
        match self {
            Self::Process(target) => std::slice::from_ref(&target.process),
            Self::Container(target) => &target.processes,
        }
    }
}

impl EndMethod {
    /// The method that suits the process.
    pub fn for_ending(process: &Process) -> Self {
        if let Some(container) = &process.container {
            return Self::AfterContainer(container.id.clone());
        }
        if process.launch().is_container_client() { Self::TermOnly } else { Self::TermThenKill }
    }
}
