//! Judges a container when no id, name or label shows which container client started it.
//!
//! The init is the container's first process. It is judged as if it were the `docker run` that made the container, and
//! its stdin shows whether a client is left. `pairing` then corrects the verdict by the container clients that still
//! run.

use std::sync::Arc;

use crate::argv;
use crate::config::Rules;
use crate::evidence::identify_process;
use crate::model::{Container, Process, Program, Status};
use crate::survey::Snapshot;
use crate::verdict::judge::{self, Candidate};
use crate::verdict::reason::{Proof, Reason};
use crate::verdict::server::Server;
use crate::verdict::tree::{Tree, TreeWalk};
use crate::verdict::wire::{self, Wire};

/// The verdict on the container whose init this process is, if that container is untied and is a server.
pub fn judge(init: &Arc<Process>, snapshot: &Snapshot) -> Option<Server> {
    let container = init.container_as_init().filter(|container| container.client.is_empty())?;
    let stand_in = as_client(init, container, &snapshot.rules);
    let evidence =
        identify_process(&stand_in, None, &snapshot.declarations, &snapshot.rules).evidence()?.clone();
    let tree = Tree { members: snapshot.inside(container), pruned: Vec::new() };
    let candidate = Candidate {
        chain: vec![Arc::new(stand_in)],
        walk: TreeWalk::default(),
        wire: wire(&tree.members, snapshot)?,
        tree,
        evidence,
        host: None,
        container: Some(container.clone()),
        remembered: None,
        watched_ports: Vec::new(),
    };
    let server = judge::server(candidate, snapshot)?;
    let reason = reason_without_client(container, server.reason.clone());
    Some(Server { top: init.clone(), leaf: init.clone(), chain: vec![init.clone()], reason, ..server })
}

/// A copy of the init with the command that made the container, and with the engine's owner as its user.
fn as_client(init: &Process, container: &Container, rules: &Rules) -> Process {
    let program = Program { environ: init.program.environ.clone(), ..argv::program_of(container, rules) };
    let status = Status { uid: Some(container.engine.owner), ..init.status.clone() };
    Process { program, status, exe: None, ..init.clone() }
}

/// The wire of the container whose processes are `inside`, init first.
///
/// The engine reads the output for as long as the container runs, so the output is given the liveness of stdin.
pub fn wire(inside: &[Arc<Process>], snapshot: &Snapshot) -> Option<Wire> {
    let pids = inside.iter().map(|process| process.pid()).collect();
    let mut wire = wire::of(inside.first()?, &inside[..1], &pids, snapshot);
    if let Wire::Connected { input, output, .. } = &mut wire {
        *output = *input;
    }
    Some(wire)
}

/// The container's reason, given the one that an ordinary server with its wire would have.
fn reason_without_client(container: &Container, as_a_process: Reason) -> Reason {
    if let Some(persistence) = &container.persistence {
        return Reason::Persistence(persistence.clone());
    }
    // `pairing` replaces the 0 of `StdinUnreadable` with the number of container clients in use.
    match as_a_process {
        Reason::WrittenTo => Reason::ContainerIsFed,
        Reason::Orphaned(_) => Reason::Orphaned(Proof::ClientIsGone),
        Reason::Suspect(_, suspect_reason) => Reason::Suspect(Proof::ClientIsGone, suspect_reason),
        Reason::Unreadable | Reason::ReparentedUnreadable | Reason::ManagedJob => Reason::StdinUnreadable(0),
        reason => reason,
    }
}
