//! One round of `watch`, and the state that carries over to the next.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use anyhow::Result;
use itertools::Itertools;

use super::history::{Change, History, WatchEvent};
use crate::config::{ConfigSources, OwnConfig};
use crate::model::ProcessId;
use crate::os::{Interrupt, System};
use crate::plan::{Idleness, Mode, Plan, Policy, Selection, is_hosted_by};
use crate::stop::{Sweep, Timing, await_shutdowns};
use crate::survey::{Request, Surveyor};
use crate::verdict::{Memory, Server, Verdicts};

/// What the command line asks of `watch`.
pub struct Settings {
    pub sources: ConfigSources,
    pub selection: Selection,
    /// How long a server must stay orphaned before it is ended. `None` ends nothing.
    pub settle: Option<Duration>,
    /// More copies of one server than this are reported as a duplicate group.
    pub max_copies: usize,
    /// Returns the time limits of a sweep, from the options and a config's durations.
    pub timing: Box<dyn Fn(&OwnConfig) -> Timing>,
}

/// The state of `watch` between its rounds.
pub struct Watcher {
    settings: Settings,
    /// The latest config that could be read.
    config: OwnConfig,
    surveyor: Surveyor,
    /// The selected servers of the previous round.
    history: History,
    /// What earlier scans proved about servers, such as who their host was.
    memory: Memory,
    /// How long each server has been idle, for `--idle-for`.
    idleness: Idleness,
    /// The previous round's warnings.
    warned: BTreeSet<String>,
    /// The hosts that `--host-pid` named at the start. They are held by identity, so a reused PID does not match.
    hosts: Vec<ProcessId>,
}

/// The result of one round.
pub struct Round {
    pub events: Vec<WatchEvent>,
    /// The warnings that the previous round did not have. So each is told once, and again only if it comes back.
    pub new_warnings: Vec<String>,
    /// The hosts of `--host-pid` have ended, and so have their servers.
    pub is_last: bool,
}

impl Watcher {
    pub fn new(system: Arc<dyn System>, settings: Settings) -> Result<Self> {
        let config = OwnConfig::load(&settings.sources).unwrap_or_default();
        Ok(Self {
            surveyor: settings.surveyor(system, &config)?,
            history: History::new(settings.max_copies),
            memory: Memory::default(),
            idleness: Idleness::default(),
            warned: BTreeSet::new(),
            hosts: Vec::new(),
            config,
            settings,
        })
    }

    /// Scans the machine once, sweeps the settled orphans if that was asked for, and returns what happened.
    pub fn round(&mut self, interrupt: &Interrupt) -> Result<Round> {
        let config_fault = self.reload_config().err();
        let verdicts =
            scan_with_memory(&mut self.surveyor, self.settings.selection.request(), &mut self.memory)?;
        let now = Instant::now();
        let servers = self.select(&verdicts, now)?;
        let mut events =
            self.history.advance(&servers, &verdicts.servers, |id| self.surveyor.system.is_alive(id), now);
        // Nothing is ended while the config cannot be read: it may hold a protect rule.
        if let Some(settle) = self.settings.settle
            && config_fault.is_none()
        {
            let mode = Mode::Watch { settled: self.history.orphaned_for(settle, now) };
            let policy = Policy::new(mode, &self.settings.selection, &verdicts.snapshot);
            let plan = Plan::new(&verdicts, &servers, policy);
            let targets = plan.target_trees.iter().filter_map(|tree| tree.server.clone()).collect_vec();
            // An orphan whose host lives may be shutting down, and gets time to exit by itself.
            await_shutdowns(&targets, &verdicts.snapshot, self.surveyor.system.as_ref());
            events.extend(self.sweep(plan, now, interrupt)?);
        }
        let have_hosts_ended =
            !self.hosts.is_empty() && self.hosts.iter().all(|host| verdicts.snapshot.living(*host).is_none());
        Ok(Round {
            events,
            new_warnings: self.new_warnings(config_fault),
            is_last: have_hosts_ended && self.history.is_empty(),
        })
    }

