//! Expands the placeholders of every host, such as `${HOME}` and `{env:KEY}`. One whose value is not known becomes
//! a wildcard.

use super::pattern::{Pattern, Piece};
use crate::model::Platform;

/// The characters with which a placeholder starts. On Windows, cmd and some hosts expand `%NAME%`.
const STARTS: &[char] = if Platform::NATIVE.is_windows() { &['$', '{', '%'] } else { &['$', '{'] };

/// A function from a placeholder's name and default to its value. `${PORT:-80}` has the default `80`.
pub type Lookup<'a> = &'a dyn Fn(&str, Option<&str>) -> Option<Pattern>;

/// Whether the word may hold a placeholder other than `~`.
pub fn may_be_in(word: &str) -> bool {
    word.contains(STARTS)
}

/// Returns the word with its placeholders expanded. A leading `~` is looked up as HOME.
pub fn expand(word: &str, lookup: Lookup<'_>) -> Pattern {
    let mut pieces = Vec::new();
    let mut rest = word;
    if word.strip_prefix('~').is_some_and(|rest| rest.is_empty() || rest.starts_with(std::path::is_separator))
    {
        pieces.extend(value("HOME", lookup).pieces());
        rest = &word[1..];
    }
    while let Some(start) = rest.find(STARTS) {
        pieces.push(Piece::Text(rest[..start].into()));
        rest = &rest[start..];
        if let Some((inside, after)) = placeholder(rest) {
            pieces.extend(value(inside, lookup).pieces());
            rest = after;
        } else {
            pieces.push(Piece::Text(rest[..1].into()));
            // `$${NAME}` is an escape for the literal text `${NAME}`.
            rest = &rest[if rest.starts_with("$${") { 2 } else { 1 }..];
        }
    }
    pieces.into_iter().chain([Piece::Text(rest.into())]).collect()
}

/// The value of the placeholder that has `inside` between its brackets, or else a wildcard.
fn value(inside: &str, lookup: Lookup<'_>) -> Pattern {
    let inside = inside.strip_prefix("env:").unwrap_or(inside);
    let known = match inside.split_once(":-") {
        Some((name, default)) => lookup(name, Some(default).filter(|default| !default.contains('$'))),
        None if inside == "/" || inside == "pathSeparator" => Some(Pattern::literal("/")),
        None => lookup(inside, None),
    };
    known.unwrap_or_else(|| Pattern::from_iter([Piece::Anything]))
}

/// Returns the inside of the placeholder at the start of `text`, and what follows it: `${A}/b` gives `A` and `/b`.
/// The inside of `$(COMMAND)` is empty, since nothing is ever run.
fn placeholder(text: &str) -> Option<(&str, &str)> {
    // Without a limit, a word with many unclosed brackets would take quadratic time.
    const LONGEST: usize = 1024;
    let bracketed = |open: usize, [opening, closing]: [u8; 2]| {
        let mut depth = 0_usize;
        let length = text.as_bytes()[open..].iter().take(LONGEST).position(|&byte| {
            depth = depth + usize::from(byte == opening) - usize::from(byte == closing);
            depth == 0
        })?;
        Some((&text[open + 1..open + length], &text[open + length + 1..]))
    };
    if text.starts_with("${") {
        bracketed(1, *b"{}")
    } else if text.starts_with("{env:") || text.starts_with("{file:") {
        bracketed(0, *b"{}")
    } else if let Some(rest) = text.strip_prefix('%') {
        // A name needs three characters, so that the `%C3%` in a URL's `%C3%A9` is not taken for one.
        let is_name = |name: &str| {
            name.len() > 2
                && name.starts_with(|c: char| c.is_ascii_alphabetic())
                && name.chars().all(|c| c.is_ascii_alphanumeric() || "_()".contains(c))
        };
        rest.split_once('%').filter(|(name, _)| is_name(name))
    } else if text.starts_with("$(") {
        bracketed(1, *b"()").map(|(_command, after)| ("", after))
    } else {
        let name = text
            .strip_prefix('$')
            .filter(|name| name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_'))?;
        Some(name.split_at(name.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(name.len())))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_syntax_is_resolved_or_wild() {
        let lookup = |name: &str, default: Option<&str>| {
            (name == "HOME").then_some("/h").or(default).map(Pattern::literal)
        };
        for (word, expected) in [
            ("~/a", "/h/a"),
            ("${env:HOME}${/}a", "/h/a"),
            ("{env:HOME}/a $HOME", "/h/a /h"),
            ("${PORT:-80}", "80"),
            ("${A:-${B}}/x", "${any}/x"),
            ("--key=${{ secrets.KEY }}", "--key=${any}"),
            ("$(cat $(ls))x", "${any}x"),
            ("$${HOME} {\"a\": 1} $5 ${", "$${HOME} {\"a\": 1} $$5 $${"),
        ] {
            assert_eq!(expand(word, &lookup).spelled(), expected);
        }
    }
}
