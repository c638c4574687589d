//! Takes one snapshot after another, and remembers what carries over between them.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use bstr::BString;
use itertools::Itertools;

use super::configs::Loader;
use super::containers::stage::find_containers;
use super::reader::Reader;
use super::request::{Extent, Request};
use super::scan::Scan;
use super::snapshot::{Caller, Snapshot};
use crate::config::{ConfigSources, Rules};
use crate::evidence::FileCache;
use crate::hosts::Declarations;
use crate::model::{Pid, Program};
use crate::os::{System, users};

/// How often the processes whose reads timed out get another try.
const RETRY_INTERVAL: Duration = Duration::from_secs(3600);

/// The source of snapshots, with what carries over from one scan to the next.
pub struct Surveyor {
    pub system: Arc<dyn System>,
    rules: Arc<Rules>,
    read_timeout: Duration,
    engine_timeout: Duration,
    loader: Loader,
    files: Arc<FileCache>,
    /// What the hosts' configs declared when they were last read.
    declarations: Arc<Declarations>,
    /// The PIDs of the previous scan.
    known: HashSet<Pid>,
    /// The processes whose reads timed out. Later scans do not read their command lines or environments.
    unanswered: HashSet<Pid>,
    /// When `unanswered` was last cleared.
    last_retry: Instant,
}

impl Surveyor {
    /// Returns a surveyor. `timeout` is the time limit of a whole sweep. A blocked read may take about a sixth of it,
    /// and a container engine about half.
    pub fn new(
        system: Arc<dyn System>,
        rules: impl Into<Arc<Rules>>,
        sources: ConfigSources,
        timeout: Duration,
    ) -> Self {
        Self {
            system,
            rules: rules.into(),
            read_timeout: (timeout / 6).clamp(Duration::from_millis(200), Duration::from_secs(2)),
            engine_timeout: (timeout / 2).max(Duration::from_secs(2)),
            loader: Loader { sources, ..Loader::default() },
            files: Arc::default(),
            declarations: Arc::default(),
            known: HashSet::new(),
            unanswered: HashSet::new(),
            last_retry: Instant::now(),
        }
    }

    /// The warnings of all scans since `forget_warnings`, each once.
    pub fn warnings(&self) -> Vec<String> {
        self.fault().into_iter().chain(self.loader.warnings.iter().unique().cloned()).collect()
    }

    /// The warning that the back end has failed its self-check, if it has.
    pub fn fault(&self) -> Option<String> {
        let fault = self.system.fault()?;
        Some(format!("mcpreap failed its self-check on this kernel ({fault}), so every wire is unknown"))
    }

    pub fn forget_warnings(&mut self) {
        self.loader.warnings.clear();
    }

    /// Whether any process has appeared since the previous scan.
    pub fn has_newcomers(&self) -> bool {
        self.system.pids().map_or(true, |pids| pids.iter().any(|pid| !self.known.contains(pid)))
    }

    /// The program that a command line would be if it ran here.
    pub fn for_command_line(&self, words: Vec<BString>) -> Program {
        self.reader().for_command_line(words)
    }

    /// Reads as much of the machine as the request covers.
    pub fn scan(&mut self, request: &Request) -> Result<Snapshot> {
        let clock = self.system.clock();
        let all = self.system.pids()?;
        let newcomers = self.note_pids(&all);
        let reader = self.reader();
        let mut scan = Scan::new(&reader, request, clock, &all, &mut self.unanswered);
        scan.read_command_lines(&newcomers);
        if request.extent != Extent::Again {
            self.declarations = Arc::new(self.loader.declarations(&reader, &scan.scanned));
        }
        let found = find_containers(&mut scan, &self.declarations, self.engine_timeout);
        scan.shortlist(&self.declarations);
        let (processes, wires) = scan.finish();
        reader.thread_pool.end_idle_threads();
        match request.extent {
            Extent::Machine => self.files.end_full_scan(),
            Extent::Requested | Extent::Again => self.files.end_partial_scan(),
        }

        let mut snapshot = Snapshot::new(processes, self.declarations.clone(), self.rules.clone());
        snapshot.wires = wires;
        snapshot.clock = clock;
        snapshot.newcomers = newcomers;
        snapshot.containers = found.containers;
        snapshot.unanswered_clients = found.unanswered_clients;
        snapshot.engine_faults = found.warnings;
        snapshot.capabilities = self.system.capabilities();
        snapshot.others_are_hidden = self.system.hides_processes();
        snapshot.unanswered.clone_from(&self.unanswered);
        snapshot.caller = caller(&snapshot, self.system.pid_view().own_pid.unwrap_or(0));
        self.note_warnings(&snapshot);
        Ok(snapshot)
    }

    /// Warns of the engines and processes that did not answer.
    fn note_warnings(&mut self, snapshot: &Snapshot) {
        self.loader.warnings.extend_from_slice(&snapshot.engine_faults);
        if let Some(first) = self.unanswered.iter().min() {
            let count = self.unanswered.len();
            let warning =
                format!("{count} process(es) did not answer in time and are left alone, such as PID {first}");
            self.loader.warnings.push(warning);
        }
    }

    fn reader(&self) -> Arc<Reader> {
        Arc::new(Reader::new(self.system.clone(), self.rules.clone(), self.files.clone(), self.read_timeout))
    }

    /// Remembers which PIDs exist, and returns those that are new since the previous scan.
    fn note_pids(&mut self, all: &[Pid]) -> HashSet<Pid> {
        let newcomers = all.iter().copied().filter(|pid| !self.known.contains(pid)).collect();
        self.known = all.iter().copied().collect();
        self.unanswered.retain(|pid| self.known.contains(pid));
        // Each read of a process that is still stuck blocks one more thread for good, so retries are rare.
        if self.last_retry.elapsed() > RETRY_INTERVAL {
            self.last_retry = Instant::now();
            self.unanswered.clear();
        }
        newcomers
    }
}

/// Describes this mcpreap process, which has this PID in the snapshot.
fn caller(snapshot: &Snapshot, pid: Pid) -> Caller {
    let uid = users::own_uid();
    let Some(own) = snapshot.processes.get(&pid) else { return Caller { pid, uid, ..Caller::default() } };
    // Every parent PID on the way counts, even one that could not be read.
    let ancestors =
        [own].into_iter().chain(snapshot.ancestors(own)).map(|process| process.stat.parent).collect();
    Caller { pid, uid, group: own.stat.group, ancestors, cgroups: own.cgroups.clone() }
}
