//! Quotes the words of suggested commands, so that a shell never expands or runs a name from a process or a config.

use super::escape::escape;
use crate::os::IS_WINDOWS;

/// Quotes one word for this system's shells.
pub fn quoted(word: &str) -> String {
    if IS_WINDOWS {
        return for_windows(word);
    }
    shlex::try_quote(&escape(word)).map(String::from).unwrap_or_default()
}

/// Whether cmd or PowerShell may interpret the character within double quotes. PowerShell takes curly quotes for
/// straight ones.
pub fn is_expanded_on_windows(character: char) -> bool {
    "%$`\"“”„".contains(character)
}

/// Quotes one word for cmd and PowerShell alike, since it may be pasted into either.
///
/// The two shells have no common escape for a character that `is_expanded_on_windows`. So `%`, for example, is written
/// as `$([char]37)`, which PowerShell turns into the character and cmd leaves as harmless text.
pub fn for_windows(word: &str) -> String {
    let word = escape(word);
    let is_plain = |character: char| character.is_alphanumeric() || r"\/:._-~".contains(character);
    if !word.is_empty() && word.chars().all(is_plain) {
        return word;
    }
    let mut text = String::new();
    let mut characters = word.chars().peekable();
    while let Some(character) = characters.next() {
        match character {
            // Windows PowerShell passes a double quote on unescaped, which would begin a new argument. No path can hold
            // a double quote, and in a server's name the wildcard `?` matches it.
            '"' => text.push('?'),
            // A `$` is harmless if no variable's name follows, as in `\\wsl$\Ubuntu`.
            '$' if characters.peek().is_none_or(|next| r"\/ ".contains(*next)) => text.push('$'),
            _ if is_expanded_on_windows(character) => text += &format!("$([char]{})", u32::from(character)),
            _ => text.push(character),
        }
    }
    // Backslashes before the closing quote must be doubled, or the last one would escape it.
    let final_backslashes = &text[text.trim_end_matches('\\').len()..];
    format!("\"{text}{final_backslashes}\"")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_for_windows_is_quoted_only_as_far_as_it_must_be() {
        for (word, expected) in [
            (r"~\.claude.json", r"~\.claude.json"),
            ("@scope/notes", r#""@scope/notes""#),
            (r"C:\R&D (old)\it's.json", r#""C:\R&D (old)\it's.json""#),
            (r"C:\My App\", r#""C:\My App\\""#),
            (r"\\wsl$\Ubuntu", r#""\\wsl$\Ubuntu""#),
            ("", r#""""#),
        ] {
            assert_eq!(for_windows(word), expected);
        }
    }

    #[test]
    fn nothing_that_a_windows_shell_would_run_or_expand_is_left() {
        assert_eq!(for_windows("$(calc)&%OS%"), r#""$([char]36)(calc)&$([char]37)OS$([char]37)""#);
        assert_eq!(for_windows("a\" & calc ”`"), r#""a? & calc $([char]8221)$([char]96)""#);
    }
}
