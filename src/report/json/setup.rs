//! `setup`.

use std::path::Path;

use serde::Serialize;

use super::document::Head;
use crate::hosts::edit::{EntryChange, FileState, Revision, Setup};
use crate::report::service::ServiceStep;
use crate::report::setup::{remarks, shown_words};
use crate::report::style::{Redacted, Style};

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct SetupJson {
    #[serde(flatten)]
    head: Head<EntryChangeJson, SetupTotals>,
    dry_run: bool,
    /// Why each file was left as it is.
    problems: Vec<Redacted>,
    /// The hosts that read a file that was changed.
    restart: Vec<Redacted>,
    notes: Vec<Redacted>,
    /// Only with --service.
    service: Option<ServiceJson>,
}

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
    /// Selected entries that needed no change. They are not among the servers.
    unchanged: usize,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct ServiceJson {
    path: Redacted,
    step: ServiceStep,
}

impl SetupJson {
    pub fn of_configs(setup: &Setup, dry_run: bool, style: &Style) -> Self {
        let (mut servers, mut problems) = (Vec::new(), Vec::new());
        for revision in &setup.revisions {
            servers
                .extend(revision.changes.iter().map(|change| EntryChangeJson::of(change, revision, style)));
            problems
                .extend(revision.refusal().map(|refusal| style.redact(&refusal.describe(&revision.label))));
        }
        let with = |outcome| servers.iter().filter(|server| server.outcome == outcome).count();
        let totals = SetupTotals {
            planned: with(ChangeOutcome::Planned),
            changed: with(ChangeOutcome::Changed),
            left: with(ChangeOutcome::Left),
            unchanged: setup.unchanged + setup.wrapped_by_hand.len(),
        };
        Self {
            head: Head::new(servers, totals),
            dry_run,
            problems,
            restart: style.redact_all(setup.hosts_to_restart()),
            notes: remarks(setup, style),
            service: None,
        }
    }

    pub fn of_service(step: ServiceStep, file: &Path, dry_run: bool, style: &Style) -> Self {
        let (problems, restart, notes) = Default::default();
        let service = Some(ServiceJson { path: style.path(file), step });
        Self {
            head: Head::new(Vec::new(), SetupTotals::default()),
            dry_run,
            problems,
            restart,
            notes,
            service,
        }
    }
}

impl EntryChangeJson {
    fn of(change: &EntryChange, revision: &Revision, style: &Style) -> Self {
        Self {
            name: style.redact(&change.entry.name),
            path: style.path(&revision.label),
            hosts: style.redact_all(&revision.hosts),
            project: change.entry.project.as_ref().map(|project| style.path(project)),
            before: shown_words(&change.entry.words, style),
            after: shown_words(&change.after, style),
            outcome: match revision.state {
                FileState::Ready { .. } => ChangeOutcome::Planned,
                FileState::Written => ChangeOutcome::Changed,
                FileState::Left(_) => ChangeOutcome::Left,
            },
        }
    }
}
