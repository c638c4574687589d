//! Writes to stdout and stderr. Text is always built with colours, which anstream strips here if they are unwanted.

use std::io::{self, IsTerminal, Write};

use anstream::stream::RawStream;
use anstream::{AutoStream, ColorChoice};
use anyhow::Result;
use owo_colors::OwoColorize;

use super::redact;
use super::style::escape;
use crate::model::{Exit, Failure};
use crate::os::terminal;

const DEFAULT_WIDTH: usize = 80;

/// Returns the number of columns that output may take: the terminal's, or else the value of COLUMNS.
pub fn width() -> usize {
    let of_terminal = terminal::size().map(|(columns, _)| usize::from(columns));
    let of_variable = || std::env::var("COLUMNS").ok()?.parse().ok();
    of_terminal.filter(|&width| width > 0).or_else(of_variable).unwrap_or(DEFAULT_WIDTH).clamp(40, 1000)
}

/// Applies `--color` to all later output.
pub fn set_color(choice: clap::ColorChoice) {
    // comfy-table colours its cells through crossterm, which would obey NO_COLOR even under `--color always`.
    crossterm::style::force_color_output(true);
    match choice {
        clap::ColorChoice::Auto => {}
        clap::ColorChoice::Always => ColorChoice::Always.write_global(),
        clap::ColorChoice::Never => ColorChoice::Never.write_global(),
    }
}

/// Writes to stdout, and returns whether anyone is still reading. A broken pipe, as with `| head`, is no error.
pub fn print(text: &str) -> Result<bool> {
    // One write: stdout's own buffer would make one for each line.
    let bytes = filtered(text, &io::stdout());
    let mut stdout = io::stdout().lock();
    match stdout.write_all(&bytes).and_then(|()| stdout.flush()) {
        Ok(()) => Ok(true),
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(false),
        Err(error) => Err(Failure::new(Exit::Incomplete, format!("cannot write the output: {error}")).into()),
    }
}

/// Returns the bytes to write to `stream`. The colours are stripped if they are unwanted, or if the stream is a Windows
/// console that does not obey escape sequences.
fn filtered(text: &str, stream: &(impl RawStream + IsTerminal)) -> Vec<u8> {
    let is_wanted = AutoStream::choice(stream) != ColorChoice::Never;
    if is_wanted && (!IsTerminal::is_terminal(stream) || terminal::enable_escape_sequences()) {
        return text.into();
    }
    anstream::adapter::strip_bytes(text.as_bytes()).into_vec()
}

/// Writes to stderr. A failure is ignored, since there is nowhere to report it.
pub fn print_stderr(text: &str) {
    let _ = anstream::stderr().write_all(text.as_bytes());
}

/// Writes to stderr, but waits only briefly for room in a full pipe. `wrap` must not hang on a host that has stopped
/// reading. The write runs on a thread, which is abandoned after the timeout.
#[cfg(native_backend)]
pub fn print_stderr_or_give_up(text: String) {
    const TIMEOUT: std::time::Duration = std::time::Duration::from_secs(1);
    if text.is_empty() {
        return;
    }
    let (done, await_done) = std::sync::mpsc::channel();
    let copy = text.clone();
    let printer = std::thread::Builder::new().spawn(move || {
        // On Windows, even asking whether a full pipe is a terminal blocks.
        terminal::write_stderr_unlocked(&filtered(&copy, &io::stderr()));
        done.send(())
    });
    match printer {
        Ok(_) => _ = await_done.recv_timeout(TIMEOUT),
        // The message may itself report that no process or thread can be started, so it must not be lost.
        Err(_) => print_stderr(&text),
    }
}

/// Replaces the line that the cursor is on, to show progress. The caller must check that stderr is a terminal.
pub fn overwrite(line: &str) {
    if terminal::enable_escape_sequences() {
        let _ = write!(io::stderr(), "\r{line}\x1b[K");
    }
}

/// Formats an error as a line for stderr. URLs are redacted even under `--show-secrets`, since hosts keep stderr in
/// logs.
pub fn complaint(message: &str) -> String {
    format!("mcpreap: {}\n", escape(&redact::text(message)))
}

/// Prints an error on stderr.
pub fn complain(message: &str) {
    print_stderr(&complaint(message));
}

/// Formats a warning as a line for stderr, redacted like an error.
pub fn warning(message: &str) -> String {
    format!("mcpreap: {}: {}\n", "warning".yellow(), escape(&redact::text(message)))
}

/// Prints a warning on stderr.
pub fn warn(message: &str) {
    print_stderr(&warning(message));
}
