//! The notes below a list or above a sweep: why a selection found nothing, and what could not be inspected.
//!
//! A selection is the options that pick servers, such as `--server`, `--host` and `--scope`. A profile is one of a
//! host's named configurations. A server's scopes are the `--scope` of its `wrap`, or else the profiles that it may
//! belong to. A server is busy if `--idle-for` did not see it stay idle.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::layout::count;
use super::style::{Redacted, Style};
use super::{meant_host, words};
use crate::hosts::Entry;
use crate::model::Glob;
use crate::os::IS_WINDOWS;
use crate::plan::{BusyServer, Selected, Selection};
use crate::verdict::{Server, Verdicts, remedy};

/// The most similar names that one note suggests.
const MAX_NEAR_NAMES: usize = 4;
/// The most servers that get a note on why they were not idle, without `--verbose`.
const MAX_BUSY_SERVERS: usize = 10;

/// Returns the names that can be offered for `--server` on this machine, whether or not the server is running.
pub fn known_names(verdicts: &Verdicts) -> BTreeSet<&str> {
    let running = verdicts.servers.iter().flat_map(|server| &server.names.printable);
    let declared = local_entries(verdicts).map(|entry| &entry.name);
    running.chain(declared).map(String::as_str).collect()
}

/// Returns the hosts' entries that have a command to start.
fn local_entries(verdicts: &Verdicts) -> impl Iterator<Item = &Entry> {
    verdicts.snapshot.declarations.entries().map(AsRef::as_ref).filter(|entry| !entry.words.is_empty())
}

/// Returns the notes on one selection: the names that matched nothing, the busy servers, and what was not inspected.
pub fn of(selection: &Selection, selected: &Selected, verdicts: &Verdicts, style: &Style) -> Vec<Redacted> {
    let mut notes = Vec::new();
    for glob in &selection.servers {
        if !selected.servers.iter().any(|server| glob.matches_any(&server.names.selectable)) {
            notes.push(why_name_selects_nothing(glob, verdicts));
        }
    }
    notes.extend(unknown_names("host", &selection.hosts, &known_hosts(verdicts)));
    notes.extend(unknown_names("scope", &selection.scopes, &known_scopes(verdicts)));
    if notes.is_empty() && selected.servers.is_empty() {
        notes.push(why_nothing_is_selected(selected, verdicts));
    }
    let (shown, hidden) = style.shown(&selected.busy, MAX_BUSY_SERVERS);
    notes.extend(shown.iter().map(why_not_idle));
    if !hidden.is_empty() {
        notes.push(format!("… and {} more were not idle; --verbose shows all.", hidden.len()));
    }
    notes.extend(what_is_unseen(selected, verdicts, style));
    style.redact_all(notes)
}

/// Returns the notes on the processes that could not be inspected.
fn what_is_unseen(selected: &Selected, verdicts: &Verdicts, style: &Style) -> Vec<String> {
    // These limits always hold on Windows, so they are mentioned only if no server was found, or under `--verbose`.
    if IS_WINDOWS {
        let note = "mcpreap does not look into WSL, containers or other users' processes.";
        return Vec::from_iter((style.verbose || verdicts.servers.is_empty()).then(|| note.to_owned()));
    }
    let mut notes = Vec::new();
    if selected.uninspected > 0 {
        let servers = count(selected.uninspected, "server");
        notes.push(format!("{servers} of other users could not be inspected; root can."));
    }
    if verdicts.snapshot.others_are_hidden {
        notes.push("Other users' processes are hidden from you (hidepid), and were not inspected.".into());
    }
    notes
}

/// Returns the note on listed servers that fit several profiles, which a sweep with the same `--scope` would spare.
pub fn of_ambiguous_scopes(selection: &Selection, selected: &Selected, style: &Style) -> Option<Redacted> {
    let ambiguous = selected.servers.iter().filter(|server| selection.may_be_in_other_scope(server)).count();
    if ambiguous == 0 {
        return None;
    }
    let note = format!("{ambiguous} of these fit several profiles, so a sweep by --scope spares them.");
    Some(style.redact(&note))
}

/// Returns the notes as paragraphs for a terminal.
pub fn text(notes: &[Redacted], style: &Style) -> String {
    notes.iter().map(|note| style.say(&note.for_terminal())).collect()
}

/// Returns the note that names the busiest process of a server that `--idle-for` has left out.
fn why_not_idle(busy: &BusyServer) -> String {
    let server = words::server(&busy.server);
    let Some((busiest, others)) = busy.processes.split_first() else {
        return format!(
            "{server} was not seen to be idle: one of its processes exited, or could not be read."
        );
    };
    let mut ran = format!("{} ({})", words::short_name(busiest), busiest.pid());
    if !others.is_empty() {
        ran += &format!(" and {} more of its processes", others.len());
    }
    format!("{server} was not idle: {ran} ran.")
}

fn why_nothing_is_selected(selected: &Selected, verdicts: &Verdicts) -> String {
    let left_out = verdicts.servers.len() - selected.uninspected;
    if left_out > 0 {
        format!("No MCP server fits the selection; it leaves out {}.", count(left_out, "running server"))
    } else if selected.uninspected > 0 {
        "None of your MCP servers are running.".into()
    } else {
        "No MCP servers are running.".into()
    }
}

