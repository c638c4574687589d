//! Plans one run of `setup`: which entries change, which are skipped, and what becomes of each file.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Itertools;

use super::change::{EntryChange, Goal, Need, need};
use super::file_edit::{FileEdit, FileEditor, FileState};
use super::filter::{EntryFilter, selectable_names};
use super::own::OwnEntries;
use super::skip::{SkipReason, skip_reason};
use crate::config::Rules;
use crate::hosts::entry::Entry;
use crate::model::Glob;

/// The plan for one run of `setup`, and later its outcome.
pub struct Setup {
    pub goal: Goal,
    pub file_edits: Vec<FileEdit>,
    /// How many selected entries are already as they should be.
    pub unchanged: usize,
    /// Entries with a `wrap` that `setup` did not write, and leaves alone.
    pub wrapped_by_hand: Vec<Arc<Entry>>,
    /// Entries that are not wrapped, each with its reason.
    pub skipped: Vec<EntryWithSkipReason>,
    /// Entries that are wrapped in spite of their reason, because `--server` names them without a wildcard.
    pub overridden: Vec<EntryWithSkipReason>,
    /// Entries that an earlier `setup` has wrapped, and that this one would skip.
    pub wrapped_earlier: Vec<EntryWithSkipReason>,
    /// The values of `--server` and `--exclude` that name no entry.
    pub unmatched: Vec<Glob>,
    /// Every name that `--server` would take.
    pub known_names: Vec<String>,
    /// The values of `--host` that name no host.
    pub unknown_hosts: Vec<Glob>,
    /// Every name that `--host` would take.
    pub known_hosts: Vec<String>,
    /// Files that may not be the user's own, each with the reason to think so.
    pub passed_over: Vec<(String, &'static str)>,
    /// Folders that may hold a config, and that the caller may not enter.
    pub closed_folders: Vec<PathBuf>,
    /// The configs that were read, with their links followed.
    pub files_read: Vec<PathBuf>,
}

/// An entry that wrapping breaks or weakens.
pub struct EntryWithSkipReason {
    pub entry: Arc<Entry>,
    pub reason: SkipReason,
}

impl Setup {
    /// Plans the run, and writes nothing. `named` are the files of `--host-config`, which may be another user's.
    pub fn plan(own: OwnEntries, filter: &EntryFilter, goal: Goal, named: &[PathBuf], rules: &Rules) -> Self {
        let mut setup = Self::without_changes(&own, filter, goal, rules);
        let mut changes = Vec::new();
        for (location, entry) in &own.all {
            if !entry.is_stdio() || !filter.admits(entry, rules) {
                continue;
            }
            let reason = match setup.goal {
                Goal::Wrap(_) => skip_reason(entry, &own.of_plugins, rules),
                Goal::Undo => None,
            };
            let unfit = reason.map(|reason| EntryWithSkipReason { entry: entry.clone(), reason });
            match (need(entry, location, &setup.goal, rules), unfit) {
                (Need::WrappedByHand, _) => setup.wrapped_by_hand.push(entry.clone()),
                (Need::Nothing, unfit) => {
                    setup.unchanged += 1;
                    setup.wrapped_earlier.extend(unfit);
                }
                (Need::Change(change), None) => changes.push(change),
                (Need::Change(change), Some(unfit)) => {
                    changes.extend(setup.decide_unfit(change, unfit, filter, rules))
                }
            }
        }
        let locations = own.all.iter().map(|(location, _)| location).collect();
        let editor = FileEditor { goal: &setup.goal, locations, named, rules };
        let by_file = changes.into_iter().into_group_map_by(|change| change.location.file.clone());
        let planned = by_file.into_iter().map(|(file, changes)| editor.edit_file(&file, changes));
        setup.file_edits = planned.chain(unreadable(&own, filter, rules)).collect();
        setup.file_edits.sort_by(|a, b| a.label.cmp(&b.label));
        setup
    }

