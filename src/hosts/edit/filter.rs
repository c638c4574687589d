//! Selects entries by the `--server`, `--exclude` and `--host` of `setup`.

use itertools::Itertools;

use crate::config::Rules;
use crate::hosts::entry::Entry;
use crate::model::Glob;

/// The globs of the three options. An empty `servers` or `hosts` selects all.
#[derive(Default)]
pub struct EntryFilter {
    pub servers: Vec<Glob>,
    pub excluded: Vec<Glob>,
    pub hosts: Vec<Glob>,
}

impl EntryFilter {
    /// Whether the entry is selected.
    pub fn admits(&self, entry: &Entry, rules: &Rules) -> bool {
        let names = selectable_names(entry, rules);
        let is_named = |globs: &[Glob]| globs.iter().any(|glob| glob.matches_any(&names));
        (self.servers.is_empty() || is_named(&self.servers))
            && !is_named(&self.excluded)
            && self.admits_hosts(&entry.hosts, rules)
    }

    /// Whether a value of `--server` spells out one of the entry's names, with no wildcard.
    pub fn names_exactly(&self, entry: &Entry, rules: &Rules) -> bool {
        // A suggested command escapes a name such as `notes[1]`, which then matches nothing else.
        let spells = |value: &Glob, name: &str| {
            (value.is_literal() && value.matches(name)) || value.as_str() == Glob::exactly(name).as_str()
        };
        selectable_names(entry, rules).iter().any(|name| self.servers.iter().any(|value| spells(value, name)))
    }

    /// Whether `--host` selects any of these hosts, by name or by alias.
    pub fn admits_hosts(&self, hosts: &[String], rules: &Rules) -> bool {
        let aliases = rules.rows_of_hosts(hosts).flat_map(|host| &host.aliases);
        let names = aliases.chain(hosts).collect_vec();
        self.hosts.is_empty() || self.hosts.iter().any(|glob| glob.matches_any(&names))
    }
}

/// The names by which `--server` selects an entry: those in its config, its package's and its program's.
pub fn selectable_names(entry: &Entry, rules: &Rules) -> Vec<String> {
    let programs =
        entry.launches(rules).into_iter().flat_map(|launch| launch.package.into_iter().chain([launch.name]));
    entry.names().cloned().chain(programs).collect()
}
