//! Scans the machine again and again, under the latest config, and applies the selection.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;

use super::activity::{Activity, ActivityMeter};
use crate::config::{ConfigSources, OwnConfig};
use crate::model::{Pid, ProcessId};
use crate::os::System;
use crate::plan::{Selected, Selection, is_hosted_by};
use crate::report::{Style, notes};
use crate::stop::Timing;
use crate::survey::{HostInput, Surveyor, read_host_inputs};
use crate::verdict::Verdicts;

/// What the command line asks of the scans and sweeps.
pub struct Settings {
    pub sources: ConfigSources,
    pub selection: Selection,
    /// Combines the options with a config's durations.
    pub timing: Box<dyn Fn(&OwnConfig) -> Timing + Send>,
}

/// Takes the scans, and holds what carries over from one to the next.
pub struct Scanner {
    settings: Settings,
    /// The latest config that could be read.
    config: OwnConfig,
    pub surveyor: Surveyor,
    meter: ActivityMeter,
    /// The hosts that `--host-pid` named at the first scan. They are held by identity, so a reused PID does not match.
    hosts: Vec<ProcessId>,
    /// The servers that those hosts had at the previous scan. Each stays selected when it loses its host.
    hosted: HashSet<ProcessId>,
}

/// The result of one scan.
pub struct Scan {
    pub verdicts: Verdicts,
    pub selection: Selection,
    pub selected: Selected,
    activities: HashMap<ProcessId, Activity>,
    pub host_inputs: HashMap<Pid, HostInput>,
    /// What has gone wrong. The text still has to pass `Style`.
    pub warnings: Vec<String>,
}

impl Scan {
    pub fn activity(&self, server: ProcessId) -> Activity {
        self.activities.get(&server).copied().unwrap_or_default()
    }

    /// Returns the notes that `list` would print, such as why nothing is selected.
    pub fn notes(&self, style: &Style) -> String {
        notes::text(&notes::of(&self.selection, &self.selected, &self.verdicts, style), style)
    }
}

impl Scanner {
    pub fn new(system: Arc<dyn System>, settings: Settings) -> Result<Self> {
        let config = OwnConfig::load(&settings.sources)?;
        Ok(Self {
            surveyor: settings.surveyor(system, &config)?,
            meter: ActivityMeter::default(),
            hosts: Vec::new(),
            hosted: HashSet::new(),
            config,
            settings,
        })
    }

    pub fn timing(&self) -> Timing {
        (self.settings.timing)(&self.config)
    }

    /// Reads mcpreap's config anew. If that fails, the previous config stays in force.
    pub fn reload_config(&mut self) -> Result<()> {
        self.settings.sources.check_host_files()?;
        let config = OwnConfig::load(&self.settings.sources)?;
        if config != self.config {
            self.surveyor = self.settings.surveyor(self.surveyor.system.clone(), &config)?;
            self.config = config;
        }
        Ok(())
    }

    pub fn scan(&mut self) -> Result<Scan> {
        let mut request = self.settings.selection.request();
        request.extras.run_times = true;
        self.surveyor.forget_warnings();
        let verdicts = Verdicts::new(self.surveyor.scan(&request)?);
        let activities = self.meter.measure(&verdicts, Instant::now());
        let selected = self.select(&verdicts, &activities)?;
        let hosts = selected.servers.iter().filter_map(|server| Some(&server.host.as_ref()?.process));
        let host_inputs = read_host_inputs(self.surveyor.system.as_ref(), hosts);
        let mut warnings = self.surveyor.warnings();
        if self.surveyor.system.pid_view().foreign_table {
            warnings
                .push("/proc belongs to another PID namespace: these PIDs are not this shell's".to_owned());
        }
        let selection = self.settings.selection.clone();
        Ok(Scan { verdicts, selection, selected, activities, host_inputs, warnings })
    }

    fn select(&mut self, verdicts: &Verdicts, activities: &HashMap<ProcessId, Activity>) -> Result<Selected> {
        let selection = &mut self.settings.selection;
        if !selection.host_pids.is_empty() {
            self.hosts = selection.hosts_in(verdicts)?;
            selection.host_pids.clear();
        }
        let mut idle = HashSet::new();
        for (server, activity) in activities {
            if activity.idle.zip(selection.idle_for).is_some_and(|(idle, least)| idle >= least) {
                idle.insert(*server);
            }
        }
        let mut selected = selection.apply(verdicts, &idle)?;
        if !self.hosts.is_empty() {
            let hosted = verdicts.servers.iter().filter(|server| {
                self.hosted.contains(&server.id())
                    || self.hosts.iter().any(|host| is_hosted_by(server, *host, &verdicts.snapshot))
            });
            self.hosted = hosted.map(|server| server.id()).collect();
            selected.servers.retain(|server| self.hosted.contains(&server.id()));
        }
        Ok(selected)
    }
}

impl Settings {
    fn surveyor(&self, system: Arc<dyn System>, config: &OwnConfig) -> Result<Surveyor> {
        Ok(Surveyor::new(system, config.rules()?, self.sources.clone(), (self.timing)(config).timeout))
    }
}
