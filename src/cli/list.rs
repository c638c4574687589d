//! The `list` and `tree` commands, which differ in how they draw the servers.

use anyhow::Result;

use super::args::{CheckArgs, ListArgs, TreeArgs};
use super::context::Context;
use super::reply::Reply;
use crate::plan::{HostPid, Include, Mode, Plan, Policy, Selection};
use crate::report::json::Json;
use crate::report::meant_host::{Command, Given};
use crate::report::rows::{Listing, Sort};
use crate::report::{self, Style, notes, summary};
use crate::survey::read_host_inputs;
use crate::verdict::Verdicts;

/// A function that draws the servers, as a table or as trees.
type Draw = fn(&Listing<'_>, Option<Sort>, &Style) -> String;

pub fn list(context: Context, args: ListArgs) -> Result<Reply> {
    show(context, "list", args.view, &args.check, report::list::table)
}

pub fn tree(context: Context, args: TreeArgs) -> Result<Reply> {
    show(context, "tree", args, &CheckArgs::default(), report::tree::trees)
}

/// Selects the servers, and replies with their drawing and the summary.
fn show(
    mut context: Context,
    command: &'static str,
    args: TreeArgs,
    check: &CheckArgs,
    draw: Draw,
) -> Result<Reply> {
    let mut selection = args.selection.resolve(context.system(), context.global.backend())?;
    let (mut verdicts, mut selected) = context.select(&selection)?;
    if names_only_hosts(&selection, &verdicts) {
        selection.host_pids.extend(std::mem::take(&mut selection.pids).into_iter().map(HostPid::Given));
        // Suggested commands have to select the same servers.
        for option in context.style.repeated.iter_mut().filter(|word| *word == "--pid") {
            "--host-pid".clone_into(option);
        }
        (verdicts, selected) = context.select(&selection)?;
    }
    let style = &context.style;
    let policy = Policy::new(Mode::Sweep(Include::NOTHING), &selection, &verdicts.snapshot);
    let plan = Plan::new(&verdicts, &selected.servers, policy);
    let mut notes = notes::of(&selection, &selected, &verdicts, style);
    notes.extend(notes::of_ambiguous_scopes(&selection, &selected, style));
    let hosts = selected.servers.iter().filter_map(|server| server.host.as_ref()).map(|host| &host.process);
    let listing = Listing::new(&selected.servers, &verdicts)
        .with_host_inputs(read_host_inputs(context.system(), hosts));
    let given = Given { command: Command::Show(command), selection: &selection, verdicts: &verdicts, style };
    let text = || {
        let notes = notes::text(&notes, style) + &given.for_names();
        if selected.servers.is_empty() {
            return notes;
        }
        format!("{}\n{notes}{}", draw(&listing, args.sort, style), summary::text(&listing, &plan, style))
    };
    let document = |json: &Json<'_>| {
        let sort = args.sort.unwrap_or(Sort::State);
        let backend = context.global.backend();
        json.list(&listing, sort, selected.uninspected, &plan, backend, notes.clone())
    };
    Ok(Reply {
        exit: context.check(check, false, &selection, &selected, &verdicts),
        ..context.reply(&verdicts, text, document)?
    })
}

/// Whether every `--pid` names a host. `list` and `tree` then read it as `--host-pid`, which `sweep` never does.
fn names_only_hosts(selection: &Selection, verdicts: &Verdicts) -> bool {
    let is_host = |pid| verdicts.hosted.contains_key(pid) && verdicts.server_of(*pid).is_none();
    !selection.pids.is_empty() && selection.host_pids.is_empty() && selection.pids.iter().all(is_host)
}
