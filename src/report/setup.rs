//! What `setup` would change or has changed. It shows entries' words and no text of a file, which may hold any secret.

use crossterm::style::Stylize;
use itertools::Itertools;

use super::configs::{file_heading, split_words};
use super::layout::{count, paragraph};
use super::notes::{self, did_you_mean};
use super::style::{Redacted, Style, escape};
use crate::hosts::edit::{EntryChange, Goal, Revision, Setup};
use crate::hosts::{Form, Syntax};
use crate::model::{Argv, Glob};

pub fn shown_words(words: &[String], style: &Style) -> Vec<Redacted> {
    style.argv(&Argv::exact(split_words(words).concat()))
}

fn editable(setup: &Setup) -> impl Iterator<Item = &Revision> {
    setup.revisions.iter().filter(|revision| revision.refusal().is_none())
}

fn extent(setup: &Setup) -> String {
    let servers = editable(setup).map(|revision| revision.changes.len()).sum();
    format!("{} in {}", count(servers, "server"), count(editable(setup).count(), "file"))
}

pub fn question(setup: &Setup, style: &Style) -> String {
    let verb = if setup.goal == Goal::Undo { "Unwrap" } else { "Wrap" };
    let unmatched = notes::text(&unmatched(setup, style), style);
    format!("{}{unmatched}{verb} {}?", diff(setup, style), extent(setup))
}

pub fn diff(setup: &Setup, style: &Style) -> String {
    let line = |mark: &str, words: &[String]| {
        let command = shown_words(words, style).iter().map(Redacted::for_terminal).join(" ");
        paragraph(&format!("  {mark} "), "      ", &command, style.width).trim_end().to_owned()
    };
    let mut text = String::new();
    for revision in editable(setup) {
        text += &file_heading(&revision.label, &revision.hosts, None, style);
        for change in &revision.changes {
            let (old, new) =
                (line("-", &change.entry.words).dark_red(), line("+", &change.after).dark_green());
            text += &format!("  {}\n{old}\n{new}\n", title(change, style));
        }
        text += "\n";
    }
    text
}

fn title(change: &EntryChange, style: &Style) -> String {
    let project =
        change.entry.project.iter().map(|project| format!(" (for {})", style.path(project).for_terminal()));
    style.text(&change.entry.name) + &project.collect::<String>()
}

/// Each file that was left as it is, with the entries to paste.
pub fn failures(setup: &Setup, style: &Style) -> String {
    let mut text = String::new();
    for revision in &setup.revisions {
        let Some(refusal) = revision.refusal() else { continue };
        let line = refusal.line.map(|line| format!(" (line {line})")).unwrap_or_default();
        let mut why = format!("Left as it is{line}: it {refusal}.");
        if !revision.changes.is_empty() {
            why += " To make the change by hand:";
        }
        text += &(file_heading(&revision.label, &revision.hosts, None, style)
            + &paragraph("  ", "  ", &style.text(&why), style.width));
        text.extend(revision.changes.iter().map(|change| to_paste(change, revision.syntax, style)));
        text += "\n";
    }
    text
}

fn to_paste(change: &EntryChange, syntax: Syntax, style: &Style) -> String {
    let shown = shown_words(&change.after, style);
    let is_whole =
        shown.iter().cloned().eq(split_words(&change.after).concat().iter().map(|word| style.path(word)));
    let note = match change.risk {
        Some(_) => " (mend its command first)",
        None if is_whole => "",
        None => " (--show-secrets prints it in full)",
    };
    let words = quoted_words(&change.after, &shown, style);
    let (command, args) = words.split_at(words.len().min(1));
    let key = change.site.command.last().map_or("command", String::as_str);
    let (quote, comma) = if syntax == Syntax::Json { ("\"", ",") } else { ("", "") };
    let pair = |key: &str, value: String| format!("{quote}{key}{quote}{}{value}", syntax.assignment());
    let list = |words: &[String]| format!("[{}]", words.join(", "));
    let lines = match change.site.form {
        _ if syntax == Syntax::Crushrc => format!("--command {}", words.join(" --args ")),
        Form::List => pair(key, list(&words)),
        Form::Line => pair(key, command.concat()),
        Form::Alone | Form::WithArgs => {
            format!("{}{comma}\n    {}", pair(key, command.concat()), pair("args", list(args)))
        }
    };
    format!("  {}{note}\n    {lines}\n", title(change, style))
}

