//! One look at the machine, stage by stage: census, containers, shortlist, details, wires.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex, PoisonError};

use itertools::Itertools;

use super::census::{Reader, Sighting};
use super::details::Order;
use super::engines::Presence;
use super::relatives::Relatives;
use super::request::{Extent, Request};
use super::wires;
use crate::argv;
use crate::engines::Sign;
use crate::evidence::{identify, server_label};
use crate::hosts::Declarations;
use crate::model::{Clock, Container, EngineKind, Opened, Pid, Process, ProcessId, Waits, Wires, marker};

pub struct Look<'a> {
    reader: &'a Arc<Reader>,
    request: &'a Request,
    /// Taken before the first read.
    clock: Clock,
    all: &'a [Pid],
    /// Processes whose memory did not answer, in this look or an earlier one.
    unanswered: &'a mut HashSet<Pid>,
    relatives: Relatives<'a>,
    pub sightings: BTreeMap<Pid, Box<Sighting>>,
    /// For a sighting of no interest, the other processes that run the same program in the same folder.
    twins: HashMap<Pid, Vec<Pid>>,
    /// Those that may be servers or their launchers.
    candidates: HashSet<Pid>,
    processes: BTreeMap<Pid, Arc<Process>>,
    /// By their inits and their clients.
    containers: HashMap<ProcessId, Arc<Container>>,
}

enum Seen {
    Itself(Box<Sighting>),
    TwinOf(Pid),
    Nothing,
}

impl<'a> Look<'a> {
    pub fn new(
        reader: &'a Arc<Reader>,
        request: &'a Request,
        clock: Clock,
        all: &'a [Pid],
        unanswered: &'a mut HashSet<Pid>,
    ) -> Self {
        let (sightings, twins, candidates, processes, containers) = Default::default();
        let relatives = Relatives::new(reader, all);
        Self {
            reader,
            request,
            clock,
            all,
            unanswered,
            relatives,
            sightings,
            twins,
            candidates,
            processes,
            containers,
        }
    }

    pub fn take_census(&mut self, newcomers: &HashSet<Pid>) {
        let mut roots = self.relatives.members_of(&self.request.groups);
        roots.extend(self.listed(&self.request.trees));
        self.relatives.add_trees(roots);
        if self.request.extent == Extent::Machine {
            return self.sight(self.all.to_vec(), true);
        }
        let ends = &self.request.wire_ends;
        let strays = newcomers.difference(&self.relatives.in_trees).copied().collect();
        let on_wires = wires::holders_among(strays, ends, self.reader);
        if !on_wires.is_empty() {
            self.relatives.add_trees(on_wires);
            self.relatives.add_with_ancestors(wires::holders_among(self.all.to_vec(), ends, self.reader));
        }
        self.sight(self.relatives.found.keys().copied().collect(), false);
    }

    /// The engines' processes that bear on the request. Nothing is read where none has been sighted.
    pub fn find_engines(&mut self) -> Presence {
        let own_client = self.request.own_client.clone().map(|words| self.reader.imagine(words));
        let mut kinds: HashSet<EngineKind> = HashSet::new();
        if self.request.extent != Extent::Machine {
            let below = self.sightings.iter().filter(|(pid, _)| self.relatives.in_trees.contains(pid));
            let programs = below.map(|(_, seen)| &seen.program).chain(&own_client);
            kinds.extend(
                programs.filter_map(|program| Sign::of(&program.argv.words, &program.launch)?.engine()),
            );
            kinds.extend(self.request.had_docker_client.then_some(EngineKind::Docker));
            if kinds.is_empty() || self.request.extent == Extent::Again {
                return Presence::default();
            }
            self.sight(
                self.all.iter().copied().filter(|pid| !self.sightings.contains_key(pid)).collect(),
                true,
            );
        }
        let mut presence = Presence::find(&self.sightings, self.reader);
        presence.monitors.retain(|monitor| kinds.is_empty() || kinds.contains(&monitor.engines[0].kind));
        own_client.into_iter().for_each(|program| presence.add_own_client(program, self.reader));
        presence
    }

