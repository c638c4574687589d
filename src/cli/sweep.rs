//! `sweep`.

use std::io::IsTerminal;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::args::SweepArgs;
use super::context::Context;
use super::question::{agrees, is_attended};
use super::reply::Reply;
use crate::model::{Exit, Failure, Process};
use crate::plan::{Include, Mandate, Plan, Policy};
use crate::report::sweep::{Account, progress, spared_pid};
use crate::report::{Style, console, notes};
use crate::stop::signal::Signaller;
use crate::stop::{Ending, Interrupt, Progress, Sweep};

pub fn run(mut context: Context, args: SweepArgs) -> Result<Reply> {
    let mut started = Instant::now();
    let include = Include {
        suspect: args.include_suspect,
        active: args.include_active,
        services: args.include_services,
    };
    let selection = args.selection.resolve(context.system(), context.global.backend())?;
    let must_ask = include != Include::NOTHING && !args.dry_run && !args.yes;
    ensure!(
        !(include.active || include.services) || selection.narrows(),
        "--include-active and --include-services need a selection; --server '*' selects every server"
    );
    ensure!(
        !must_ask || is_attended(),
        "an --include-* option needs --yes when there is no terminal to ask on"
    );
    if !args.dry_run {
        Signaller::new(context.system())?;
    }

    let (verdicts, selected) = context.select(&selection)?;
    started += selection.idle_for.unwrap_or_default();
    let mut plan = Plan::new(
        &verdicts,
        &selected.servers,
        Policy::new(Mandate::Sweep(include), &selection, &verdicts.snapshot),
    );
    if must_ask && plan.goes_beyond_proof() {
        ensure!(
            confirm(&plan, &context.style),
            Failure::new(Exit::Incomplete, "cancelled; nothing was signalled")
        );
        started = Instant::now();
    }
    let checked = context.check(&args.check, !args.dry_run, &selection, &selected, &verdicts);
    let ending = if args.dry_run { None } else { Some(carry_out(&mut context, &mut plan, started)?) };

    let style = &context.style;
    let (account, notes) = (
        Account { plan: &plan, ending: ending.as_ref(), style },
        notes::of(&selection, &selected, &verdicts, style),
    );
    let text = || notes::text(&notes, style) + &account.text(selection.narrows());
    let mut reply =
        context.reply(&verdicts, text, |json| json.sweep(&account, selected.uninspected, notes.clone()))?;
    let is_complete = ending.as_ref().is_none_or(Ending::is_complete);
    reply.exit = if is_complete { checked } else { Exit::Incomplete };
    if context.global.quiet {
        reply.aside = account.failures();
    }
    for process in selection.pids.iter().filter_map(|pid| verdicts.snapshot.processes.get(pid)) {
        if let Some(complaint) = spared_pid(process.pid(), &plan.fate(process, &verdicts), style) {
            reply.fail(&complaint);
        }
    }
    Ok(reply)
}

fn confirm(plan: &Plan, style: &Style) -> bool {
    agrees(&(Account { plan, ending: None, style }.doomed() + "Some of these may be in use. End them?"))
}

fn carry_out(context: &mut Context, plan: &mut Plan, started: Instant) -> Result<Ending> {
    let interrupt = Interrupt::catch()?;
    let mut is_on_screen = false;
    let mut show = |awaited: &[Arc<Process>], left: Duration| {
        is_on_screen = true;
        console::overwrite(&progress(awaited, left, &context.style));
    };
    let mut sweep = Sweep::new(&mut context.surveyor, context.timing, started);
    sweep.interrupt = Some(&interrupt);
    sweep.progress =
        (std::io::stderr().is_terminal() && !context.global.quiet).then_some(&mut show as Progress<'_>);
    let ending = sweep.carry_out(plan);
    interrupt.release();
    if is_on_screen {
        console::overwrite("");
    }
    ending
}
