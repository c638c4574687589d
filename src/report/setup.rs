//! The question, the warnings and the output of `setup` for the hosts' configs.
//!
//! `setup` wraps entries: it puts `mcpreap wrap` before their commands, and an undo takes that out. It changes the
//! user's own configs and the files that `--host-config` names. The entries of projects and plugins are only listed, as
//! being `elsewhere`. The user service is the background job that runs `watch --sweep`.

use std::sync::Arc;

use itertools::Itertools;

use super::layout::{count, fold, paragraph};
use super::notes::{self, did_you_mean};
use super::style::{Redacted, Style};
use super::words::option;
use super::{edits, skip};
use crate::config::Rules;
use crate::hosts::Entry;
use crate::hosts::edit::{Goal, Setup, has_risky_space, is_in_build_folder, selectable_names};
use crate::model::Glob;
use crate::model::text::readable_path;

/// The most files of projects and plugins that are named without `--verbose`.
const FILES_ELSEWHERE: usize = 8;

/// A plan of `setup`, with the other facts that its report needs.
pub struct SetupReport {
    pub setup: Setup,
    pub is_dry_run: bool,
    /// Why mcpreap's own config could not be loaded. Only an undo continues after that.
    pub config_fault: Option<String>,
    /// Whether the usual places were searched for configs. Under `--no-config` only named files are read.
    pub has_searched: bool,
    /// Whether the user service is installed.
    pub has_service: bool,
    /// The entries in other files that are not wrapped or, for an undo, that still are.
    pub elsewhere: Vec<Arc<Entry>>,
    /// The values of `--server` that match only entries of `elsewhere`.
    pub named_elsewhere: Vec<Glob>,
}

impl SetupReport {
    /// Records the entries in other files. A name that matches one of them is no longer unmatched.
    pub fn set_elsewhere(&mut self, entries: Vec<Arc<Entry>>, rules: &Rules) {
        let names = entries.iter().flat_map(|entry| selectable_names(entry, rules)).collect_vec();
        self.named_elsewhere = self.setup.unmatched.extract_if(.., |glob| glob.matches_any(&names)).collect();
        self.elsewhere = entries;
    }

    /// Returns what a person should know before anything is written.
    pub fn warnings(&self, style: &Style) -> Vec<Redacted> {
        let mut warnings = skip::overridden(&self.setup.overridden);
        if let Some(fault) = &self.config_fault {
            warnings.push(format!("{fault}; the files of its [[host]] rows are not read"));
        }
        if let Goal::Wrap(wrapper) = &self.setup.goal
            && self.setup.has_work()
            && is_in_build_folder(wrapper.as_ref())
        {
            warnings.push(format!(
                "{wrapper} is in a build folder, and no wrapped server starts once that is cleaned; \
                 install mcpreap and run its setup, which moves the entries to it"
            ));
        }
        if let Goal::Wrap(wrapper) = &self.setup.goal
            && self.setup.has_work()
            && has_risky_space(wrapper)
        {
            warnings.push(format!(
                "{wrapper} has a space, at which some hosts cut a command; \
                 if a server does not start, move mcpreap to a folder without one and run setup again"
            ));
        }
        style.redact_all(warnings)
    }

    /// Returns the changes, followed by the question whether to make them.
    pub fn question(&self, style: &Style) -> String {
        let verb = if self.is_undo() { "Unwrap" } else { "Wrap" };
        let unmatched = notes::text(&style.redact_all(self.unmatched()), style);
        format!("{}{unmatched}{verb} {}?", self.changes(style), self.extent())
    }

    /// Returns a line for each file or, in a dry run and under `--verbose`, each entry's words before and after.
    pub fn changes(&self, style: &Style) -> String {
        let describe = if self.is_dry_run || style.verbose { edits::diff } else { edits::summary };
        self.setup.edited().map(|file_edit| describe(file_edit, style)).collect()
    }

    /// Says which files and entries could not be changed, and how to change them by hand.
    pub fn failures(&self, style: &Style) -> String {
        self.setup.file_edits.iter().map(|file_edit| edits::failures(file_edit, style)).collect()
    }

