//! Says why a selection found nothing, and what could not be looked at.

use std::collections::BTreeSet;

use super::layout::count;
use super::style::{Redacted, Style};
use crate::model::Glob;
use crate::plan::{Selected, Selection};
use crate::verdict::Verdicts;

const MAX_NEAR_NAMES: usize = 4;

/// Every name that `--server` takes on this machine, whether or not the server is running.
pub fn known_names(verdicts: &Verdicts) -> BTreeSet<&str> {
    let declared = verdicts
        .snapshot
        .declarations
        .entries()
        .filter(|entry| !entry.words.is_empty())
        .map(|entry| &entry.name);
    verdicts
        .servers
        .iter()
        .flat_map(|server| &server.names.selectable)
        .chain(declared)
        .map(String::as_str)
        .collect()
}

pub fn of(selection: &Selection, selected: &Selected, verdicts: &Verdicts, style: &Style) -> Vec<Redacted> {
    let mut notes = Vec::new();
    for glob in &selection.servers {
        if !selected.servers.iter().any(|server| glob.matches_any(&server.names.selectable)) {
            notes.push(why_nothing(glob, verdicts));
        }
    }
    notes.extend(unknown_hosts_and_scopes(selection, verdicts));
    if notes.is_empty() && selected.servers.is_empty() {
        notes.push(match (verdicts.servers.len() - selected.uninspected, selected.uninspected) {
            (0, 0) => "No MCP servers are running.".into(),
            (0, _) => "None of your MCP servers are running.".into(),
            (others, _) => format!(
                "No MCP server fits the selection; it leaves out {}.",
                count(others, "running server")
            ),
        });
    }
    if selected.uninspected > 0 {
        notes.push(format!(
            "{} of other users could not be inspected; root can.",
            count(selected.uninspected, "server")
        ));
    }
    if verdicts.snapshot.others_are_hidden {
        notes.push("Other users' processes are hidden from you (hidepid), and were not inspected.".into());
    }
    style.redact_all(notes)
}

pub fn of_scopes_in_doubt(selection: &Selection, selected: &Selected, style: &Style) -> Option<Redacted> {
    let in_doubt = selected.servers.iter().filter(|server| selection.is_in_doubt(server)).count();
    (in_doubt > 0).then(|| {
        style.redact(&format!("{in_doubt} of these fit several profiles, so a sweep by --scope spares them."))
    })
}

pub fn text(notes: &[Redacted], style: &Style) -> String {
    notes.iter().map(|note| style.say(&note.for_terminal())).collect()
}

fn unknown_hosts_and_scopes(selection: &Selection, verdicts: &Verdicts) -> Vec<String> {
    let (snapshot, servers) = (&verdicts.snapshot, &verdicts.servers);
    let known_hosts = snapshot.rules.hosts.rows.iter().flat_map(|row| row.aliases.iter().chain([&row.name]));
    let hosts = known_hosts.chain(servers.iter().flat_map(|server| &server.host).map(|host| &host.name));
    let profiles = snapshot.declarations.entries().flat_map(|entry| &entry.profile);
    let scopes = profiles.chain(servers.iter().flat_map(|server| &server.names.scopes));
    let kinds: [(&str, &[Glob], BTreeSet<&str>); 2] = [
        ("host", &selection.hosts, hosts.map(String::as_str).collect()),
        ("scope", &selection.scopes, scopes.map(String::as_str).collect()),
    ];
    let mut notes = Vec::new();
    for (kind, globs, names) in kinds {
        for wanted in globs.iter().filter(|glob| !glob.matches_any(&names)).map(Glob::as_str) {
            notes.push(format!(
                "No such {kind}: nothing is named '{wanted}'.{}",
                did_you_mean(wanted, names.clone())
            ));
        }
    }
    notes
}

fn why_nothing(glob: &Glob, verdicts: &Verdicts) -> String {
    let (wanted, names) = (glob.as_str(), known_names(verdicts));
    let running = verdicts.servers.iter().filter(|server| glob.matches_any(&server.names.selectable)).count();
    if running > 0 {
        format!(
            "Found {} of '{wanted}', but the rest of the selection leaves out all.",
            count(running, "copy")
        )
    } else if glob.matches_any(&names) {
        format!("'{wanted}' is in a host's config, but no copy of it is running.")
    } else {
        format!("No such server: nothing named '{wanted}' is running.{}", did_you_mean(wanted, names))
    }
}

pub fn did_you_mean(wanted: &str, names: BTreeSet<&str>) -> String {
    let lower = wanted.to_lowercase();
    let is_near = |name: &str| {
        name.contains(&lower)
            || (name.len() <= 100 && strsim::normalized_damerau_levenshtein(name, &lower) >= 0.6)
    };
    let mut near: Vec<&str> = names.into_iter().filter(|name| is_near(&name.to_lowercase())).collect();
    near.sort_by_key(|name| name.len().abs_diff(wanted.len()));
    near.truncate(MAX_NEAR_NAMES);
    if near.is_empty() { String::new() } else { format!(" Did you mean {}?", near.join(" or ")) }
}
