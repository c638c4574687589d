//! Works out the new words of one entry: with `wrap` put in front, taken out, or given another path.
//!
//! An entry's words are its command and arguments. Their `Form` is how the config writes them: a command `Alone`, a
//! command `WithArgs` beside it, one `List` of both, or one `Line` that holds a whole command line. The wrapper is
//! mcpreap's path.

use std::path::{Path, PathBuf, is_separator};
use std::sync::Arc;

use super::wrapper::{in_line, supersedes};
use crate::config::Rules;
use crate::files::find_on_path;
use crate::hosts::entry::Entry;
use crate::hosts::location::{EntryLocation, Form};
use crate::hosts::prefix::{DASHES, PROGRAM, SUBCOMMAND, is_mcpreap, wrapped_command};
use crate::model::text::has;
use crate::os::IS_WINDOWS;

/// What a run of `setup` is to do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Goal {
    /// Put in `wrap`, with mcpreap at this path.
    Wrap(String),
    /// Take out the `wrap` that `setup` has put in.
    Undo,
}

/// A planned change of one entry.
#[derive(Debug)]
pub struct EntryChange {
    pub entry: Arc<Entry>,
    /// Where the entry is written. The form is that of the entry without `wrap`.
    pub location: EntryLocation,
    pub was_wrapped: bool,
    /// The entry's words after the change.
    pub after: Vec<String>,
    /// Why the server might not start afterwards. A change with a risk is not made.
    pub risk: Option<&'static str>,
}

/// What an entry needs in order to meet the goal.
pub enum Need {
    Change(EntryChange),
    Nothing,
    /// The entry's `wrap` is not exactly what `setup` writes (it has options, for example), and so is left alone.
    WrappedByHand,
}

/// An entry's words without the prefix that `setup` wrote.
struct Bare {
    /// The path of mcpreap in that prefix.
    wrapper: String,
    words: Vec<String>,
    form: Form,
}

/// Returns what the entry needs.
pub fn need(entry: &Arc<Entry>, location: &EntryLocation, goal: &Goal, rules: &Rules) -> Need {
    if let Some(bare) = bare(&entry.words, location.form) {
        let after = match goal {
            Goal::Undo => bare.words,
            Goal::Wrap(wrapper) if supersedes(wrapper, &bare.wrapper) => {
                wrapped(&bare.words, bare.form, wrapper)
            }
            Goal::Wrap(_) => return Need::Nothing,
        };
        let risk = match goal {
            Goal::Wrap(wrapper) => risk_of_wrapper(wrapper, bare.form),
            Goal::Undo => None,
        };
        let location = EntryLocation { form: bare.form, ..location.clone() };
        return Need::Change(EntryChange { entry: entry.clone(), location, was_wrapped: true, after, risk });
    }
    if is_wrapped(entry, rules) {
        return Need::WrappedByHand;
    }
    let Goal::Wrap(wrapper) = goal else { return Need::Nothing };
    let form = form_of(entry, location.form, rules);
    Need::Change(EntryChange {
        entry: entry.clone(),
        location: EntryLocation { form, ..location.clone() },
        was_wrapped: false,
        after: wrapped(&entry.words, form, wrapper),
        risk: risk_of_command(entry, form, rules).or(risk_of_wrapper(wrapper, form)),
    })
}

/// Whether the entry starts its server through `wrap`, whoever wrote that.
pub fn is_wrapped(entry: &Entry, rules: &Rules) -> bool {
    entry.launches(rules).iter().any(|launch| has(&launch.through, PROGRAM))
}

/// mcpreap's path in an entry that `setup` has wrapped.
pub fn written_wrapper(entry: &Entry) -> Option<String> {
    Some(bare(&entry.words, entry.location.as_ref()?.form)?.wrapper)
}

/// The words between mcpreap's path and the command. An entry that had no `args` gets no `--`. The missing `--` is how
/// the undo knows to remove `args` again.
pub fn joint(form: Form) -> &'static [&'static str] {
    if form == Form::Alone { &[SUBCOMMAND] } else { &[SUBCOMMAND, DASHES] }
}

/// What follows mcpreap's path in a whole command line.
pub const LINE_JOINT: &str = " wrap -- ";

/// Returns the words with `wrap` in front.
fn wrapped(words: &[String], form: Form, wrapper: &str) -> Vec<String> {
    match (form, words) {
        (Form::Line, [line, args @ ..]) => {
            [&[format!("{}{LINE_JOINT}{line}", in_line(wrapper))], args].concat()
        }
        _ => {
            let prefix = [&wrapper].into_iter().chain(joint(form)).map(|&word| word.to_owned());
            prefix.chain(words.iter().cloned()).collect()
        }
    }
}

