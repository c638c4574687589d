//! The text of the views that take the table's place: a server's details, a plan with its question, and a result.

use std::collections::HashSet;

use itertools::Itertools;
use owo_colors::OwoColorize;

use super::scanner::Scan;
use super::state::{State, View};
use super::sweep::Proposal;
use crate::model::{Process, ProcessId};
use crate::plan::{Plan, StaleMark};
use crate::report::explain::Explanation;
use crate::report::rows::Footprint;
use crate::report::sweep::{HealthyServers, SweepReport};
use crate::report::tree::Depths;
use crate::report::{Style, layout, paint, words};
use crate::verdict::Server;

/// Returns the text of the present view, or `None` if it shows the table.
pub fn text(state: &State) -> Option<String> {
    let style = &state.style;
    match &state.view {
        View::Table | View::Filter | View::Planning | View::Sweeping => None,
        View::Details(server) => Some(details(*server, &state.scan, style)),
        View::Question(proposal) => {
            Some(plan(proposal, style) + &hosts_left(&proposal.marked_plan.plan, style))
        }
        View::Swept(finished) => Some(
            finished.report(style).spared_and_targets(HealthyServers::Listed)
                + &hosts_left(&finished.plan, style),
        ),
        View::Refused(why) => Some(style.say(&style.text(why)) + "\nNothing was signalled.\n"),
    }
}

/// A server's processes, and what `classify` says of it.
fn details(id: ProcessId, scan: &Scan, style: &Style) -> String {
    let verdicts = &scan.verdicts;
    let Some(server) = verdicts.servers.iter().find(|server| server.id() == id) else {
        return "This server is gone.\n".to_owned();
    };
    let mut text = Explanation::of(&server.leaf, verdicts, &Plan::of_plain_sweep(verdicts)).text(style);
    if let Some(folder) = &server.top.program.cwd {
        text += &style.field("directory", &style.path(folder).for_terminal());
    }
    if !server.ports().is_empty() {
        text += &style.field("ports", &server.ports().iter().join(", "));
    }
    format!("{text}\n{}\n{}", "Processes".bold(), processes(server, style))
}

fn processes(server: &Server, style: &Style) -> String {
    let mut depths = Depths::default();
    let mut line = |process: &Process, role: &str| {
        let memory = layout::bytes(process.status.memory_bytes);
        let label = format!("  {memory:>4}  {}{} {role}", depths.indent(process), process.pid());
        style.process_line(&label, process, style.width) + "\n"
    };
    let mut text = String::new();
    for member in &server.tree.members {
        text += &line(member, words::role(server.role_of(member.pid())));
    }
    for subtree in &server.tree.pruned {
        text += &line(&subtree.process, "spared");
        text += &style.field("", &style.text(&words::subtree(subtree, words::prune_reason(subtree.why))));
    }
    text
}

/// The plan as `sweep --dry-run` prints it. Above it are the marked servers that have gone or changed their state.
fn plan(proposal: &Proposal, style: &Style) -> String {
    let marked_plan = &proposal.marked_plan;
    let mut text = String::new();
    if !marked_plan.stale_marks.is_empty() {
        text += &format!("{}\n", "Left out:".bold());
        text.extend(marked_plan.stale_marks.iter().map(|stale| stale_mark(stale, style)));
        text += "\n";
    }
    let dry_run = |style: &Style| {
        let report = SweepReport { plan: &marked_plan.plan, sweep_result: None, style };
        if marked_plan.plan.target_trees.is_empty() {
            return report.text(HealthyServers::Listed);
        }
        // The question takes the place of the closing line.
        report.spared_and_targets(HealthyServers::Listed)
    };
    let brief = dry_run(style);
    if shows_every_target(&brief, &marked_plan.plan) {
        return text + &brief;
    }
    text + &dry_run(&Style { verbose: true, ..style.clone() })
}

/// Says of each host that loses a server, and is not ended with it, how much memory it still holds.
fn hosts_left(plan: &Plan, style: &Style) -> String {
    let hosts = plan.target_trees.iter().filter_map(|tree| tree.server.as_ref()?.host.as_ref());
    let mut text = String::new();
    for host in hosts.unique_by(|host| host.process.id()).filter(|host| !plan.ends(&host.process)) {
        let mut label = format!("{} ({})", style.text(&host.name), host.process.pid());
        if !host.is_shared
            && let Some(folder) = &host.process.program.cwd
        {
            label += &format!(" in {}", style.path(folder).for_terminal());
        }
        let memory = layout::bytes(host.process.status.memory_bytes);
        text += &style.say(&format!("{label} keeps running. Quitting it frees another {memory}."));
    }
    text
}

/// Whether the text has a line for each process that may be ended. A long plan has that only with `--verbose`.
/// It is false too if a spared server may become an orphan, and so a target, during the sweep.
fn shows_every_target(text: &str, plan: &Plan) -> bool {
    let first_words: HashSet<&str> = text.lines().filter_map(|line| line.split_whitespace().next()).collect();
    plan.targets().all(|target| first_words.contains(target.pid().to_string().as_str()))
        && !plan.spared.iter().any(|spared| spared.awaits_targets)
}

fn stale_mark(stale: &StaleMark, style: &Style) -> String {
    let server = style.text(&words::server(&stale.marked));
    let line = match stale.state {
        Some(state) => {
            format!(
                "{server} was {} when it was marked, and has become {}",
                paint(stale.marked.state()),
                paint(state)
            )
        }
        None => format!("{server} is gone, or has left the selection"),
    };
    layout::paragraph("  ", "      ", &line, style.width)
}

/// The lines that stay below a plan, however far it is scrolled.
pub fn question(proposal: &Proposal) -> String {
    let plan = &proposal.marked_plan.plan;
    let mut lines = Vec::new();
    if proposal.is_revised {
        lines.push("The plan has changed, so nothing was signalled.".yellow().bold().to_string());
    }
    if plan.target_trees.is_empty() {
        return lines.join("\n");
    }
    if plan.goes_beyond_proof() {
        let options = words::options(proposal.marked_plan.include).join(" ");
        lines
            .push(format!("These may be in use. A yes counts as {options}.").bright_red().bold().to_string());
    }
    let amount = Footprint::of(plan.targets()).describe(plan.target_trees.len());
    lines.push(format!("End {amount}, and any that they start meanwhile?").bold().to_string());
    lines.join("\n")
}
