//! The text about `setup`'s changes to one file. It shows the entries' names and words, and never the file's text,
//! which may hold any secret.
//!
//! A change puts `mcpreap wrap` before an entry's command, or takes it out. An entry's words are its command and
//! arguments. Where `setup` could not make a change, the text gives the new entry for the user to paste.

use itertools::Itertools;
use owo_colors::OwoColorize;

use super::configs::file_heading;
use super::entry_words;
use super::layout::paragraph;
use super::style::{Redacted, Style, escape};
use crate::hosts::edit::{EntryChange, FileEdit};
use crate::hosts::{Entry, Form, Syntax};

/// Returns an entry's words, before or after a change, as they may be shown.
pub fn shown_words(words: &[String], entry: &Entry, style: &Style) -> Vec<Redacted> {
    style.argv(&entry_words::argv(words, entry))
}

/// Returns a line with the file and the names of the entries that change.
pub fn summary(edit: &FileEdit, style: &Style) -> String {
    let hosts = if edit.hosts.is_empty() { "--host-config".to_owned() } else { edit.hosts.join(", ") };
    let names = edit.changes.iter().map(|change| style.text(&change.entry.name)).join(", ");
    let line = format!("{} ({}): {names}", style.path(&edit.label).for_terminal().bold(), style.text(&hosts));
    paragraph("", "    ", &line, style.width)
}

/// Returns the words of each entry that changes, before and after.
pub fn diff(edit: &FileEdit, style: &Style) -> String {
    let mut text = file_heading(&edit.label, &edit.hosts, None, style);
    for change in &edit.changes {
        let line = |mark: &str, words: &[String]| {
            let command =
                shown_words(words, &change.entry, style).iter().map(Redacted::for_terminal).join(" ");
            paragraph(&format!("  {mark} "), "      ", &command, style.width).trim_end().to_owned()
        };
        let before = line("-", &change.entry.words);
        let after = line("+", &change.after);
        text += &format!("  {}\n{}\n{}\n", title(change, style), before.red(), after.green());
    }
    text + "\n"
}

/// Returns the entry's name, with its project if it has one.
fn title(change: &EntryChange, style: &Style) -> String {
    let name = style.text(&change.entry.name);
    match &change.entry.project {
        Some(project) => format!("{name} (for {})", style.path(project).for_terminal()),
        None => name,
    }
}

/// Says why the file or some of its entries were left as they are, with the entries to paste. Empty if all were
/// changed.
pub fn failures(edit: &FileEdit, style: &Style) -> String {
    const BY_HAND: &str = " To make the change by hand:";
    let say = |sentence: &str| paragraph("  ", "  ", &style.text(sentence), style.width);
    let mut text = String::new();
    if let Some(refusal) = edit.refusal() {
        let line = refusal.line.map(|line| format!(" (line {line})")).unwrap_or_default();
        let by_hand = if edit.changes.is_empty() { "" } else { BY_HAND };
        text += &say(&format!("Left as it is{line}: it {refusal}.{by_hand}"));
        text.extend(edit.changes.iter().map(|change| to_paste(change, edit.syntax, style)));
    }
    for left in &edit.left {
        text += &say(&format!("Left '{}' as it is: it {}.{BY_HAND}", left.change.entry.name, left.why));
        text += &to_paste(&left.change, edit.syntax, style);
    }
    if text.is_empty() {
        return text;
    }
    file_heading(&edit.label, &edit.hosts, None, style) + &text + "\n"
}

/// Returns the changed entry for the user to paste into the file. A note says if it cannot be used as it is shown.
fn to_paste(change: &EntryChange, syntax: Syntax, style: &Style) -> String {
    let parts = entry_words::split(&change.after, &change.entry);
    let shown = shown_words(&change.after, &change.entry, style);
    let note = if change.risk.is_some() {
        " (mend its command first)"
    } else if is_shown_in_full(&parts.concat(), &shown, style) {
        ""
    } else {
        " (--show-secrets prints it in full)"
    };
    let words = quoted_words(&change.after, &parts, &shown, style);
    format!("  {}{note}\n    {}\n", title(change, style), in_syntax(&words, change, syntax))
}

/// Whether redaction has left each of `words` as it is.
fn is_shown_in_full(words: &[String], shown: &[Redacted], style: &Style) -> bool {
    shown == words.iter().map(|word| style.path(word)).collect_vec()
}

/// Writes quoted words as the command and arguments of an entry, in the file's syntax and the entry's form.
fn in_syntax(words: &[String], change: &EntryChange, syntax: Syntax) -> String {
    if syntax == Syntax::Crushrc {
        return format!("--command {}", words.join(" --args "));
    }
    let (command, args) = words.split_at(words.len().min(1));
    let key = change.location.command.last().map_or("command", String::as_str);
    let (quote, comma) = if syntax == Syntax::Json { ("\"", ",") } else { ("", "") };
    let pair = |key: &str, value: String| format!("{quote}{key}{quote}{}{value}", syntax.assignment());
    let list = |words: &[String]| format!("[{}]", words.join(", "));
    match change.location.form {
        Form::List => pair(key, list(words)),
        Form::Line => pair(key, command.concat()),
        Form::Alone | Form::WithArgs => {
            format!("{}{comma}\n    {}", pair(key, command.concat()), pair("args", list(args)))
        }
    }
}

/// Returns each of `words` as a redacted JSON string. `parts` has the parts into which each word was split, and
/// `shown` has all of those parts after redaction. A command line that was split becomes one word again.
fn quoted_words(words: &[String], parts: &[Vec<String>], shown: &[Redacted], style: &Style) -> Vec<String> {
    let mut shown = shown.iter();
    let mut quoted = Vec::new();
    for (word, parts) in words.iter().zip(parts) {
        let shown_parts = shown.by_ref().take(parts.len()).cloned().collect_vec();
        // `Style::argv` drops the end of a very long command line, so `shown` may run out.
        if shown_parts.is_empty() {
            break;
        }
        let text = if is_shown_in_full(parts, &shown_parts, style) {
            word.clone()
        } else {
            shown_parts.iter().map(Redacted::for_terminal).join(" ")
        };
        quoted.push(escape(&serde_json::to_string(&text).unwrap_or_default()));
    }
    quoted
}