/// Each word as a JSON string. A command line that was split to be `shown` is one word again.
fn quoted_words(words: &[String], shown: &[Redacted], style: &Style) -> Vec<String> {
    let mut shown = shown.iter();
    let quote = |(word, parts): (&String, Vec<String>)| {
        let own = shown.by_ref().take(parts.len()).cloned().collect_vec();
        let is_whole = own == parts.iter().map(|part| style.path(part)).collect_vec();
        let text = if is_whole { word.clone() } else { own.iter().map(Redacted::for_terminal).join(" ") };
        (!own.is_empty()).then(|| escape(&serde_json::to_string(&text).unwrap_or_default()))
    };
    words.iter().zip(split_words(words)).map_while(quote).collect()
}

fn unmatched(setup: &Setup, style: &Style) -> Vec<Redacted> {
    let missing = |what: &str, glob: &Glob, known: &[String]| {
        let near = did_you_mean(glob.as_str(), known.iter().map(String::as_str).collect());
        format!("No {what} is named '{}'.{near}", glob.as_str())
    };
    let entries = setup.unmatched.iter().map(|glob| missing("stdio entry", glob, &setup.known_names));
    let hosts = setup.unknown_hosts.iter().map(|glob| missing("host", glob, &setup.known_hosts));
    style.redact_all(entries.chain(hosts))
}

pub fn remarks(setup: &Setup, style: &Style) -> Vec<Redacted> {
    let by_hand = setup.wrapped_by_hand.iter().map(|entry| {
        format!("'{}' in {} was wrapped by hand, and stays so.", entry.name, entry.origin.label)
    });
    let passed_over = setup
        .passed_over
        .iter()
        .map(|(file, why)| format!("{file} {why}, so it is changed only if --host-config names it."));
    [unmatched(setup, style), style.redact_all(by_hand.chain(passed_over))].concat()
}

pub fn ending(setup: &Setup, is_dry_run: bool, style: &Style) -> String {
    let remarks = notes::text(&remarks(setup, style), style);
    let is_undo = setup.goal == Goal::Undo;
    if editable(setup).next().is_none() {
        return remarks + &style.say(&why_nothing(setup));
    }
    if is_dry_run {
        let verb = if is_undo { "unwrap" } else { "wrap" };
        return format!("{remarks}Would {verb} {}.\nDry run: nothing was written.\n", extent(setup));
    }
    let mut hosts = setup.hosts_to_restart().into_iter().map(|host| style.text(host)).collect_vec();
    if editable(setup).any(|revision| revision.hosts.is_empty()) {
        hosts.push("the host that reads the file you named".to_owned());
    }
    let verb = if is_undo { "Unwrapped" } else { "Wrapped" };
    let mut text = remarks + &style.say(&format!("{verb} {}. Restart {}.", extent(setup), hosts.join(", ")));
    if !is_undo {
        let undo = style
            .suggestion("setup", ["--undo"].into_iter().chain(style.repeated.iter().map(String::as_str)));
        text += &style.say("These servers now need mcpreap to start. Before you uninstall it, run:");
        text += &format!("  {undo}\n");
    }
    text
}

fn why_nothing(setup: &Setup) -> String {
    match (&setup.goal, setup.unchanged + setup.wrapped_by_hand.len()) {
        _ if !setup.is_complete() => "Nothing was changed.".to_owned(),
        (Goal::Undo, _) => "Nothing to undo.".to_owned(),
        (_, 0) if !setup.known_names.is_empty() => "Nothing to wrap: no entry fits the selection.".to_owned(),
        (_, 0) => {
            "Nothing to wrap: your own configs have no stdio entry. --host-config names a project's file."
                .to_owned()
        }
        (_, wrapped) => format!("Nothing to change: {} already wrapped.", count(wrapped, "server")),
    }
}
