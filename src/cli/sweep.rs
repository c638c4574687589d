//! The `sweep` command: plans, asks if it has to, ends the targets and reports.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use super::args::SweepArgs;
use super::context::Context;
use super::question::{agrees, has_terminal};
use super::reply::Reply;
use crate::model::{Exit, Failure, Process};
use crate::os::Interrupt;
use crate::plan::{Include, Mode, Plan, Policy};
use crate::report::meant_host::{Command, Given};
use crate::report::quoting::quoted;
use crate::report::sweep::{HealthyServers, SweepReport, progress, spared_pid};
use crate::report::{console, notes};
use crate::stop::{Progress, Signaller, Sweep, SweepResult};

pub fn run(mut context: Context, args: SweepArgs) -> Result<Reply> {
    let mut started = Instant::now();
    let include = Include {
        suspect: args.include_suspect,
        active: args.include_active,
        services: args.include_services,
    };
    let selection = args.selection.resolve(context.system(), context.global.backend())?;
    let must_ask = include != Include::NOTHING && !args.dry_run && !args.yes;
    if (include.active || include.services) && !selection.narrows() {
        let all = quoted("*");
        bail!(
            "--include-active and --include-services need a selection; --server {all} selects every server"
        );
    }
    if must_ask && !has_terminal() {
        bail!("an --include-* option needs --yes when there is no terminal to ask on");
    }
    if !args.dry_run {
        // Refuses before the scan if this system cannot be signalled safely.
        Signaller::new(context.system())?;
    }

    let (verdicts, selected) = context.select(&selection)?;
    // Neither the wait of `--idle-for` nor the wait for the user's answer counts against `--cleanup-timeout`.
    started += selection.idle_for.unwrap_or_default();
    let policy = Policy::new(Mode::Sweep(include), &selection, &verdicts.snapshot);
    let mut plan = Plan::new(&verdicts, &selected.servers, policy);
    // A copy, since `carry_out` borrows all of `context` mutably.
    let style = &context.style.clone();
    let command = if args.dry_run { Command::DryRun } else { Command::Sweep };
    let given = Given { command, selection: &selection, verdicts: &verdicts, style };
    let notes = notes::of(&selection, &selected, &verdicts, style);
    let preface = notes::text(&notes, style) + &given.for_names();
    let healthy =
        if selection.narrows() || style.verbose { HealthyServers::Listed } else { HealthyServers::Counted };
    // A plan goes beyond proof if it ends something only because of an `--include-*` option.
    let asks = must_ask && plan.goes_beyond_proof();
    if asks {
        let shown = SweepReport { plan: &plan, sweep_result: None, style }.spared_and_targets(healthy);
        if !agrees(&format!("{preface}{shown}Some of these may be in use. End them?")) {
            bail!(Failure::new(Exit::Incomplete, "cancelled; nothing was signalled"));
        }
        started = Instant::now();
    }
    let exit_of_check = context.check(&args.check, !args.dry_run, &selection, &selected, &verdicts);
    let result = if args.dry_run { None } else { Some(carry_out(&mut context, &mut plan, started)?) };

    let report = SweepReport { plan: &plan, sweep_result: result.as_ref(), style };
    let text = || if asks { report.text_after_plan() } else { preface + &report.text(healthy) };
    let mut reply =
        context.reply(&verdicts, text, |json| json.sweep(&report, selected.uninspected, notes.clone()))?;
    let is_complete = result.as_ref().is_none_or(SweepResult::is_complete);
    reply.exit = if is_complete { exit_of_check } else { Exit::Incomplete };
    if context.global.quiet {
        reply.stderr = report.failures();
    }
    for complaint in spared_pids(&given, &plan) {
        reply.stderr += &complaint;
        reply.exit = Exit::Incomplete;
    }
    Ok(reply)
}

/// Returns a message for each process that `--pid` names and the plan spares.
fn spared_pids(given: &Given<'_>, plan: &Plan) -> Vec<String> {
    let message = |process: &Arc<Process>| {
        let decided = plan.process_decision(process, given.verdicts);
        let why = spared_pid(process.pid(), &decided, given.style)?;
        Some(given.for_pid(process.pid()).unwrap_or(why))
    };
    let named = given.selection.pids.iter().filter_map(|pid| given.verdicts.snapshot.processes.get(pid));
    named.filter_map(message).collect()
}

/// Ends the targets, with a progress line if stderr is a terminal. `--cleanup-timeout` counts from `started`.
fn carry_out(context: &mut Context, plan: &mut Plan, started: Instant) -> Result<SweepResult> {
    let interrupt = Interrupt::catch()?;
    let shows_progress = context.shows_progress();
    let mut is_on_screen = false;
    let mut show = |awaited: &[Arc<Process>], left: Duration| {
        is_on_screen = true;
        console::overwrite(&progress(awaited, left, &context.style));
    };
    let mut sweep = Sweep::new(&mut context.surveyor, context.timing, started);
    sweep.interrupt = Some(&interrupt);
    if shows_progress {
        sweep.progress = Some(&mut show as Progress<'_>);
    }
    let result = sweep.carry_out(plan);
    interrupt.release();
    if is_on_screen {
        console::overwrite("");
    }
    result
}
