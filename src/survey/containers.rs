//! Asks the engines about the containers in sight, and ties each to its client where there is proof.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use bstr::ByteSlice;
use itertools::Itertools;

use super::census::Reader;
use super::engines::{Monitor, Presence, RunClient, guests_of};
use super::gather::gather;
use crate::argv;
use crate::engines::{self, Claim, Testimony, Wanted};
use crate::model::text::basename;
use crate::model::{
    Clock, Container, End, Engine, EngineKind, Handle, Pid, ProcessId, Socket, Uid, Whereabouts, marker,
};

/// An engine on another machine has a clock of its own.
const CLOCK_SLACK: Duration = Duration::from_secs(1);
/// Beyond its patience, after which a call that has started gives up by itself.
const SPAWN_ALLOWANCE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Fleet {
    pub containers: Vec<Container>,
    /// Clients whose containers' engine has not answered.
    pub unanswered_clients: HashSet<ProcessId>,
    pub warnings: Vec<String>,
}

type Answers = HashMap<Arc<Engine>, anyhow::Result<Testimony>>;

/// Each client's socket to a conmon, which is that of its container.
type Attachments = HashMap<ProcessId, ProcessId>;

pub fn muster(presence: &Presence, patience: Duration, reader: &Reader) -> Fleet {
    if presence.monitors.is_empty() && presence.clients.iter().all(|client| client.claim.is_none()) {
        return Fleet::default();
    }
    let attachments = attachments(presence, reader);
    let is_attached = |client: &&RunClient| client.processes.iter().any(|id| attachments.contains_key(id));
    let claimants =
        presence.clients.iter().filter(|client| client.claim.is_some() && !is_attached(client)).collect_vec();
    let answers = ask_all(&presence.monitors, &claimants, patience, reader);
    let mut survey =
        Muster { presence, answers: &answers, reader, fleet: Fleet::default(), faults: Vec::new() };
    presence.monitors.iter().for_each(|monitor| survey.place(monitor));
    survey.tie_by_socket(&attachments);
    let clock = reader.system.clock();
    claimants.iter().for_each(|client| survey.tie_by_claim(client, clock));
    survey.finish()
}

fn ask_all(monitors: &[Monitor], claimants: &[&RunClient], patience: Duration, reader: &Reader) -> Answers {
    let mut wishes: HashMap<&Arc<Engine>, Wanted> = HashMap::new();
    for monitor in monitors {
        for engine in &monitor.engines {
            let wanted = wishes.entry(engine).or_default();
            wanted.references.push(monitor.container.as_str().to_owned());
            wanted.commands = true;
        }
    }
    for (client, engine) in claimants.iter().filter_map(|client| Some((client, client.engine.as_ref()?))) {
        let wanted = wishes.entry(engine).or_default();
        match &client.claim {
            Some(Claim::Token(_)) => wanted.wrapped = true,
            Some(Claim::Name(name)) => wanted.references.push(name.clone()),
            _ => wanted.references.extend(client.recorded_id.iter().map(|id| id.as_str().to_owned())),
        }
    }
    // Side by side, so that one that hangs takes nothing from the others. Even its program may be on a dead mount.
    let (engines, rules) = (wishes.keys().map(|&engine| engine.clone()).collect_vec(), reader.rules.clone());
    let wishes = wishes.into_iter().map(|(engine, wanted)| (engine.clone(), wanted)).collect();
    let answers = gather(&reader.crew, wishes, patience + SPAWN_ALLOWANCE, move |(engine, wanted)| {
        engines::ask(engine, wanted, patience, &rules)
    });
    let or_fault =
        |answer: Option<_>| answer.unwrap_or_else(|| Err(anyhow::anyhow!("it could not be started in time")));
    engines.into_iter().zip(answers.into_iter().map(or_fault)).collect()
}

