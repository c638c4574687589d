//! Finds the entries that `setup` may change. Only the caller's own home and variables count, never another process's.

use std::path::PathBuf;
use std::sync::Arc;

use itertools::Itertools;

use super::territory::{Territory, real};
use crate::config::{ConfigSources, Rules};
use crate::files::Refusal;
use crate::hosts::clues::{self, Clues};
use crate::hosts::collect::HostConfig;
use crate::hosts::entry::Entry;
use crate::hosts::origin::Origin;
use crate::hosts::search::Search;
use crate::hosts::site::Site;
use crate::hosts::store::Store;
use crate::model::text::{as_word, has, readable_path};
use crate::model::{Environ, Glob};
use crate::os::{own_pid, users};

#[derive(Default)]
pub struct OwnEntries {
    /// Every entry that a file holds, once, with all hosts that read it.
    pub all: Vec<(Site, Arc<Entry>)>,
    /// The file's label, who reads it, and why it could not be read.
    pub unreadable: Vec<(String, Arc<Origin>, Refusal)>,
    /// Files that may be a project's or a plugin's, each with the reason to think so.
    pub passed_over: Vec<(String, &'static str)>,
}

#[derive(Default)]
pub struct EntryFilter {
    pub servers: Vec<Glob>,
    pub excluded: Vec<Glob>,
    pub hosts: Vec<Glob>,
}

impl OwnEntries {
    pub fn find(sources: &ConfigSources, rules: &Rules) -> Self {
        let operators = Origin { home: users::own_home(), ..Origin::default() };
        let named = sources.host_files.iter().map(|path| operators.found_at(path.clone()));
        let searched = if sources.disabled { Vec::new() } else { users_files(rules) };
        let (plugins, searched): (Vec<_>, Vec<_>) =
            searched.into_iter().partition(|origin| origin.plugin.is_some());
        let territory = Territory::new(&plugins, rules);
        let (mut found, store) = (Self::default(), Store::default());
        for origin in searched.into_iter().chain(named) {
            if let Some(config) = HostConfig::load(Arc::new(origin), &store, rules) {
                found.add(config, &sources.host_files, &territory);
            }
        }
        found.passed_over = found.passed_over.into_iter().unique().collect();
        found
    }

    fn add(&mut self, config: HostConfig, named: &[PathBuf], territory: &Territory<'_>) {
        for (file, refusal) in config.refusals {
            self.unreadable.push((file, config.origin.clone(), refusal));
        }
        for entry in config.entries {
            let Some(site) = entry.site.clone() else { continue };
            let is_named = named.iter().any(|file| real(file) == real(&site.file));
            match territory.why_foreign(&site.file).filter(|_| !is_named) {
                Some(why) => self.passed_over.push((readable_path(&site.file), why)),
                None => self.add_entry(site, entry),
            }
        }
    }

    fn add_entry(&mut self, mut site: Site, entry: Arc<Entry>) {
        let real = site.file.canonicalize().ok();
        let mut files = self.all.iter().map(|(known, _)| &known.file).dedup();
        if let Some(same) = files.find(|file| file.canonicalize().ok() == real) {
            site.file = same.clone();
        }
        match self.all.iter_mut().find(|(known, _)| *known == site) {
            // The hosts of a file that the operator named are only a guess.
            Some(_) if entry.origin.hosts.is_empty() => {}
            Some((_, known)) => {
                let hosts = known.hosts.iter().chain(&entry.hosts).unique().cloned().collect();
                Arc::make_mut(known).hosts = hosts;
            }
            None => self.all.push((site, entry)),
        }
    }
}

/// With those of the user's plugins.
fn users_files(rules: &Rules) -> Vec<Origin> {
    let is_managed = |name: &[u8]| rules.hosts.rows.iter().any(|host| has(&host.managed_variables, name));
    let variables = std::env::vars_os().filter(|(name, _)| !is_managed(as_word(name)));
    let environ = Environ::from_pairs(
        variables.map(|(name, value)| (name.into_encoded_bytes(), value.into_encoded_bytes())),
    );
    let mut clues = Clues::of_home(users::own_home());
    clues.add_process(own_pid(), None, Some(&environ), &clues::variables(rules), rules);
    let mut searches = clues.searches(users::own_uid(), None, rules);
    searches.retain(|search| matches!(search, Search::Files { .. }));
    let found_by = |search: &Search| {
        let is_for_plugins = matches!(search, Search::Files { is_plugin: true, .. });
        // A search that finds too many plugins yields an origin that is no plugin's.
        search.run(rules).into_iter().filter(move |origin| origin.plugin.is_some() == is_for_plugins)
    };
    searches.iter().flat_map(found_by).collect()
}

impl EntryFilter {
    pub fn admits(&self, entry: &Entry, rules: &Rules) -> bool {
        let names = selectable_names(entry, rules);
        let is_named = |globs: &[Glob]| globs.iter().any(|glob| glob.matches_any(&names));
        (self.servers.is_empty() || is_named(&self.servers))
            && !is_named(&self.excluded)
            && self.admits_hosts(&entry.hosts, rules)
    }

    pub fn admits_hosts(&self, hosts: &[String], rules: &Rules) -> bool {
        let aliases = hosts.iter().filter_map(|name| rules.host(name)).flat_map(|host| &host.aliases);
        let names = aliases.chain(hosts).collect_vec();
        self.hosts.is_empty() || self.hosts.iter().any(|glob| glob.matches_any(&names))
    }
}

/// Its configured names, its package and its program.
pub fn selectable_names(entry: &Entry, rules: &Rules) -> Vec<String> {
    let programs =
        entry.launches(rules).into_iter().flat_map(|launch| launch.package.into_iter().chain([launch.name]));
    entry.names().cloned().chain(programs).collect()
}
