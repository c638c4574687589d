//! The `run` command: supervises a job, ends what it leaked, and reports that on stderr.
//!
//! The job is the command given to `run`, such as a test suite, with all that it starts. `--check` turns a leak into a
//! failing exit status, and `--all` widens the sweep to leftovers that are no servers. Everything after
//! `supervise::start` runs in the keeper.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

use super::args::RunArgs;
use super::context::Context;
use crate::files;
use crate::model::Exit;
use crate::plan::{Plan, Selection, Supervised};
use crate::report::console;
use crate::report::explain::{self, Explanation};
use crate::report::json::{self, Json};
use crate::report::origins::{self, Level};
use crate::report::sweep::SweepReport;
use crate::stop::{Signaller, SweepResult};
use crate::supervise::job::Job;
use crate::supervise::origins::{LeakOrigin, Origins};
use crate::supervise::{self, Keeper, Supervisee, Supervisor};

const HIDEPID_WARNING: &str =
    "/proc hides processes from you (hidepid), so some of what the command left may be unseen";

/// The exit status and the output of a finished job.
struct RunResult {
    exit: Exit,
    /// Whether the command itself exited with 0.
    has_passed: bool,
    /// The JSON for `--report`.
    document: String,
    /// The warnings and the report. They go to stderr, since stdout is the command's.
    text: String,
}

/// A job whose leaks have been ended.
struct FinishedJob {
    /// What the job had left running before the sweep.
    left: Supervised,
    selection: Selection,
    plan: Plan,
    sweep_result: SweepResult,
    origins: Vec<LeakOrigin>,
    /// The command's exit status, or `None` if it could not be ended.
    status: Option<u32>,
}

/// The report on a job, in both of its forms.
struct Report {
    /// The JSON for `--report`.
    document: String,
    /// The text for stderr, in the form that `--json` and `--quiet` ask for.
    text: String,
}

pub fn run(mut context: Context, args: &RunArgs) -> Result<Exit> {
    // Refuses before the command starts if this system cannot be signalled safely.
    Signaller::new(context.system())?;
    if let Some(path) = &args.report {
        files::check_writable(path)?;
    }
    let supervisee = Supervisee { command: &args.command, variables: &Vec::new, complain: console::complain };
    let mut keeper = supervise::start(supervisee, Supervisor::Run)?;
    let mut result = match supervise_job(&mut context, &mut keeper, args) {
        Ok(result) => result,
        Err(error) => {
            keeper.exit_on_signal_if_blocked(Exit::Supervisor);
            return Err(error);
        }
    };
    // From `exit_on_signal_if_blocked` on, a signal makes the keeper exit. A report to a regular file is written before
    // that, so that it is not lost. One to a pipe or a terminal can block, as stderr can, and is written afterwards.
    let report_path = args.report.as_deref();
    let can_block = report_path.is_some_and(|path| path.metadata().is_ok_and(|found| !found.is_file()));
    if !can_block {
        result.write_report(report_path);
    }
    keeper.exit_on_signal_if_blocked(result.exit);
    if can_block {
        result.write_report(report_path);
    }
    console::print_stderr(&result.text);
    Ok(result.exit)
}

