//! What stands below `list` and `tree`: totals, piles, and the next command to run.

use std::cmp::Reverse;
use std::sync::Arc;

use crossterm::style::Stylize;
use itertools::Itertools;

use super::layout::{self, Column, count, fold};
use super::rows::Footprint;
use super::style::{Style, paint};
use super::words;
use crate::model::Capabilities;
use crate::plan::{PILE_ABOVE, Plan, piles};
use crate::verdict::{Server, State};

const MAX_HOSTS: usize = 8;
const MAX_LEFT: usize = 5;
const MAX_PILES: usize = 3;

/// `plan` is that of a plain sweep.
pub fn text(servers: &[Arc<Server>], plan: &Plan, capabilities: Capabilities, style: &Style) -> String {
    let in_state = servers.iter().map(|server| server.state()).counts();
    let states =
        in_state.iter().sorted().map(|(state, number)| format!("{number} {}", paint(*state))).join(", ");
    let total = Footprint::of_servers(&servers.iter().collect_vec()).describe(servers.len());
    let mut text = style.say(&format!("{total}: {states}"))
        + &host_totals(servers, style)
        + &pile_warnings(servers, style);
    if in_state.contains_key(&State::Suspect) {
        let why = if capabilities.wires {
            "A suspect looks abandoned, but there is no proof."
        } else {
            "This back end cannot see wires, so a leak is a suspect at most."
        };
        text += &advice(
            &format!("{why} To see what ending the suspects would do:"),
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

fn advice(sentence: &str, options: &[&str], style: &Style) -> String {
    let options =
        style.repeated.iter().map(String::as_str).chain(options.iter().copied()).chain(["--dry-run"]);
    format!("\n{}  {}\n", style.say(sentence), style.sweep_command(options).bold())
}

fn pile_warnings(servers: &[Arc<Server>], style: &Style) -> String {
    const WARNING: &str = "They may be in use: an abandoned copy looks the same. To see all but the newest:";
    let (piles, mut text) = (piles(servers, PILE_ABOVE), String::new());
    for pile in piles.iter().take(MAX_PILES) {
        let (name, host) = (style.text(pile[0].name()), style.host_label(pile[0]).unwrap_or_default());
        let held = format!("{} of {name}", count(pile.len(), "copy")).dark_yellow().bold();
        let host_pid = pile[0].host_pid().unwrap_or_default().to_string();
        let options =
            ["-s", &name, "--host-pid", &host_pid, "--keep-newest", "1", "--include-active", "--dry-run"];
        text += &format!("\n{}", style.say(&format!("{host} holds {held}. {WARNING}")));
        text += &format!("  {}\n", style.sweep_command(options).bold());
    }
    if piles.len() > MAX_PILES {
        text += &style.say(&format!("There are {} of copies.", count(piles.len() - MAX_PILES, "more pile")));
    }
    text
}

fn host_totals(servers: &[Arc<Server>], style: &Style) -> String {
    if servers.iter().all(|server| server.host.is_none()) {
        return String::new();
    }
    let mut hosts = fold(servers, |server| server.host_pid());
    hosts.sort_by_cached_key(|hosted| Reverse(Footprint::of_servers(hosted).memory));
    let (shown, hidden) = style.shown(&hosts, MAX_HOSTS);
    let mut cells = Vec::new();
    for hosted in shown {
        let (host, footprint) =
            (style.host_label(hosted[0]).unwrap_or("no host".into()), Footprint::of_servers(hosted));
        cells.push([
            host,
            count(hosted.len(), "server"),
            count(footprint.processes, "process"),
            layout::bytes(footprint.memory),
        ]);
    }
    let mut lines =
        layout::table(cells, [Column::Elastic, Column::Left, Column::Left, Column::Right], style.width - 2);
    if !hidden.is_empty() {
        lines.push(format!("… and {}\n", count(hidden.len(), "more host")));
    }
    textwrap::indent(&lines.concat(), "  ")
}
