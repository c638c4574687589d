//! What a container adds to a verdict. It ends as a whole, so all that is in it has a say.

use std::sync::Arc;

use super::apart;
use super::attachment::Bonds;
use super::listeners;
use super::reason::{Apart, Hesitation, Proof, Reason};
use super::wire::{self, Wire};
use crate::argv;
use crate::config::Rules;
use crate::model::text::{basename, flag_values, readable, split_value};
use crate::model::{Container, Lasting, Launch, Position, Process, Program, Status, any_matches};
use crate::survey::Snapshot;

/// The init of a container with no known client, under the command that made the container.
pub fn as_run(init: &Process, rules: &Rules) -> Option<Arc<Process>> {
    let container = init.own_container().filter(|container| container.client.is_empty())?;
    let program = Program { environ: init.program.environ.clone(), ..argv::program_of(container, rules) };
    let status = Status { uid: container.engine.owner, ..init.status.clone() };
    Some(Arc::new(Process { program, status, exe: None, ..init.clone() }))
}

/// The engine reads its output for as long as it runs, so its stdin speaks for both directions.
pub fn wire(inside: &[Arc<Process>], snapshot: &Snapshot) -> Option<Wire> {
    let pids = inside.iter().map(|process| process.pid()).collect();
    Some(match wire::of(inside.first()?, &inside[..1], &pids, snapshot) {
        Wire::Connected { input, moved, ends, .. } => Wire::Connected { input, output: input, moved, ends },
        absent => absent,
    })
}

/// `as_a_process` is the reason that any server with its wire would have.
pub fn reason_without_client(container: &Container, as_a_process: Reason) -> Reason {
    match (&container.lasting, as_a_process) {
        (Some(lasting), _) => Reason::Lasting(lasting.clone()),
        (_, Reason::WrittenTo) => Reason::ContainerIsFed,
        (_, Reason::Abandoned(_)) => Reason::Abandoned(Proof::ClientIsGone),
        (_, Reason::Doubted(_, hesitation)) => Reason::Doubted(Proof::ClientIsGone, hesitation),
        (_, Reason::Unreadable | Reason::ReparentedUnreadable | Reason::ManagedJob) => {
            Reason::StdinUnreadable(0)
        }
        (_, reason) => reason,
    }
}

/// For a client, or for an init that stands in for one.
pub fn hesitation(link: &Process, snapshot: &Snapshot) -> Option<Hesitation> {
    match &link.container {
        Some(container) => {
            container.lasting.clone().map(Hesitation::Lasting).or_else(|| sign_of_use(container, snapshot))
        }
        None if snapshot.unanswered_clients.contains(&link.id()) => Some(Hesitation::EngineSilent),
        None => lasting_by_options(link.launch(), &snapshot.rules).map(Hesitation::Lasting),
    }
}

/// Whether it may serve anyone but the client that waits for it.
pub fn is_used(container: &Container, snapshot: &Snapshot) -> bool {
    let inside = snapshot.inside(container);
    let listeners = listeners::of(&inside, &inside.iter().map(|process| process.pid()).collect(), snapshot);
    container.lasting.as_ref().is_some_and(|lasting| *lasting != Lasting::Detached)
        || sign_of_use(container, snapshot).is_some()
        || listeners::outside_client(&listeners).is_some()
}

/// A rule about a folder is about one of ours, and so about no process in a container.
pub fn holds_protected(container: &Container, snapshot: &Snapshot) -> bool {
    let inside = snapshot.inside(container);
    let mut rules = snapshot.rules.protect.iter().filter(|rule| rule.under.is_none());
    rules.any(|rule| inside.iter().any(|process| rule.matches(process, &snapshot.configured_names(process))))
}

fn sign_of_use(container: &Container, snapshot: &Snapshot) -> Option<Hesitation> {
    if container.has_visitor {
        return Some(Hesitation::Visited);
    }
    let (inside, mut bonds) = (snapshot.inside(container), Bonds::default());
    inside.iter().for_each(|process| bonds.add(process));
    // Sockets in another network namespace are never fully described, and an init may be `catatonit`.
    let is_telling = |process: &Process, why: &Apart| {
        *why != Apart::Unreadable && !(*why == Apart::Kept && process.own_container().is_some())
    };
    let why_apart = |process: &Arc<Process>| {
        apart::by_nature(process, None, &bonds, snapshot).filter(|why| is_telling(process, why))
    };
    inside.iter().find_map(why_apart).map(Hesitation::HoldsUsers)
}

/// TERM would be passed on, so what a client asked for counts even where its container is not known.
fn lasting_by_options(client: &Launch, rules: &Rules) -> Option<Lasting> {
    client.is_container_client().then_some(())?;
    let values = |flag: &'static str| flag_values(&client.options, flag);
    let mut labels = values("--label").chain(values("-l")).map(|label| readable(split_value(label).0));
    if let Some(label) = labels.find(|label| any_matches(&rules.containers.manager_labels, label)) {
        Some(Lasting::Managed(label))
    } else if client.has_switch('t', "tty") {
        Some(Lasting::HasTerminal)
    } else if values("--restart").any(|policy| policy != "no") {
        Some(Lasting::Restarts)
    } else {
        (client.has_switch('p', "publish") || client.has_switch('P', "publish-all"))
            .then_some(Lasting::PublishesPort)
    }
}

/// Why a process below a server is left for the sake of containers, its own or others.
pub fn why_apart(process: &Process, snapshot: &Snapshot) -> Option<Apart> {
    if !process.launch().is_container_client() {
        // Rootless Podman's first client starts the network that all later containers share.
        let parent = snapshot.parent(process).filter(|parent| parent.launch().is_container_client());
        return parent.map(|_| Apart::EnginesHelper);
    }
    // With no known container it would get TERM, and pass that on.
    let may_be_its_own = |container: &&Arc<Container>| {
        container.client.is_empty()
            && container.init().is_some_and(|init| init.start_ticks >= process.id().start_ticks)
            && may_run(process, container)
    };
    let mut possible = snapshot.containers.iter().filter(may_be_its_own);
    (process.container.is_none()
        && (hesitation(process, snapshot).is_some()
            || possible
                .any(|container| is_used(container, snapshot) || holds_protected(container, snapshot))))
    .then_some(Apart::UsedContainer)
}

pub fn image_name(reference: &str) -> String {
    basename(&argv::program_name(Position::Image, reference)).to_owned()
}

/// Any of its words counts, in case an unknown option has hidden which is the image.
pub fn may_run(client: &Process, container: &Container) -> bool {
    let image = image_name(&container.image);
    client.program.argv.words.iter().any(|word| image_name(&readable(word)) == image)
        || container.command == client.program.argv.words
}
