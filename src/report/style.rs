//! The gate that all foreign text passes: secrets are hidden, and nothing is left that a terminal would obey.

use std::ffi::OsStr;

use crossterm::style::{Color, Stylize};
use itertools::Itertools;
use serde::Serialize;

use super::{layout, redact, words};
use crate::model::text::{self, readable, readable_path};
use crate::model::{Argv, Process};
use crate::verdict::{Server, State};

/// A command line is cut to this many bytes, after it is redacted.
const LONGEST_COMMAND: usize = 4096;

#[derive(Clone, Debug)]
pub struct Style {
    pub width: usize,
    pub verbose: bool,
    pub show_secrets: bool,
    /// The options that say where configs and processes are read. Every suggested command repeats them.
    pub sources: Vec<String>,
    /// Those, and the selection.
    pub repeated: Vec<String>,
}

// Only `Style` can make one, and the JSON structs hold no other text.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(inline))]
pub struct Redacted(String);

impl Redacted {
    pub fn for_terminal(&self) -> String {
        escape(&self.0)
    }
}

impl Style {
    /// For a name or a sentence with foreign parts.
    pub fn redact(&self, text: &str) -> Redacted {
        Redacted(if self.show_secrets { text.to_owned() } else { redact::text(text) })
    }

    pub fn redact_all(&self, texts: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<Redacted> {
        texts.into_iter().map(|text| self.redact(text.as_ref())).collect()
    }

    /// Where a file is, is no secret.
    pub fn path(&self, path: impl AsRef<OsStr>) -> Redacted {
        Redacted(readable_path(path))
    }

    pub fn argv(&self, argv: &Argv) -> Vec<Redacted> {
        let (mut head, mut used) = (Vec::new(), 0);
        for word in &argv.words {
            if used >= LONGEST_COMMAND {
                break;
            }
            used += word.len() + 1;
            head.push(word.clone());
        }
        let is_cut = head.len() < argv.words.len();
        let words = match self.show_secrets {
            true => head.iter().map(readable).collect(),
            false => redact::words(&Argv { words: head, retitled: argv.retitled }),
        };
        let words = words.iter().map(|word| layout::cut(word, LONGEST_COMMAND));
        words.chain(is_cut.then(|| "…".to_owned())).map(Redacted).collect()
    }

    pub fn text(&self, text: &str) -> String {
        self.redact(text).for_terminal()
    }

    pub fn command(&self, argv: &Argv) -> String {
        self.argv(argv).iter().map(Redacted::for_terminal).join(" ")
    }

    /// Every configured name that fits, or else the server's own.
    pub fn full_name(&self, server: &Server) -> String {
        let configured = &server.names.configured;
        if configured.len() > 1 { self.text(&configured.join(", ")) } else { self.text(server.name()) }
    }

    pub fn host_label(&self, server: &Server) -> Option<String> {
        words::host(server).map(|host| self.text(&host))
    }

    /// `lead` and the process's command line. Unless verbose, it is cut to `room`, and first loses its folders.
    pub fn process_line(&self, lead: &str, process: &Process, room: usize) -> String {
        if process.is_zombie() {
            return format!("{lead}  {} (zombie)", self.text(&process.stat.comm));
        }
        let command = self.command(&process.program.argv);
        let line = format!("{lead}  {command}");
        if self.verbose || layout::width(&line) <= room {
            return line;
        }
        layout::cut(&format!("{lead}  {}", command.split(' ').map(without_folders).join(" ")), room)
    }

    /// Splits off what is beyond `limit`, unless everything is to be shown.
    pub fn shown<'a, T>(&self, items: &'a [T], limit: usize) -> (&'a [T], &'a [T]) {
        items.split_at(if self.verbose { items.len() } else { items.len().min(limit) })
    }

    pub fn say(&self, text: &str) -> String {
        layout::paragraph("", "", text, self.width)
    }

    /// A line of the form `  label: value`, wrapped to the value's column.
    pub fn field(&self, label: &str, value: &str) -> String {
        let label = if label.is_empty() { String::new() } else { format!("{label}:") };
        layout::paragraph(&format!("  {label:<11}"), &" ".repeat(13), value, self.width)
    }

    /// A sweep's command line that can be pasted into a shell.
    pub fn sweep_command(&self, options: impl IntoIterator<Item = impl AsRef<str>>) -> String {
        self.suggestion("sweep", options)
    }

    pub fn suggestion(&self, command: &str, options: impl IntoIterator<Item = impl AsRef<str>>) -> String {
        let quote = |word: &str| shlex::try_quote(&escape(word)).map(String::from).unwrap_or_default();
        format!("mcpreap {command} {}", options.into_iter().map(|option| quote(option.as_ref())).join(" "))
    }
}

fn without_folders(word: &str) -> String {
    if word.starts_with('/') && word.len() > 24 {
        format!("…/{}", text::basename(word))
    } else {
        word.to_owned()
    }
}

/// A terminal would obey it, or reorder the line for it.
pub fn is_unsafe(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{200e}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

pub fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        if is_unsafe(character) {
            escaped.extend(character.escape_default());
        } else {
            escaped.push(character);
        }
    }
    escaped
}

pub fn color(state: State) -> Color {
    match state {
        State::Orphaned => Color::Red,
        State::Suspect | State::Unknown => Color::DarkYellow,
        State::Zombie => Color::DarkMagenta,
        State::Active => Color::DarkGreen,
        State::Service => Color::DarkCyan,
    }
}

pub fn paint(state: State) -> String {
    words::state(state).with(color(state)).to_string()
}
