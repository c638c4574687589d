//! `list` and `tree`.

use anyhow::Result;

use super::args::{CheckArgs, ListArgs, TreeArgs};
use super::context::Context;
use super::reply::Reply;
use crate::plan::{Include, Mandate, Plan, Policy, Selected};
use crate::report::json::Json;
use crate::report::rows::{Row, rows};
use crate::report::{self, Style, notes, summary};
use crate::verdict::Verdicts;

type Draw = fn(&[Row<'_>], &Verdicts, &Style) -> String;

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
    let text = || {
        let mut text = String::new();
        if !selected.servers.is_empty() {
            text = draw(&rows(&selected.servers, args.sort, style.verbose, snapshot.clock), &verdicts, style)
                + "\n";
            text += &summary::text(&selected.servers, &plan, snapshot.capabilities, style);
        }
        text + &notes::text(&notes, style)
    };
    let document = |json: &Json<'_>| {
        let servers =
            rows(&selected.servers, args.sort, true, snapshot.clock).into_iter().flatten().cloned().collect();
        json.list(&Selected { servers, ..selected }, &plan, context.global.backend(), notes.clone())
    };
    Ok(Reply {
        exit: context.check(check, false, &selection, &selected, &verdicts),
        ..context.reply(&verdicts, text, document)?
    })
}