    /// Reads mcpreap's config anew. On an error, the previous one stays in use.
    fn reload_config(&mut self) -> Result<()> {
        self.settings.sources.check_host_files()?;
        let config = OwnConfig::load(&self.settings.sources)?;
        if config != self.config {
            self.surveyor = self.settings.surveyor(self.surveyor.system.clone(), &config)?;
            self.config = config;
        }
        Ok(())
    }

    /// Returns the servers that the options choose.
    fn select(&mut self, verdicts: &Verdicts, now: Instant) -> Result<Vec<Arc<Server>>> {
        let selection = &mut self.settings.selection;
        // The first round turns `--host-pid` into `self.hosts`, which does that filtering from then on.
        if !selection.host_pids.is_empty() {
            self.hosts = selection.hosts_in(verdicts)?;
            selection.host_pids.clear();
        }
        let idle =
            selection.idle_for.map(|span| self.idleness.observe(verdicts, span, now)).unwrap_or_default();
        let mut servers = selection.apply(verdicts, &idle)?.servers;
        // A server's scope can be ambiguous. It is left alone if any of its possible scopes is outside `--scope`.
        servers.retain(|server| !selection.may_be_in_other_scope(server));
        if !self.hosts.is_empty() {
            servers.retain(|server| self.is_of_watched_host(server, verdicts));
        }
        Ok(servers)
    }

    /// Whether the server belongs to one of `self.hosts`, or did before it lost its host.
    fn is_of_watched_host(&self, server: &Server, verdicts: &Verdicts) -> bool {
        let earlier_host = server.remembered.as_ref().and_then(|seen| seen.server.host.as_ref());
        self.hosts.iter().any(|host| is_hosted_by(server, *host, &verdicts.snapshot))
            || earlier_host.is_some_and(|host| self.hosts.contains(&host.process.id()))
            || self.history.knows(server)
    }

    /// Carries the plan out, and returns an event for each server in it.
    fn sweep(&mut self, mut plan: Plan, started: Instant, interrupt: &Interrupt) -> Result<Vec<WatchEvent>> {
        let mut sweep = Sweep::new(&mut self.surveyor, (self.settings.timing)(&self.config), started);
        sweep.interrupt = Some(interrupt);
        let sweep_result = sweep.carry_out(&mut plan)?;
        let mut events = Vec::new();
        for tree in &plan.target_trees {
            let worst = tree.processes().filter_map(|target| sweep_result.outcomes.get(&target.id())).max();
            if let (Some(server), Some(&outcome)) = (tree.server.clone(), worst) {
                self.history.note_swept(&server, outcome);
                let freed_memory = sweep_result.freed_memory(tree.processes());
                let change = Change::Swept { outcome, processes: tree.processes().count(), freed_memory };
                events.push(WatchEvent { server, change });
            }
        }
        Ok(events)
    }

    /// Records this round's warnings, and returns those that the previous round did not have.
    fn new_warnings(&mut self, config_fault: Option<anyhow::Error>) -> Vec<String> {
        let mut current: BTreeSet<String> = self.surveyor.warnings().into_iter().collect();
        current.extend(config_fault.map(|error| format!("{error:#}; nothing is ended until it is mended")));
        self.surveyor.forget_warnings();
        let new = current.difference(&self.warned).cloned().collect();
        self.warned = current;
        new
    }
}

/// Judges the machine with the help of `memory`, and brings that up to date.
pub fn scan_with_memory(surveyor: &mut Surveyor, request: Request, memory: &mut Memory) -> Result<Verdicts> {
    let snapshot = surveyor.scan(&Request { candidates: memory.observed_pids(), ..request })?;
    memory.forget_outdated(&snapshot, |id| matches!(surveyor.system.run_state(id), Ok(None)));
    let verdicts = Verdicts::with_memory(snapshot, memory);
    memory.learn(&verdicts.servers, &verdicts.snapshot, SystemTime::now());
    Ok(verdicts)
}

impl Settings {
    fn surveyor(&self, system: Arc<dyn System>, config: &OwnConfig) -> Result<Surveyor> {
        Ok(Surveyor::new(system, config.rules()?, self.sources.clone(), (self.timing)(config).timeout))
    }
}
