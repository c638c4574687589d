//! The options that shape the output, and the only way for foreign text to reach it: with its secrets hidden, and
//! with the characters escaped that a terminal would obey.
//!
//! Foreign text is text that mcpreap did not write: names, command lines and paths from processes and configs.

use std::ffi::OsStr;
use std::path::{MAIN_SEPARATOR, Path};

use comfy_table::Color;
use itertools::Itertools;
use owo_colors::OwoColorize;
use serde::Serialize;

pub use super::escape::{escape, is_unsafe};
use super::quoting::quoted;
use super::{layout, redact, words};
use crate::model::secret::looks_like_key;
use crate::model::text::{self, readable, readable_path};
use crate::model::{Argv, Glob, Process};
use crate::os::IS_WINDOWS;
use crate::verdict::{Server, State};

/// The length, in bytes, after which a command line is cut.
const LONGEST_COMMAND: usize = 4096;

/// The options of this run that shape its output.
#[derive(Clone, Debug)]
pub struct Style {
    /// The number of columns that a line may take.
    pub width: usize,
    pub verbose: bool,
    pub show_secrets: bool,
    /// The user's options that say where configs and processes are read, such as `--host-config`, as command-line
    /// words. Every suggested command repeats them.
    pub sources: Vec<String>,
    /// The words in `sources` and the user's selection options, for a suggested command that selects the same servers.
    pub repeated: Vec<String>,
}

// Text that may be printed. Only `Style` can make one, and the JSON structs hold no other text.
// A doc comment here would go into every schema.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(inline))]
pub struct Redacted(String);

impl Redacted {
    /// Returns the text with its control characters escaped.
    pub fn for_terminal(&self) -> String {
        escape(&self.0)
    }
}

impl Style {
    /// Hides the secrets in the URLs of a name or a sentence.
    pub fn redact(&self, text: &str) -> Redacted {
        Redacted(if self.show_secrets { text.to_owned() } else { redact::text(text) })
    }

    pub fn redact_all(&self, texts: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<Redacted> {
        texts.into_iter().map(|text| self.redact(text.as_ref())).collect()
    }

    /// Redacts the name of a test, such as `test_login[admin]`. A runner puts the test's parameters in the brackets.
    /// Those may hold a secret, so they are shown only if they are a few short words that look like no key.
    pub fn test_name(&self, name: &str) -> Redacted {
        let mut name = name.to_owned();
        if !self.show_secrets
            && let Some((test, rest)) = name.split_once('[')
        {
            let (parameters, after) = rest.rsplit_once(']').unwrap_or((rest, ""));
            let is_short_word = |word: &str| word.len() <= 12 && word.chars().all(char::is_alphanumeric);
            let are_short_words =
                parameters.len() <= 30 && parameters.split(['-', '_', '.']).all(is_short_word);
            if !are_short_words || looks_like_key(parameters) {
                name = format!("{test}[***]{after}");
            }
        }
        Redacted(layout::cut(&self.redact(&name).0, LONGEST_COMMAND))
    }

    /// Returns a file's path as printable text. A path counts as no secret, so nothing is hidden.
    pub fn path(&self, path: impl AsRef<OsStr>) -> Redacted {
        Redacted(readable_path(path))
    }

    /// Returns a glob that matches this name. If the name is a URL with a secret, a wildcard stands for most of it.
    pub fn glob_for(&self, name: &str) -> String {
        if self.redact(name).0 == name {
            return Glob::exactly(name).as_str().to_owned();
        }
        let (start, rest) = name.split_at(name.find([':', '/', '?', '#', '@']).unwrap_or(0));
        let separator = if rest.starts_with("://") { "://" } else { "" };
        format!("{}{separator}*", Glob::exactly(start).as_str())
    }

    /// Redacts a command line, and cuts a very long one.
    pub fn argv(&self, argv: &Argv) -> Vec<Redacted> {
        let mut start = Argv { words: Vec::new(), retitled: argv.retitled };
        let mut length = 0;
        for word in &argv.words {
            if length >= LONGEST_COMMAND {
                break;
            }
            length += word.len() + 1;
            start.words.push(word.clone());
        }
        let words: Vec<String> = if self.show_secrets {
            start.words.iter().map(readable).collect()
        } else {
            redact::words(&start)
        };
        let mut shown = words.iter().map(|word| Redacted(layout::cut(word, LONGEST_COMMAND))).collect_vec();
        if start.words.len() < argv.words.len() {
            shown.push(Redacted("…".to_owned()));
        }
        shown
    }

    /// Returns a name or a sentence, redacted and escaped for a terminal.
    pub fn text(&self, text: &str) -> String {
        self.redact(text).for_terminal()
    }

    /// Returns a command line, redacted and escaped for a terminal.
    pub fn command(&self, argv: &Argv) -> String {
        self.argv(argv).iter().map(Redacted::for_terminal).join(" ")
    }

    /// Returns all of the server's configured names if several entries match it, and otherwise its one name.
    pub fn full_name(&self, server: &Server) -> String {
        let configured = &server.names.configured;
        if configured.len() > 1 { self.text(&configured.join(", ")) } else { self.text(server.name()) }
    }

    /// Returns the name and PID of the server's host, ready for a terminal.
    pub fn host_label(&self, server: &Server) -> Option<String> {
        words::host(server).map(|host| self.text(&host))
    }

    /// Returns `label` followed by the process's command line. Without `--verbose`, a line wider than `room` has its
    /// long paths shortened and is cut.
    pub fn process_line(&self, label: &str, process: &Process, room: usize) -> String {
        if process.is_zombie() {
            return format!("{label}  {} (zombie)", self.text(&words::short_name(process)));
        }
        let command = self.command(&process.program.argv);
        let line = format!("{label}  {command}");
        if self.verbose || layout::width(&line) <= room {
            return line;
        }
        layout::cut(&format!("{label}  {}", self.short_command(&process.program.argv)), room)
    }

    /// Returns a command line in which each long path is shortened to its file name.
    fn short_command(&self, argv: &Argv) -> String {
        // Many paths on Windows have spaces. Elsewhere a word with spaces is more often a title or a shell's script.
        if IS_WINDOWS {
            return self.argv(argv).iter().map(|word| without_folders(&word.for_terminal())).join(" ");
        }
        self.command(argv).split(' ').map(without_folders).join(" ")
    }

    /// Splits `items` into the first `limit`, to be shown, and the rest. With `--verbose` all are shown.
    pub fn shown<'a, T>(&self, items: &'a [T], limit: usize) -> (&'a [T], &'a [T]) {
        items.split_at(if self.verbose { items.len() } else { items.len().min(limit) })
    }

