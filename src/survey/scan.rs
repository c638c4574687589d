//! The state of one scan, and its stages: command lines, shortlist, details, wires.
//!
//! Command lines come from the cheap read, which the scan does of many processes. A candidate is a process that may be
//! a server or a server's launcher. The shortlist is the candidates, their relatives and what the request names. Only
//! those, and the holders of their wires, are described: read in detail and put into the `Snapshot`. `Declarations` is
//! what the hosts' configs say of servers.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex, PoisonError};

use itertools::Itertools;

use super::details::DetailRequest;
use super::reader::{Reader, ScannedProcess};
use super::relatives::Relatives;
use super::request::{Extent, Request};
use super::wires;
use crate::hosts::Declarations;
use crate::model::{Clock, Container, FdTarget, LauncherKind, Pid, Process, ProcessId, Wires};

/// One reading of the machine, while it is under way.
pub struct Scan<'a> {
    pub reader: &'a Arc<Reader>,
    pub request: &'a Request,
    /// The time before the first read.
    clock: Clock,
    /// Every PID on the machine.
    pub all: &'a [Pid],
    /// The processes whose reads timed out, in this scan or an earlier one.
    unanswered: &'a mut HashSet<Pid>,
    /// The processes that are going to be described.
    pub relatives: Relatives<'a>,
    /// What the cheap read has found.
    pub scanned: BTreeMap<Pid, Box<ScannedProcess>>,
    /// The processes that `Twins::Merge` has left out of `scanned`, by the PID of the twin that is in there.
    twins: HashMap<Pid, Vec<Pid>>,
    /// The processes that may be servers or their launchers.
    pub candidates: HashSet<Pid>,
    /// The processes that have been described.
    processes: BTreeMap<Pid, Arc<Process>>,
    /// The containers, by their inits and their tied container clients.
    pub containers: HashMap<ProcessId, Arc<Container>>,
}

/// What to do with twins: processes that run the same program in the same folder, and whose command lines show no
/// server, host, launcher or container engine.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Twins {
    /// Keep one of what may be thousands. That is enough to find configs, and to see whether an entry may match them.
    Merge,
    /// Keep each of them.
    Separate,
}

/// The result of the cheap read of one process.
enum Seen {
    Itself(Box<ScannedProcess>),
    /// The process is a twin of the one with this PID, which stands for both.
    TwinOf(Pid),
    /// The process is gone, hidden or a kernel thread.
    Nothing,
}

impl<'a> Scan<'a> {
    pub fn new(
        reader: &'a Arc<Reader>,
        request: &'a Request,
        clock: Clock,
        all: &'a [Pid],
        unanswered: &'a mut HashSet<Pid>,
    ) -> Self {
        Self {
            reader,
            request,
            clock,
            all,
            unanswered,
            relatives: Relatives::new(reader, all),
            scanned: BTreeMap::new(),
            twins: HashMap::new(),
            candidates: HashSet::new(),
            processes: BTreeMap::new(),
            containers: HashMap::new(),
        }
    }

    /// Does the cheap read of every process that the request covers. `newcomers` are new since the previous scan.
    pub fn read_command_lines(&mut self, newcomers: &HashSet<Pid>) {
        let mut roots = self.relatives.members_of(&self.request.groups);
        roots.extend(self.listed(&self.request.trees));
        self.relatives.add_trees(roots);
        if self.request.extent == Extent::Machine {
            self.scan_processes(self.all.to_vec(), Twins::Merge);
        } else {
            self.add_newcomers_on_wires(newcomers);
            self.scan_processes(self.relatives.found.keys().copied().collect(), Twins::Separate);
        }
    }

    /// Adds the new processes outside the trees that hold a requested endpoint and, if there are any, all other
    /// holders too.
    fn add_newcomers_on_wires(&mut self, newcomers: &HashSet<Pid>) {
        let endpoints = &self.request.wire_endpoints;
        let outside_trees = newcomers.difference(&self.relatives.in_trees).copied().collect();
        let on_wires = wires::holders_among(outside_trees, endpoints, self.reader);
        if !on_wires.is_empty() {
            self.relatives.add_trees(on_wires);
            self.relatives.add_with_ancestors(wires::holders_among(
                self.all.to_vec(),
                endpoints,
                self.reader,
            ));
        }
    }

