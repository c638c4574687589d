//! Gathers what `decide` has to know about one process of a tree, or about a container.

use std::sync::Arc;

use super::decide::{Enclosure, Part};
use crate::model::{Container, Process};
use crate::verdict::{Apart, Verdicts, holds_protected, is_used};

pub fn part<'a>(process: &'a Process, apart: Option<Apart>, verdicts: &'a Verdicts) -> Part<'a> {
    let (snapshot, owner) = (&verdicts.snapshot, verdicts.server_of(process.pid()).map(Arc::as_ref));
    let in_chain_of = owner.filter(|server| server.chain.iter().any(|link| link.id() == process.id()));
    let mut names = snapshot.configured_names(process);
    let is_configured =
        !names.is_empty() || in_chain_of.is_some_and(|server| !server.names.configured.is_empty());
    names.extend([snapshot.label(process), process.launch().name.clone()]);
    let has_own_wire = || {
        let parent = snapshot.parent(process);
        parent.is_some_and(|parent| {
            process.ends().filter(|end| snapshot.holds_far_end(parent, *end)).count() >= 2
        })
    };
    let may_be_server = snapshot.kind(process).is_server() || has_own_wire();
    Part {
        process,
        apart,
        top_of: owner.filter(|server| server.id() == process.id()),
        names,
        may_be_server,
        is_configured,
    }
}

/// `inside` are its processes. `is_judged` says that it is the container of the very server that is to be ended.
pub fn enclosure<'a>(
    container: &Container,
    inside: &'a [Arc<Process>],
    is_judged: bool,
    verdicts: &'a Verdicts,
) -> Enclosure<'a> {
    // No config of ours names what is in a container.
    let parts =
        inside.iter().map(|process| Part { is_configured: true, ..part(process, None, verdicts) }).collect();
    let snapshot = &verdicts.snapshot;
    Enclosure {
        parts,
        holds_protected: holds_protected(container, snapshot),
        is_used: !is_judged && is_used(container, snapshot),
    }
}
