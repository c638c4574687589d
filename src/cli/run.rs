//! `run`.

use std::path::Path;

use anyhow::Result;

use super::args::RunArgs;
use super::context::Context;
use crate::files;
use crate::model::Exit;
use crate::os::Backend;
use crate::plan::{Plan, Selection, Supervised};
use crate::report::console;
use crate::report::explain::{self, Explanation};
use crate::report::json::{self, Json};
use crate::report::sweep::Account;
use crate::stop::Ending;
use crate::stop::signal::Signaller;
use crate::supervise::job::Job;
use crate::supervise::{self, Keeper};

const HIDDEN: &str =
    "/proc hides processes from you (hidepid), so some of what the command left may be unseen";

/// How a job ended.
struct Aftermath {
    exit: Exit,
    /// The command itself exited with 0.
    has_passed: bool,
    document: String,
    /// For stderr, since stdout is the command's.
    text: String,
}

pub fn run(mut context: Context, args: &RunArgs) -> Result<Exit> {
    Signaller::new(context.system())?;
    args.report.as_deref().map(files::check_writable).transpose()?;
    let mut keeper = supervise::start(&args.command, |_| {}, console::complain)?;
    let mut aftermath = match see_through(&mut context, &mut keeper, args) {
        Ok(aftermath) => aftermath,
        Err(error) => {
            keeper.exit_if_held_up(Exit::Supervisor);
            return Err(error);
        }
    };
    // A file comes before anything that can block. A pipe or a terminal can block like stderr.
    let stream = args.report.as_deref().filter(|path| path.metadata().is_ok_and(|found| !found.is_file()));
    aftermath.write_report(args.report.as_deref().filter(|_| stream.is_none()));
    keeper.exit_if_held_up(aftermath.exit);
    aftermath.write_report(stream);
    console::print_aside(&aftermath.text);
    Ok(aftermath.exit)
}

fn see_through(context: &mut Context, keeper: &mut Keeper, args: &RunArgs) -> Result<Aftermath> {
    // A back end knows which process opened it, and that was the front.
    context.surveyor.system = Backend::NATIVE.open()?;
    let selection = Selection { excluded: args.exclude.clone(), ..Selection::default() };
    let mut job = Job::new(keeper, &selection, args.all, context.timing);
    let started = job.await_command(&mut context.surveyor);
    let left = job.await_servers(&mut context.surveyor, started)?;
    let mut plan = left.plan_after_job(&selection, args.all);
    let ending = job.sweep(&mut plan, &mut context.surveyor, started)?;

    let mut warnings = context.warnings();
    if keeper.collect() && left.verdicts.snapshot.others_are_hidden {
        warnings.push(HIDDEN.to_owned());
    }
    let (document, account) = report(context, &left, &selection, &plan, &ending, keeper.status())?;
    let mut text: String =
        warnings.iter().map(|warning| console::warning(warning)).chain([account]).collect();
    let exit = match keeper.status() {
        Some(0) if args.check && plan.targets().next().is_some() => Exit::Command(args.leak_exit_code),
        Some(status) => Exit::Command(status),
        None => {
            text += &console::complaint("the command could not be ended");
            Exit::Supervisor
        }
    };
    Ok(Aftermath { exit, has_passed: keeper.status() == Some(0), document, text })
}

impl Aftermath {
    /// The status of a command that failed wins over a failure here.
    fn write_report(&mut self, path: Option<&Path>) {
        if let Some(Err(error)) = path.map(|path| files::write_atomically(path, &self.document)) {
            self.text += &console::complaint(&format!("{error:#}"));
            self.exit = if self.has_passed { Exit::Supervisor } else { self.exit };
        }
    }
}

/// What was done, as JSON and in the form that the options ask for.
fn report(
    context: &Context,
    left: &Supervised,
    selection: &Selection,
    plan: &Plan,
    ending: &Ending,
    status: Option<u8>,
) -> Result<(String, String)> {
    let (style, verdicts, plain_sweep) =
        (&context.style, &left.verdicts, Plan::of_plain_sweep(&left.verdicts));
    let account = Account { plan, ending: Some(ending), style };
    let running = left.below.iter().filter(|process| !plan.ends(process));
    let running: Vec<Explanation> =
        running.map(|process| Explanation::of(process, verdicts, &plain_sweep)).collect();
    let document = json::pretty(&Json { style, verdicts }.run(&account, status, &running))?;
    let (with_all, without_exclude) =
        (left.plan_after_job(selection, true), left.plan_after_job(&Selection::default(), true));
    let leftovers = explain::leftovers(&running, &with_all, &without_exclude, style);
    let text = if context.global.json {
        document.clone()
    } else if context.global.quiet {
        account.failures()
    } else if plan.targets().next().is_some() {
        format!("mcpreap: the command leaked.\n{}{leftovers}{}", account.doomed(), account.tally(ending))
    } else {
        leftovers
    };
    Ok((document, text))
}
