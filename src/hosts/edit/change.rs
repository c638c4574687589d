//! What one entry's words are to become.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::config::Rules;
use crate::files::Refusal;
use crate::hosts::entry::Entry;
use crate::hosts::prefix::{DASHES, PROGRAM, SUBCOMMAND, wrapped_command};
use crate::hosts::site::{Form, Site};
use crate::model::text::has;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Goal {
    /// With mcpreap at this path.
    Wrap(String),
    Undo,
}

#[derive(Debug)]
pub struct EntryChange {
    pub entry: Arc<Entry>,
    /// The form is that of the entry without `wrap`.
    pub site: Site,
    pub was_wrapped: bool,
    pub after: Vec<String>,
    /// Why the server might not start afterwards.
    pub risk: Option<&'static str>,
}

impl EntryChange {
    /// For the file that holds it.
    pub fn refusal(&self, why: &str) -> Refusal {
        Refusal::new(format!("holds '{}', which {why}; --exclude leaves an entry out", self.entry.name))
    }
}

pub enum Need {
    Change(EntryChange),
    Nothing,
    /// Its `wrap` has options, or is not where `setup` puts it.
    WrappedByHand,
}

/// An entry's words without the prefix that `setup` wrote.
struct Bare {
    wrapper: String,
    words: Vec<String>,
    form: Form,
}

pub fn need(entry: &Arc<Entry>, site: &Site, goal: &Goal, rules: &Rules) -> Need {
    let change = |form, was_wrapped, after, risk| {
        Need::Change(EntryChange {
            entry: entry.clone(),
            site: Site { form, ..site.clone() },
            was_wrapped,
            after,
            risk,
        })
    };
    let is_wrapped = || entry.launches(rules).iter().any(|launch| has(&launch.through, PROGRAM));
    match (bare(&entry.words, site.form), goal) {
        (Some(bare), Goal::Undo) => change(bare.form, true, bare.words, None),
        (Some(bare), Goal::Wrap(wrapper))
            if bare.wrapper != *wrapper && !Path::new(&bare.wrapper).exists() =>
        {
            change(bare.form, true, wrapped(&bare.words, bare.form, wrapper), None)
        }
        (Some(_), Goal::Wrap(_)) => Need::Nothing,
        (None, _) if is_wrapped() => Need::WrappedByHand,
        (None, Goal::Undo) => Need::Nothing,
        (None, Goal::Wrap(wrapper)) => {
            let form = form_of(entry, site.form, rules);
            change(form, false, wrapped(&entry.words, form, wrapper), risk(entry, form, wrapper, rules))
        }
    }
}

/// The words between mcpreap's path and the command. That `--` is missing tells the undo that `args` was.
pub fn joint(form: Form) -> &'static [&'static str] {
    if form == Form::Alone { &[SUBCOMMAND] } else { &[SUBCOMMAND, DASHES] }
}

/// What follows mcpreap's path in a whole command line.
pub const LINE_JOINT: &str = " wrap -- ";

fn wrapped(words: &[String], form: Form, wrapper: &str) -> Vec<String> {
    match (form, words) {
        (Form::Line, [line, args @ ..]) => [&[format!("{wrapper}{LINE_JOINT}{line}")], args].concat(),
        _ => {
            let prefix = [&wrapper].into_iter().chain(joint(form)).map(|&word| word.to_owned());
            prefix.chain(words.iter().cloned()).collect()
        }
    }
}

/// `None` unless `wrapped` gives exactly these words.
fn bare(words: &[String], written: Form) -> Option<Bare> {
    let (first, rest) = words.split_first()?;
    let bare = if let Some((wrapper, line)) = first.split_once(LINE_JOINT).filter(|_| written != Form::List) {
        let words = [&[line.to_owned()], rest].concat();
        Bare { wrapper: Some(wrapper).filter(|path| is_one_word(path))?.to_owned(), words, form: Form::Line }
    } else {
        let is_alone = written == Form::WithArgs && rest.get(1)? != DASHES;
        let form = if is_alone { Form::Alone } else { written };
        Bare { wrapper: first.clone(), words: wrapped_command(words)?.to_vec(), form }
    };
    let wrapper = Path::new(&bare.wrapper);
    let is_setups = wrapper.is_absolute() && wrapper.ends_with(PROGRAM) && !bare.words.is_empty();
    (is_setups && wrapped(&bare.words, bare.form, &bare.wrapper) == words).then_some(bare)
}

/// A command with a space in it is a path or a whole command line.
fn form_of(entry: &Entry, written: Form, rules: &Rules) -> Form {
    let command = entry.words.first().map_or("", String::as_str);
    let Some((first, _)) = command.split_once(char::is_whitespace) else { return written };
    if written == Form::List || command.trim() != command || is_file(entry, command) {
        return written;
    }
    let is_program =
        rules.launchers.named(first).next().is_some() || is_file(entry, first) || is_on_path(first);
    let is_no_path = !command.contains(['/', '$', '{']) || command.starts_with(['"', '\'']);
    if is_program || is_no_path { Form::Line } else { written }
}

fn is_on_path(name: &str) -> bool {
    let folders = std::env::var_os("PATH").unwrap_or_default();
    std::env::split_paths(&folders).any(|folder| folder.join(name).is_file())
}

fn is_one_word(path: &str) -> bool {
    path.chars().all(|character| character.is_alphanumeric() || "/._-+@".contains(character))
}

fn is_file(entry: &Entry, word: &str) -> bool {
    let path: Option<PathBuf> = entry.resolve(word, &|_| None).path_for(b"");
    path.is_some_and(|path| path.is_absolute() && path.is_file())
}

/// The command becomes an argument, which a host or a shell may read differently.
fn risk(entry: &Entry, form: Form, wrapper: &str, rules: &Rules) -> Option<&'static str> {
    let command = entry.words.first()?;
    let hosts = || entry.hosts.iter().filter_map(|name| rules.host(name));
    if command.starts_with('~') && (entry.hosts.is_empty() || hosts().any(|host| !host.expands_tilde_in_args))
    {
        return Some("has a command that starts with ~, and its host may not expand that in args");
    }
    if command.contains('$') && hosts().any(|host| host.literal_args) {
        return Some("has a variable in its command, and its host expands none in args");
    }
    if command.starts_with('-') {
        return Some("has a command that starts with a dash");
    }
    if form == Form::Line && !is_one_word(wrapper) {
        return Some("is a whole command line, where mcpreap's path would need quotes");
    }
    if form == Form::Line {
        let sets_variable = command.split_whitespace().next()?.contains('=');
        let is_script = sets_variable
            || command.starts_with("exec ")
            || command.contains([';', '&', '|', '<', '>', '\n']);
        return is_script.then_some("has a command that only a shell can run");
    }
    let is_unclear = form != Form::List && command.contains(char::is_whitespace) && !is_file(entry, command);
    is_unclear.then_some("has a command that could be a path with a space or a whole command line")
}
