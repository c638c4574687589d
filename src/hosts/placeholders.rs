//! Every host's placeholders, expanded where they are known and turned into wildcards where not.

use super::pattern::{Pattern, Piece};

/// Gets a placeholder's name and its default.
pub type Lookup<'a> = &'a dyn Fn(&str, Option<&str>) -> Option<Pattern>;

/// A leading `~` is looked up as HOME.
pub fn expand(word: &str, lookup: Lookup<'_>) -> Pattern {
    let mut pieces = Vec::new();
    let mut rest = word;
    if word == "~" || word.starts_with("~/") {
        pieces.extend(value("HOME", lookup).pieces());
        rest = &word[1..];
    }
    while let Some(start) = rest.find(['$', '{']) {
        pieces.push(Piece::Text(rest[..start].into()));
        rest = &rest[start..];
        if let Some((inside, after)) = placeholder(rest) {
            pieces.extend(value(inside, lookup).pieces());
            rest = after;
        } else {
            pieces.push(Piece::Text(rest[..1].into()));
            rest = &rest[if rest.starts_with("$${") { 2 } else { 1 }..];
        }
    }
    pieces.into_iter().chain([Piece::Text(rest.into())]).collect()
}

fn value(inside: &str, lookup: Lookup<'_>) -> Pattern {
    let inside = inside.strip_prefix("env:").unwrap_or(inside);
    let known = match inside.split_once(":-") {
        Some((name, default)) => lookup(name, Some(default).filter(|default| !default.contains('$'))),
        None if inside == "/" || inside == "pathSeparator" => Some(Pattern::literal("/")),
        None => lookup(inside, None),
    };
    known.unwrap_or_else(|| Pattern::from_iter([Piece::Anything]))
}

/// The inside of the placeholder at the start of `text`, and what follows it.
fn placeholder(text: &str) -> Option<(&str, &str)> {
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
