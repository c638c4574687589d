//! Everything that is printed. Foreign text reaches the output only through `Style`.

pub mod completions;
pub mod configs;
pub mod events;
pub mod explain;
pub mod format;
pub mod json;
pub mod list;
pub mod man;
pub mod notes;
mod redact;
pub mod snapshot_file;
pub mod sweep;
pub mod tree;

use std::io::{self, Write};

use anyhow::Result;
use owo_colors::OwoColorize;

use crate::classify::State;
use crate::exit::{Exit, Failure};
use crate::system::Argv;
use crate::text;

/// More copies of one server than this under one live host are a pile.
pub const PILE_ABOVE: usize = 2;
const DEFAULT_WIDTH: usize = 80;
/// A command line is cut to this many bytes, after it is redacted.
const LONGEST_COMMAND: usize = 4096;

#[derive(Clone, Debug)]
pub struct Style {
    pub width: usize,
    pub verbose: bool,
    pub show_secrets: bool,
    /// The options that a suggested command has to repeat.
    pub repeated: Vec<String>,
}

impl Style {
    /// Redacted, but not yet fit for a terminal.
    pub fn words(&self, argv: &Argv) -> Vec<String> {
        let mut room = LONGEST_COMMAND;
        let fits = |word: &&String| {
            let had_room = room > 0;
            room = room.saturating_sub(word.len() + 1);
            had_room
        };
        let head: Vec<String> = argv.words.iter().take_while(fits).cloned().collect();
        let is_cut = head.len() < argv.words.len();
        let words = if self.show_secrets { head } else { redact::words(&head, argv.retitled) };
        let cut = |word: String| {
            if word.len() > LONGEST_COMMAND { format::cut(&word, LONGEST_COMMAND) } else { word }
        };
        words.into_iter().map(cut).chain(is_cut.then(|| "…".to_owned())).collect()
    }

    pub fn redacted(&self, text: &str) -> String {
        if self.show_secrets { text.to_owned() } else { redact::text(text) }
    }

    pub fn command(&self, argv: &Argv) -> String {
        escape(&self.words(argv).join(" "))
    }

    /// For a name, a path or a sentence with foreign parts.
    pub fn text(&self, text: &str) -> String {
        escape(&self.redacted(text))
    }

    /// An mcpreap command line that can be pasted into a shell.
    pub fn suggestion(&self, command: &str, options: &[String]) -> String {
        let quote =
            |word: &String| shlex::try_quote(&escape(word)).map_or_else(|_| String::new(), Into::into);
        let words = ["mcpreap".to_owned(), command.to_owned()].into_iter().chain(options.iter().map(quote));
        words.collect::<Vec<_>>().join(" ")
    }
}

pub fn terminal_width() -> usize {
    if cfg!(test) {
        return DEFAULT_WIDTH;
    }
    let of_terminal = rustix::termios::tcgetwinsize(io::stdout()).ok().map(|size| usize::from(size.ws_col));
    let of_variable = || std::env::var("COLUMNS").ok()?.parse().ok();
    of_terminal.filter(|&width| width > 0).or_else(of_variable).unwrap_or(DEFAULT_WIDTH).clamp(40, 1000)
}

/// A terminal would obey it, or reorder the line for it.
fn is_unsafe(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{200e}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

pub fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        match text::stray_byte(character) {
            Some(byte) => escaped.push_str(&format!("\\x{byte:02x}")),
            None if is_unsafe(character) => escaped.extend(character.escape_default()),
            None => escaped.push(character),
        }
    }
    escaped
}

pub fn paint(state: State) -> String {
    let name = state.as_str();
    match state {
        State::Orphaned => name.red().bold().to_string(),
        State::Suspect | State::Unknown => name.yellow().to_string(),
        State::Zombie => name.magenta().to_string(),
        State::Active => name.green().to_string(),
        State::Service => name.cyan().to_string(),
    }
}

pub fn set_color(choice: clap::ColorChoice) {
    match choice {
        clap::ColorChoice::Auto => {}
        clap::ColorChoice::Always => anstream::ColorChoice::Always.write_global(),
        clap::ColorChoice::Never => anstream::ColorChoice::Never.write_global(),
    }
}

/// Returns whether anyone is still reading. A reader that has left is no error.
pub fn print(text: &str) -> Result<bool> {
    #[cfg(test)]
    if cfg!(test) {
        crate::tests::OUTPUT.with_borrow_mut(|output| output.push_str(text));
        return Ok(true);
    }
    // One write: stdout's own buffer would make one for each line.
    let mut filtered = anstream::AutoStream::new(Vec::new(), anstream::AutoStream::choice(&io::stdout()));
    filtered.write_all(text.as_bytes())?;
    let mut stdout = io::stdout().lock();
    match stdout.write_all(&filtered.into_inner()).and_then(|()| stdout.flush()) {
        Ok(()) => Ok(true),
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(false),
        Err(error) => Err(Failure::new(Exit::Incomplete, format!("cannot write the output: {error}")).into()),
    }
}

/// There is nowhere to report that stderr is broken.
pub fn print_aside(text: &str) {
    let _ = anstream::stderr().write_all(text.as_bytes());
}

pub fn complain(message: &str) {
    print_aside(&format!("mcpreap: {}\n", escape(message)));
}

pub fn warn(message: &str) {
    print_aside(&format!("mcpreap: {}: {}\n", "warning".yellow(), escape(message)));
}
