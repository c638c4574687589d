//! Checks that each wrapped entry can start, and that wrapping does it no harm.
//!
//! An entry is wrapped if its command starts the server through `mcpreap wrap`. That copy of mcpreap is its wrapper,
//! and an entry without one is bare. A `SkipReason` says why `setup` would leave an entry bare. The findings are only
//! printed: nothing is mended here.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;

use super::finding::{EntryFinding, EntryGroup, Severity};
use super::host_configs::{CallersConfigs, FoundEntry};
use super::restarts::runs_under_wrap;
use crate::config::Rules;
use crate::files::{find_executable, find_in_folders};
use crate::hosts::edit::{SkipReason, skip_reason, undoable_entries};
use crate::hosts::{Entry, is_mcpreap};
use crate::model::text::has;
use crate::os::IS_WINDOWS;
use crate::survey::{BrokenWrappers, ProgramFault, program_fault};
use crate::verdict::Verdicts;

/// A fault of one entry. Each variant becomes the `EntryFinding` of the same name.
#[derive(Clone, PartialEq)]
enum EntryFault {
    BrokenWrapper(PathBuf, ProgramFault),
    SyncedWrapper(PathBuf),
    ShouldBeBare(SkipReason),
    CommandNotOnPath(String),
    MissingServer,
    WrapperNotOnPath,
}

/// The facts against which each wrapped entry is checked.
struct EntryChecker<'a> {
    /// All of the caller's entries, wrapped or not.
    all: Vec<Arc<Entry>>,
    wrappers: &'a BrokenWrappers,
    /// The running servers, or `None` if the scan failed.
    verdicts: Option<&'a Verdicts>,
    rules: &'a Rules,
}

/// Returns a finding for each group of entries that share a file and a fault, and a count if none is a problem.
pub fn check(
    configs: &CallersConfigs,
    wrappers: &BrokenWrappers,
    verdicts: Option<&Verdicts>,
    rules: &Rules,
) -> Result<Vec<EntryFinding>> {
    let all = configs.entries.iter().map(|found| found.entry.clone()).collect_vec();
    let stdio = all.iter().filter(|entry| !entry.words.is_empty()).count();
    let wrapped = configs.wrapped().count();
    if wrapped == 0 {
        return Ok(vec![EntryFinding::NoneWrapped { stdio }]);
    }
    let checker = EntryChecker { all, wrappers, verdicts, rules };
    let mut faulty = Vec::new();
    for found in configs.wrapped() {
        faulty.extend(checker.faults(&found.entry).into_iter().map(|fault| (fault, found)));
    }
    let mut findings = Vec::new();
    while let Some((fault, FoundEntry { file, .. })) = faulty.first().cloned() {
        let alike = faulty.extract_if(.., |(other, found)| *other == fault && found.file == *file);
        let entries = alike.map(|(_, found)| found.entry.as_ref()).collect_vec();
        findings.extend(groups(file, &entries)?.into_iter().map(|group| fault.clone().finding(group)));
    }
    if findings.iter().all(|finding| finding.severity() != Severity::Problem) {
        findings.insert(0, EntryFinding::Wrapped { wrapped, stdio });
    }
    Ok(findings)
}

/// Divides entries of one file into those that `setup --undo` can unwrap and those that the user has to edit.
fn groups(file: &Path, entries: &[&Entry]) -> Result<Vec<EntryGroup>> {
    let undoable = undoable_entries(file)?;
    let setup_name = |entry: &Entry| undoable.get(&entry.location.as_ref()?.entry).cloned();
    let (by_setup, by_hand): (Vec<&Entry>, Vec<&Entry>) =
        entries.iter().partition(|entry| setup_name(entry).is_some());
    let group = |members: Vec<&Entry>| EntryGroup {
        file: file.to_owned(),
        names: members.iter().map(|entry| entry.name.clone()).unique().collect(),
        setup_names: members.into_iter().map(setup_name).unique().collect(),
    };
    Ok([by_setup, by_hand].into_iter().filter(|members| !members.is_empty()).map(group).collect())
}

