//! What is to become of each file, and doing it. A file gets all of its changes or none.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Itertools;

use super::change::{EntryChange, Goal, Need, need};
use super::original::Original;
use super::outline::Outline;
use super::own::{EntryFilter, OwnEntries, selectable_names};
use super::read_back::{self, CHANGES_MORE, has_words};
use super::rewrite::rewritten;
use crate::config::Rules;
use crate::files::Refusal;
use crate::hosts::collect::all_keys;
use crate::hosts::document::{self, Syntax};
use crate::hosts::entry::Entry;
use crate::hosts::site::Site;
use crate::model::Glob;
use crate::model::text::readable_path;

pub struct Setup {
    pub goal: Goal,
    pub revisions: Vec<Revision>,
    /// How many selected entries are already as they should be.
    pub unchanged: usize,
    pub wrapped_by_hand: Vec<Arc<Entry>>,
    /// The values of `--server` and `--exclude` that name no entry.
    pub unmatched: Vec<Glob>,
    pub known_names: Vec<String>,
    /// The values of `--host` that name no host.
    pub unknown_hosts: Vec<Glob>,
    pub known_hosts: Vec<String>,
    pub passed_over: Vec<(String, &'static str)>,
}

pub struct Revision {
    pub label: String,
    pub syntax: Syntax,
    pub hosts: Vec<String>,
    pub changes: Vec<EntryChange>,
    pub state: FileState,
}

pub enum FileState {
    Ready { original: Original, text: String },
    Written,
    Left(Refusal),
}

impl Setup {
    /// Writes nothing. `named` are the files that may be another user's.
    pub fn plan(own: OwnEntries, filter: &EntryFilter, goal: Goal, named: &[PathBuf], rules: &Rules) -> Self {
        let (mut changes, mut unchanged, mut wrapped_by_hand) = (Vec::new(), 0, Vec::new());
        let stdio =
            own.all.iter().filter(|(_, entry)| entry.url.is_none() && !entry.words.is_empty()).collect_vec();
        for (site, entry) in stdio.iter().filter(|(_, entry)| filter.admits(entry, rules)) {
            match need(entry, site, &goal, rules) {
                Need::Change(change) => changes.push(change),
                Need::Nothing => unchanged += 1,
                Need::WrappedByHand => wrapped_by_hand.push(entry.clone()),
            }
        }
        let mut revisions = Vec::new();
        for (file, changes) in changes.into_iter().into_group_map_by(|change| change.site.file.clone()) {
            let entries = own.all.iter().map(|(site, _)| site).filter(|site| site.file == file).collect_vec();
            let draft = Draft { file: &file, changes: &changes, entries: &entries, goal: &goal };
            let state = draft.prepare(named.contains(&file), rules).unwrap_or_else(FileState::Left);
            revisions.push(Revision::new(&file, changes, state));
        }
        revisions.extend(unreadable(&own, filter, rules));
        revisions.sort_by(|a, b| a.label.cmp(&b.label));

        let known_names = stdio.iter().flat_map(|(_, entry)| selectable_names(entry, rules)).collect_vec();
        let globs = filter.servers.iter().chain(&filter.excluded);
        let unmatched = globs.filter(|glob| !glob.matches_any(&known_names)).cloned().collect();
        let known_hosts = host_names(rules);
        let unknown_hosts =
            filter.hosts.iter().filter(|glob| !glob.matches_any(&known_hosts)).cloned().collect();
        Self {
            goal,
            revisions,
            unchanged,
            wrapped_by_hand,
            unmatched,
            known_names,
            unknown_hosts,
            known_hosts,
            passed_over: own.passed_over,
        }
    }

    pub fn has_work(&self) -> bool {
        self.revisions.iter().any(|revision| matches!(revision.state, FileState::Ready { .. }))
    }

    pub fn is_complete(&self) -> bool {
        self.revisions.iter().all(|revision| revision.refusal().is_none())
    }

    pub fn carry_out(&mut self) {
        for revision in &mut self.revisions {
            if let FileState::Ready { original, text } = &revision.state {
                revision.state = original.replace(text).map_or_else(FileState::Left, |()| FileState::Written);
            }
        }
    }

    /// The hosts that read a file that was written.
    pub fn hosts_to_restart(&self) -> Vec<&String> {
        let written = self.revisions.iter().filter(|revision| matches!(revision.state, FileState::Written));
        written.flat_map(|revision| &revision.hosts).sorted().dedup().collect()
    }
}

fn host_names(rules: &Rules) -> Vec<String> {
    rules.hosts.rows.iter().flat_map(|host| host.aliases.iter().chain([&host.name])).cloned().collect()
}

fn unreadable(own: &OwnEntries, filter: &EntryFilter, rules: &Rules) -> Vec<Revision> {
    let selected = own.unreadable.iter().filter(|(_, origin, _)| filter.admits_hosts(&origin.hosts, rules));
    let revisions = selected.unique_by(|(label, ..)| label).map(|(label, origin, refusal)| Revision {
        hosts: origin.hosts.clone(),
        ..Revision::new(Path::new(label), Vec::new(), FileState::Left(refusal.clone()))
    });
    revisions.collect()
}

impl Revision {
    fn new(file: &Path, changes: Vec<EntryChange>, state: FileState) -> Self {
        let known = changes.iter().filter(|change| !change.entry.origin.hosts.is_empty());
        let hosts = known.flat_map(|change| &change.entry.hosts).unique().cloned().collect();
        Self { label: readable_path(file), syntax: Syntax::of(file), hosts, changes, state }
    }

    pub fn refusal(&self) -> Option<&Refusal> {
        if let FileState::Left(refusal) = &self.state { Some(refusal) } else { None }
    }
}

struct Draft<'a> {
    file: &'a Path,
    changes: &'a [EntryChange],
    /// All of the file's, changed or not.
    entries: &'a [&'a Site],
    goal: &'a Goal,
}

impl Draft<'_> {
    fn prepare(&self, may_be_anothers: bool, rules: &Rules) -> Result<FileState, Refusal> {
        if let Some(refusal) = self.changes.iter().find_map(|change| Some(change.refusal(change.risk?))) {
            return Err(refusal);
        }
        let original = Original::read(self.file, Syntax::of(self.file).limit_mib(), may_be_anothers)?;
        let (syntax, keys) = (Syntax::of(self.file).settled(&original.text), all_keys(rules));
        let old = document::parse(&original.text, syntax, &keys)?;
        if !self.changes.iter().all(|change| has_words(&old, &change.site, &change.entry.words)) {
            return Err(Refusal::new(Original::CHANGED));
        }
        let text = rewritten(&original.text, syntax, self.changes, self.goal)?;
        let new = document::parse(&text, syntax, &keys).ok();
        let wrapped = if *self.goal == Goal::Undo { &original.text } else { &text };
        let (new, outline) = new.zip(Outline::parse(wrapped, syntax)).ok_or(Refusal::new(CHANGES_MORE))?;
        read_back::check(&old, &new, &outline, self.changes, self.entries)?;
        Ok(FileState::Ready { original, text })
    }
}