    /// Returns the text after the changes and the failures: what was skipped or left, and the outcome.
    pub fn conclusion(&self, style: &Style) -> String {
        let parts = [
            skip::skipped(&self.setup.skipped, style),
            skip::wrapped_earlier(&self.setup.wrapped_earlier, style),
            notes::text(&style.redact_all(self.remarks()), style),
            if self.is_undo() { self.left_by_undo(style) } else { self.left_unwrapped(style) },
        ];
        let separator = if parts.iter().all(String::is_empty) { "" } else { "\n" };
        parts.concat() + separator + &self.outcome(style)
    }

    /// Returns the sentences for the JSON field `notes`.
    pub fn notes(&self, style: &Style) -> Vec<Redacted> {
        let mut notes = self.remarks();
        notes.extend(skip::wrapped_earlier_notes(&self.setup.wrapped_earlier));
        if self.is_undo() && self.has_service {
            notes.push(
                "The service is still installed; `mcpreap setup --undo --service` removes it.".to_owned(),
            );
        }
        [self.warnings(style), style.redact_all(notes)].concat()
    }

    fn is_undo(&self) -> bool {
        self.setup.goal == Goal::Undo
    }

    /// Returns text such as "3 servers in 2 files".
    fn extent(&self) -> String {
        let servers = self.setup.edited().map(|file_edit| file_edit.changes.len()).sum();
        format!("{} in {}", count(servers, "server"), count(self.setup.edited().count(), "file"))
    }

    /// Returns a sentence for each given name that matches no entry or host.
    fn unmatched(&self) -> Vec<String> {
        let setup = &self.setup;
        let missing = |what: &str, glob: &Glob, known: &[String]| {
            let near = did_you_mean(glob.as_str(), known.iter().map(String::as_str).collect());
            format!("No {what} is named '{}'.{near}", glob.as_str())
        };
        let entries = setup.unmatched.iter().map(|glob| missing("stdio entry", glob, &setup.known_names));
        let hosts = setup.unknown_hosts.iter().map(|glob| missing("host", glob, &setup.known_hosts));
        entries.chain(hosts).collect()
    }

    /// Returns the sentences on unmatched names, and on entries, files and folders that `setup` passed over.
    fn remarks(&self) -> Vec<String> {
        let mut remarks = self.unmatched();
        for entry in &self.setup.wrapped_by_hand {
            remarks.push(format!(
                "'{}' in {} was wrapped by hand, and stays so.",
                entry.name, entry.origin.label
            ));
        }
        for (file, why) in &self.setup.passed_over {
            remarks.push(format!("{file} {why}, so it is changed only if --host-config names it."));
        }
        for folder in &self.setup.closed_folders {
            remarks
                .push(format!("{} cannot be entered, so no config in it was read.", readable_path(folder)));
        }
        if self.is_undo() && !self.has_searched {
            remarks.push("With --no-config, only the files that --host-config names are read.".to_owned());
        }
        remarks
    }

    /// Lists the servers of projects and plugins, and points to the service that covers them.
    fn left_unwrapped(&self, style: &Style) -> String {
        if self.elsewhere.is_empty() {
            return String::new();
        }
        let files = fold(&self.elsewhere, |entry| file_of(entry));
        let (shown, hidden) = style.shown(&files, FILES_ELSEWHERE);
        let mut text = style.say("Servers of projects and plugins are not wrapped:");
        text.extend(shown.iter().map(|entries| file_line(entries, style)));
        if !hidden.is_empty() {
            text += &format!("  and {}, which --verbose shows\n", count(hidden.len(), "more file"));
        }
        if !self.named_elsewhere.is_empty() {
            text += &style.say("To wrap them all the same, run:");
            text += &format!("  {}\n", style.suggestion("setup", self.options_for_elsewhere(style)));
        }
        if self.has_service {
            return text + &style.say("The service that `setup --service` has installed covers them.");
        }
        text + &style.say("The service covers them, and changes no config:") + "  mcpreap setup --service\n"
    }

