//! Signs that a container serves others or is meant to last. A container ends as a whole, so all its processes count.
//!
//! Such a sign keeps a plain sweep from ending the container: a server with a dead wire is then no orphan, and a
//! container client below a server is spared. `Persistence` is a setting that shows that a container is meant to last,
//! such as a restart policy. An init is a container's first process.

use std::sync::Arc;

use super::image::may_run;
use crate::config::Rules;
use crate::model::text::{flag_values, readable, split_value};
use crate::model::{Container, Launch, Persistence, Process, any_matches};
use crate::survey::Snapshot;
use crate::verdict::listeners;
use crate::verdict::prune;
use crate::verdict::reason::{PruneReason, SuspectReason};
use crate::verdict::resources::TreeResources;

/// Why a dead wire is not enough to end a container client, or an init that stands in for one.
pub fn suspect_reason(process: &Process, snapshot: &Snapshot) -> Option<SuspectReason> {
    if let Some(container) = &process.container {
        return match &container.persistence {
            Some(persistence) => Some(SuspectReason::Persistence(persistence.clone())),
            None => sign_of_use(container, snapshot),
        };
    }
    if snapshot.unanswered_clients.contains(&process.id()) {
        return Some(SuspectReason::EngineSilent);
    }
    persistence_by_options(process.launch(), &snapshot.rules).map(SuspectReason::Persistence)
}

/// Whether the container may serve anyone but the container client that waits for it.
pub fn is_used(container: &Container, snapshot: &Snapshot) -> bool {
    let inside = snapshot.inside(container);
    let listeners = listeners::of(&inside, &inside.iter().map(|process| process.pid()).collect(), snapshot);
    container.persistence.as_ref().is_some_and(|persistence| *persistence != Persistence::Detached)
        || sign_of_use(container, snapshot).is_some()
        || listeners::outside_client(&listeners).is_some()
}

/// Whether a `protect` rule matches a process in the container. Rules with `under` are skipped, since they mean a
/// folder on this machine and not one in the container.
pub fn holds_protected(container: &Container, snapshot: &Snapshot) -> bool {
    let inside = snapshot.inside(container);
    let mut rules = snapshot.rules.protect.iter().filter(|rule| rule.under.is_none());
    rules.any(|rule| inside.iter().any(|process| rule.matches(process, &snapshot.configured_names(process))))
}

/// A sign that a person uses the container: an exec session, or a process that is the user's.
fn sign_of_use(container: &Container, snapshot: &Snapshot) -> Option<SuspectReason> {
    if container.has_exec_session {
        return Some(SuspectReason::HasExecSession);
    }
    let inside = snapshot.inside(container);
    let resources = TreeResources::of(&inside);
    for process in &inside {
        let Some(why) = prune::by_nature(process, None, &resources, snapshot) else { continue };
        // Two reasons are normal in a container. Sockets in another network namespace are never fully readable, and
        // the init may be a program on the `kept` list, such as `catatonit`.
        let is_usual_in_container = why == PruneReason::Unreadable
            || (why == PruneReason::Kept && process.container_as_init().is_some());
        if !is_usual_in_container {
            return Some(SuspectReason::HoldsUsers(why));
        }
    }
    None
}

/// Why a container is meant to last, going by its client's options. The client would pass TERM on, so they count
/// even where its container is not known.
fn persistence_by_options(client: &Launch, rules: &Rules) -> Option<Persistence> {
    if !client.is_container_client() {
        return None;
    }
    let values = |flag: &'static str| flag_values(&client.options, flag);
    let mut labels = values("--label").chain(values("-l")).map(|label| readable(split_value(label).0));
    if let Some(label) = labels.find(|label| any_matches(&rules.containers.manager_labels, label)) {
        return Some(Persistence::Managed(label));
    }
    if client.has_switch('t', "tty") {
        return Some(Persistence::HasTerminal);
    }
    if values("--restart").any(|policy| policy != "no") {
        return Some(Persistence::Restarts);
    }
    if client.has_switch('p', "publish") || client.has_switch('P', "publish-all") {
        return Some(Persistence::PublishesPort);
    }
    None
}

/// Why a process below a server is pruned for the sake of a container, if it is.
pub fn prune_reason(process: &Process, snapshot: &Snapshot) -> Option<PruneReason> {
    if !process.launch().is_container_client() {
        // Rootless Podman's first client starts the network that all later containers share.
        let is_clients_child =
            snapshot.parent(process).is_some_and(|parent| parent.launch().is_container_client());
        return if is_clients_child { Some(PruneReason::EnginesHelper) } else { None };
    }
    // `decide` weighs a tied client together with its container.
    if process.container.is_some() {
        return None;
    }
    // An untied client would get TERM, and pass that on to a container that is not known.
    if suspect_reason(process, snapshot).is_some() || may_run_used_container(process, snapshot) {
        return Some(PruneReason::UsedContainer);
    }
    None
}

/// Whether an untied container that this container client may have started is in use or protected.
fn may_run_used_container(client: &Process, snapshot: &Snapshot) -> bool {
    let may_be_clients = |container: &&Arc<Container>| {
        container.client.is_empty()
            && container.init().is_some_and(|init| init.start_ticks >= client.id().start_ticks)
            && may_run(client, container)
    };
    let mut containers = snapshot.containers.iter().filter(may_be_clients);
    containers.any(|container| is_used(container, snapshot) || holds_protected(container, snapshot))
}
