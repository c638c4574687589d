//! Gathers what `decide` has to know about one process.

use std::sync::Arc;

use super::decide::ProcessFacts;
use crate::model::Process;
use crate::survey::Snapshot;
use crate::verdict::{PruneReason, Verdicts, with_launched};

/// The facts about a process. `prune_reason` says why it was pruned from the tree that is to be ended, if it was.
pub fn process_facts<'a>(
    process: &Arc<Process>,
    prune_reason: Option<PruneReason>,
    verdicts: &'a Verdicts,
) -> ProcessFacts<'a> {
    let snapshot = &verdicts.snapshot;
    let server = verdicts.server_of(process.pid()).map(Arc::as_ref);
    let is_in_configured_chain =
        server.is_some_and(|server| server.has_in_chain(process) && !server.names.configured.is_empty());
    let mut names = snapshot.configured_names(process);
    let is_configured = !names.is_empty() || is_in_configured_chain;
    // A launcher passes TERM on, so a name that excludes its program has to exclude it too.
    names.extend(
        with_launched(process, snapshot).flat_map(|one| [snapshot.label(one), one.launch().name.clone()]),
    );
    ProcessFacts {
        process: process.clone(),
        prune_reason,
        top_of: server.filter(|server| server.id() == process.id()),
        names,
        may_be_server: snapshot.kind(process).is_server() || has_wire_to_parent(process, snapshot),
        is_configured,
    }
}

/// Whether the parent holds the far endpoints of at least two of the process's pipes or sockets, as a host would for
/// a server's stdin and stdout.
fn has_wire_to_parent(process: &Process, snapshot: &Snapshot) -> bool {
    let Some(parent) = snapshot.parent(process) else { return false };
    process.endpoints().filter(|endpoint| snapshot.holds_far_endpoint(parent, *endpoint)).count() >= 2
}
