//! The text about entries that `setup` skips because `wrap` would break or weaken them: the reason, and the command
//! that wraps or unwraps one.
//!
//! To wrap an entry is to put `mcpreap wrap` before its command. An entry with a reason to skip it is called unfit
//! here. Naming it with `--server` overrides most reasons.

use itertools::Itertools;

use super::layout::fold;
use super::style::Style;
use super::words::option;
use crate::hosts::Entry;
use crate::hosts::edit::{EntryWithSkipReason, SkipReason};

/// Returns the reason as a clause that can follow "because", with no full stop. The caller redacts it.
pub fn why(reason: &SkipReason) -> String {
    match reason {
        SkipReason::Remote => {
            "it runs on another machine, which may not have mcpreap at this path".to_owned()
        }
        SkipReason::Synced { host } => {
            format!("{host} syncs this file to other machines, which may not have mcpreap at this path")
        }
        SkipReason::MalwareCheck { host, command } => {
            format!("{host} checks a package for malware only when the command is {command} itself")
        }
        SkipReason::FoundByHost { host, command } => {
            format!("{host} adds to PATH for {command}, which may not start behind wrap")
        }
        SkipReason::SpecialCommand { host, command } => {
            format!("{host} starts {command} in a special way, which it would not do behind wrap")
        }
        SkipReason::ReplacesPlugin { host, plugin } => {
            format!("the plugin {plugin} has the same command, and {host} starts both once they differ")
        }
        SkipReason::Permissions { host } => format!(
            "under {host}, permissions such as Full Disk Access belong to the command, and do not apply behind wrap"
        ),
        SkipReason::Wsl => {
            "its server runs in WSL, out of this mcpreap's reach; put a Linux mcpreap's wrap after wsl"
                .to_owned()
        }
        SkipReason::Script { command } => {
            format!("{command} is a script, which wrap cannot start; make its interpreter the command")
        }
        SkipReason::NoConsole { command } => {
            format!("{command} runs without a console, and wrap in front of it might show a console's window")
        }
        SkipReason::HiddenByPath { command } => {
            format!("the PATH that it sets does not lead to {command}; make that a full path")
        }
        SkipReason::CmdSyntax => {
            "it has a %VARIABLE%, quotes, an operator or a command for cmd, which would not read them behind wrap; \
             put cmd /c before its command"
                .to_owned()
        }
    }
}

/// Entries of one file that share a reason.
struct Group<'a> {
    entries: Vec<&'a Entry>,
    /// The entries' names and their file, as the subject of a sentence.
    subject: String,
    /// The reason, as the function `why` gives it.
    why: String,
}

/// Groups the entries by file and reason.
fn grouped(unfit: &[EntryWithSkipReason]) -> Vec<Group<'_>> {
    let groups = fold(unfit, |one| (one.entry.origin.label.clone(), why(&one.reason)));
    let described = groups.into_iter().filter_map(|group| {
        let first = group.first()?;
        let names = group.iter().map(|one| format!("'{}'", one.entry.name)).join(", ");
        Some(Group {
            entries: group.iter().map(|one| one.entry.as_ref()).collect(),
            subject: format!("{names} in {}", first.entry.origin.label),
            why: why(&first.reason),
        })
    });
    described.collect()
}

impl Group<'_> {
    /// Says that these entries are already wrapped, in spite of the reason to skip them.
    fn as_wrapped_earlier(&self) -> String {
        format!("An earlier setup wrapped {}, though {}.", self.subject, self.why)
    }
}

/// Lists the skipped entries with their reasons, and gives a command that wraps one all the same.
pub fn skipped(unfit: &[EntryWithSkipReason], style: &Style) -> String {
    let mut text = String::new();
    for Group { subject, why, .. } in grouped(unfit) {
        text += &style.say(&style.text(&format!("Skipped {subject}, because {why}.")));
    }
    if let Some(example) = unfit.iter().find(|one| one.reason.can_be_overridden()) {
        text += &style.say("To wrap one all the same, name it:");
        text += &format!("  {}\n", style.suggestion("setup", selection_of(&[&example.entry], style)));
    }
    text
}

/// Returns warnings for the entries that `--server` wraps in spite of their reason. The caller redacts them.
pub fn overridden(unfit: &[EntryWithSkipReason]) -> Vec<String> {
    let warning = |Group { subject, why, .. }| format!("--server wraps {subject}, though {why}");
    grouped(unfit).into_iter().map(warning).collect()
}

/// Lists the entries that are wrapped though `setup` would skip them, with the commands that unwrap them.
pub fn wrapped_earlier(unfit: &[EntryWithSkipReason], style: &Style) -> String {
    let mut text = String::new();
    for group in grouped(unfit) {
        text += &style.say(&format!("{} To undo that, run:", style.text(&group.as_wrapped_earlier())));
        text += &format!("  {}\n", undo_command(&group.entries, style));
    }
    text
}

/// Returns the sentences of `wrapped_earlier` without the commands. The caller redacts them.
pub fn wrapped_earlier_notes(unfit: &[EntryWithSkipReason]) -> Vec<String> {
    grouped(unfit).iter().map(Group::as_wrapped_earlier).collect()
}

/// Returns the command that unwraps these entries of one file.
pub fn undo_command(entries: &[&Entry], style: &Style) -> String {
    style.suggestion("setup", ["--undo".to_owned()].into_iter().chain(selection_of(entries, style)))
}

/// Returns the options with which `setup` selects these entries of one file.
fn selection_of(entries: &[&Entry], style: &Style) -> Vec<String> {
    let host = entries.first().and_then(|entry| entry.hosts.first()).map(|host| ("--host", host));
    let servers = entries.iter().map(|entry| ("--server", &entry.name)).unique();
    let exactly = |(flag, name): (&str, &String)| option(flag, style.glob_for(name));
    host.into_iter().chain(servers).flat_map(exactly).chain(style.sources.iter().cloned()).collect()
}
