//! `setup`, for the hosts' configs.

use anyhow::{Result, ensure};

use super::args::{Global, SetupArgs};
use super::question::confirm_setup;
use super::reply::Reply;
use crate::config::OwnConfig;
use crate::hosts::edit::{EntryFilter, Goal, OwnEntries, Setup, ensure_wrap_finds, lasting_path};
use crate::model::Exit;
use crate::report::json::{self, setup::SetupJson};
use crate::report::{Style, setup};

pub fn run(global: &Global, style: &Style, args: SetupArgs) -> Result<Reply> {
    ensure!(args.undo || cfg!(native_backend), "setup needs Linux or macOS: elsewhere wrap cannot supervise");
    let sources = global.sources()?;
    let config = OwnConfig::load(&sources)?;
    if !args.undo {
        ensure_wrap_finds(&config.files)?;
    }
    let rules = config.rules()?;
    let goal = if args.undo { Goal::Undo } else { Goal::Wrap(lasting_path()?) };
    let filter = EntryFilter { servers: args.server, excluded: args.exclude, hosts: args.host };
    let mut plan =
        Setup::plan(OwnEntries::find(&sources, &rules), &filter, goal, &sources.host_files, &rules);

    let must_ask = plan.has_work() && !args.dry_run && !args.yes;
    if must_ask {
        confirm_setup(&setup::question(&plan, style))?;
    }
    if !args.dry_run {
        plan.carry_out();
    }

    let mut reply = Reply::from(if plan.is_complete() { Exit::Done } else { Exit::Incomplete });
    if global.json {
        reply.output = json::pretty(&SetupJson::of_configs(&plan, args.dry_run, style))?;
    } else if global.quiet {
        reply.aside = setup::failures(&plan, style);
    } else {
        let diff = if must_ask { String::new() } else { setup::diff(&plan, style) };
        reply.output = diff + &setup::failures(&plan, style) + &setup::ending(&plan, args.dry_run, style);
    }
    Ok(reply)
}
