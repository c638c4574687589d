//! What every command starts from: the configs read, the back end open, and the output's style.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde::Serialize;

use super::args::{CheckArgs, Global, TimingArgs};
use super::reply::Reply;
use crate::config::{ConfigSources, OwnConfig};
use crate::model::Exit;
use crate::os::{Backend, System};
use crate::plan::{Idleness, Selected, Selection, has_leak};
use crate::report::Style;
use crate::report::json::{self, Json, Warned};
use crate::stop::{Timing, await_shutdowns};
use crate::survey::{Request, Surveyor};
use crate::verdict::Verdicts;

const DEFAULT_GRACE: Duration = Duration::from_secs(2);
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(15);

/// Tests answer with a fake machine.
pub type OpenBackend<'a> = &'a dyn Fn(Backend) -> Result<Arc<dyn System>>;

pub struct Context {
    pub global: Global,
    pub style: Style,
    pub config: OwnConfig,
    pub timing: Timing,
    pub surveyor: Surveyor,
}

impl Global {
    pub fn backend(&self) -> Backend {
        self.backend.unwrap_or(Backend::NATIVE)
    }

    pub fn sources(&self) -> Result<ConfigSources> {
        let mut host_files = Vec::new();
        for path in &self.host_config {
            ensure!(
                path.symlink_metadata().is_ok(),
                "--host-config {}: there is no such file",
                path.display()
            );
            host_files.push(std::path::absolute(path)?);
        }
        Ok(ConfigSources { explicit: self.config.clone(), host_files, disabled: self.no_config })
    }
}

impl TimingArgs {
    /// An option wins over the config.
    pub fn resolve(&self, config: &OwnConfig) -> Timing {
        Timing {
            grace: self.grace.or(config.grace).unwrap_or(DEFAULT_GRACE),
            timeout: self.cleanup_timeout.or(config.cleanup_timeout).unwrap_or(DEFAULT_TIMEOUT),
        }
    }
}

impl Context {
    pub fn open(
        global: &Global,
        style: &Style,
        timing: &TimingArgs,
        backends: OpenBackend<'_>,
    ) -> Result<Self> {
        let sources = global.sources()?;
        let config = OwnConfig::load(&sources)?;
        let timing = timing.resolve(&config);
        let surveyor = Surveyor::new(backends(global.backend())?, config.rules()?, sources, timing.timeout);
        Ok(Self { global: global.clone(), style: style.clone(), config, timing, surveyor })
    }

    pub fn system(&self) -> &dyn System {
        self.surveyor.system.as_ref()
    }

    pub fn look(&mut self, request: &Request) -> Result<Verdicts> {
        self.surveyor.look(request).map(Verdicts::new)
    }

    /// With `--idle-for` it looks twice, and the verdicts are those of the second look.
    pub fn select(&mut self, selection: &Selection) -> Result<(Verdicts, Selected)> {
        let request = selection.request();
        let mut verdicts = self.look(&request)?;
        let mut idle = HashSet::new();
        if let Some(span) = selection.idle_for.filter(|_| !verdicts.servers.is_empty()) {
            let mut idleness = Idleness::default();
            idleness.observe(&verdicts, span, Instant::now());
            std::thread::sleep(span);
            verdicts = self.look(&request)?;
            idle = idleness.observe(&verdicts, span, Instant::now());
        }
        let selected = selection.apply(&verdicts, &idle)?;
        Ok((verdicts, selected))
    }

    /// The status that `--check` asks for. Before a live sweep it also gives servers the time to shut down.
    pub fn check(
        &self,
        args: &CheckArgs,
        will_signal: bool,
        selection: &Selection,
        selected: &Selected,
        verdicts: &Verdicts,
    ) -> Exit {
        let is_asked = args.check || args.max_copies.is_some();
        if !is_asked && !will_signal {
            return Exit::Done;
        }
        let mut servers = await_shutdowns(&selected.servers, &verdicts.snapshot, self.system());
        servers.retain(|server| !selection.is_in_doubt(server));
        if is_asked && has_leak(&servers, args.max_copies, verdicts.snapshot.capabilities) {
            Exit::Leak
        } else {
            Exit::Done
        }
    }

    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = self.surveyor.warnings();
        if self.system().vantage().foreign_table {
            warnings
                .push("/proc belongs to another PID namespace: these PIDs are not this shell's".to_owned());
        }
        warnings
    }

    /// In the form that the options ask for.
    pub fn reply<D: Serialize>(
        &self,
        verdicts: &Verdicts,
        text: impl FnOnce() -> String,
        document: impl FnOnce(&Json<'_>) -> D,
    ) -> Result<Reply> {
        let warnings = self.warnings();
        let output = if self.global.json {
            let document = document(&Json { style: &self.style, verdicts });
            json::pretty(&Warned { document, warnings: self.style.redact_all(&warnings) })?
        } else if self.global.quiet {
            String::new()
        } else {
            text()
        };
        Ok(Reply { warnings, ..output.into() })
    }
}
