//! Tests of a single word's form: is it a plain word, a path, a credential, or the name of a secret?
//!
//! Redaction uses the results to choose which words are printed, and which become `***`. They are guesses from spelling
//! alone. The lengths in them separate short words that people write from long strings that are generated.

use std::borrow::Cow;
use std::sync::LazyLock;

use crate::config::Rules;
use crate::model::secret::{is_command_line, is_uuid};
use crate::model::text::name_words;
use crate::model::{Platform, windows_path};

/// Returns the built-in rules, or `None` if they do not parse. The user's rules are not used, so that no config can
/// make a secret visible.
pub fn built_in_rules() -> Option<&'static Rules> {
    static RULES: LazyLock<Option<Rules>> = LazyLock::new(|| Rules::built_in().ok());
    RULES.as_ref()
}

/// Whether the word has only letters, digits and the characters in `punctuation`.
pub fn consists_of(word: &str, punctuation: &str) -> bool {
    word.chars().all(|c| c.is_alphanumeric() || punctuation.contains(c))
}

pub fn has_digit(word: &str) -> bool {
    word.contains(|c: char| c.is_ascii_digit())
}

pub fn has_capital(word: &str) -> bool {
    word.contains(|c: char| c.is_ascii_uppercase())
}

/// Whether the word is a lower-case word such as a subcommand.
pub fn is_plain(word: &str) -> bool {
    word.len() <= 40 && word.chars().all(|c| c.is_ascii_lowercase() || "-_".contains(c))
}

/// Whether the word is spelled like an environment variable.
pub fn is_upper_case(word: &str) -> bool {
    word.chars().all(|c| c.is_ascii_uppercase() || c == '_')
}

/// Whether the word is at most five digits and dots, as a port or a short version is.
pub fn is_small_number(word: &str) -> bool {
    word.len() <= 5 && word.chars().all(|c| c.is_ascii_digit() || c == '.')
}

/// Returns a Windows path without its drive and with forward slashes, so that one test serves both platforms.
pub fn in_unix_form(word: &str) -> Cow<'_, str> {
    if !Platform::NATIVE.is_windows() {
        return word.into();
    }
    let path = word.strip_prefix(r"\\?\").unwrap_or(word);
    windows_path::below_drive(path).unwrap_or(path).replace('\\', "/").into()
}

/// Whether the word is a file's path. A relative one needs an extension, since base64 has slashes too.
pub fn is_path(word: &str) -> bool {
    let word = &*in_unix_form(word);
    if ["/", "./", "../", "~/"].iter().any(|start| word.starts_with(start)) {
        return consists_of(word, "-_./~@:, ()\\") && !is_command_line(word);
    }
    let Some((_, extension)) = word.rsplit_once('.') else { return false };
    let has_extension = (1..=6).contains(&extension.len()) && is_plain(extension);
    has_extension && consists_of(word, "-_./") && (word.contains('/') || !has_capital(word))
}

/// Whether the name of a flag, a variable or a segment of a URL's path says that a secret follows.
pub fn is_secret_name(name: &str, rules: &Rules) -> bool {
    let lists = &rules.redaction;
    let lower = name.to_ascii_lowercase();
    lists.secret_fragments.iter().any(|fragment| lower.contains(fragment))
        || lower.ends_with("key")
        || name_words(name).iter().any(|word| lists.secret_words.contains(word))
}

/// Whether the word is almost surely a credential. Such a word is hidden even where any other would be shown.
pub fn looks_like_credential(word: &str, rules: &Rules) -> bool {
    let word = &*in_unix_form(word);
    let is_random =
        |run: &str| run.len() >= 16 && has_digit(run) && run.contains(|c: char| c.is_ascii_alphabetic());
    // Package caches name their folders by lower-case hashes, so in a path only a run with a capital counts.
    if word.starts_with(['/', '.', '~', '@']) {
        return word.split(['-', '_', '.', '/', ' ']).any(|run| is_random(run) && has_capital(run));
    }
    let has_prefix =
        word.len() >= 12 && rules.redaction.token_prefixes.iter().any(|prefix| word.starts_with(prefix));
    let is_mixed = word.len() >= 24 && has_digit(word) && has_capital(word) && !word.contains('.');
    has_prefix || is_mixed || is_uuid(word) || word.split(['-', '_', '.', '/']).any(is_random)
}