    /// Chooses the processes to describe: the candidates with their launchers, ancestors and trees, and what the
    /// request names.
    pub fn shortlist(&mut self, declarations: &Declarations) {
        for (pid, scanned) in &self.scanned {
            let is_wanted = self.request.extent == Extent::Machine || self.relatives.in_trees.contains(pid);
            if is_wanted && (scanned.is_candidate || declarations.may_declare(&scanned.program)) {
                self.candidates.extend(self.twins.get(pid).into_iter().flatten().chain([pid]));
            }
        }
        if self.request.extent == Extent::Machine {
            self.candidates.extend(self.listed(&declarations.recorded_pids()));
            self.candidates.extend(self.listed(&self.request.candidates));
        }
        let mut described = self.listed(&self.request.pids);
        described.extend(self.candidates.iter().chain(&self.reader.system.pid_view().own_pid));
        self.relatives.add_with_ancestors(described);
        self.add_launchers_above();
        self.relatives.add_trees(self.candidates.iter().copied().collect());
        // A launcher's children are candidates too, since the program that it runs may have any name.
        for stat in self.relatives.found.values() {
            if self.relatives.in_trees.contains(&stat.parent) && self.launcher_kind(stat.parent).is_some() {
                self.candidates.insert(stat.id.pid);
            }
        }
    }

    /// Describes the shortlist, probes its wires, and then describes whoever else is found to hold those.
    pub fn finish(mut self) -> (BTreeMap<Pid, Arc<Process>>, Wires) {
        let hosts = self
            .scanned
            .iter()
            .filter(|(_, scanned)| scanned.host.is_some())
            .map(|(pid, _)| *pid)
            .collect_vec();
        let mut wires = self.describe_and_probe();
        if wires.has_dead_endpoint() && !self.reader.system.passes_check() {
            // A back end that has failed its self-check describes no descriptor, so this time no wire is dead.
            self.processes.clear();
            wires = self.describe_and_probe();
        }
        let unheld = wires::unheld(&self.processes, &self.candidates, &wires, &self.reader.rules);
        if !unheld.is_empty() {
            let mut likely = wires::likely_holders(&unheld, &hosts, self.all);
            likely.retain(|pid| !self.processes.contains_key(pid));
            let holders = wires::holders_among(likely, &unheld.into_keys().collect(), self.reader);
            self.relatives.add_with_ancestors(holders);
            self.describe_found();
        }
        // Where the kernel reports who created a pipe, that process is taken for the holder of the far endpoint.
        if !wires.makers.is_empty() {
            self.relatives.add_with_ancestors(wires.makers.values().map(|maker| maker.pid).collect());
            self.describe_found();
        }
        (self.processes, wires)
    }

    fn describe_and_probe(&mut self) -> Wires {
        self.describe_found();
        wires::probe(&self.processes, &self.candidates, &self.relatives.in_trees, self.reader)
    }

    /// The `pids` that are in the list of all processes. /proc/TID can be read for a thread too, which would otherwise
    /// count as a second process.
    fn listed(&self, pids: &[Pid]) -> Vec<Pid> {
        let wanted: HashSet<&Pid> = pids.iter().collect();
        self.all.iter().copied().filter(|pid| wanted.contains(pid)).collect()
    }

    fn launcher_kind(&self, pid: Pid) -> Option<LauncherKind> {
        self.scanned.get(&pid)?.program.launch.launcher_kind
    }

    /// Does the cheap read of these processes, and notes those whose read times out.
    pub fn scan_processes(&mut self, mut pids: Vec<Pid>, twins: Twins) {
        pids.retain(|pid| !self.unanswered.contains(pid));
        let hasher = RandomState::new();
        let first_by_key = Mutex::new(HashMap::new());
        let seen = self.reader.each(pids.clone(), move |reader, &pid| {
            let Some(scanned) = reader.scan_process(pid) else { return Seen::Nothing };
            if twins == Twins::Merge
                && let Some(key) = scanned.twin_key()
            {
                let key = hasher.hash_one(key);
                let first =
                    *first_by_key.lock().unwrap_or_else(PoisonError::into_inner).entry(key).or_insert(pid);
                if first != pid {
                    return Seen::TwinOf(first);
                }
            }
            Seen::Itself(Box::new(scanned))
        });
        for (pid, seen) in pids.into_iter().zip(seen) {
            match seen {
                Some(Seen::Itself(scanned)) => _ = self.scanned.insert(pid, scanned),
                Some(Seen::TwinOf(first)) => self.twins.entry(first).or_default().push(pid),
                Some(Seen::Nothing) => {}
                None => _ = self.unanswered.insert(pid),
            }
        }
    }