impl EntryChecker<'_> {
    /// Returns all that is wrong with one wrapped entry.
    fn faults(&self, entry: &Entry) -> Vec<EntryFault> {
        let mut faults = Vec::new();
        let reason = skip_reason(entry, &self.all, self.rules);
        if let Some((wrapper, fault)) = self.wrappers.of(entry) {
            if fault == ProgramFault::Missing
                && reason.as_ref().is_some_and(SkipReason::involves_other_machines)
            {
                return vec![EntryFault::SyncedWrapper(wrapper.to_owned())];
            }
            faults.push(EntryFault::BrokenWrapper(wrapper.to_owned(), fault));
        }
        if let Some(reason) = reason {
            faults.push(match self.command_that_only_its_host_finds(entry, &reason) {
                Some(command) => EntryFault::CommandNotOnPath(command),
                None => EntryFault::ShouldBeBare(reason),
            });
        }
        if entry.is_remote {
            return faults;
        }
        let program = entry.words.first().and_then(|command| command.split_whitespace().next());
        if let Some(name) = program.filter(|program| !program.contains(std::path::is_separator))
            && is_mcpreap(Path::new(name))
            && is_missing_from_path(name, entry)
        {
            faults.push(EntryFault::WrapperNotOnPath);
        }
        if servers_path(entry).is_some_and(|path| is_gone(&path)) {
            faults.push(EntryFault::MissingServer);
        }
        faults
    }

    /// The entry's command, if its host would search for it and `wrap` will not find it on PATH.
    fn command_that_only_its_host_finds(&self, entry: &Entry, reason: &SkipReason) -> Option<String> {
        let command = servers_command(entry).filter(|command| !command.contains(std::path::is_separator))?;
        let mut hosts = self.rules.rows_of_hosts(&entry.hosts);
        let host_searches = matches!(reason, SkipReason::FoundByHost { .. })
            || hosts.any(|host| has(&host.wrapping.searched_commands, &command));
        if host_searches && is_missing_from_path(&command, entry) && !self.has_wrapped_copy(entry) {
            Some(command)
        } else {
            None
        }
    }

    /// Whether the entry's server runs under `wrap`, which proves that it can start there.
    fn has_wrapped_copy(&self, entry: &Entry) -> bool {
        let servers = self.verdicts.iter().flat_map(|verdicts| &verdicts.servers);
        let mut running =
            servers.filter(|server| runs_under_wrap(server)).flat_map(|server| &server.names.entries);
        running.any(|other| other.location == entry.location)
    }
}

impl EntryFault {
    fn finding(self, entries: EntryGroup) -> EntryFinding {
        match self {
            Self::BrokenWrapper(wrapper, fault) => EntryFinding::BrokenWrapper { entries, wrapper, fault },
            Self::SyncedWrapper(wrapper) => EntryFinding::SyncedWrapper { entries, wrapper },
            Self::ShouldBeBare(reason) => EntryFinding::ShouldBeBare { entries, reason },
            Self::CommandNotOnPath(command) => EntryFinding::CommandNotOnPath { entries, command },
            Self::MissingServer => EntryFinding::MissingServer { entries },
            Self::WrapperNotOnPath => EntryFinding::WrapperNotOnPath { entries },
        }
    }
}

/// The server's own command, such as `npx` in `mcpreap wrap -- npx foo`.
fn servers_command(entry: &Entry) -> Option<String> {
    entry.wrapped_words()?.into_iter().next()
}

/// The server's program, if the entry gives its absolute path.
fn servers_path(entry: &Entry) -> Option<PathBuf> {
    entry.resolve(&servers_command(entry)?, &|_| None).path_for(b"").filter(|path| path.is_absolute())
}

/// Whether no file is at the program's path, nor at that path with an extension that the system would add.
fn is_gone(program: &Path) -> bool {
    program_fault(program) == Some(ProgramFault::Missing) && find_executable(program.as_os_str()).is_none()
}

/// Whether the program is on neither the entry's own PATH nor the caller's.
fn is_missing_from_path(program: &str, entry: &Entry) -> bool {
    let mut lists = Vec::from_iter(std::env::var_os("PATH"));
    for (_, value) in entry
        .env
        .iter()
        .filter(|(name, _)| name == "PATH" || (IS_WINDOWS && name.eq_ignore_ascii_case("PATH")))
    {
        // A placeholder that only the host can fill may stand for any folder.
        let Some(list) = entry.resolve(value, &|_| None).path_for(b"") else { return false };
        lists.push(OsString::from(list));
    }
    !lists.iter().any(|list| find_in_folders(list, program, Path::is_file).is_some())
}
