//! Has the engines describe the containers of the scanned monitors and clients, and ties each container to its init and
//! its client where there is proof.
//!
//! A monitor is the parent of a container's init, its first process: a shim under Docker, and a conmon under Podman. A
//! client is a container client. A claim is the label, name or ID file by which a client's command line identifies its
//! container.
//!
//! The proof for a client is its socket to the container's conmon, or else a claim that no other client can make as
//! well. The containers of an engine that does not answer are left alone.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use bstr::{BString, ByteSlice};
use itertools::Itertools;

use super::ask::{Answers, ask_all};
use super::conmon::{self, Attachments};
use super::engine::socket_users_of;
use super::processes::{EngineProcesses, Monitor, RunClient};
use crate::argv;
use crate::engines::{ContainerReference, InspectResult};
use crate::model::text::basename;
use crate::model::{Clock, Container, ContainerProcesses, Engine, EngineKind, ProcessId, Uid, marker};
use crate::survey::reader::Reader;

/// How far the clock of an engine on another machine may be behind this one's.
const CLOCK_SLACK: Duration = Duration::from_secs(1);

/// The containers that the engines have described, and the engines' failures.
#[derive(Default)]
pub struct ContainerScan {
    pub containers: Vec<Container>,
    /// The clients whose engine has not answered.
    pub unanswered_clients: HashSet<ProcessId>,
    pub warnings: Vec<String>,
}

/// Describes the containers of these monitors and clients. The engines have `timeout` to answer.
pub fn inspect_containers(processes: &EngineProcesses, timeout: Duration, reader: &Reader) -> ContainerScan {
    if processes.monitors.is_empty() && processes.clients.iter().all(|client| client.claim.is_none()) {
        return ContainerScan::default();
    }
    let attachments = conmon::attachments(processes, reader);
    let is_attached = |client: &RunClient| client.processes.iter().any(|id| attachments.contains_key(id));
    let claimants = processes
        .clients
        .iter()
        .filter(|client| client.claim.is_some() && !is_attached(client))
        .collect_vec();
    let answers = ask_all(&processes.monitors, &claimants, timeout, reader);
    let mut inspector = Inspector {
        processes,
        answers: &answers,
        reader,
        found: ContainerScan::default(),
        faults: Vec::new(),
    };
    for monitor in &processes.monitors {
        inspector.add_container_of(monitor);
    }
    inspector.tie_by_socket(&attachments);
    let clock = reader.system.clock();
    for client in claimants {
        inspector.tie_by_claim(client, clock);
    }
    inspector.note_other_users();
    inspector.report_faults();
    inspector.found
}

/// Matches the engines' answers with the engines' processes.
struct Inspector<'a> {
    processes: &'a EngineProcesses,
    answers: &'a Answers,
    reader: &'a Reader,
    found: ContainerScan,
    faults: Vec<Fault>,
}

/// An engine's failure to describe a container that is there.
struct Fault {
    kind: EngineKind,
    owner: Uid,
    why: String,
}

