//! Finds the entries that `setup` may change. Only the caller's own home and variables count, never another process's.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Itertools;

use super::file_ownership::FileOwnership;
use crate::config::{ConfigSources, Rules};
use crate::files::{Refusal, real_or_given};
use crate::hosts::entry::Entry;
use crate::hosts::host_config::HostConfig;
use crate::hosts::location::EntryLocation;
use crate::hosts::origin::Origin;
use crate::hosts::search::Search;
use crate::hosts::search_roots::{self, SearchRoots};
use crate::hosts::store::Store;
use crate::model::Environ;
use crate::model::text::{as_word, has, readable_path};
use crate::os::{own_pid, users};

/// The entries in the caller's own configs and in those that `--host-config` names.
#[derive(Default)]
pub struct OwnEntries {
    /// Every entry that a file holds, once, with all hosts that read it.
    pub all: Vec<(EntryLocation, Arc<Entry>)>,
    /// The file's label, who reads it, and why it could not be read.
    pub unreadable: Vec<(String, Arc<Origin>, Refusal)>,
    /// Files that may be a project's, a plugin's or another user's, each with the reason to think so.
    pub passed_over: Vec<(String, &'static str)>,
    /// The entries of the user's plugins, which `setup` does not change.
    pub of_plugins: Vec<Arc<Entry>>,
    /// Folders that may hold a config, and that the caller may not enter.
    pub closed_folders: Vec<PathBuf>,
    /// The configs that were read and not passed over, with their links followed.
    pub files_read: Vec<PathBuf>,
}

impl OwnEntries {
    /// Searches for the configs and reads them.
    pub fn find(sources: &ConfigSources, rules: &Rules) -> Self {
        let searches = if sources.disabled { Vec::new() } else { users_searches(rules) };
        let searched = searches.iter().flat_map(|search| found_by(search, rules));
        let (plugins, searched): (Vec<_>, Vec<_>) = searched.partition(|origin| origin.plugin.is_some());
        let of_named_file = Origin { home: users::own_home(), ..Origin::default() };
        let named = sources.host_files.iter().map(|path| of_named_file.found_at(path.clone()));
        let file_ownership = FileOwnership::new(&plugins, rules);
        let is_named =
            |file: &Path| sources.host_files.iter().any(|named| real_or_given(named) == real_or_given(file));
        let why_foreign = |file: &Path| if is_named(file) { None } else { file_ownership.why_foreign(file) };

        let mut found = Self::default();
        let store = Store::default();
        for origin in searched.into_iter().chain(named).map(Arc::new) {
            match HostConfig::load(origin.clone(), &store, rules) {
                Some(config) => found.add(config, &why_foreign),
                None if origin.path().is_some_and(is_named) => {}
                None => found.passed_over.push((origin.label.clone(), "belongs to another user")),
            }
        }
        let plugins =
            plugins.into_iter().filter_map(|origin| HostConfig::load(Arc::new(origin), &store, rules));
        found.of_plugins = plugins.flat_map(|config| config.entries).collect();
        found.closed_folders = searches.iter().filter_map(closed_folder).unique().collect();
        found.passed_over = found.passed_over.into_iter().unique().collect();
        found.files_read = found.files_read.into_iter().unique().collect();
        found
    }

    /// Adds a config's refusals and entries, and passes over the files for which `why_foreign` gives a reason.
    fn add(&mut self, config: HostConfig, why_foreign: &dyn Fn(&Path) -> Option<&'static str>) {
        if let Some(file) = config.origin.path()
            && config.refusals.is_empty()
            && why_foreign(file).is_none()
        {
            self.files_read.push(real_or_given(file));
        }
        for (file, refusal) in config.refusals {
            self.unreadable.push((file, config.origin.clone(), refusal));
        }
        for entry in config.entries {
            let Some(location) = entry.location.clone() else { continue };
            if let Some(why) = why_foreign(&location.file) {
                self.passed_over.push((readable_path(&location.file), why));
            } else {
                self.files_read.push(real_or_given(&location.file));
                self.add_entry(location, entry);
            }
        }
    }

    /// Adds an entry. If another host or another link has already led to it, the two are merged.
    fn add_entry(&mut self, mut location: EntryLocation, entry: Arc<Entry>) {
        let real_file = real_or_given(&location.file);
        let mut files = self.all.iter().map(|(known, _)| &known.file).dedup();
        if let Some(same) = files.find(|file| real_or_given(file) == real_file) {
            location.file = same.clone();
        }
        match self.all.iter_mut().find(|(known, _)| *known == location) {
            // An origin without hosts comes from `--host-config`. Its entries' hosts are guesses, and are not merged.
            Some(_) if entry.origin.hosts.is_empty() => {}
            Some((_, known)) => {
                let hosts = known.hosts.iter().chain(&entry.hosts).unique().cloned().collect();
                let known = Arc::make_mut(known);
                known.hosts = hosts;
                known.is_remote |= entry.is_remote;
            }
            None => self.all.push((location, entry)),
        }
    }
}

/// The searches for the user's own configs and plugins.
fn users_searches(rules: &Rules) -> Vec<Search> {
    // A managed variable names an administrator's config, which `setup` must not edit.
    let is_managed = |name: &[u8]| rules.hosts.rows.iter().any(|host| has(&host.managed_variables, name));
    let variables = std::env::vars_os().filter(|(name, _)| !is_managed(as_word(name)));
    let environ = Environ::from_pairs(
        variables.map(|(name, value)| (name.into_encoded_bytes(), value.into_encoded_bytes())),
    );
    let mut search_roots = SearchRoots::of_home(users::own_home());
    search_roots.add_process(own_pid(), None, Some(&environ), &search_roots::variables(rules), rules);
    let mut searches = search_roots.searches(users::own_uid(), None, rules);
    searches.retain(|search| matches!(search, Search::Files { .. } | Search::Plugins { .. }));
    searches
}

/// Runs one search.
fn found_by(search: &Search, rules: &Rules) -> Vec<Origin> {
    let is_for_plugins = matches!(search, Search::Plugins { .. });
    let mut found = search.run(rules);
    // A search for plugins that passes its limit returns a placeholder with no plugin, which is dropped here.
    found.retain(|origin| origin.plugin.is_some() == is_for_plugins);
    found
}

/// The folder on the search's path that the caller may not enter. The search treats the files in it as missing.
fn closed_folder(search: &Search) -> Option<PathBuf> {
    let place = search.place()?;
    if place.metadata().err()?.kind() != ErrorKind::PermissionDenied {
        return None;
    }
    place.ancestors().find(|folder| folder.symlink_metadata().is_ok()).map(Path::to_owned)
}
