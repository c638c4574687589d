//! The state that most commands start from: mcpreap's config, the open back end, and the output's style.

use std::collections::HashSet;
use std::io::IsTerminal;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde::Serialize;

use super::args::{CheckArgs, Global, TimingArgs};
use super::reply::Reply;
use crate::config::{ConfigSources, OwnConfig};
use crate::model::Exit;
use crate::os::{Backend, System};
use crate::plan::{BusyServer, Idleness, Selected, Selection, has_leak};
use crate::report::json::{self, Json, Warned};
use crate::report::sweep::idle_progress;
use crate::report::{Style, console};
use crate::stop::{Timing, await_shutdowns};
use crate::survey::{Request, Surveyor};
use crate::verdict::Verdicts;

const DEFAULT_GRACE: Duration = Duration::from_secs(2);
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(15);

/// A function that opens a back end. Tests pass one that returns a fake machine.
pub type OpenBackend<'a> = &'a dyn Fn(Backend) -> Result<Arc<dyn System>>;

/// The options, the config and the surveyor of one run of a command.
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

    /// Returns which configs the options say to read. Fails if a file of `--host-config` is missing.
    pub fn sources(&self) -> Result<ConfigSources> {
        let sources = self.unchecked_sources()?;
        sources.check_host_files()?;
        Ok(sources)
    }

    /// Returns which configs the options say to read, even if a file of `--host-config` is missing.
    pub fn unchecked_sources(&self) -> Result<ConfigSources> {
        let host_files = self.host_config.iter().map(std::path::absolute).collect::<Result<_, _>>()?;
        Ok(ConfigSources { explicit: self.config.clone(), host_files, disabled: self.no_config })
    }
}

impl TimingArgs {
    /// Returns the grace period and the timeout. Each comes from its option, or else the config, or else its default.
    pub fn resolve(&self, config: &OwnConfig) -> Timing {
        Timing {
            grace: self.grace.or(config.grace).unwrap_or(DEFAULT_GRACE),
            timeout: self.cleanup_timeout.or(config.cleanup_timeout).unwrap_or(DEFAULT_TIMEOUT),
        }
    }
}

impl Context {
    /// Reads mcpreap's config and opens the back end.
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

    /// Adds the protect rules that have been written since `open`. Fails if the config is broken by now.
    pub fn add_new_protect_rules(&mut self) -> Result<()> {
        let sources = self.global.unchecked_sources()?;
        // A job may clean its workspace, and with it the file that `--config` names.
        let latest = OwnConfig::load_existing(&sources)?;
        if latest.protect != self.config.protect {
            self.config.protect.extend(latest.protect);
            let system = self.surveyor.system.clone();
            self.surveyor = Surveyor::new(system, self.config.rules()?, sources, self.timing.timeout);
        }
        Ok(())
    }

    pub fn system(&self) -> &dyn System {
        self.surveyor.system.as_ref()
    }

    /// Reads the machine once, and judges its servers.
    pub fn scan(&mut self, request: &Request) -> Result<Verdicts> {
        self.surveyor.scan(request).map(Verdicts::new)
    }

    /// Scans the machine and applies the selection. With `--idle-for` it scans twice, and returns the second scan's
    /// verdicts.
    pub fn select(&mut self, selection: &Selection) -> Result<(Verdicts, Selected)> {
        let request = selection.request();
        let first = self.scan(&request)?;
        let span = match selection.idle_for {
            Some(span) if !first.servers.is_empty() => span,
            _ => {
                let selected = selection.apply(&first, &HashSet::new())?;
                return Ok((first, selected));
            }
        };
        let mut idleness = Idleness::default();
        idleness.observe(&first, span, Instant::now());
        self.sleep_with_progress(span);
        let second = self.scan(&request)?;
        let idle = idleness.observe(&second, span, Instant::now());
        let mut selected = selection.apply(&second, &idle)?;
        // Selecting again among the busy servers finds those that only `--idle-for` has left out.
        let busy = second.servers.iter().map(|server| server.id()).filter(|id| !idle.contains(id)).collect();
        let left_out = selection.apply(&second, &busy)?.servers;
        selected.busy = left_out.into_iter().map(|server| BusyServer::new(server, &first)).collect();
        Ok((second, selected))
    }

    /// Whether a line of progress may be drawn on stderr.
    pub fn shows_progress(&self) -> bool {
        std::io::stderr().is_terminal() && !self.global.quiet
    }

    /// Sleeps for `span`, and counts the seconds down if progress is shown.
    fn sleep_with_progress(&self, span: Duration) {
        if !self.shows_progress() {
            return std::thread::sleep(span);
        }
        let mut left = span;
        while !left.is_zero() {
            console::overwrite(&idle_progress(left, &self.style));
            let step = left.min(Duration::from_secs(1));
            std::thread::sleep(step);
            left -= step;
        }
        console::overwrite("");
    }

    /// Returns the exit status that `--check` and `--max-copies` ask for. If one of them is given, or the caller
    /// `will_signal`, it first waits briefly for orphans that may be shutting down.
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
        // A server that may belong to another profile of its gateway than `--scope` names does not fail the check.
        servers.retain(|server| !selection.may_be_in_other_scope(server));
        if is_asked && has_leak(&servers, args.max_copies, verdicts.snapshot.capabilities) {
            Exit::Leak
        } else {
            Exit::Done
        }
    }

    /// Returns the warnings of the scans so far.
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = self.surveyor.warnings();
        if self.system().pid_view().foreign_table {
            warnings
                .push("/proc belongs to another PID namespace: these PIDs are not this shell's".to_owned());
        }
        warnings
    }

    /// Returns the output in the form that the options ask for: `document` under `--json`, nothing under `--quiet`,
    /// and otherwise `text`.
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