impl<'a> Inspector<'a> {
    /// The engine's answer, if it gave one.
    fn answer_of(&self, engine: &Arc<Engine>) -> Option<&'a InspectResult> {
        self.answers.get(engine)?.as_ref().ok()
    }

    fn note_fault(&mut self, engine: &Arc<Engine>) {
        let why = match self.answers.get(engine) {
            Some(Ok(answer)) => answer.complaint.clone(),
            Some(Err(error)) => format!("{error:#}"),
            None => return,
        };
        let why = if why.is_empty() { "it gave no reason".to_owned() } else { why };
        self.faults.push(Fault { kind: engine.kind, owner: engine.owner, why });
    }

    /// Adds a monitor's container, if the engine and the kernel agree on which process is its init.
    fn add_container_of(&mut self, monitor: &Monitor) {
        let system = &self.reader.system;
        let answers = monitor.engines.iter().filter_map(|engine| self.answer_of(engine)).collect_vec();
        let mut described = answers.iter().flat_map(|answer| &answer.containers);
        let Some(container) = described.find(|container| container.id == monitor.container) else {
            let has_ended = answers.iter().any(|answer| answer.ended.contains(&monitor.container))
                || !system.is_alive(monitor.stat.id)
                || system.children(&monitor.stat).is_some_and(|children| children.is_empty());
            if !has_ended {
                self.note_fault(&monitor.engines[0]);
            }
            return;
        };
        let Ok(Some(init)) = system.stat(container.reported_pid) else { return };
        if init.parent == monitor.stat.id.pid && system.is_alive(monitor.stat.id) {
            let place = Some(ContainerProcesses { init: init.id, monitor: monitor.stat.id });
            self.found.containers.push(Container { place, ..container.clone() });
        }
    }

    /// Ties each container to the client that is attached to its conmon, if exactly one is.
    fn tie_by_socket(&mut self, attachments: &Attachments) {
        for container in &mut self.found.containers {
            let Some(place) = container.place else { continue };
            let is_attached = |id: &ProcessId| attachments.get(id) == Some(&place.monitor);
            let attached =
                self.processes.clients.iter().filter(|client| client.processes.iter().any(is_attached));
            if let Ok(client) = attached.exactly_one() {
                container.client.clone_from(&client.processes);
            }
        }
    }

    /// Ties a client to the container that it has named by label, name or ID file.
    ///
    /// The container takes on the client's engine. It is then stopped as the client would stop it, so a false
    /// claim gains nobody any rights.
    fn tie_by_claim(&mut self, client: &RunClient, clock: Clock) {
        let Some(engine) = &client.engine else { return };
        let Some(answer) = self.answer_of(engine).filter(|answer| !is_only_a_complaint(answer)) else {
            self.note_unanswered(client, engine);
            return;
        };
        let claimed = answer
            .containers
            .iter()
            .filter(|container| is_claimed_by(container, client) && self.has_image_of(container, client));
        let Ok(claimed) = claimed.exactly_one() else { return };
        // The container may have been found already, through its monitor.
        let is_same =
            |known: &Container| known.id == claimed.id && [0, engine.owner].contains(&known.engine.owner);
        let index = self.found.containers.iter().position(is_same);
        let container = index.map_or(claimed, |index| &self.found.containers[index]);
        if self.has_rival(client, container, clock)
            || !container.client.is_empty()
            || !is_newer(container, client, clock)
        {
            return;
        }
        let tied =
            Container { engine: engine.clone(), client: client.processes.clone(), ..container.clone() };
        match index {
            Some(index) => self.found.containers[index] = tied,
            None => self.found.containers.push(tied),
        }
    }

    /// Whether another client has as good a claim. If two clients ask for one `--name`, nothing shows which got it.
    fn has_rival(&self, client: &RunClient, container: &Container, clock: Clock) -> bool {
        let mut others = self.processes.clients.iter().filter(|other| other.processes != client.processes);
        others.any(|other| is_claimed_by(container, other) && is_newer(container, other, clock))
    }

    /// Notes that a client's engine has not answered, unless the client has exited meanwhile.
    fn note_unanswered(&mut self, client: &RunClient, engine: &Arc<Engine>) {
        if client.processes.is_empty() || client.processes.iter().any(|id| self.reader.system.is_alive(*id)) {
            self.found.unanswered_clients.extend(&client.processes);
            self.note_fault(engine);
        }
    }

    /// Whether the container's image has the name that the client gave, ignoring the registry and the namespace.
    fn has_image_of(&self, container: &Container, client: &RunClient) -> bool {
        basename(&argv::program_of(container, &self.reader.rules).launch.name)
            == basename(&client.launch.name)
    }

    /// Notes for each container whether an `attach` or `start` names it, and who else can have started it.
    fn note_other_users(&mut self) {
        let mut socket_users = HashMap::new();
        for container in &mut self.found.containers {
            let names_it = |word: &BString| {
                *word == container.name
                    || (word.len() > 1 && container.id.as_str().as_bytes().starts_with_str(word))
            };
            container.has_exec_session |= self.processes.attach_arguments.iter().any(names_it);
            let users = socket_users
                .entry(container.engine.clone())
                .or_insert_with(|| socket_users_of(&container.engine));
            container.socket_users.clone_from(users);
        }
    }

    /// Counts each untied client that a failed engine may serve as unanswered, and warns once for each engine kind.
    fn report_faults(&mut self) {
        for client in &self.processes.clients {
            let is_tied = self.found.containers.iter().any(|container| container.client == client.processes);
            let may_serve_it =
                |fault: &Fault| fault.kind == client.kind && [0, client.user].contains(&fault.owner);
            if !is_tied && self.faults.iter().any(may_serve_it) {
                self.found.unanswered_clients.extend(&client.processes);
            }
        }
        for Fault { kind, why, .. } in self.faults.iter().unique_by(|fault| fault.kind) {
            self.found.warnings.push(format!(
                "{} did not describe its containers, so they are left alone: {why}",
                kind.name()
            ));
        }
    }
}

/// Whether the answer has only an error, and so counts as no answer. `inspect` fails in the same way for a
/// name that it does not know and for an engine that is not there.
fn is_only_a_complaint(answer: &InspectResult) -> bool {
    answer.containers.is_empty() && answer.ended.is_empty() && !answer.complaint.is_empty()
}

/// Whether the container has the label, name or ID that the client has claimed.
fn is_claimed_by(container: &Container, client: &RunClient) -> bool {
    match &client.claim {
        Some(ContainerReference::WrapLabel(label)) => container.label(marker::LABEL) == Some(label),
        Some(ContainerReference::Name(name)) => container.name == *name,
        Some(ContainerReference::IdFile(_)) => client.recorded_id.as_ref() == Some(&container.id),
        None => false,
    }
}

/// Whether the container is new enough to be the client's. A name that was taken before the client started is
/// someone else's.
fn is_newer(container: &Container, client: &RunClient, clock: Clock) -> bool {
    // The label of a `wrap` is unique, so no older container has it.
    if matches!(client.claim, Some(ContainerReference::WrapLabel(_))) {
        return true;
    }
    let Some(first) = client.processes.first() else { return true };
    if let Some(init) = container.init() {
        return init.start_ticks >= first.start_ticks;
    }
    let age = SystemTime::now().duration_since(container.created).unwrap_or_default();
    age <= clock.age(*first) + CLOCK_SLACK
}