    /// Makes candidates of the launchers above the candidates, since a launcher's other children are in the tree too.
    fn add_launchers_above(&mut self) {
        let mut level = self.candidates.iter().copied().collect_vec();
        while !level.is_empty() {
            let parents = level.into_iter().filter_map(|child| self.new_launcher_above(child)).collect();
            level = self.reader.filter_map(parents, |reader, parent: &LauncherAbove| {
                if parent.may_launch_child(reader) { Some(parent.pid) } else { None }
            });
            level.retain(|&parent| self.candidates.insert(parent));
        }
    }

    /// The process's parent, if that has a launcher's command line and is no candidate yet.
    fn new_launcher_above(&self, child: Pid) -> Option<LauncherAbove> {
        let pid = self.relatives.found.get(&child)?.parent;
        if self.candidates.contains(&pid) {
            return None;
        }
        Some(LauncherAbove { pid, kind: self.launcher_kind(pid)?, child })
    }

    /// Reads the details of each process that has been found and not yet described.
    fn describe_found(&mut self) {
        let mut requests = Vec::new();
        for (pid, stat) in self.relatives.found.iter().filter(|(pid, _)| !self.processes.contains_key(pid)) {
            // The cheap read got argv before `stat` was read. Both are of one process if that started over a second
            // before this scan. A younger process may have reused the PID, or called exec, and is read again.
            let is_older = stat.id.start_ticks + self.clock.ticks_per_second < self.clock.now_ticks;
            let scanned = self.scanned.remove(pid);
            requests.push(DetailRequest {
                stat: stat.clone(),
                scanned: Mutex::new(if is_older { scanned } else { None }),
                is_candidate: self.candidates.contains(pid),
                is_in_tree: self.relatives.in_trees.contains(pid),
                is_stuck: self.unanswered.contains(pid),
                extras: self.request.extras,
                container: self.containers.get(&stat.id).cloned(),
            });
        }
        let pids = requests.iter().map(|request| request.stat.id.pid).collect_vec();
        let answers = self.reader.each(requests, |reader, request| request.describe(reader));
        for (pid, answer) in pids.into_iter().zip(answers) {
            if let Some(process) = answer.unwrap_or_else(|| self.note_unanswered(pid)) {
                self.processes.insert(pid, Arc::new(process));
            }
        }
    }

    /// Notes that the read of a process has timed out, and returns a stand-in with nothing but its `stat`.
    fn note_unanswered(&mut self, pid: Pid) -> Option<Process> {
        self.unanswered.insert(pid);
        Some(Process {
            stat: self.relatives.found.get(&pid)?.clone(),
            has_unread_children: !self.relatives.in_trees.contains(&pid),
            ..Process::default()
        })
    }
}

/// A candidate's parent that has the command line of a launcher.
struct LauncherAbove {
    pid: Pid,
    kind: LauncherKind,
    child: Pid,
}

impl LauncherAbove {
    /// Whether the descriptors allow that this process is the child's launcher. A shell script with no wire does not
    /// count: it may be a container's init, and its tree would then be every process.
    fn may_launch_child(&self, reader: &Reader) -> bool {
        let both = reader.system.descriptors(self.pid).zip(reader.system.descriptors(self.child));
        let shares_wire = both.as_ref().and_then(|(parent, child)| parent.shares_wire_with(child));
        let has_stdin = both.is_some_and(|(parent, _)| parent.get(0).and_then(FdTarget::endpoint).is_some());
        // In `sh -c 'tee log | server'`, the server's stdin is not the shell's.
        let may_run_pipeline = has_stdin && self.kind != LauncherKind::Tool && self.pid != 1;
        may_run_pipeline || shares_wire.unwrap_or(self.kind != LauncherKind::Script)
    }
}