    /// Wraps a sentence to the output's width.
    pub fn say(&self, text: &str) -> String {
        layout::paragraph("", "", text, self.width)
    }

    /// Returns a line of the form `  label: value`. A long value wraps within its column.
    pub fn field(&self, label: &str, value: &str) -> String {
        let label = if label.is_empty() { String::new() } else { format!("{label}:") };
        layout::paragraph(&format!("  {label:<11}"), &" ".repeat(13), value, self.width)
    }

    /// Returns a `mcpreap sweep` command line that can be pasted into a shell.
    pub fn sweep_command(&self, options: impl IntoIterator<Item = impl AsRef<str>>) -> String {
        self.suggestion("sweep", options)
    }

    /// Returns an mcpreap command line that can be pasted into a shell. It is not redacted, since it has to work.
    pub fn suggestion(&self, command: &str, options: impl IntoIterator<Item = impl AsRef<str>>) -> String {
        let options = options.into_iter().map(|option| quoted(option.as_ref()));
        std::iter::once(format!("mcpreap {command}")).chain(options).join(" ")
    }

    /// Returns a wrapped sentence, and below it a command on a line of its own, which is never wrapped.
    pub fn suggest(&self, sentence: &str, command: &str) -> String {
        format!("{}  {}\n", self.say(sentence), command.bold())
    }
}

/// Shortens a long absolute path to its file name, as in `…/index.js`.
fn without_folders(word: &str) -> String {
    if Path::new(word).has_root() && word.len() > 24 {
        format!("…{MAIN_SEPARATOR}{}", text::basename(word))
    } else {
        word.to_owned()
    }
}

/// Returns the colour of a state in a table's cell. `paint` uses the same colours under owo-colors' names.
pub fn color(state: State) -> Color {
    match state {
        State::Orphaned => Color::Red,
        State::Suspect | State::Unknown => Color::DarkYellow,
        State::Zombie => Color::DarkMagenta,
        State::Active => Color::DarkGreen,
        State::Service => Color::DarkCyan,
    }
}

/// Returns the state's name in its colour.
pub fn paint(state: State) -> String {
    let name = words::state(state);
    match state {
        State::Orphaned => name.bright_red().to_string(),
        State::Suspect | State::Unknown => name.yellow().to_string(),
        State::Zombie => name.magenta().to_string(),
        State::Active => name.green().to_string(),
        State::Service => name.cyan().to_string(),
    }
}
