//! `list` and `tree`.

use anyhow::Result;

use super::args::{CheckArgs, ListArgs, TreeArgs};
use super::context::Context;
use super::reply::Reply;
use crate::plan::{Include, Mandate, Plan, Policy};
use crate::report::json::Json;
use crate::report::rows::{Listing, Sort};
use crate::report::{self, Style, notes, summary};

type Draw = fn(&Listing<'_>, Option<Sort>, &Style) -> String;

pub fn list(context: Context, args: ListArgs) -> Result<Reply> {
    show(context, args.view, &args.check, report::list::table)
}

pub fn tree(context: Context, args: TreeArgs) -> Result<Reply> {
    show(context, args, &CheckArgs::default(), report::tree::trees)
}

fn show(mut context: Context, args: TreeArgs, check: &CheckArgs, draw: Draw) -> Result<Reply> {
    let selection = args.selection.resolve(context.system(), context.global.backend())?;
    let (verdicts, selected) = context.select(&selection)?;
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
