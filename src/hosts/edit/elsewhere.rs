//! Picks the entries that `setup` reports but does not change, such as those in the files of projects and plugins.

use std::sync::Arc;

use itertools::Itertools;

use super::change::{Goal, is_wrapped, written_wrapper};
use super::filter::EntryFilter;
use super::setup::Setup;
use crate::config::Rules;
use crate::files::real_or_given;
use crate::hosts::entry::Entry;
use crate::os::users;

/// Returns the caller's selected entries among `known` that are outside `setup.files_read`, and that still lack `wrap`
/// or, for an undo, still have it.
pub fn entries_elsewhere(
    setup: &Setup,
    known: &[Arc<Entry>],
    filter: &EntryFilter,
    rules: &Rules,
) -> Vec<Arc<Entry>> {
    let misses_goal = |entry: &Entry| match setup.goal {
        Goal::Undo => written_wrapper(entry).is_some(),
        Goal::Wrap(_) => {
            let is_projects_or_plugins = entry.origin.project.is_some() || entry.origin.plugin.is_some();
            is_projects_or_plugins && !entry.disabled && !entry.is_remote && !is_wrapped(entry, rules)
        }
    };
    let is_in_other_file = |entry: &Entry| {
        entry
            .location
            .as_ref()
            .is_some_and(|location| !setup.files_read.contains(&real_or_given(&location.file)))
    };
    known
        .iter()
        .filter(|entry| {
            entry.is_stdio() && entry.applies_to(Some(users::own_uid())) && filter.admits(entry, rules)
        })
        .filter(|entry| misses_goal(entry) && is_in_other_file(entry))
        .unique_by(|entry| entry.location.clone())
        .cloned()
        .collect()
}
