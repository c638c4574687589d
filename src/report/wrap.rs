//! The messages that `wrap` prints on stderr, which hosts keep in their logs.

use humantime::format_duration;
use itertools::Itertools;

use super::console;
use super::layout::count;
use super::style::Style;
use super::sweep::SweepReport;
use super::words;
use crate::model::Outcome;
use crate::supervise::wrap::{Fault, Timer, WrapResult};

/// Returns the warning that mcpreap's config could not be read.
pub fn broken_config(error: &anyhow::Error) -> String {
    format!("{error:#}; the server starts, but wrap ends nothing until this is mended")
}

/// Returns the warning that `wrap` cannot do all of its job.
pub fn fault(fault: &Fault) -> String {
    console::warning(&match fault {
        Fault::CannotSupervise(error) => format!("{error:#}; the server runs unsupervised"),
        Fault::CannotEnd(error) => format!("{error:#}; wrap only passes the client's signals on"),
    })
}

/// Returns the line that `run` prints when it has ended servers that their own `wrap` was still waiting for.
pub fn ended_by_run(servers: usize) -> String {
    console::complaint(&format!("ended {} that wrap was still waiting for", count(servers, "server")))
}

/// Returns what `wrap` prints as it exits. Without `--verbose`, that is nothing if the server's tree ended in time
/// and without a fault.
pub fn result(result: &WrapResult, style: &Style) -> String {
    let mut text: String = result.warnings.iter().map(|warning| console::warning(warning)).collect();
    if let Some(timer) = result.timer {
        text += &console::complaint(&timer_ran_out(timer, result));
    }
    if let Some((plan, sweep_result)) = &result.sweep {
        let report = SweepReport { plan, sweep_result: Some(sweep_result), style };
        text += &if style.verbose { report.target_trees() } else { report.failures() };
    }
    if result.status.is_none() {
        text += &console::complaint("the server could not be ended");
    }
    text
}

/// Says which of `--linger` and `--grace` ran out, and what `wrap` did then.
fn timer_ran_out(timer: Timer, result: &WrapResult) -> String {
    let killed = killed_programs(result);
    let kill =
        format!("KILL to {} ({})", count(killed.len(), "process"), killed.iter().unique().take(5).join(", "));
    match timer {
        Timer::Linger(linger) => {
            let linger = format_duration(linger);
            let then = if killed.is_empty() { String::new() } else { format!(", with {kill}") };
            format!(
                "wrap ended the server{then}: it was still running {linger} after its client left (--linger)"
            )
        }
        Timer::Grace(grace) => {
            let action =
                if killed.is_empty() { "ended the server".to_owned() } else { format!("sent {kill}") };
            format!("wrap {action}: still running {} after TERM (--grace)", format_duration(grace))
        }
    }
}

/// Returns the kernel's name of each process that needed KILL.
fn killed_programs(result: &WrapResult) -> Vec<String> {
    let Some((plan, sweep_result)) = &result.sweep else { return Vec::new() };
    let killed =
        plan.targets().filter(|target| sweep_result.outcomes.get(&target.id()) == Some(&Outcome::Killed));
    killed.map(|target| words::short_name(target)).collect()
}
