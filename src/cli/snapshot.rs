//! `snapshot`.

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
    let verdicts = context.look(&Request { trees: Vec::from_iter(args.pid), ..Request::default() })?;
    let family = args.pid.map(|pid| family(pid, args.recursive, &verdicts)).transpose()?;
    let (style, taken) =
        (&context.style, snapshot_file::take_moment(context.system(), context.global.backend()));
    let document = |json: &Json<'_>| match &family {
        Some((parent, below)) => json.snapshot_below(parent, below, taken.clone()),
        None => json.snapshot(taken.clone()),
    };
    if let Some(path) = &args.output {
        let style = &Style { show_secrets: false, ..style.clone() };
        files::write_atomically(path, &json::pretty(&document(&Json { style, verdicts: &verdicts }))?)?;
    }
    let text = || match (&family, &args.output) {
        (Some((parent, below)), _) => explain::children(parent, below, &verdicts, style),
        (_, Some(path)) => format!(
            "Saved {} to {}\n",
            count(verdicts.servers.len(), "server"),
            style.path(path).for_terminal()
        ),
        _ if verdicts.servers.is_empty() => "No MCP servers are running.\n".to_owned(),
        _ => verdicts.servers.iter().map(|server| explain::lineage(server, &verdicts, style)).collect(),
    };
    context.reply(&verdicts, text, document)
}

fn family(pid: Pid, recursive: bool, verdicts: &Verdicts) -> Result<(&Arc<Process>, Vec<Explanation>)> {
    let (snapshot, plan) = (&verdicts.snapshot, Plan::of_plain_sweep(verdicts));
    let parent = snapshot
        .processes
        .get(&pid)
        .ok_or(Failure::new(Exit::Incomplete, format!("there is no process {pid} to inspect")))?;
    let below = if recursive { snapshot.descendants(parent) } else { snapshot.children(pid).to_vec() };
    Ok((parent, below.iter().map(|process| Explanation::of(process, verdicts, &plan)).collect()))
}