    /// Returns those that may be servers or part of one, or may account for a client.
    pub fn add_containers(
        &mut self,
        mut containers: Vec<Container>,
        presence: &Presence,
        declarations: &Declarations,
    ) -> Vec<Arc<Container>> {
        let rules = &self.reader.rules;
        containers.retain(|container| {
            let program = argv::program_of(container, rules);
            container.lasting.is_none()
                || !container.client.is_empty()
                || container.label(marker::LABEL).is_some()
                || server_label(container, rules).is_some()
                || identify(&program, None, rules).is_server()
                || declarations.may_declare(&program)
        });
        let containers = containers.into_iter().map(Arc::new).collect_vec();
        for container in &containers {
            for &process in container.client.iter().chain(&container.init()) {
                self.containers.insert(process, container.clone());
                self.candidates.insert(process.pid);
            }
        }
        let clients =
            presence.clients.iter().filter(|_| !containers.is_empty()).flat_map(|client| &client.processes);
        self.relatives.add_trees(clients.chain(self.containers.keys()).map(|process| process.pid).collect());
        containers
    }

    pub fn shortlist(&mut self, declarations: &Declarations) {
        for (pid, sighting) in &self.sightings {
            let is_wanted = self.request.extent == Extent::Machine || self.relatives.in_trees.contains(pid);
            if is_wanted && (sighting.is_candidate || declarations.may_declare(&sighting.program)) {
                self.candidates.extend(self.twins.get(pid).into_iter().flatten().chain([pid]));
            }
        }
        if self.request.extent == Extent::Machine {
            self.candidates.extend(self.listed(&declarations.recorded_pids()));
        }
        let mut described = self.listed(&self.request.pids);
        described.extend(self.candidates.iter().chain(&self.reader.system.vantage().own_pid));
        self.relatives.add_with_ancestors(described);
        self.add_launchers_above();
        self.relatives.add_trees(self.candidates.iter().copied().collect());
        // The program that a launcher runs need not have a telling name.
        for stat in self.relatives.found.values() {
            if self.relatives.in_trees.contains(&stat.parent) && self.waits(stat.parent).is_some() {
                self.candidates.insert(stat.id.pid);
            }
        }
    }

    pub fn finish(mut self) -> (BTreeMap<Pid, Arc<Process>>, Wires) {
        let hosts =
            self.sightings.iter().filter(|(_, seen)| seen.host.is_some()).map(|(pid, _)| *pid).collect_vec();
        let mut wires = self.describe_and_probe();
        if wires.has_dead_end() && !self.reader.system.passes_check() {
            // Now it describes no descriptor.
            self.processes.clear();
            wires = self.describe_and_probe();
        }
        let unheld = wires::unheld(&self.processes, &self.candidates, &wires, &self.reader.rules);
        if !unheld.is_empty() {
            let mut likely = wires::likely_holders(&unheld, &hosts, self.all);
            likely.retain(|pid| !self.processes.contains_key(pid));
            self.relatives.add_with_ancestors(wires::holders_among(
                likely,
                &unheld.into_keys().collect(),
                self.reader,
            ));
            self.describe_found();
        }
        (self.processes, wires)
    }

    fn describe_and_probe(&mut self) -> Wires {
        self.describe_found();
        wires::probe(&self.processes, &self.candidates, &self.relatives.in_trees, self.reader)
    }

    /// /proc also answers for a thread's ID, which would make a second process of one.
    fn listed(&self, pids: &[Pid]) -> Vec<Pid> {
        let wanted: HashSet<&Pid> = pids.iter().collect();
        self.all.iter().copied().filter(|pid| wanted.contains(pid)).collect()
    }

    fn waits(&self, pid: Pid) -> Option<Waits> {
        self.sightings.get(&pid)?.program.launch.waits
    }

