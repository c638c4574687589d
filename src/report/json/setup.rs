//! The JSON of `setup` and `setup --service`.

use std::path::Path;

use serde::Serialize;

use super::document::Head;
use crate::hosts::Entry;
use crate::hosts::edit::{EntryChange, EntryWithSkipReason, FileEdit, FileState};
use crate::report::edits::shown_words;
use crate::report::service::ServiceStep;
use crate::report::setup::{SetupReport, file_of};
use crate::report::skip;
use crate::report::style::{Redacted, Style};

/// The changes that setup made or would make. Each of the servers is an entry in a host's config.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct SetupJson {
    #[serde(flatten)]
    head: Head<EntryChangeJson, SetupTotals>,
    dry_run: bool,
    /// The reason for each file or entry that was left as it is.
    problems: Vec<Redacted>,
    /// Selected entries that wrapping would break or weaken. They are not among the servers, and are no failure.
    skipped: Vec<SkippedJson>,
    /// Entries of projects and plugins that are not wrapped. With --undo, entries in other files that still are.
    elsewhere: Vec<EntryPlaceJson>,
    /// The hosts that read a file that was changed.
    restart: Vec<Redacted>,
    notes: Vec<Redacted>,
    /// The change to the user service. Null without --service.
    service: Option<ServiceJson>,
}

/// An entry, and the file that holds it.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct EntryPlaceJson {
    name: Redacted,
    path: Redacted,
    hosts: Vec<Redacted>,
    project: Option<Redacted>,
}

/// An entry that setup does not wrap, with the reason.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct SkippedJson {
    #[serde(flatten)]
    place: EntryPlaceJson,
    reason: Redacted,
    /// Whether --server with its name wraps it all the same.
    can_be_overridden: bool,
}

/// An entry, with its command before and after the change.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct EntryChangeJson {
    name: Redacted,
    path: Redacted,
    hosts: Vec<Redacted>,
    project: Option<Redacted>,
    before: Vec<Redacted>,
    after: Vec<Redacted>,
    outcome: ChangeOutcome,
}

/// Whether the change is only planned, was written, or could not be made.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
enum ChangeOutcome {
    Planned,
    Changed,
    Left,
}

#[derive(Default, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct SetupTotals {
    planned: usize,
    changed: usize,
    left: usize,
    skipped: usize,
    /// Selected entries that needed no change. They are not among the servers.
    unchanged: usize,
}

/// The user service's file, and the change to it.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct ServiceJson {
    path: Redacted,
    step: ServiceStep,
}

impl SetupJson {
    pub fn of_configs(report: &SetupReport, style: &Style) -> Self {
        let setup = &report.setup;
        let mut servers = Vec::new();
        let mut problems = Vec::new();
        for edit in &setup.file_edits {
            let outcome = match edit.state {
                FileState::Ready { .. } => ChangeOutcome::Planned,
                FileState::Written => ChangeOutcome::Changed,
                FileState::NothingEditable | FileState::Left(_) => ChangeOutcome::Left,
            };
            for change in &edit.changes {
                servers.push(EntryChangeJson::of(change, edit, outcome, style));
            }
            for left in &edit.left {
                servers.push(EntryChangeJson::of(&left.change, edit, ChangeOutcome::Left, style));
            }
            problems.extend(edit.problems().iter().map(|problem| problem.describe(&edit.label)));
        }
        let count = |outcome| servers.iter().filter(|server| server.outcome == outcome).count();
        let totals = SetupTotals {
            planned: count(ChangeOutcome::Planned),
            changed: count(ChangeOutcome::Changed),
            left: count(ChangeOutcome::Left),
            skipped: setup.skipped.len(),
            unchanged: setup.unchanged + setup.wrapped_by_hand.len(),
        };
        Self {
            head: Head::new(servers, totals),
            dry_run: report.is_dry_run,
            problems: style.redact_all(problems),
            skipped: setup.skipped.iter().map(|unfit| SkippedJson::of(unfit, style)).collect(),
            elsewhere: report.elsewhere.iter().map(|entry| EntryPlaceJson::of(entry, style)).collect(),
            restart: style.redact_all(setup.hosts_to_restart()),
            notes: report.notes(style),
            service: None,
        }
    }

    pub fn of_service(step: ServiceStep, file: &Path, dry_run: bool, style: &Style) -> Self {
        Self {
            head: Head::new(Vec::new(), SetupTotals::default()),
            dry_run,
            problems: Vec::new(),
            skipped: Vec::new(),
            elsewhere: Vec::new(),
            restart: Vec::new(),
            notes: Vec::new(),
            service: Some(ServiceJson { path: style.path(file), step }),
        }
    }
}

impl EntryPlaceJson {
    fn of(entry: &Entry, style: &Style) -> Self {
        Self {
            name: style.redact(&entry.name),
            path: style.path(file_of(entry)),
            hosts: style.redact_all(&entry.hosts),
            project: entry.project.as_ref().map(|project| style.path(project)),
        }
    }
}

impl SkippedJson {
    fn of(unfit: &EntryWithSkipReason, style: &Style) -> Self {
        Self {
            place: EntryPlaceJson::of(&unfit.entry, style),
            reason: style.redact(&skip::why(&unfit.reason)),
            can_be_overridden: unfit.reason.can_be_overridden(),
        }
    }
}

impl EntryChangeJson {
    fn of(change: &EntryChange, edit: &FileEdit, outcome: ChangeOutcome, style: &Style) -> Self {
        Self {
            name: style.redact(&change.entry.name),
            path: style.path(&edit.label),
            hosts: style.redact_all(&edit.hosts),
            project: change.entry.project.as_ref().map(|project| style.path(project)),
            before: shown_words(&change.entry.words, &change.entry, style),
            after: shown_words(&change.after, &change.entry, style),
            outcome,
        }
    }
}
