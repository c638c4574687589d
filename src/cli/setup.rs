//! The `setup` command: wraps or unwraps the entries in the hosts' configs.
//!
//! To wrap an entry is to put `mcpreap wrap` before its command, so that the server is ended when its host leaves.
//! `--undo` takes that out again.

use std::sync::Arc;

use anyhow::{Result, ensure};

use super::args::{Global, SetupArgs, TimingArgs};
use super::context::OpenBackend;
use super::question::confirm_setup;
use super::reply::Reply;
use crate::config::{ConfigSources, OwnConfig};
use crate::hosts::Entry;
use crate::hosts::edit::{
    EntryFilter, Goal, OwnEntries, Setup, ensure_wrap_finds, entries_elsewhere, stable_path,
};
use crate::model::Exit;
use crate::os::user_service::{Manager, UserService};
use crate::report::json::{self, setup::SetupJson};
use crate::report::setup::SetupReport;
use crate::report::{Style, console};
use crate::service;
use crate::survey::{Request, Surveyor};

pub fn run(global: &Global, style: &Style, args: SetupArgs, backends: OpenBackend<'_>) -> Result<Reply> {
    ensure!(
        args.undo || cfg!(native_backend),
        "setup needs Linux, macOS or Windows: elsewhere wrap cannot supervise"
    );
    let sources = global.sources()?;
    let (config, config_fault) = match OwnConfig::load(&sources) {
        Ok(config) => (config, None),
        // A broken config must not stand in the way of the undo.
        Err(fault) if args.undo => (OwnConfig::default(), Some(format!("{fault:#}"))),
        Err(fault) => return Err(fault),
    };
    if !args.undo {
        ensure_wrap_finds(&config.files)?;
    }
    let rules = config.rules()?;
    let goal = if args.undo { Goal::Undo } else { Goal::Wrap(stable_path()?) };
    let filter = EntryFilter { servers: args.server, excluded: args.exclude, hosts: args.host };
    let entries = OwnEntries::find(&sources, &rules);
    let of_plugins = entries.of_plugins.clone();
    let mut report = SetupReport {
        setup: Setup::plan(entries, &filter, goal, &sources.host_files, &rules),
        is_dry_run: args.dry_run,
        config_fault,
        has_searched: !sources.disabled,
        has_service: is_service_installed(),
        elsewhere: Vec::new(),
        named_elsewhere: Vec::new(),
    };

    for warning in report.warnings(style) {
        console::warn(&warning.for_terminal());
    }
    let must_ask = report.setup.has_work() && !args.dry_run && !args.yes;
    if must_ask {
        confirm_setup(&report.question(style))?;
    }
    if !args.dry_run {
        report.setup.carry_out();
    }

    let mut reply = Reply::from(if report.setup.is_complete() { Exit::Done } else { Exit::Incomplete });
    if global.quiet && !global.json {
        reply.stderr = report.failures(style);
        return Ok(reply);
    }
    // The scan must come after the writing. That blocks SIGINT in this thread, and a thread of the scan would get it.
    let known = declared_entries(global, &config, sources, backends).unwrap_or(of_plugins);
    report.set_elsewhere(entries_elsewhere(&report.setup, &known, &filter, &rules), &rules);
    if global.json {
        reply.output = json::pretty(&SetupJson::of_configs(&report, style))?;
    } else {
        let changes = if must_ask { String::new() } else { report.changes(style) };
        reply.output = changes + &report.failures(style) + &report.conclusion(style);
    }
    Ok(reply)
}

/// Returns the entries that `configs` shows. That takes a scan, since a project's config is found only through the
/// working directories of running processes.
fn declared_entries(
    global: &Global,
    config: &OwnConfig,
    sources: ConfigSources,
    backends: OpenBackend<'_>,
) -> Result<Vec<Arc<Entry>>> {
    if sources.disabled {
        return Ok(Vec::new());
    }
    let timeout = TimingArgs::default().resolve(config).timeout;
    let mut surveyor = Surveyor::new(backends(global.backend())?, config.rules()?, sources, timeout);
    Ok(surveyor.scan(&Request::default())?.declarations.entries().cloned().collect())
}

/// Whether the service's file is there. No service manager is asked, since none may be running.
fn is_service_installed() -> bool {
    UserService::locate(Manager::NATIVE, service::name(Manager::NATIVE))
        .is_ok_and(|service| service.file().exists())
}