fn attachments(presence: &Presence, reader: &Reader) -> Attachments {
    let conmons = presence.monitors.iter().filter(|monitor| monitor.engines[0].kind == EngineKind::Podman);
    let mut conmons_by_socket = HashMap::new();
    for conmon in conmons.map(|monitor| monitor.stat.id) {
        conmons_by_socket.extend(sockets_of(conmon, reader).into_keys().map(|socket| (socket, conmon)));
    }
    let clients = presence
        .clients
        .iter()
        .filter(|_| !conmons_by_socket.is_empty())
        .flat_map(|client| &client.processes);
    let sockets = clients.map(|&client| (client, sockets_of(client, reader))).collect_vec();
    let described = reader.system.sockets(&sockets.iter().flat_map(|(_, own)| own.clone()).collect());
    let conmon_at = |socket: &Handle| match described.get(socket)? {
        Socket::Stream { peer, dialled: Some(path), .. } if path.ends_with(b"/attach") => {
            conmons_by_socket.get(&(*peer)?)
        }
        _ => None,
    };
    sockets
        .iter()
        .filter_map(|(client, own)| Some((*client, *own.keys().filter_map(conmon_at).exactly_one().ok()?)))
        .collect()
}

fn sockets_of(process: ProcessId, reader: &Reader) -> HashMap<Handle, (Pid, i32)> {
    let descriptors = reader.system.descriptors(process.pid).unwrap_or_default().0;
    let sockets = descriptors.into_iter().filter_map(|descriptor| match descriptor.opened.end()? {
        End::Socket(handle) => Some((handle, (process.pid, descriptor.number))),
        End::Pipe { .. } => None,
    });
    sockets.collect()
}

struct Muster<'a> {
    presence: &'a Presence,
    answers: &'a Answers,
    reader: &'a Reader,
    fleet: Fleet,
    /// The engines that have failed to describe a container that is there, and why.
    faults: Vec<(EngineKind, Uid, String)>,
}

