//! The `wrap` command. No fault of mcpreap's may keep the server from starting.
//!
//! A host starts `mcpreap wrap -- COMMAND` in place of the server, and `supervise/` ends the server's tree once the
//! host has left. This file gives it the options and the config. `linger` is how long the server may run on after its
//! host has left, and `grace` is the time between TERM and KILL.

use std::sync::Arc;

use anyhow::Result;

use super::args::{Global, TimingArgs, WrapArgs};
use crate::config::OwnConfig;
use crate::model::Exit;
use crate::os::System;
use crate::report::{self, Style, console};
use crate::stop::Timing;
use crate::supervise::wrap::Wrap;
use crate::survey::Surveyor;

pub fn run(global: &Global, style: &Style, args: &WrapArgs) -> Result<Exit> {
    let config = global.sources().and_then(|sources| OwnConfig::load(&sources)).unwrap_or_else(|error| {
        console::warn(&report::wrap::broken_config(&error));
        OwnConfig::default()
    });
    let timing =
        TimingArgs { grace: Some(args.grace), cleanup_timeout: args.cleanup_timeout }.resolve(&config);
    let wrap = Wrap {
        command: &args.command,
        name: args.name.as_deref(),
        scope: args.scope.as_deref(),
        linger: args.linger,
        timing,
        open_surveyor: &|system| open_surveyor(system, global, &config, timing),
        complain: console::complain,
        on_fault: |fault| console::print_stderr_or_give_up(report::wrap::fault(&fault)),
    };
    wrap.supervise(|result| console::print_stderr_or_give_up(report::wrap::result(result, style)))
}

/// Returns a surveyor with the config as it is at this moment. The server may have run for days, and a protect rule
/// may be newer than that.
fn open_surveyor(
    system: Arc<dyn System>,
    global: &Global,
    at_start: &OwnConfig,
    timing: Timing,
) -> Result<Surveyor> {
    let mut sources = global.sources()?;
    let mut config = OwnConfig::load(&sources)?;
    // The protect rules from the start still apply, since a file that is being saved is empty or missing for a moment.
    config.protect.extend(at_start.protect.iter().cloned());
    // Hosts' configs only matter here for the names in protect rules.
    sources.disabled |= config.protect.is_empty();
    Ok(Surveyor::new(system, config.rules()?, sources, timing.timeout))
}