/// Waits for the command and its servers, ends what is left, and builds the output.
fn supervise_job(context: &mut Context, keeper: &mut Keeper, args: &RunArgs) -> Result<RunResult> {
    context.surveyor.system = keeper.open_system()?;
    let selection = Selection { excluded: args.exclude.clone(), ..Selection::default() };
    let origins = Origins::start(keeper.open_system()?, Arc::new(context.config.rules()?));
    let mut job = Job::new(keeper, &selection, args.all, context.timing);
    let started = job.await_command(&mut context.surveyor);
    // The command may have run for hours.
    let config_fault = context.add_new_protect_rules().err();
    let mut left = job.await_servers(&mut context.surveyor, started)?;
    if let Some(fault) = config_fault {
        let plans = [left.plan_for_closed_wraps(&selection), left.plan_after_job(&selection, args.all)];
        if plans.iter().any(|plan| plan.targets().next().is_some()) {
            return Err(fault.context("what the job has left was not ended"));
        }
    }
    let wrapped = job.finish_wraps(&mut left, &mut context.surveyor, started)?;
    let mut plan = left.plan_after_job(&selection, args.all);
    let origins = origins.of_leaks(&plan, &left.verdicts.snapshot);
    let sweep_result = job.sweep(&mut plan, &mut context.surveyor, started)?;

    let mut warnings = context.warnings();
    if keeper.collect() && left.verdicts.snapshot.others_are_hidden {
        warnings.push(HIDEPID_WARNING.to_owned());
    }
    let finished = FinishedJob { left, selection, plan, sweep_result, origins, status: keeper.status() };
    let Report { document, text: report_text } = report(context, args, &finished)?;
    let mut text: String =
        warnings.iter().map(|warning| console::warning(warning)).chain([report_text]).collect();
    if wrapped > 0 && !context.global.json && !context.global.quiet {
        text += &crate::report::wrap::ended_by_run(wrapped);
    }
    let exit = match keeper.status() {
        Some(0) if args.check && finished.plan.targets().next().is_some() => {
            Exit::Command(args.leak_exit_code.into())
        }
        Some(status) => Exit::Command(status),
        None => {
            text += &console::complaint("the command could not be ended");
            Exit::Supervisor
        }
    };
    Ok(RunResult { exit, has_passed: keeper.status() == Some(0), document, text })
}

impl RunResult {
    /// Writes the JSON to the file of `--report`, if one was given. A failure changes the exit status only if the
    /// command passed.
    fn write_report(&mut self, path: Option<&Path>) {
        let Some(path) = path else { return };
        if let Err(error) = files::write_atomically(path, &self.document) {
            self.text += &console::complaint(&format!("{error:#}"));
            if self.has_passed {
                self.exit = Exit::Supervisor;
            }
        }
    }
}

/// Describes what was ended and what is still running.
fn report(context: &Context, args: &RunArgs, job: &FinishedJob) -> Result<Report> {
    let FinishedJob { left, selection, plan, sweep_result, origins, status } = job;
    let style = &context.style;
    let verdicts = &left.verdicts;
    let plain_sweep = Plan::of_plain_sweep(verdicts);
    let sweep_report = SweepReport { plan, sweep_result: Some(sweep_result), style };
    let running = left.below.iter().filter(|process| !plan.ends(process));
    let running: Vec<Explanation> =
        running.map(|process| Explanation::of(process, verdicts, &plain_sweep)).collect();
    let document = json::pretty(&Json { style, verdicts }.run(&sweep_report, *status, &running, origins))?;
    let with_all = left.plan_after_job(selection, true);
    let without_exclude = left.plan_after_job(&Selection::default(), true);
    let leftovers = explain::leftovers(&running, &with_all, &without_exclude, style);
    if context.global.json {
        return Ok(Report { text: document.clone(), document });
    }
    let mut text = if context.global.quiet {
        sweep_report.failures()
    } else if plan.targets().next().is_some() {
        format!(
            "mcpreap: the command leaked.\n{}{}{leftovers}{}",
            sweep_report.target_trees(),
            origins::text(origins, style),
            sweep_report.tally(sweep_result)
        )
    } else if args.check && *status == Some(0) && with_all.targets().next().is_some() {
        leftovers + "mcpreap: --check has passed, but would fail with --all.\n"
    } else {
        leftovers
    };
    if std::env::var_os("GITHUB_ACTIONS").is_some_and(|value| value == "true") {
        text += &origins::annotations(origins, if args.check { Level::Error } else { Level::Warning }, style);
        // GitHub's runner obeys `##[…]` anywhere in a line, so a process's name could inject a workflow command.
        text = text.replace("##[", "## [");
    }
    Ok(Report { document, text })
}
