//! The methods of `Snapshot` that look up a container's processes, and a process's container.

use std::collections::HashSet;
use std::sync::Arc;

use crate::model::{Container, Pid, Process};
use crate::survey::snapshot::Snapshot;

impl Snapshot {
    /// The container's first process and its descendants. The list is empty if the snapshot does not have them, as when
    /// the container is in a virtual machine.
    pub fn inside(&self, container: &Container) -> Vec<Arc<Process>> {
        let Some(init) = container.init().and_then(|init| self.living(init)) else { return Vec::new() };
        [vec![init.clone()], self.descendants(init)].concat()
    }

    /// The PIDs of the processes in all known containers.
    pub fn pids_in_containers(&self) -> HashSet<Pid> {
        let processes = self.containers.iter().flat_map(|container| self.inside(container));
        processes.map(|process| process.pid()).collect()
    }

    /// The container whose monitor the process is: Docker's shim or Podman's conmon, the parent of the container's
    /// init.
    pub fn monitored_by(&self, process: &Process) -> Option<&Arc<Container>> {
        self.containers
            .iter()
            .find(|container| container.place.is_some_and(|place| place.monitor == process.id()))
    }
}