/// The inverse of `wrapped`. Returns `None` unless `wrapped` would give exactly these words.
fn bare(words: &[String], written: Form) -> Option<Bare> {
    let (first, rest) = words.split_first()?;
    let bare = if written != Form::List
        && let Some((wrapper, line)) = first.split_once(LINE_JOINT)
    {
        if !is_one_word(wrapper) {
            return None;
        }
        let words = [&[line.to_owned()], rest].concat();
        Bare { wrapper: wrapper.to_owned(), words, form: Form::Line }
    } else {
        let is_alone = written == Form::WithArgs && rest.get(1)? != DASHES;
        let form = if is_alone { Form::Alone } else { written };
        Bare { wrapper: first.clone(), words: wrapped_command(words)?.to_vec(), form }
    };
    let wrapper = Path::new(&bare.wrapper);
    let is_setups = wrapper.is_absolute() && is_mcpreap(wrapper) && !bare.words.is_empty();
    (is_setups && wrapped(&bare.words, bare.form, &bare.wrapper) == words).then_some(bare)
}

/// Returns `Form::Line` if the entry's command is a whole command line (`npx notes`), and otherwise `written`. A
/// command with a space may also be a path (`/opt/My App/server`).
fn form_of(entry: &Entry, written: Form, rules: &Rules) -> Form {
    let command = entry.words.first().map_or("", String::as_str);
    let Some((first, _)) = command.split_once(char::is_whitespace) else { return written };
    if written == Form::List || command.trim() != command || is_file(entry, command) {
        return written;
    }
    // Cursor splits a command line even if `args` follow it.
    let is_program = rules.launchers.named(first).next().is_some()
        || is_file(entry, first)
        || find_on_path(first, Path::is_file).is_some();
    if is_program || command.starts_with(['"', '\'']) {
        return Form::Line;
    }
    let has_arguments = entry.words.len() > 1;
    let may_be_path = command.contains(is_separator)
        || command.contains(['$', '{'])
        || (has_arguments && !has_option(command));
    if may_be_path { written } else { Form::Line }
}

/// Whether a word of the command after the first is spelled like `-y` or `--stdio`.
fn has_option(command: &str) -> bool {
    command
        .split_whitespace()
        .skip(1)
        .any(|word| word.starts_with('-') && word.len() > 1 && !word.contains(is_separator))
}

/// Whether the path can stand in a command line without quotes.
fn is_one_word(path: &str) -> bool {
    // Windows paths need a colon for the drive, and a tilde for short names such as `PROGRA~1`.
    let signs = if IS_WINDOWS { "/._-+@:~" } else { "/._-+@" };
    path.chars().all(|character| character.is_alphanumeric() || signs.contains(character))
}

/// Whether a word of the entry is the absolute path of a file.
fn is_file(entry: &Entry, word: &str) -> bool {
    let path: Option<PathBuf> = entry.resolve(word, &|_| None).path_for(b"");
    path.is_some_and(|path| path.is_absolute() && path.is_file())
}

/// Why mcpreap's path cannot be put into an entry of this form.
fn risk_of_wrapper(wrapper: &str, form: Form) -> Option<&'static str> {
    if form == Form::Line && !is_one_word(&in_line(wrapper)) {
        return Some("is a whole command line, where mcpreap's path would need quotes");
    }
    None
}

/// Why the command might stop working behind `wrap`, if it might. It becomes an argument there, and hosts and shells
/// treat arguments differently. The text is a clause that can follow the entry's name.
fn risk_of_command(entry: &Entry, form: Form, rules: &Rules) -> Option<&'static str> {
    let command = entry.words.first()?;
    let expands_tilde = |name: &String| rules.rows_of_host(name).any(|host| host.expands_tilde_in_args);
    if command.starts_with('~') && (entry.hosts.is_empty() || !entry.hosts.iter().all(expands_tilde)) {
        return Some("has a command that starts with ~, and its host may not expand that in args");
    }
    if command.contains('$') && rules.rows_of_hosts(&entry.hosts).any(|host| host.literal_args) {
        return Some("has a variable in its command, and its host expands none in args");
    }
    if command.starts_with('-') {
        return Some("has a command that starts with a dash");
    }
    if form == Form::Line {
        let sets_variable = command.split_whitespace().next()?.contains('=');
        let is_script = sets_variable
            || command.starts_with("exec ")
            || command.contains([';', '&', '|', '<', '>', '\n']);
        return is_script.then_some("has a command that only a shell can run");
    }
    if form == Form::List || !command.contains(char::is_whitespace) || is_file(entry, command) {
        return None;
    }
    let is_path = form == Form::WithArgs && command.trim() == command && !has_option(command);
    if is_path {
        None
    } else {
        Some("has a command that could be a path with a space or a whole command line")
    }
}
