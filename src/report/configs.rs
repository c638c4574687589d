//! The hosts' configs, and how many copies of each of their servers run.

use std::path::PathBuf;
use std::sync::Arc;

use crossterm::style::Stylize;
use itertools::Itertools;

use super::layout::{self, Column, count, cut, paragraph};
use super::style::{Redacted, Style};
use crate::hosts::{Entry, HostConfig};
use crate::model::Argv;
use crate::verdict::{Server, Verdicts};

pub fn running<'a>(entry: &Arc<Entry>, verdicts: &'a Verdicts) -> Vec<&'a Arc<Server>> {
    let declared = verdicts
        .servers
        .iter()
        .filter(|server| server.names.entries.iter().any(|own| Arc::ptr_eq(own, entry)));
    let is_in_profile = |scopes: &[String]| {
        scopes.is_empty() || entry.profile.as_ref().is_none_or(|profile| scopes.contains(profile))
    };
    declared.filter(|server| is_in_profile(&server.names.scopes)).collect()
}

/// A copy that fits several profiles is surely none's.
fn copies(entry: &Arc<Entry>, verdicts: &Verdicts) -> String {
    let possible = running(entry, verdicts);
    let sure =
        possible.iter().filter(|server| entry.profile.is_none() || server.names.scopes.len() < 2).count();
    if sure == possible.len() {
        format!("{sure} running")
    } else {
        format!("{sure} to {} running", possible.len())
    }
}

pub fn argv(entry: &Entry) -> Argv {
    Argv::exact(split_words(&entry.words).concat())
}

/// What each of an entry's words stands for. A command, before or after `wrap`, may be a whole command line.
pub fn split_words(words: &[String]) -> Vec<Vec<String>> {
    let is_at = |index: usize, word: &str| words.get(index).is_some_and(|found| found == word);
    let wrapped = is_at(1, "wrap").then(|| if is_at(2, "--") { 3 } else { 2 });
    let split = |(index, word): (usize, &String)| {
        if (index == 0 || Some(index) == wrapped) && is_line(word) {
            line_words(word)
        } else {
            vec![word.clone()]
        }
    };
    words.iter().enumerate().map(split).collect()
}

/// `/opt/My App/server` is one path.
fn is_line(command: &str) -> bool {
    let Some((_, last)) = command.trim().rsplit_once(char::is_whitespace) else { return false };
    let has_argument = command.contains([':', '='])
        || command.split_whitespace().skip(1).any(|word| word.starts_with(['-', '/']));
    has_argument || !command.starts_with(['/', '~']) || !last.contains('/')
}

fn line_words(line: &str) -> Vec<String> {
    let words = shlex::split(line).filter(|words| !words.is_empty());
    words.unwrap_or_else(|| line.split_whitespace().map(str::to_owned).collect())
}

pub fn absent(verdicts: &Verdicts, style: &Style) -> Vec<Redacted> {
    verdicts.snapshot.declarations.absent.iter().map(|place| style.path(place)).sorted().dedup().collect()
}

pub fn text(verdicts: &Verdicts, own_files: &[PathBuf], style: &Style) -> String {
    let configs = &verdicts.snapshot.declarations.configs;
    let mut text: String = own_files
        .iter()
        .map(|file| format!("{} (mcpreap)\n", style.path(file).for_terminal().bold()))
        .collect();
    for config in configs {
        let profile = config.entries.first().and_then(|entry| entry.profile.as_ref());
        text += &file_heading(&config.origin.label, &config.origin.hosts, profile, style);
        text += &textwrap::indent(&contents(config, verdicts, style), "  ");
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

pub fn file_heading(label: &str, hosts: &[String], profile: Option<&String>, style: &Style) -> String {
    let mut owner = if hosts.is_empty() { "--host-config".to_owned() } else { hosts.join(", ") };
    owner.extend(profile.map(|profile| format!("; profile {profile}")));
    let heading = format!("{} ({})", style.path(label).for_terminal().bold(), style.text(&owner));
    paragraph("", "    ", &heading, style.width)
}

fn contents(config: &HostConfig, verdicts: &Verdicts, style: &Style) -> String {
    let mut cells = Vec::new();
    for entry in &config.entries {
        let name = cut(&style.text(&entry.name), 40) + if entry.disabled { " (disabled)" } else { "" };
        let copies = if entry.words.is_empty() { "remote".to_owned() } else { copies(entry, verdicts) };
        let (mark, command) = match entry.wrapped_words() {
            Some(words) => ("wrapped", Argv::exact(split_words(&words).concat())),
            None => ("", argv(entry)),
        };
        cells.push([name, copies, mark.to_owned(), style.command(&command)]);
    }
    let room = if style.verbose { 1000 } else { style.width - 2 };
    let mut lines = layout::table(cells, [Column::Left, Column::Left, Column::Left, Column::Elastic], room);
    lines.extend(
        config.refusals.iter().map(|(_, refusal)| format!("skipped: it {}\n", style.text(&refusal.why))),
    );
    if lines.is_empty() { "no servers\n".to_owned() } else { lines.concat() }
}
