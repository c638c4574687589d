//! Turns the coloured text that `report` writes into ratatui's lines.
//!
//! All foreign parts of that text have passed `Style`, so each escape sequence in it is one of mcpreap's own colours.

use ansi_to_tui::IntoText;
use ratatui::text::Line;
use textwrap::{Options, WordSeparator, WordSplitter};

/// The most columns by which the rest of a broken line is indented.
const MAX_INDENT: usize = 13;

/// Returns the first line of the text.
pub fn line(text: &str) -> Line<'static> {
    text.into_text().unwrap_or_default().lines.into_iter().next().unwrap_or_default()
}

/// Returns all lines of the text, and breaks those that are wider than `width`.
pub fn wrapped(text: &str, width: usize) -> Vec<Line<'static>> {
    let mut fitted = String::new();
    for line in text.lines() {
        let first_indent = line.len() - line.trim_start().len();
        let indent = " ".repeat((2 * first_indent).min(MAX_INDENT));
        let options = Options::new(width)
            .subsequent_indent(&indent)
            .word_separator(WordSeparator::AsciiSpace)
            .word_splitter(WordSplitter::NoHyphenation);
        fitted += &textwrap::fill(line, options);
        fitted.push('\n');
    }
    fitted.into_text().unwrap_or_default().lines
}
