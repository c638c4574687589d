//! `list` and `tree`.

use anyhow::Result;

use super::args::{CheckArgs, ListArgs, TreeArgs};
use super::context::Context;
use super::reply::Reply;
use crate::plan::{HostPid, Include, Mandate, Plan, Policy, Selection};
use crate::report::json::Json;
use crate::report::rows::{Listing, Sort};
use crate::report::{self, Style, notes, summary};
use crate::verdict::Verdicts;

type Draw = fn(&Listing<'_>, Option<Sort>, &Style) -> String;

pub fn list(context: Context, args: ListArgs) -> Result<Reply> {
    show(context, args.view, &args.check, report::list::table)
}

pub fn tree(context: Context, args: TreeArgs) -> Result<Reply> {
    show(context, args, &CheckArgs::default(), report::tree::trees)
}

fn show(mut context: Context, args: TreeArgs, check: &CheckArgs, draw: Draw) -> Result<Reply> {
    let mut selection = args.selection.resolve(context.system(), context.global.backend())?;
    let (mut verdicts, mut selected) = context.select(&selection)?;
    if names_only_hosts(&selection, &verdicts) {
        selection.host_pids.extend(std::mem::take(&mut selection.pids).into_iter().map(HostPid::Given));
        for option in context.style.repeated.iter_mut().filter(|word| *word == "--pid") {
            "--host-pid".clone_into(option);
        }
        (verdicts, selected) = context.select(&selection)?;
    }
    let (style, snapshot) = (&context.style, &verdicts.snapshot);
    let plan = Plan::new(
        &verdicts,
        &selected.servers,
        Policy::new(Mandate::Sweep(Include::NOTHING), &selection, snapshot),
    );
    let mut notes = notes::of(&selection, &selected, &verdicts, style);
    notes.extend(notes::of_scopes_in_doubt(&selection, &selected, style));
    let listing = Listing::new(&selected.servers, &verdicts);
    let text = || match selected.servers.is_empty() {
        true => notes::text(&notes, style),
        false => {
            draw(&listing, args.sort, style)
                + "\n"
                + &summary::text(&listing, &plan, style)
                + &notes::text(&notes, style)
        }
    };
    let document = |json: &Json<'_>| {
        let (sort, backend) = (args.sort.unwrap_or(Sort::State), context.global.backend());
        json.list(&listing, sort, selected.uninspected, &plan, backend, notes.clone())
    };
    Ok(Reply {
        exit: context.check(check, false, &selection, &selected, &verdicts),
        ..context.reply(&verdicts, text, document)?
    })
}

/// Someone who looks at a host's PID wants to see its servers. A sweep is never widened in this way.
fn names_only_hosts(selection: &Selection, verdicts: &Verdicts) -> bool {
    let is_host = |pid| verdicts.hosted.contains_key(pid) && verdicts.server_of(*pid).is_none();
    !selection.pids.is_empty() && selection.host_pids.is_empty() && selection.pids.iter().all(is_host)
}
