//! What a plan ends, and by which means.

use std::sync::Arc;

use super::decide::EndReason;
use crate::model::{Container, ContainerId, Process};

#[derive(Clone, Debug)]
pub enum Target {
    Process(ProcessTarget),
    Container(ContainerTarget),
}

#[derive(Clone, Debug)]
pub struct ProcessTarget {
    pub process: Arc<Process>,
    pub reason: EndReason,
    pub means: Means,
}

/// Its engine stops it. None of its processes is signalled.
#[derive(Clone, Debug)]
pub struct ContainerTarget {
    pub container: Arc<Container>,
    pub processes: Vec<Arc<Process>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Means {
    TermThenKill,
    /// For a client whose container is not known. It passes TERM on, and KILL would strand the container.
    TermOnly,
    /// For a client, which exits when this container does. It is killed only if it stays after that.
    AfterContainer(ContainerId),
}

impl Target {
    pub fn processes(&self) -> &[Arc<Process>] {
        match self {
            Self::Process(target) => std::slice::from_ref(&target.process),
            Self::Container(target) => &target.processes,
        }
    }
}

impl Means {
    pub fn for_ending(process: &Process) -> Self {
        match &process.container {
            Some(container) => Self::AfterContainer(container.id.clone()),
            None if process.launch().is_container_client() => Self::TermOnly,
            None => Self::TermThenKill,
        }
    }
}