    /// Returns a plan with no entries yet. It already lists the options' values that match nothing.
    fn without_changes(own: &OwnEntries, filter: &EntryFilter, goal: Goal, rules: &Rules) -> Self {
        let stdio = own.all.iter().map(|(_, entry)| entry).filter(|entry| entry.is_stdio());
        let known_names = stdio.flat_map(|entry| selectable_names(entry, rules)).collect_vec();
        let known_hosts = host_names(rules);
        let names = filter.servers.iter().chain(&filter.excluded);
        Self {
            goal,
            file_edits: Vec::new(),
            unchanged: 0,
            wrapped_by_hand: Vec::new(),
            skipped: Vec::new(),
            overridden: Vec::new(),
            wrapped_earlier: Vec::new(),
            unmatched: names.filter(|glob| !glob.matches_any(&known_names)).cloned().collect(),
            known_names,
            unknown_hosts: filter
                .hosts
                .iter()
                .filter(|glob| !glob.matches_any(&known_hosts))
                .cloned()
                .collect(),
            known_hosts,
            passed_over: own.passed_over.clone(),
            closed_folders: own.closed_folders.clone(),
            files_read: own.files_read.clone(),
        }
    }

    /// Records what becomes of an unfit entry (one with a `SkipReason`), and returns its change if that is to be made.
    fn decide_unfit(
        &mut self,
        change: EntryChange,
        unfit: EntryWithSkipReason,
        filter: &EntryFilter,
        rules: &Rules,
    ) -> Option<EntryChange> {
        // A glob also selects entries that the user has not thought of, so it overrides nothing.
        if unfit.reason.can_be_overridden() && filter.names_exactly(&unfit.entry, rules) {
            self.overridden.push(unfit);
            return Some(change);
        }
        if !change.was_wrapped {
            self.skipped.push(unfit);
            return None;
        }
        // The entry is already wrapped, and the change would only replace mcpreap's path. If other machines use the
        // entry, a path that is missing here may be right on the machine that wrote it.
        let keeps_its_path = unfit.reason.involves_other_machines();
        self.wrapped_earlier.push(unfit);
        if keeps_its_path {
            self.unchanged += 1;
            return None;
        }
        Some(change)
    }

    /// The files that are to be written, or have been.
    pub fn edited(&self) -> impl Iterator<Item = &FileEdit> {
        self.file_edits.iter().filter(|file_edit| file_edit.is_edited())
    }

    pub fn has_work(&self) -> bool {
        self.edited().next().is_some()
    }

    /// Whether no problem has kept a file or an entry from being changed. A skipped entry is no problem.
    pub fn is_complete(&self) -> bool {
        self.file_edits.iter().all(|file_edit| file_edit.problems().is_empty())
    }

    pub fn carry_out(&mut self) {
        for file_edit in &mut self.file_edits {
            file_edit.carry_out();
        }
    }

    /// The hosts that read a file that was written.
    pub fn hosts_to_restart(&self) -> Vec<&String> {
        let written =
            self.file_edits.iter().filter(|file_edit| matches!(file_edit.state, FileState::Written));
        written.flat_map(|file_edit| &file_edit.hosts).sorted().dedup().collect()
    }
}

fn host_names(rules: &Rules) -> Vec<String> {
    rules.hosts.rows.iter().flat_map(|host| host.aliases.iter().chain([&host.name])).cloned().collect()
}

/// A `FileEdit` that holds the refusal, for each selected file that could not be read.
fn unreadable(own: &OwnEntries, filter: &EntryFilter, rules: &Rules) -> Vec<FileEdit> {
    // A file that `--host-config` names has no known host, and may be any host's.
    let may_be_selected = |hosts: &[String]| hosts.is_empty() || filter.admits_hosts(hosts, rules);
    let selected = own.unreadable.iter().filter(|(_, origin, _)| may_be_selected(&origin.hosts));
    let file_edits = selected.unique_by(|(label, ..)| label).map(|(label, origin, refusal)| {
        FileEdit::new(Path::new(label), origin.hosts.clone(), FileState::Left(refusal.clone()))
    });
    file_edits.collect()
}
