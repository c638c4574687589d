//! The shapes of text that may hold a secret. Names, errors and command lines are all checked against them.
//!
//! A key is a generated string, such as an API token. The checks guess from spelling alone, and their thresholds
//! are fixed by the unit tests below: nearly every random key must match, and none of a list of real names. A match
//! may be a secret, and so is kept out of the output.

use itertools::Itertools;

use super::platform::Platform;
use super::text::name_words;
use super::windows_path;

/// What is printed in place of a secret.
pub const MASK: &str = "***";

/// Whether a name, a label of a host name or a segment of a URL's path looks generated, as `Zq7wXr9tKm` does.
/// Names that people chose, such as `GoogleCloudPlatform` and `v1alpha1`, do not.
pub fn looks_like_key(word: &str) -> bool {
    is_uuid(word) || alphanumeric_runs(word).any(is_random_run) || has_random_capitals(word)
}

/// Whether the word is 32 or more hexadecimal digits and dashes, as a UUID or a hash is.
pub fn is_uuid(word: &str) -> bool {
    word.len() >= 32 && word.chars().all(|c| c.is_ascii_hexdigit() || c == '-')
}

/// Whether one word holds a command and its arguments, as `npx notes --token X` does. `/opt/My App/server` does not.
pub fn is_command_line(word: &str) -> bool {
    let is_option = |piece: &str| piece.starts_with('-') && piece != "-";
    // A folder may well be named by a hash.
    let is_key = |piece: &str| !piece.contains(std::path::is_separator) && looks_like_key(piece);
    let mut later_pieces = word.split_whitespace().skip(1).peekable();
    if later_pieces.peek().is_none() {
        return false;
    }
    if Platform::NATIVE.is_windows() && is_windows_command_line(word) {
        return true;
    }
    word.contains('=') || word.contains("://") || later_pieces.any(|piece| is_option(piece) || is_key(piece))
}

/// Whether the word goes on after a program such as `tool.exe`, or has an option such as `/token`.
fn is_windows_command_line(word: &str) -> bool {
    word.contains(" /") || word.split_whitespace().rev().skip(1).any(windows_path::has_program_extension)
}

/// A word as it may be quoted in an error: a command line loses its arguments, and an assignment its value.
pub fn without_arguments(word: &str) -> String {
    let first = if is_command_line(word) { word.split_whitespace().next().unwrap_or(word) } else { word };
    let rest = if first == word { "" } else { " …" };
    match first.split_once('=') {
        Some((name, _)) => format!("{name}={MASK}{rest}"),
        None => format!("{first}{rest}"),
    }
}

fn alphanumeric_runs(word: &str) -> impl Iterator<Item = &str> {
    word.split(|c: char| !c.is_ascii_alphanumeric()).filter(|run| !run.is_empty())
}

/// Whether a run of letters and digits looks random. The longer the run is, the less that takes.
fn is_random_run(run: &str) -> bool {
    let numbers = run.split(|c: char| !c.is_ascii_digit()).filter(|digits| !digits.is_empty()).count();
    match run.len() {
        ..10 => false,
        10..16 => numbers >= 2,
        16..26 => numbers >= 1 || most_consonants_in_a_row(run) >= 7,
        26.. => true,
    }
}

/// Whether the word's capitals fall at random, and not at the starts of words.
fn has_random_capitals(word: &str) -> bool {
    const SHORTEST_KEY: usize = 8;
    let mixed_runs = alphanumeric_runs(word).filter(|run| is_mixed_case(run)).collect_vec();
    let length: usize = mixed_runs.iter().map(|run| run.len()).sum();
    if length < SHORTEST_KEY {
        return false;
    }
    let mut letters_in_words = 0;
    let mut unpronounceable = 0;
    for fragment in mixed_runs.into_iter().flat_map(name_words) {
        for letters in fragment.split(|c: char| c.is_ascii_digit()).filter(|letters| !letters.is_empty()) {
            if is_pronounceable(letters) {
                letters_in_words += letters.len();
            } else {
                unpronounceable += 1;
            }
        }
    }
    let inner_digits = word.trim_end_matches(|c: char| c.is_ascii_digit()).matches(char::is_numeric).count();
    // A single unpronounceable piece is an abbreviation, as in `PrefectHQ` and `MyProject`.
    let has_many_oddities = unpronounceable + inner_digits >= 2;
    let is_mostly_words = letters_in_words * 10 >= length * 6;
    has_many_oddities || !is_mostly_words
}

/// Whether the run has both cases, and is more than a capitalised word such as `Office365`.
fn is_mixed_case(run: &str) -> bool {
    let after_first = run.get(1..).unwrap_or_default().trim_end_matches(|c: char| c.is_ascii_digit());
    run.contains(|c: char| c.is_ascii_lowercase())
        && run.contains(|c: char| c.is_ascii_uppercase())
        && !after_first.chars().all(|c| c.is_ascii_lowercase())
}

/// Whether lower-case letters could be a word.
fn is_pronounceable(letters: &str) -> bool {
    letters == "mcp"
        || (letters.len() >= 3 && letters.contains(is_vowel) && most_consonants_in_a_row(letters) <= 4)
}

fn most_consonants_in_a_row(letters: &str) -> usize {
    letters.split(is_vowel).map(str::len).max().unwrap_or(0)
}

fn is_vowel(letter: char) -> bool {
    "aeiouy".contains(letter.to_ascii_lowercase())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::strategy::ValueTree;
    use proptest::test_runner::TestRunner;

    use super::*;

    #[test]
    fn chosen_names_are_no_keys() {
        let names = "GoogleCloudPlatform PrefectHQ MyProject McpServer Office-Word-MCP-Server README.md v1alpha1 \
            modelcontextprotocol githubusercontent ec2-54-12-3-4 us-central1 auth0 neo4j Office365 2025-06-18 \
            mcp_server.py BeehiveInnovations cloudflareaccess";
        for name in names.split_whitespace() {
            assert!(!looks_like_key(name), "{name}");
        }
    }

    #[test]
    fn nearly_every_generated_key_is_recognised() {
        let (lower, digits) = ("abcdefghijklmnopqrstuvwxyz", "0123456789");
        let letters = lower.to_owned() + &lower.to_uppercase();
        for (alphabet, length, least) in [
            (format!("{letters}{digits}"), 10, 970),
            (format!("{letters}{digits}-_"), 16, 980),
            (letters.clone(), 12, 930),
            (format!("{lower}{digits}"), 20, 990),
            (format!("abcdef{digits}"), 12, 950),
            (lower.to_owned(), 32, 1000),
        ] {
            let key = prop::collection::vec(prop::sample::select(alphabet.chars().collect_vec()), length);
            let mut runner = TestRunner::deterministic();
            let keys = (0..1000).map(|_| String::from_iter(key.new_tree(&mut runner).unwrap().current()));
            let recognised = keys.filter(|key| looks_like_key(key)).count();
            assert!(recognised >= least, "{recognised} of 1000 keys with {length} of {alphabet}");
        }
    }

    #[test]
    fn a_quoted_word_loses_its_arguments() {
        for (word, quoted) in [
            ("npx notes --token X", "npx …"),
            ("KEY=X notes", "KEY=*** …"),
            ("/bin/notes Zq7wXr9tKm", "/bin/notes …"),
            ("/opt/My App/server", "/opt/My App/server"),
            ("/Users/A B/9833c18b2d85bc59/server", "/Users/A B/9833c18b2d85bc59/server"),
            ("/OneDrive - Acme/server", "/OneDrive - Acme/server"),
        ] {
            assert_eq!(without_arguments(word), quoted);
        }
    }
}
