//! Writes the words of `doctor`'s commands so that cmd and PowerShell read them alike.
//!
//! The two shells have no variable in common, so a path in the home folder starts with `~`, which mcpreap expands.

use std::path::Path;

use super::home::without_home;
use crate::model::text::readable_path;
use crate::report::quoting::{for_windows as quoted, is_expanded_on_windows};
use crate::report::style::escape;

pub fn quoted_path(path: &Path) -> String {
    quoted(&shown(path))
}

/// The command that opens the file in Notepad. Notepad does not expand `~`, so PowerShell's `Convert-Path` does that.
pub fn edit(file: &Path) -> String {
    let path = shown(file);
    if !path.starts_with('~') {
        return format!("notepad {}", quoted(&path));
    }
    // Only PowerShell can read the quoted form of such a path, so this command does not work in cmd.
    if path.contains(is_expanded_on_windows) {
        return format!("notepad (Convert-Path -LiteralPath {})", quoted(&path));
    }
    let literal = powershell_string(&escape(&path));
    format!("powershell -NoProfile -Command \"notepad (Convert-Path -LiteralPath {literal})\"")
}

/// Returns the absolute path, with backslashes, and with `~` for the home folder.
fn shown(path: &Path) -> String {
    without_home(&readable_path(std::path::absolute(path).as_deref().unwrap_or(path)))
}

/// Returns a single-quoted string, in which PowerShell expands nothing. Curly quotes are doubled like straight ones,
/// since PowerShell treats them alike.
fn powershell_string(text: &str) -> String {
    let doubled =
        "'‘’‚‛".chars().fold(text.to_owned(), |text, quote| text.replace(quote, &format!("{quote}{quote}")));
    format!("'{doubled}'")
}