    /// Of thousands of like processes only one is kept, which is all that the search for configs needs.
    fn sight(&mut self, mut pids: Vec<Pid>, drops_twins: bool) {
        pids.retain(|pid| !self.unanswered.contains(pid));
        let (hasher, firsts) = (RandomState::new(), Mutex::new(HashMap::new()));
        let seen = self.reader.each(pids.clone(), move |reader, &pid| {
            let Some(sighting) = reader.sight(pid) else { return Seen::Nothing };
            let Some(likeness) =
                sighting.likeness().filter(|_| drops_twins).map(|like| hasher.hash_one(like))
            else {
                return Seen::Itself(Box::new(sighting));
            };
            let first = *firsts.lock().unwrap_or_else(PoisonError::into_inner).entry(likeness).or_insert(pid);
            if first == pid { Seen::Itself(Box::new(sighting)) } else { Seen::TwinOf(first) }
        });
        for (pid, seen) in pids.into_iter().zip(seen) {
            match seen {
                Some(Seen::Itself(sighting)) => _ = self.sightings.insert(pid, sighting),
                Some(Seen::TwinOf(first)) => self.twins.entry(first).or_default().push(pid),
                Some(Seen::Nothing) => {}
                None => _ = self.unanswered.insert(pid),
            }
        }
    }

    /// A launcher's other children are in the tree too. A shell with no wire is left out: as a
    /// container's init it has the whole machine below it.
    fn add_launchers_above(&mut self) {
        let mut level = self.candidates.iter().copied().collect_vec();
        while !level.is_empty() {
            let link = |child: Pid| {
                let parent = self.relatives.found.get(&child)?.parent;
                Some((parent, child, self.waits(parent).filter(|_| !self.candidates.contains(&parent))?))
            };
            level = self.reader.filter_map(
                level.into_iter().filter_map(link).collect(),
                |reader, &(parent, child, waits)| {
                    let both = reader.system.descriptors(parent).zip(reader.system.descriptors(child));
                    let shares_wire =
                        both.as_ref().and_then(|(parent, child)| parent.shares_wire_with(child));
                    let has_stdin =
                        both.is_some_and(|(parent, _)| parent.get(0).and_then(Opened::end).is_some());
                    let may_run_pipeline = has_stdin && waits != Waits::Tool && parent != 1;
                    (may_run_pipeline || shares_wire.unwrap_or(waits != Waits::Script)).then_some(parent)
                },
            );
            level.retain(|&parent| self.candidates.insert(parent));
        }
    }

    fn describe_found(&mut self) {
        let mut orders = Vec::new();
        for (pid, stat) in self.relatives.found.iter().filter(|(pid, _)| !self.processes.contains_key(pid)) {
            // The census read argv before `stat` was read. That is the same process if it is older than
            // this look. A younger one may have taken over the PID, or called exec, and is sighted again.
            let is_settled = stat.id.start_ticks + self.clock.ticks_per_second < self.clock.now_ticks;
            orders.push(Order {
                stat: stat.clone(),
                sighting: Mutex::new(self.sightings.remove(pid).filter(|_| is_settled)),
                is_candidate: self.candidates.contains(pid),
                is_in_tree: self.relatives.in_trees.contains(pid),
                is_stuck: self.unanswered.contains(pid),
                extras: self.request.extras,
                container: self.containers.get(&stat.id).cloned(),
            });
        }
        let pids = orders.iter().map(|order| order.stat.id.pid).collect_vec();
        for (pid, answer) in
            pids.into_iter().zip(self.reader.each(orders, |reader, order| order.describe(reader)))
        {
            let process = answer.unwrap_or_else(|| {
                self.unanswered.insert(pid);
                self.relatives
                    .found
                    .get(&pid)
                    .map(|stat| Order::unanswered(stat, self.relatives.in_trees.contains(&pid)))
            });
            self.processes.extend(process.map(|process| (pid, Arc::new(process))));
        }
    }
}
