//! The text of `configs`: the hosts' configs, and how many copies of each of their servers run.
//!
//! A profile is one of a host's named configurations. A server's scopes are the `--scope` of its `wrap`, or else the
//! profiles that it may belong to. A broken wrapper is a copy of mcpreap that an entry names and that cannot be
//! started. A refusal says why a file was not used.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Itertools;
use owo_colors::OwoColorize;

use super::entry_words;
use super::layout::{self, Column, count, cut, paragraph};
use super::style::{Redacted, Style};
use crate::hosts::{Entry, HostConfig};
use crate::model::text::readable_path;
use crate::survey::{BrokenWrappers, ProgramFault};
use crate::verdict::{Server, Verdicts};

/// Returns the running servers that match the entry and may be in its profile.
pub fn running<'a>(entry: &Arc<Entry>, verdicts: &'a Verdicts) -> Vec<&'a Arc<Server>> {
    let declared = verdicts
        .servers
        .iter()
        .filter(|server| server.names.entries.iter().any(|matched| Arc::ptr_eq(matched, entry)));
    let is_in_profile = |scopes: &[String]| {
        scopes.is_empty() || entry.profile.as_ref().is_none_or(|profile| scopes.contains(profile))
    };
    declared.filter(|server| is_in_profile(&server.names.scopes)).collect()
}

/// Says how many copies of the entry run. The number is a range if a copy fits several profiles, and so may be
/// another entry's.
fn copies(entry: &Arc<Entry>, verdicts: &Verdicts) -> String {
    let matching = running(entry, verdicts);
    let sure =
        matching.iter().filter(|server| entry.profile.is_none() || server.names.scopes.len() < 2).count();
    if sure == matching.len() {
        format!("{sure} running")
    } else {
        format!("{sure} to {} running", matching.len())
    }
}

/// Returns the places where a config was searched for and not found.
pub fn absent(verdicts: &Verdicts, style: &Style) -> Vec<Redacted> {
    verdicts.snapshot.declarations.absent.iter().map(|place| style.path(place)).sorted().dedup().collect()
}

/// Returns the whole output. `own_files` are mcpreap's own configs.
pub fn text(verdicts: &Verdicts, own_files: &[PathBuf], broken: &BrokenWrappers, style: &Style) -> String {
    let configs = &verdicts.snapshot.declarations.configs;
    let mut text: String = own_files
        .iter()
        .map(|file| format!("{} (mcpreap)\n", style.path(file).for_terminal().bold()))
        .collect();
    for config in configs {
        let profile = config.entries.first().and_then(|entry| entry.profile.as_ref());
        text += &file_heading(&config.origin.label, &config.origin.hosts, profile, style);
        text += &textwrap::indent(&contents(config, verdicts, broken, style), "  ");
    }
    if configs.is_empty() {
        text += "No host's config was found.\n";
    }
    let absent = absent(verdicts, style);
    if style.verbose {
        text.extend(absent.iter().map(|place| format!("{} (not there)\n", place.for_terminal())));
    } else if !absent.is_empty() {
        text += &format!("Nothing is at {}; --verbose lists them.\n", count(absent.len(), "other place"));
    }
    text
}

/// Returns the line that names a config, the hosts that read it, and its profile. A config without hosts was given
/// with `--host-config`.
pub fn file_heading(label: &str, hosts: &[String], profile: Option<&String>, style: &Style) -> String {
    let mut owner = if hosts.is_empty() { "--host-config".to_owned() } else { hosts.join(", ") };
    if let Some(profile) = profile {
        owner += &format!("; profile {profile}");
    }
    let heading = format!("{} ({})", style.path(label).for_terminal().bold(), style.text(&owner));
    paragraph("", "    ", &heading, style.width)
}

/// Says why the program cannot be started. The caller redacts it.
pub fn broken_program(program: &Path, fault: ProgramFault) -> String {
    match fault {
        ProgramFault::Missing => format!("{} is gone", readable_path(program)),
        ProgramFault::NotExecutable => format!("{} is not executable", readable_path(program)),
    }
}

/// Returns a table of one config's entries, followed by its broken wrappers and what could not be read.
fn contents(config: &HostConfig, verdicts: &Verdicts, broken: &BrokenWrappers, style: &Style) -> String {
    let mut cells = Vec::new();
    for entry in &config.entries {
        let name = cut(&style.text(&entry.name), 40) + if entry.disabled { " (disabled)" } else { "" };
        let copies = if entry.words.is_empty() { "remote".to_owned() } else { copies(entry, verdicts) };
        let (mark, command) = match entry.wrapped_words() {
            Some(words) => {
                let mark = if broken.of(entry).is_some() { "cannot start" } else { "wrapped" };
                (mark, entry_words::argv(&words, entry))
            }
            None => ("", entry_words::argv(&entry.words, entry)),
        };
        cells.push([name, copies, mark.to_owned(), style.command(&command)]);
    }
    let room = if style.verbose { 1000 } else { style.width - 2 };
    let mut lines = layout::table(cells, [Column::Left, Column::Left, Column::Left, Column::Elastic], room);
    for (wrapper, fault) in config.entries.iter().filter_map(|entry| broken.of(entry)).unique() {
        let fault = style.text(&broken_program(wrapper, fault));
        lines.push(format!("{fault}. To see what mends that:\n  mcpreap doctor\n"));
    }
    lines.extend(
        config.refusals.iter().map(|(_, refusal)| format!("skipped: it {}\n", style.text(&refusal.why))),
    );
    if lines.is_empty() { "no servers\n".to_owned() } else { lines.concat() }
}
