//! Splits the command of a host's entry into the words that are redacted and shown.
//!
//! A command with spaces is either one path or a whole command line. A command line has to be split, so that each of
//! its arguments is redacted by itself. Only the spelling tells the two apart here, since a report reads no file.

use super::redact;
use crate::hosts::{Entry, Form};
use crate::model::Argv;
use crate::model::paths::without_program_extension;
use crate::model::secret::is_command_line;
use crate::model::text::{basename, split_configured_line};

/// Returns `words` as a command line to show. They are the entry's words, with or without `mcpreap wrap` in front.
pub fn argv(words: &[String], entry: &Entry) -> Argv {
    Argv::exact(split(words, entry).concat())
}

/// Returns the parts into which each of `words` splits. Only the first word, and the server's command after `wrap`, can
/// be a command line and so have several parts.
pub fn split(words: &[String], entry: &Entry) -> Vec<Vec<String>> {
    let after_wrap = index_after_wrap(words);
    let parts = |(index, word): (usize, &String)| {
        let is_command = index == 0 || Some(index) == after_wrap;
        if is_command && is_line(word, entry) { split_line(word) } else { vec![word.clone()] }
    };
    words.iter().enumerate().map(parts).collect()
}

/// Returns the index of the server's command in `mcpreap wrap -- COMMAND` or `mcpreap wrap COMMAND`.
fn index_after_wrap(words: &[String]) -> Option<usize> {
    if words.get(1)? != "wrap" {
        return None;
    }
    Some(if words.get(2)? == "--" { 3 } else { 2 })
}

/// Whether the entry's command is a whole command line, and not one path.
fn is_line(command: &str, entry: &Entry) -> bool {
    // A Windows path is judged as the Unix path that it resembles.
    let command = &*redact::in_unix_form(command);
    let Some((_, last)) = command.trim().rsplit_once(char::is_whitespace) else { return false };
    if has_separate_args(entry) && is_spelled_as_path(command) {
        return false;
    }
    // Any other command is one path only if it is absolute, holds no argument, and has no space in its file name, as
    // with `/opt/My App/server`.
    let has_argument = command.contains([':', '='])
        || command.split_whitespace().skip(1).any(|word| word.starts_with(['-', '/']));
    has_argument || !command.starts_with(['/', '~']) || !last.contains('/')
}

/// Whether the entry, before any wrapping, gives its arguments apart from its command. An empty `args` counts.
fn has_separate_args(entry: &Entry) -> bool {
    let words = &entry.words;
    if let Some(index) = index_after_wrap(words) {
        // `setup` leaves out the `--` if the entry had no `args`.
        return words[index - 1] == "--" || words.len() > index + 1;
    }
    let form = entry.location.as_ref().map(|location| location.form);
    words.len() > 1 || matches!(form, Some(Form::WithArgs | Form::List))
}

/// Whether the command starts as a path does, and nothing in it looks like a launcher or an argument.
fn is_spelled_as_path(command: &str) -> bool {
    let mut parts = command.split_whitespace();
    let Some(first) = parts.next() else { return false };
    if !first.starts_with(['/', '.', '~', '$']) || !first.contains('/') {
        return false;
    }
    !is_launcher(without_program_extension(basename(first)))
        && !is_command_line(command)
        && !parts.any(looks_like_argument)
}

/// Whether the program is a known launcher. With no rules, any program counts, so that the command is split.
fn is_launcher(program: &str) -> bool {
    redact::built_in_rules().is_none_or(|rules| rules.launchers.named(program).next().is_some())
}

/// Whether a part after a space looks like a path, a package, a login or a password, and not like more of a name.
fn looks_like_argument(part: &str) -> bool {
    let may_be_password = !part.contains('/')
        && part.contains(|c: char| c.is_ascii_digit())
        && part.contains(|c: char| c.is_ascii_uppercase());
    part.starts_with(['/', '.', '~', '$', '"', '\'']) || part.contains([':', '@']) || may_be_password
}

/// Splits a command line as a shell would or, if its quotes do not match, at its spaces.
fn split_line(line: &str) -> Vec<String> {
    let words = split_configured_line(line).filter(|words| !words.is_empty());
    words.unwrap_or_else(|| line.split_whitespace().map(str::to_owned).collect())
}