impl<'a> Muster<'a> {
    fn testimony(&self, engine: &Arc<Engine>) -> Option<&'a Testimony> {
        self.answers.get(engine)?.as_ref().ok()
    }

    fn note_fault(&mut self, engine: &Arc<Engine>) {
        let why = match self.answers.get(engine) {
            Some(Ok(testimony)) => testimony.complaint.clone(),
            Some(Err(error)) => format!("{error:#}"),
            None => return,
        };
        self.faults.push((
            engine.kind,
            engine.owner,
            if why.is_empty() { "it gave no reason".to_owned() } else { why },
        ));
    }

    /// The engine's word and the kernel's have to agree on which process is the init.
    fn place(&mut self, monitor: &Monitor) {
        let system = &self.reader.system;
        let testimonies = monitor.engines.iter().filter_map(|engine| self.testimony(engine)).collect_vec();
        let mut described = testimonies.iter().flat_map(|testimony| &testimony.containers);
        let Some(container) = described.find(|container| container.id == monitor.container) else {
            let has_ended = testimonies.iter().any(|testimony| testimony.ended.contains(&monitor.container))
                || !system.is_alive(monitor.stat.id)
                || system.children(&monitor.stat).is_some_and(|children| children.is_empty());
            return if !has_ended {
                self.note_fault(&monitor.engines[0])
            };
        };
        let init = system.stat(container.reported_pid).ok().flatten();
        if let Some(init) =
            init.filter(|init| init.parent == monitor.stat.id.pid && system.is_alive(monitor.stat.id))
        {
            let place = Some(Whereabouts { init: init.id, monitor: monitor.stat.id });
            self.fleet.containers.push(Container { place, ..container.clone() });
        }
    }

    fn tie_by_socket(&mut self, attachments: &Attachments) {
        for container in &mut self.fleet.containers {
            let Some(place) = container.place else { continue };
            let is_attached = |id: &ProcessId| attachments.get(id) == Some(&place.monitor);
            if let Ok(client) = self
                .presence
                .clients
                .iter()
                .filter(|client| client.processes.iter().any(is_attached))
                .exactly_one()
            {
                container.client.clone_from(&client.processes);
            }
        }
    }

    /// It will be stopped as its client would stop it, so a false claim gains nobody any rights.
    fn tie_by_claim(&mut self, client: &RunClient, clock: Clock) {
        let Some(engine) = &client.engine else { return };
        let Some(testimony) = self.testimony(engine) else { return self.note_unanswered(client, engine) };
        let claimed =
            testimony.containers.iter().filter(|container| is_claimed_by(container, client)).collect_vec();
        // `inspect` fails in the same way for a name that it does not know and an engine that is not there.
        if claimed.is_empty()
            && testimony.containers.is_empty()
            && testimony.ended.is_empty()
            && !testimony.complaint.is_empty()
        {
            return self.note_unanswered(client, engine);
        }
        let Ok(claimed) =
            claimed.into_iter().filter(|container| self.has_image_of(container, client)).exactly_one()
        else {
            return;
        };
        let is_same =
            |known: &Container| known.id == claimed.id && [0, engine.owner].contains(&known.engine.owner);
        let index = self.fleet.containers.iter().position(is_same);
        let container = index.map_or(claimed, |index| &self.fleet.containers[index]);
        // Of two that ask for one name, only one gets it.
        let mut rivals = self.presence.clients.iter().filter(|other| other.processes != client.processes);
        let has_rival =
            rivals.any(|other| is_claimed_by(container, other) && is_newer(container, other, clock));
        if has_rival || !container.client.is_empty() || !is_newer(container, client, clock) {
            return;
        }
        let tied =
            Container { engine: engine.clone(), client: client.processes.clone(), ..container.clone() };
        match index {
            Some(index) => self.fleet.containers[index] = tied,
            None => self.fleet.containers.push(tied),
        }
    }

    fn note_unanswered(&mut self, client: &RunClient, engine: &Arc<Engine>) {
        if client.processes.is_empty() || client.processes.iter().any(|id| self.reader.system.is_alive(*id)) {
            self.fleet.unanswered_clients.extend(&client.processes);
            self.note_fault(engine);
        }
    }

    fn has_image_of(&self, container: &Container, client: &RunClient) -> bool {
        basename(&argv::program_of(container, &self.reader.rules).launch.name)
            == basename(&client.launch.name)
    }

    fn finish(mut self) -> Fleet {
        let mut guests = HashMap::new();
        for container in &mut self.fleet.containers {
            let is_named = |word: &bstr::BString| {
                *word == container.name
                    || (word.len() > 1 && container.id.as_str().as_bytes().starts_with_str(word))
            };
            container.has_visitor |= self.presence.visits.iter().any(is_named);
            container.guests.clone_from(
                guests.entry(container.engine.clone()).or_insert_with(|| guests_of(&container.engine)),
            );
        }
        for client in &self.presence.clients {
            let is_tied = self.fleet.containers.iter().any(|container| container.client == client.processes);
            if !is_tied
                && self
                    .faults
                    .iter()
                    .any(|(kind, owner, _)| *kind == client.kind && [0, client.user].contains(owner))
            {
                self.fleet.unanswered_clients.extend(&client.processes);
            }
        }
        for (kind, _, why) in self.faults.iter().unique_by(|(kind, ..)| kind) {
            self.fleet.warnings.push(format!(
                "{} did not describe its containers, so they are left alone: {why}",
                kind.name()
            ));
        }
        self.fleet
    }
}

fn is_claimed_by(container: &Container, client: &RunClient) -> bool {
    match &client.claim {
        Some(Claim::Token(token)) => container.label(marker::LABEL) == Some(token),
        Some(Claim::Name(name)) => container.name == *name,
        Some(Claim::IdFile(_)) => client.recorded_id.as_ref() == Some(&container.id),
        None => false,
    }
}

/// A name that was taken before the client started is someone else's.
fn is_newer(container: &Container, client: &RunClient, clock: Clock) -> bool {
    let Some(first) = client.processes.first().filter(|_| !matches!(client.claim, Some(Claim::Token(_))))
    else {
        return true;
    };
    match container.init() {
        Some(init) => init.start_ticks >= first.start_ticks,
        None => {
            SystemTime::now().duration_since(container.created).unwrap_or_default()
                <= clock.age(*first) + CLOCK_SLACK
        }
    }
}
