//! `run`.

use anyhow::{Context as _, Result};

use super::args::RunArgs;
use super::context::Context;
use crate::files;
use crate::model::Exit;
use crate::plan::{Plan, Selection, Supervised};
use crate::report::console;
use crate::report::explain::{self, Explanation};
use crate::report::json::{self, Json};
use crate::report::sweep::Account;
use crate::stop::signal::Signaller;
use crate::stop::{Ending, Sweep};
use crate::supervise::Supervisor;
use crate::supervise::job::Job;

pub fn run(mut context: Context, args: &RunArgs) -> Result<Exit> {
    Signaller::new(context.system())?;
    args.report.as_deref().map(files::check_writable).transpose()?;
    let mut supervisor = Supervisor::spawn(&args.command, |_| {}, console::complain)?;
    let selection = Selection { excluded: args.exclude.clone(), ..Selection::default() };
    let mut job =
        Job { supervisor: &mut supervisor, selection: &selection, all: args.all, timing: context.timing };
    let started = job.await_command();
    let left = job.await_servers(&mut context.surveyor, started)?;
    let mut plan = left.plan_after_job(&selection, args.all);
    let ending = Sweep::new(&mut context.surveyor, context.timing, started).carry_out(&mut plan)?;

    for warning in context.warnings() {
        console::warn(&warning);
    }
    if supervisor.collect() && left.verdicts.snapshot.others_are_hidden {
        console::warn(
            "/proc hides processes from you (hidepid), so some of what the command left may be unseen",
        );
    }
    let document = report(&context, &left, &plan, &ending, supervisor.status())?;
    let written = args.report.as_deref().map_or(Ok(()), |path| files::write_atomically(path, &document));
    supervisor.die_if_interrupted();
    match (supervisor.status().context("the command could not be ended")?, written) {
        (0, Err(error)) => Err(error),
        (0, Ok(())) if args.check && plan.targets().next().is_some() => {
            Ok(Exit::Command(args.leak_exit_code))
        }
        (status, written) => {
            if let Err(error) = written {
                console::complain(&format!("{error:#}"));
            }
            Ok(Exit::Command(status))
        }
    }
}

/// Tells what was done on stderr, since stdout is the command's, and returns it as JSON.
fn report(
    context: &Context,
    left: &Supervised,
    plan: &Plan,
    ending: &Ending,
    status: Option<u8>,
) -> Result<String> {
    let (style, verdicts, plain_sweep) =
        (&context.style, &left.verdicts, Plan::of_plain_sweep(&left.verdicts));
    let account = Account { plan, ending: Some(ending), style };
    let running = left.below.iter().filter(|process| !plan.ends(process));
    let running: Vec<Explanation> =
        running.map(|process| Explanation::of(process, verdicts, &plain_sweep)).collect();
    let document = json::pretty(&Json { style, verdicts }.run(&account, status, &running))?;
    let leftovers = explain::leftovers(&running, style);
    console::print_aside(&if context.global.json {
        document.clone()
    } else if context.global.quiet {
        account.failures()
    } else if plan.targets().next().is_some() {
        format!("mcpreap: the command leaked.\n{}{leftovers}{}", account.doomed(), account.tally(ending))
    } else {
        leftovers
    });
    Ok(document)
}
