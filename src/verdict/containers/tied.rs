//! Joins a container to the server whose chain holds its container client.
//!
//! The two then get one verdict. A container's init is its first process. Its monitor, such as Podman's conmon, is the
//! init's parent.

use std::sync::Arc;

use crate::model::{Container, Process};
use crate::survey::Snapshot;
use crate::verdict::tree::Tree;

/// The container that is tied to a container client in the chain. A chain that starts at an init has none.
pub fn container_of(chain: &[Arc<Process>]) -> Option<Arc<Container>> {
    if chain.first()?.container_as_init().is_some() {
        return None;
    }
    chain.iter().find_map(|process| process.container.clone())
}

/// Makes the container's processes members of its client's tree.
pub fn add_to_tree(container: &Container, tree: &mut Tree, snapshot: &Snapshot) {
    // A supervisor adopts Podman's conmon, which is the engine's and no part of the tree.
    tree.pruned.retain(|subtree| {
        snapshot.monitored_by(&subtree.process).is_none_or(|monitored| monitored.id != container.id)
    });
    tree.members.extend(snapshot.inside(container));
}

/// Whether the process is the container's init or has the init's stdin, and so is the container's server itself.
pub fn is_on_wire_of(container: &Container, process: &Process, snapshot: &Snapshot) -> bool {
    let Some(init) = container.init().and_then(|init| snapshot.living(init)) else { return false };
    init.id() == process.id() || (process.endpoint(0).is_some() && process.endpoint(0) == init.endpoint(0))
}