/// Returns the names that `--host` can match: those in the rules, and those of running hosts.
fn known_hosts(verdicts: &Verdicts) -> BTreeSet<&str> {
    let in_rules =
        verdicts.snapshot.rules.hosts.rows.iter().flat_map(|row| row.aliases.iter().chain([&row.name]));
    let running = verdicts.servers.iter().flat_map(|server| &server.host).map(|host| &host.name);
    in_rules.chain(running).map(String::as_str).collect()
}

/// Returns the names that `--scope` can match: the configs' profiles, and the running servers' scopes.
fn known_scopes(verdicts: &Verdicts) -> BTreeSet<&str> {
    let declared = verdicts.snapshot.declarations.entries().flat_map(|entry| &entry.profile);
    let running = verdicts.servers.iter().flat_map(|server| &server.names.scopes);
    declared.chain(running).map(String::as_str).collect()
}

/// Returns a note for each glob that matches no known name. `kind` is "host" or "scope".
fn unknown_names(kind: &str, globs: &[Glob], known: &BTreeSet<&str>) -> Vec<String> {
    let unknown = globs.iter().filter(|glob| !glob.matches_any(known)).map(Glob::as_str);
    unknown
        .map(|wanted| {
            format!("No such {kind}: nothing is named '{wanted}'.{}", did_you_mean(wanted, known.clone()))
        })
        .collect()
}

/// Returns the note for a `--server` option that matches none of the selected servers.
fn why_name_selects_nothing(glob: &Glob, verdicts: &Verdicts) -> String {
    let wanted = glob.as_str();
    let running = verdicts.servers.iter().filter(|server| glob.matches_any(&server.names.selectable)).count();
    if running > 0 {
        let copies = count(running, "copy");
        return format!("Found {copies} of '{wanted}', but the rest of the selection leaves out all.");
    }
    if meant_host::names_only_a_host(glob, verdicts) {
        return format!("No such server: '{wanted}' is a host, and --host selects a host's servers.");
    }
    if local_entries(verdicts).any(|entry| glob.matches_any(entry.names())) {
        return why_entry_has_no_copy(glob, verdicts);
    }
    format!(
        "No such server: nothing named '{wanted}' is running.{}",
        did_you_mean(wanted, known_names(verdicts))
    )
}

/// Returns the note for a configured name that no running server has. A server without a configured name may be a
/// copy all the same: it may have changed its title, or the entry's command may have been edited.
fn why_entry_has_no_copy(glob: &Glob, verdicts: &Verdicts) -> String {
    let wanted = glob.as_str();
    let servers = verdicts.servers.iter().map(AsRef::as_ref);
    let unnamed =
        servers.filter(|server: &&Server| server.names.configured.is_empty() && !server.is_leftover());
    let unnamed = unnamed.collect_vec();
    if unnamed.is_empty() {
        return format!("'{wanted}' is in a host's config, but no copy of it is running.");
    }
    let unmatched =
        format!("'{wanted}' is in a host's config, but no running server could be matched to it.");
    let near = unnamed.iter().filter(|server| resembles_entry(server, glob, verdicts)).collect_vec();
    if near.is_empty() {
        return format!(
            "{unmatched} It may be among those with no configured name ({}).",
            count(unnamed.len(), "server")
        );
    }
    let mut listed = near.iter().take(MAX_NEAR_NAMES).map(|server| words::server(server)).join(", ");
    if near.len() > MAX_NEAR_NAMES {
        listed += &format!(" and {} more", near.len() - MAX_NEAR_NAMES);
    }
    format!("{unmatched} Similar, with no configured name: {listed}. Select by that name or by PID.")
}

/// Whether the server's name or command is similar to that of an entry that `glob` names.
fn resembles_entry(server: &Server, glob: &Glob, verdicts: &Verdicts) -> bool {
    if server.names.printable.iter().any(|name| is_near(name, glob.as_str())) {
        return true;
    }
    let similar = remedy::similar_entries(&server.chain, server.user(), &verdicts.snapshot);
    similar.iter().any(|entry| glob.matches_any(entry.names()))
}

/// Returns a question to append to a sentence, or nothing if no name is similar to `wanted`.
pub fn did_you_mean(wanted: &str, names: BTreeSet<&str>) -> String {
    let mut near = names.into_iter().filter(|name| is_near(name, wanted)).collect_vec();
    near.sort_by_key(|name| name.len().abs_diff(wanted.len()));
    near.truncate(MAX_NEAR_NAMES);
    if near.is_empty() { String::new() } else { format!(" Did you mean {}?", near.join(" or ")) }
}

/// Whether `name` contains `wanted` or is spelled much like it, in any case.
fn is_near(name: &str, wanted: &str) -> bool {
    // Computing the edit distance takes quadratic time.
    const LONGEST_COMPARED: usize = 100;
    let (name, wanted) = (name.to_lowercase(), wanted.to_lowercase());
    name.contains(&wanted)
        || (name.len() <= LONGEST_COMPARED && strsim::normalized_damerau_levenshtein(&name, &wanted) >= 0.6)
}
