//! The summary below `list` and `tree`: totals, warnings about duplicate groups (too many copies of a server under
//! one host), and the next command to run.
//!
//! A suspect is a server that looks leaked, without proof. A plain sweep, one without `--include-*`, spares it. A
//! `Proposal` is a sweep that is planned only to be suggested. The user service is the background job that runs
//! `watch --sweep`.

use std::sync::Arc;

use itertools::Itertools;
use owo_colors::OwoColorize;

use super::advice::INSTALL_SERVICE;
use super::layout::{self, count, fold};
use super::rows::{Footprint, Listing};
use super::style::{Style, paint};
use super::{containers, sessions, words};
use crate::plan::{
    DEFAULT_MAX_COPIES, Include, Plan, Proposal, Selection, SpareReason, all_but_newest, duplicate_groups,
};
use crate::verdict::remedy::{self, ListenerRemedy};
use crate::verdict::{Server, State};

/// The most spared subtrees that are listed without `--verbose`.
const MAX_SPARED_DESCENDANTS: usize = 5;
/// The most duplicate groups of one host that are named without `--verbose`.
const MAX_DUPLICATE_GROUPS: usize = 4;

/// Returns the whole summary. `plan` is the plan of a plain sweep, one without `--include-*`.
pub fn text(listing: &Listing<'_>, plan: &Plan, style: &Style) -> String {
    [
        totals(listing.servers, style),
        duplicate_warnings(listing, plan.selection(), style),
        containers::untied_note(listing.servers).map(|note| style.say(note)).unwrap_or_default(),
        suspects(listing, plan, style),
        service_advice(listing, style),
        plain_sweep(plan, style),
        sessions::next_step(listing, plan.selection(), style),
    ]
    .concat()
}

/// Returns the line that counts the servers, their processes and memory, and each state.
fn totals(servers: &[Arc<Server>], style: &Style) -> String {
    let in_state = servers.iter().map(|server| server.state()).counts();
    let states =
        in_state.iter().sorted().map(|(state, number)| format!("{number} {}", paint(*state))).join(", ");
    let total = Footprint::of_servers(&servers.iter().collect_vec()).describe(servers.len());
    style.say(&format!("{total}: {states}"))
}

/// Returns one warning for each host that has duplicate groups.
fn duplicate_warnings(listing: &Listing<'_>, given: &Selection, style: &Style) -> String {
    let by_host = fold(duplicate_groups(listing.servers, DEFAULT_MAX_COPIES), |group| group[0].host_pid());
    by_host.iter().map(|groups| duplicate_warning(groups, listing, given, style)).collect()
}

/// Warns of one host's duplicate groups, and suggests a dry run for all but the newest copy in each, if some option
/// would end those.
fn duplicate_warning(
    groups: &[Vec<&Arc<Server>>],
    listing: &Listing<'_>,
    given: &Selection,
    style: &Style,
) -> String {
    let host = style.host_label(groups[0][0]).unwrap_or_default();
    let describe = |group: &Vec<&Arc<Server>>| {
        let copies = format!("{} of {}", count(group.len(), "copy"), style.text(group[0].name()));
        copies.yellow().bold().to_string()
    };
    let (shown, hidden) = style.shown(groups, MAX_DUPLICATE_GROUPS);
    let mut copies = shown.iter().map(describe).join(", ");
    if !hidden.is_empty() {
        copies += &format!(", and copies of {}", count(hidden.len(), "more server"));
    }
    let warning = format!("{host} holds {copies}. They may be in use: an abandoned copy looks the same.");
    let selection =
        Selection { excluded: given.excluded.clone(), ..all_but_newest(groups, listing.verdicts) };
    let proposal = Proposal::new(&selection, listing.verdicts);
    if proposal.ends_nothing() {
        return format!("\n{}", style.say(&warning));
    }
    let freed = layout::bytes(Footprint::of(proposal.plan.targets()).memory);
    let newest = if groups.len() > 1 { "the newest of each" } else { "the newest" };
    let sentence = format!("{warning} Ending all but {newest} would free {freed}. To see the plan:");
    let options = [&style.sources[..], &words::selection(&selection)].concat();
    suggest_dry_run(&sentence, &options, proposal.include, style)
}

/// Explains the state "suspect" if a listed server has it, and suggests a dry run with `--include-suspect`.
fn suspects(listing: &Listing<'_>, plan: &Plan, style: &Style) -> String {
    if !listing.servers.iter().any(|server| server.state() == State::Suspect) {
        return String::new();
    }
    let meaning = if listing.verdicts.snapshot.capabilities.wires {
        "A suspect looks abandoned, but there is no proof."
    } else {
        "This back end cannot see wires, so a leak is a suspect at most."
    };
    // `--include-suspect` is suggested only if it would end something. It ends no protected suspect, for instance.
    if !plan.spared.iter().any(|spared| spared.why == SpareReason::Needs(Include::SUSPECT)) {
        return format!("\n{}", style.say(meaning));
    }
    let sentence = format!("{meaning} To see what ending the suspects would do:");
    suggest_dry_run(&sentence, &style.repeated, Include::SUSPECT, style)
}

/// Suggests the user service if a server is a suspect because it listens on a socket. The service would see the host
/// start the next copy over stdio, and so could prove a leak of that copy.
fn service_advice(listing: &Listing<'_>, style: &Style) -> String {
    let would_help = |server: &&Arc<Server>| {
        remedy::for_listener(server, &listing.verdicts.snapshot) == Some(ListenerRemedy::MayListenOrService)
    };
    let Some(server) = listing.servers.iter().find(would_help) else { return String::new() };
    let sentence = format!(
        "{} is a suspect because it listens. The service would see its host start the next copy, and could then prove that one leaked:",
        style.text(&words::server(server))
    );
    format!("\n{}", style.suggest(&sentence, INSTALL_SERVICE))
}

/// Says what a plain sweep would end, and suggests its dry run.
fn plain_sweep(plan: &Plan, style: &Style) -> String {
    if plan.target_trees.is_empty() {
        return "\nA plain sweep would end nothing.\n".to_owned();
    }
    let freed = Footprint::of(plan.targets());
    let sentence = format!(
        "A sweep would end {} ({}) and free {}. To see its plan:",
        count(plan.target_trees.len(), "server"),
        count(freed.processes, "process"),
        layout::bytes(freed.memory)
    );
    spared_descendants(plan, style) + &suggest_dry_run(&sentence, &style.repeated, Include::NOTHING, style)
}

/// Lists the descendants of the targets that the sweep would spare.
fn spared_descendants(plan: &Plan, style: &Style) -> String {
    let spared = plan.target_trees.iter().flat_map(|tree| &tree.spared_subtrees).collect_vec();
    if spared.is_empty() {
        return String::new();
    }
    let (shown, hidden) = style.shown(&spared, MAX_SPARED_DESCENDANTS);
    let mut text = "\nBelow the orphans, a sweep would leave:\n".to_owned();
    for subtree in shown {
        let line = style.text(&words::subtree(subtree, &words::why_spared(subtree.why, None)));
        text += &layout::paragraph("  ", "    ", &line, style.width);
    }
    if !hidden.is_empty() {
        text += &format!("  … and {} more; --verbose shows all\n", hidden.len());
    }
    text
}

/// Returns `sentence`, and below it the command for a dry run with these options.
fn suggest_dry_run(sentence: &str, selection: &[String], include: Include, style: &Style) -> String {
    let options = selection.iter().map(String::as_str).chain(words::options(include)).chain(["--dry-run"]);
    format!("\n{}", style.suggest(sentence, &style.sweep_command(options)))
}
