//! What stands below `list` and `tree`: totals, piles, and the next command to run.

use crossterm::style::Stylize;
use itertools::Itertools;

use super::layout::{self, count};
use super::rows::{Footprint, Listing};
use super::style::{Style, paint};
use super::words;
use crate::plan::{PILE_ABOVE, Plan, all_but_newest, piles};
use crate::verdict::State;

const MAX_LEFT: usize = 5;
const MAX_PILES: usize = 3;

/// `plan` is that of a plain sweep.
pub fn text(listing: &Listing<'_>, plan: &Plan, style: &Style) -> String {
    let servers = listing.servers;
    let in_state = servers.iter().map(|server| server.state()).counts();
    let states =
        in_state.iter().sorted().map(|(state, number)| format!("{number} {}", paint(*state))).join(", ");
    let total = Footprint::of_servers(&servers.iter().collect_vec()).describe(servers.len());
    let mut text = style.say(&format!("{total}: {states}")) + &pile_warnings(listing, plan, style);
    if servers.iter().any(|server| server.is_client_alone())
        && servers.iter().any(|server| server.is_container_alone())
    {
        text += &style
            .say("A container and its client are shown apart unless --name, --cidfile or wrap ties them.");
    }
    if in_state.contains_key(&State::Suspect) {
        let why = if listing.verdicts.snapshot.capabilities.wires {
            "A suspect looks abandoned, but there is no proof."
        } else {
            "This back end cannot see wires, so a leak is a suspect at most."
        };
        text += &advice(
            &format!("{why} To see what ending the suspects would do:"),
            &style.repeated,
            &["--include-suspect"],
            style,
        );
    }
    if plan.doomed.is_empty() {
        return text + "\nA plain sweep would end nothing.\n";
    }
    text += &descendants_left(plan, style);
    let freed = Footprint::of(plan.targets());
    let (servers, processes) = (count(plan.doomed.len(), "server"), count(freed.processes, "process"));
    let memory = layout::bytes(freed.memory);
    text + &advice(
        &format!("A sweep would end {servers} ({processes}) and free {memory}. To see its plan:"),
        &style.repeated,
        &[],
        style,
    )
}

fn descendants_left(plan: &Plan, style: &Style) -> String {
    let kept = plan.doomed.iter().flat_map(|doomed| &doomed.kept).collect_vec();
    let (shown, hidden) = style.shown(&kept, MAX_LEFT);
    let mut text =
        String::from(if kept.is_empty() { "" } else { "\nBelow the orphans, a sweep would leave:\n" });
    for kept in shown {
        let line = style.text(&words::offshoot(kept, &words::why_spared(kept.why, None)));
        text += &layout::paragraph("  ", "    ", &line, style.width);
    }
    if hidden.is_empty() {
        text
    } else {
        text + &format!("  … and {} more; --verbose shows all\n", hidden.len())
    }
}

fn advice(sentence: &str, selection: &[String], options: &[&str], style: &Style) -> String {
    let options = selection.iter().map(String::as_str).chain(options.iter().copied()).chain(["--dry-run"]);
    format!("\n{}  {}\n", style.say(sentence), style.sweep_command(options).bold())
}

fn pile_warnings(listing: &Listing<'_>, plan: &Plan, style: &Style) -> String {
    let (piles, mut text) = (piles(listing.servers, PILE_ABOVE), String::new());
    for pile in piles.iter().take(MAX_PILES) {
        let (name, host) = (style.text(pile[0].name()), style.host_label(pile[0]).unwrap_or_default());
        let held = format!("{} of {name}", count(pile.len(), "copy")).dark_yellow().bold();
        let warning = format!("{host} holds {held}. They may be in use: an abandoned copy looks the same.");
        text += &match plan.options_needed_for(pile) {
            Some(needed) => {
                let selection = words::selection(&all_but_newest(pile, listing.verdicts));
                let options = [&style.sources[..], &selection].concat();
                advice(
                    &format!("{warning} To see all but the newest:"),
                    &options,
                    &words::options(needed),
                    style,
                )
            }
            None => format!("\n{}", style.say(&warning)),
        };
    }
    if piles.len() > MAX_PILES {
        text += &style.say(&format!("There are {} of copies.", count(piles.len() - MAX_PILES, "more pile")));
    }
    text
}