    /// Lists what still needs mcpreap after an undo, with the commands that remove it.
    fn left_by_undo(&self, style: &Style) -> String {
        let mut text = String::new();
        if !self.elsewhere.is_empty() {
            text += &style.say("These servers are still wrapped, in files that are changed only by name:");
            text.extend(
                fold(&self.elsewhere, |entry| file_of(entry)).iter().map(|entries| file_line(entries, style)),
            );
            let options = self.options_for_elsewhere(style);
            text += &style.say("To unwrap them, run:");
            text += &format!(
                "  {}\n",
                style.suggestion("setup", ["--undo".to_owned()].into_iter().chain(options))
            );
        }
        if self.has_service {
            text += &style.say("The service is still installed. To remove it, run:");
            text += "  mcpreap setup --undo --service\n";
        }
        text
    }

    /// Returns the options that select the entries in other files.
    fn options_for_elsewhere(&self, style: &Style) -> Vec<String> {
        let files = self.elsewhere.iter().map(|entry| file_of(entry)).unique();
        let names = self.elsewhere.iter().map(|entry| style.glob_for(&entry.name)).unique();
        let files = files.flat_map(|file| option("--host-config", file));
        files.chain(names.flat_map(|name| option("--server", name))).collect()
    }

    /// Returns the closing lines: how much was changed, and what the user has to do next.
    fn outcome(&self, style: &Style) -> String {
        if !self.setup.has_work() {
            return style.say(&self.why_nothing());
        }
        if self.is_dry_run {
            let verb = if self.is_undo() { "unwrap" } else { "wrap" };
            return format!("Would {verb} {}.\nDry run: nothing was written.\n", self.extent());
        }
        let mut hosts = self.setup.hosts_to_restart().into_iter().map(|host| style.text(host)).collect_vec();
        if self.setup.edited().any(|file_edit| file_edit.hosts.is_empty()) {
            hosts.push("the host that reads the file you named".to_owned());
        }
        let verb = if self.is_undo() { "Unwrapped" } else { "Wrapped" };
        let mut text = style.say(&format!("{verb} {}. Restart {}.", self.extent(), hosts.join(", ")));
        if !self.is_undo() {
            let options = ["--undo"].into_iter().chain(style.repeated.iter().map(String::as_str));
            text += &style.say("These servers now need mcpreap to start. Before you uninstall it, run:");
            text += &format!("  {}\n", style.suggestion("setup", options));
        }
        text
    }

    /// Says why no entry was changed.
    fn why_nothing(&self) -> String {
        let setup = &self.setup;
        let wrapped = setup.unchanged + setup.wrapped_by_hand.len();
        if !setup.is_complete() {
            "Nothing was changed.".to_owned()
        } else if self.is_undo() {
            format!(
                "Read {}, and found no selected entry that setup has wrapped. --host-config names any other file.",
                count(setup.files_read.len(), "config")
            )
        } else if wrapped > 0 {
            format!("Nothing to change: {} already wrapped.", count(wrapped, "server"))
        } else if !setup.skipped.is_empty() {
            format!("Nothing to wrap: {} skipped.", count(setup.skipped.len(), "server"))
        } else if !self.named_elsewhere.is_empty() {
            "Nothing to wrap in your own configs.".to_owned()
        } else if !setup.known_names.is_empty() {
            "Nothing to wrap: no entry fits the selection.".to_owned()
        } else if !self.has_searched {
            "Nothing to wrap: with --no-config, only the files that --host-config names are read.".to_owned()
        } else {
            "Nothing to wrap: your own configs have no stdio entry. --host-config names a project's file."
                .to_owned()
        }
    }
}

/// The file that holds the entry: its config, or a file that the config includes.
pub fn file_of(entry: &Entry) -> String {
    entry
        .location
        .as_ref()
        .map_or_else(|| entry.origin.label.clone(), |location| readable_path(&location.file))
}

/// Returns a line with one file and the names of these entries in it.
fn file_line(entries: &[&Arc<Entry>], style: &Style) -> String {
    let Some(first) = entries.first() else { return String::new() };
    let names = entries.iter().map(|entry| style.text(&entry.name)).join(", ");
    paragraph("  ", "      ", &format!("{}: {names}", style.path(file_of(first)).for_terminal()), style.width)
}
