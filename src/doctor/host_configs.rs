//! Finds the caller's host configs, and checks that each can be read.
//!
//! Other users' configs are left out even for root: the commands that mend them have to be run by those users.
//!
//! The caller is the user who runs `doctor`. The entries found here are those that `entries` goes on to check. A
//! `Refusal` says why a file was not used.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use itertools::Itertools;

use super::finding::{BrokenFile, HostConfigFinding};
use crate::config::{ConfigSources, Rules};
use crate::files::{Refusal, real_or_given};
use crate::hosts::edit::OwnEntries;
use crate::hosts::{Entry, Origin};
use crate::os::users;
use crate::verdict::Verdicts;

/// The caller's host configs: those that `setup` finds, and those of projects and plugins that a scan finds.
#[derive(Default)]
pub struct CallersConfigs {
    /// Each entry that is in a file, once.
    pub entries: Vec<FoundEntry>,
    /// The label of what could not be read, the config that led to it, and the cause.
    refusals: Vec<(String, Arc<Origin>, Refusal)>,
    /// The real path of each file that was read.
    files: HashSet<PathBuf>,
    /// The place of each of `entries`: its file's real path, and the keys that lead to it in that file.
    places: HashSet<(PathBuf, Vec<String>)>,
}

/// An entry, and the file in which it is written.
pub struct FoundEntry {
    pub entry: Arc<Entry>,
    pub file: PathBuf,
}

impl CallersConfigs {
    pub fn find(sources: &ConfigSources, verdicts: Option<&Verdicts>, rules: &Rules) -> Self {
        let own = OwnEntries::find(sources, rules);
        let mut found = Self { refusals: own.unreadable, ..Self::default() };
        for (_, entry) in &own.all {
            found.add(entry);
        }
        let surveyed = verdicts.iter().flat_map(|verdicts| &verdicts.snapshot.declarations.configs);
        for config in surveyed.filter(|config| config.origin.user.is_none_or(|uid| uid == users::own_uid())) {
            if config.refusals.is_empty() {
                found.files.extend(config.origin.path().map(real_or_given));
            }
            for (label, refusal) in &config.refusals {
                found.refusals.push((label.clone(), config.origin.clone(), refusal.clone()));
            }
            for entry in &config.entries {
                found.add(entry);
            }
        }
        found
    }

    /// Records an entry, unless it is in no file or was already found by another path.
    fn add(&mut self, entry: &Arc<Entry>) {
        let Some(location) = &entry.location else { return };
        let real = real_or_given(&location.file);
        self.files.insert(real.clone());
        if self.places.insert((real, location.entry.clone())) {
            self.entries.push(FoundEntry { entry: entry.clone(), file: location.file.clone() });
        }
    }

    pub fn wrapped(&self) -> impl Iterator<Item = &FoundEntry> {
        self.entries.iter().filter(|found| found.entry.wrapped_words().is_some())
    }

    /// Returns a count of what was read, and a finding for each config that could not be.
    pub fn check(&self) -> Vec<HostConfigFinding> {
        let mut findings = Vec::new();
        if self.refusals.is_empty() || !self.files.is_empty() {
            findings.push(HostConfigFinding::Read { files: self.files.len(), servers: self.entries.len() });
        }
        for (label, origin, refusal) in self.refusals.iter().unique_by(|(label, ..)| label) {
            let refusal = refusal.clone();
            findings.push(match origin.path() {
                Some(path) if *label == origin.label => {
                    HostConfigFinding::Broken(BrokenFile::new(path.to_owned(), refusal))
                }
                // A file that the config includes.
                Some(_) => HostConfigFinding::Broken(BrokenFile::new(label.into(), refusal)),
                None => HostConfigFinding::NotRead { label: label.clone(), refusal },
            });
        }
        findings
    }
}
