//! `watch`.

use std::collections::HashSet;
use std::os::fd::AsFd;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::args::{TimingArgs, WatchArgs};
use super::context::Context;
use crate::config::{ConfigSources, OwnConfig};
use crate::model::{Exit, ProcessId};
use crate::plan::{Change, History, Idleness, Mandate, Plan, Policy, Selection, WatchEvent, is_hosted_by};
use crate::report::json::{self, event::EventJson};
use crate::report::{console, events};
use crate::stop::signal::Signaller;
use crate::stop::{Interrupt, Sweep, await_shutdowns};
use crate::survey::Surveyor;
use crate::verdict::{Server, Verdicts};

struct Watch {
    context: Context,
    sources: ConfigSources,
    selection: Selection,
    timing: TimingArgs,
    interrupt: Interrupt,
    history: History,
    idleness: Idleness,
    warned: HashSet<String>,
    /// Those of `--host-pid` at the start, and never a successor under the same PID.
    hosts: Vec<ProcessId>,
}

pub fn run(context: Context, args: WatchArgs) -> Result<Exit> {
    if args.sweep {
        Signaller::new(context.system())?;
    }
    let settle = args.sweep.then(|| args.settle.unwrap_or(2 * args.interval));
    let mut watch = Watch {
        selection: args.selection.resolve(context.system(), context.global.backend())?,
        sources: context.global.sources()?,
        context,
        timing: args.timing,
        interrupt: Interrupt::catch()?,
        history: History::new(args.max_copies),
        idleness: Idleness::default(),
        warned: HashSet::new(),
        hosts: Vec::new(),
    };
    while !watch.interrupt.has_happened() && watch.round(settle)? {
        watch.interrupt.sleep(args.interval);
    }
    Ok(Exit::Done)
}

impl Watch {
    /// Returns whether to go on. `settle` is how long a server must stay orphaned before it is ended.
    fn round(&mut self, settle: Option<Duration>) -> Result<bool> {
        let config_fault =
            self.reload_config().err().map(|error| format!("{error:#}; nothing is ended until it is mended"));
        let verdicts = self.context.look(&self.selection.request())?;
        let now = Instant::now();
        let servers = self.select(&verdicts, now)?;
        let mut events = self.history.advance(&servers, |id| self.context.system().is_alive(id), now);
        if let Some(settle) = settle.filter(|_| config_fault.is_none()) {
            let mandate = Mandate::Watch { settled: self.history.orphaned_for(settle, now) };
            let plan =
                Plan::new(&verdicts, &servers, Policy::new(mandate, &self.selection, &verdicts.snapshot));
            let doomed: Vec<Arc<Server>> =
                plan.doomed.iter().filter_map(|doomed| doomed.server.clone()).collect();
            await_shutdowns(&doomed, &verdicts.snapshot, self.context.system());
            events.extend(self.sweep(plan, now)?);
        }
        self.warn_once(config_fault);
        let have_hosts_ended =
            !self.hosts.is_empty() && self.hosts.iter().all(|host| verdicts.snapshot.living(*host).is_none());
        Ok(self.print(&events)? && !(have_hosts_ended && self.history.is_empty()))
    }

    fn reload_config(&mut self) -> Result<()> {
        let (context, config) = (&mut self.context, OwnConfig::load(&self.sources)?);
        if config != context.config {
            let (system, timing) = (context.surveyor.system.clone(), self.timing.resolve(&config));
            context.surveyor = Surveyor::new(system, config.rules()?, self.sources.clone(), timing.timeout);
            (context.config, context.timing) = (config, timing);
        }
        Ok(())
    }

    fn select(&mut self, verdicts: &Verdicts, now: Instant) -> Result<Vec<Arc<Server>>> {
        if !self.selection.host_pids.is_empty() {
            self.hosts = self.selection.hosts_in(verdicts)?;
            self.selection.host_pids.clear();
        }
        let idle = self
            .selection
            .idle_for
            .map(|span| self.idleness.observe(verdicts, span, now))
            .unwrap_or_default();
        let mut servers = self.selection.apply(verdicts, &idle)?.servers;
        servers.retain(|server| !self.selection.is_in_doubt(server));
        // A host's servers are still followed once they have lost it.
        let is_hosted =
            |server: &Server| self.hosts.iter().any(|host| is_hosted_by(server, *host, &verdicts.snapshot));
        servers.retain(|server| self.hosts.is_empty() || is_hosted(server) || self.history.knows(server));
        Ok(servers)
    }

    fn sweep(&mut self, mut plan: Plan, started: Instant) -> Result<Vec<WatchEvent>> {
        let mut sweep = Sweep::new(&mut self.context.surveyor, self.context.timing, started);
        sweep.interrupt = Some(&self.interrupt);
        let (ending, mut events) = (sweep.carry_out(&mut plan)?, Vec::new());
        for doomed in &plan.doomed {
            let worst = doomed.processes().filter_map(|target| ending.outcomes.get(&target.id())).max();
            if let (Some(server), Some(&outcome)) = (doomed.server.clone(), worst) {
                self.history.note_swept(&server, outcome.is_failure());
                events.push(WatchEvent {
                    server,
                    change: Change::Swept { outcome, processes: doomed.processes().count() },
                });
            }
        }
        Ok(events)
    }

    /// A fault is told when it appears, and again only if it comes back.
    fn warn_once(&mut self, config_fault: Option<String>) {
        let current: HashSet<String> =
            self.context.surveyor.warnings().into_iter().chain(config_fault).collect();
        self.context.surveyor.forget_warnings();
        for warning in current.difference(&self.warned) {
            console::warn(warning);
        }
        self.warned = current;
    }

    /// Returns whether anyone still reads the log.
    fn print(&self, events: &[WatchEvent]) -> Result<bool> {
        let (global, style) = (&self.context.global, &self.context.style);
        for event in events.iter().filter(|event| !global.quiet || events::is_trouble(event)) {
            let line = if global.json {
                json::line(&EventJson::new(event, style))?
            } else {
                events::text(event, style)
            };
            // A write to a full pipe would go on waiting after TERM.
            if !self.interrupt.await_room_in(std::io::stdout().as_fd()) || !console::print(&line)? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
