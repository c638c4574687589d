//! Writes to stdout and stderr. Text is always coloured, and loses its colours here if they are unwanted.

use std::io::{self, Write};

use anstream::{AutoStream, ColorChoice};
use anyhow::Result;
use crossterm::style::Stylize;

use super::style::escape;
use crate::model::{Exit, Failure};

const DEFAULT_WIDTH: usize = 80;

pub fn width() -> usize {
    let of_terminal = rustix::termios::tcgetwinsize(io::stdout()).ok().map(|size| usize::from(size.ws_col));
    let of_variable = || std::env::var("COLUMNS").ok()?.parse().ok();
    of_terminal.filter(|&width| width > 0).or_else(of_variable).unwrap_or(DEFAULT_WIDTH).clamp(40, 1000)
}

pub fn set_color(choice: clap::ColorChoice) {
    crossterm::style::force_color_output(true);
    match choice {
        clap::ColorChoice::Auto => {}
        clap::ColorChoice::Always => ColorChoice::Always.write_global(),
        clap::ColorChoice::Never => ColorChoice::Never.write_global(),
    }
}

/// Returns whether anyone is still reading. A reader that has left is no error.
pub fn print(text: &str) -> Result<bool> {
    // One write: stdout's own buffer would make one for each line.
    let mut filtered = AutoStream::new(Vec::new(), AutoStream::choice(&io::stdout()));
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

/// Replaces the line that the cursor is on. Only for a stderr that is a terminal.
pub fn overwrite(line: &str) {
    let _ = write!(io::stderr(), "\r{line}\x1b[K");
}

pub fn complaint(message: &str) -> String {
    format!("mcpreap: {}\n", escape(message))
}

pub fn complain(message: &str) {
    print_aside(&complaint(message));
}

pub fn warning(message: &str) -> String {
    format!("mcpreap: {}: {}\n", "warning".dark_yellow(), escape(message))
}

pub fn warn(message: &str) {
    print_aside(&warning(message));
}
