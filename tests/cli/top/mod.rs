//! `top` on a pseudo-terminal.

mod screen;
mod sweeping;
mod terminal;

use crate::support::Stage;
use crate::support::screen::Screen;

const DOWN: &str = "\x1b[B";
const RIGHT: &str = "\x1b[C";
const LEFT: &str = "\x1b[D";
const ESCAPE: &str = "\x1b";

/// Options under which `top` scans all the time.
const LIVE: &str = "--interval 50ms";
/// Options under which the table stays as the first scan saw it.
const FROZEN: &str = "--interval 1h";

/// Starts `top`, and waits for its first screen.
fn top(s: &Stage, options: &str) -> Screen {
    let screen = Screen::open(s.command(&format!("top {options}")));
    screen.await_text("q quit");
    screen
}

/// Returns the first row of the screen's text that holds `word`.
fn row<'a>(text: &'a str, word: &str) -> &'a str {
    text.lines().find(|row| row.contains(word)).unwrap_or_default()
}

/// Waits until the cursor is on the row that holds `word`.
#[track_caller]
fn await_cursor(screen: &Screen, word: &str) {
    screen.await_that(&format!("the cursor is on {word}"), |text| row(text, word).starts_with('>'));
}

/// Moves the cursor to the row that holds `word`.
#[track_caller]
fn go_to(screen: &Screen, word: &str) {
    const ROWS_ABOVE_TABLE: usize = 2;
    let number = screen.await_text(word).lines().position(|row| row.contains(word)).unwrap();
    screen.press(&format!("g{}", DOWN.repeat(number - ROWS_ABOVE_TABLE)));
    await_cursor(screen, word);
}
