//! Takes one snapshot after another, and remembers what carries over between them.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use bstr::BString;
use itertools::Itertools;

use super::census::Reader;
use super::configs::Loader;
use super::containers;
use super::look::Look;
use super::request::{Extent, Request};
use super::snapshot::{Caller, Snapshot};
use crate::config::{ConfigSources, Rules};
use crate::hosts::Declarations;
use crate::model::{Pid, Program};
use crate::os::{System, users};

const RETRY_INTERVAL: Duration = Duration::from_secs(3600);

pub struct Surveyor {
    pub system: Arc<dyn System>,
    rules: Arc<Rules>,
    patience: Duration,
    engine_patience: Duration,
    loader: Loader,
    declarations: Arc<Declarations>,
    known: HashSet<Pid>,
    unanswered: HashSet<Pid>,
    last_retry: Instant,
}

impl Surveyor {
    /// Reads that block use up no more than a part of `timeout`.
    pub fn new(
        system: Arc<dyn System>,
        rules: impl Into<Arc<Rules>>,
        sources: ConfigSources,
        timeout: Duration,
    ) -> Self {
        Self {
            system,
            rules: rules.into(),
            patience: (timeout / 6).clamp(Duration::from_millis(200), Duration::from_secs(2)),
            engine_patience: (timeout / 2).max(Duration::from_secs(2)),
            loader: Loader { sources, ..Loader::default() },
            declarations: Arc::default(),
            known: HashSet::new(),
            unanswered: HashSet::new(),
            last_retry: Instant::now(),
        }
    }

    /// What has gone wrong, each thing once.
    pub fn warnings(&self) -> Vec<String> {
        self.fault().into_iter().chain(self.loader.warnings.iter().unique().cloned()).collect()
    }

    /// The warning that the back end has failed its own check.
    pub fn fault(&self) -> Option<String> {
        let fault = self.system.fault()?;
        Some(format!("mcpreap failed its self-check on this kernel ({fault}), so every wire is unknown"))
    }

    pub fn forget_warnings(&mut self) {
        self.loader.warnings.clear();
    }

    /// Whether any process has appeared since the previous look.
    pub fn has_newcomers(&self) -> bool {
        self.system.pids().map_or(true, |pids| pids.iter().any(|pid| !self.known.contains(pid)))
    }

    /// What a command line would be if it ran here.
    pub fn imagine(&self, words: Vec<BString>) -> Program {
        self.reader().imagine(words)
    }

    pub fn look(&mut self, request: &Request) -> Result<Snapshot> {
        let clock = self.system.clock();
        let all = self.system.pids()?;
        let newcomers = self.note_pids(&all);
        let reader = self.reader();
        let mut look = Look::new(&reader, request, clock, &all, &mut self.unanswered);
        look.take_census(&newcomers);
        if request.extent != Extent::Again {
            self.declarations = Arc::new(self.loader.declarations(&reader, &look.sightings));
        }
        let presence = look.find_engines();
        let fleet = containers::muster(&presence, self.engine_patience, &reader);
        let containers = look.add_containers(fleet.containers, &presence, &self.declarations);
        look.shortlist(&self.declarations);
        let (processes, wires) = look.finish();
        reader.crew.dismiss();

        let mut snapshot = Snapshot::new(processes, self.declarations.clone(), self.rules.clone());
        (snapshot.wires, snapshot.clock, snapshot.newcomers) = (wires, clock, newcomers);
        (snapshot.containers, snapshot.unanswered_clients) = (containers, fleet.unanswered_clients);
        self.loader.warnings.extend(fleet.warnings.clone());
        snapshot.engine_faults = fleet.warnings;
        snapshot.capabilities = self.system.capabilities();
        snapshot.others_are_hidden = self.system.hides_processes();
        snapshot.unanswered.clone_from(&self.unanswered);
        snapshot.caller = caller(&snapshot, self.system.vantage().own_pid.unwrap_or(0));
        if let Some(first) = self.unanswered.iter().min() {
            let count = self.unanswered.len();
            let warning =
                format!("{count} process(es) did not answer in time and are left alone, such as PID {first}");
            self.loader.warnings.push(warning);
        }
        Ok(snapshot)
    }

    fn reader(&self) -> Arc<Reader> {
        Arc::new(Reader::new(self.system.clone(), self.rules.clone(), self.patience))
    }

    /// Returns those that are new.
    fn note_pids(&mut self, all: &[Pid]) -> HashSet<Pid> {
        let newcomers = all.iter().copied().filter(|pid| !self.known.contains(pid)).collect();
        self.known = all.iter().copied().collect();
        self.unanswered.retain(|pid| self.known.contains(pid));
        // Each try at a process that is still stuck costs a thread for good, so it gets another only now and then.
        if self.last_retry.elapsed() > RETRY_INTERVAL {
            self.last_retry = Instant::now();
            self.unanswered.clear();
        }
        newcomers
    }
}

fn caller(snapshot: &Snapshot, pid: Pid) -> Caller {
    let uid = users::own_uid();
    let Some(own) = snapshot.processes.get(&pid) else { return Caller { pid, uid, ..Caller::default() } };
    // Every parent PID on the way counts, even one that could not be read.
    let ancestors =
        [own].into_iter().chain(snapshot.ancestors(own)).map(|process| process.stat.parent).collect();
    Caller { pid, uid, group: own.stat.group, ancestors, cgroups: own.cgroups.clone() }
}
