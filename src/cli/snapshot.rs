//! The `snapshot` command: shows every server or one process's children, and can save that to a file.

use std::sync::Arc;

use anyhow::Result;

use super::args::SnapshotArgs;
use super::context::Context;
use super::reply::Reply;
use super::snapshot_file;
use crate::files;
use crate::model::{Exit, Failure, Pid, Process};
use crate::plan::Plan;
use crate::report::Style;
use crate::report::explain::{self, Explanation};
use crate::report::json::{self, Json};
use crate::report::layout::count;
use crate::survey::Request;
use crate::verdict::Verdicts;

pub fn run(mut context: Context, args: &SnapshotArgs) -> Result<Reply> {
    let verdicts = context.scan(&Request { trees: Vec::from_iter(args.pid), ..Request::default() })?;
    let family = args.pid.map(|pid| family(pid, args, &verdicts)).transpose()?;
    let style = &context.style;
    let taken = snapshot_file::take_moment(context.system(), context.global.backend());
    let document = |json: &Json<'_>| match &family {
        Some((parent, below)) => json.snapshot_below(parent, below, taken.clone()),
        None => json.snapshot(taken.clone()),
    };
    if let Some(path) = &args.output {
        // The file may go into a bug report, so it is redacted even under `--show-secrets`.
        let style = &Style { show_secrets: false, ..style.clone() };
        files::write_atomically(path, &json::pretty(&document(&Json { style, verdicts: &verdicts }))?)?;
    }
    let text = || {
        if let Some((parent, below)) = &family {
            return explain::children(parent, below, &verdicts, style);
        }
        if let Some(path) = &args.output {
            let servers = count(verdicts.servers.len(), "server");
            return format!("Saved {servers} to {}\n", style.path(path).for_terminal());
        }
        if verdicts.servers.is_empty() {
            return "No MCP servers are running.\n".to_owned();
        }
        verdicts.servers.iter().map(|server| explain::lineage(server, &verdicts, style)).collect()
    };
    context.reply(&verdicts, text, document)
}

/// Returns the process `pid`, and an explanation of each child or, with `--recursive`, of each descendant.
fn family<'a>(
    pid: Pid,
    args: &SnapshotArgs,
    verdicts: &'a Verdicts,
) -> Result<(&'a Arc<Process>, Vec<Explanation>)> {
    let snapshot = &verdicts.snapshot;
    let plan = Plan::of_plain_sweep(verdicts);
    let parent = snapshot
        .processes
        .get(&pid)
        .ok_or(Failure::new(Exit::Incomplete, format!("there is no process {pid} to inspect")))?;
    let below = if args.recursive { snapshot.descendants(parent) } else { snapshot.children(pid).to_vec() };
    Ok((parent, below.iter().map(|process| Explanation::of(process, verdicts, &plan)).collect()))
}
