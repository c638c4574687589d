//! Helpers for command-line words and paths. Both are bytes, since neither argv nor a file's name need be UTF-8.

use std::ffi::OsStr;
use std::path::{Component, Path, PathBuf};

use bstr::{BStr, BString, ByteSlice};

use super::command_line;
use super::platform::Platform;

/// The bytes as text, for names and output. A byte that is not UTF-8 is spelled `\xNN`.
pub fn readable(bytes: impl AsRef<[u8]>) -> String {
    let mut text = String::with_capacity(bytes.as_ref().len());
    for chunk in bytes.as_ref().utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().escape_ascii().map(char::from));
    }
    text
}

pub fn readable_path(path: impl AsRef<OsStr>) -> String {
    readable(path.as_ref().as_encoded_bytes())
}

/// Returns the path that these bytes spell. On Windows, bytes that are not UTF-8 give the empty path, which names no
/// file.
pub fn as_path(bytes: &[u8]) -> &Path {
    bytes.to_path().unwrap_or(Path::new(""))
}

/// Returns the bytes of a path or an argument.
pub fn as_word(path: &(impl AsRef<OsStr> + ?Sized)) -> &BStr {
    path.as_ref().as_encoded_bytes().as_bstr()
}

/// Returns the last component of a path. Trailing slashes do not count.
pub fn basename(path: &str) -> &str {
    let path = path.trim_end_matches(std::path::is_separator);
    path.rsplit(std::path::is_separator).next().unwrap_or(path)
}

/// Whether `needle` is in `text`. bstr's search prepares for a long text, which costs more than reading a short one.
pub fn contains(text: &[u8], needle: impl AsRef<[u8]>) -> bool {
    needle.as_ref().len() <= text.len() && memchr::memmem::find(text, needle.as_ref()).is_some()
}

/// Returns `path` made absolute against `base`, with `.` and `..` folded away. It follows no symbolic links. `None`
/// for a relative path with no base.
pub fn absolute(base: Option<&Path>, path: &Path) -> Option<PathBuf> {
    // On Windows, a path that starts with a slash takes its drive from the base.
    let base = match base {
        Some(base) if !path.is_absolute() => base,
        _ if path.has_root() => Path::new(""),
        _ => return None,
    };
    let mut folded = PathBuf::new();
    for component in base.components().chain(path.components()) {
        match component {
            Component::CurDir => {}
            Component::ParentDir => _ = folded.pop(),
            other => folded.push(other),
        }
    }
    Some(folded)
}

/// The path without the ` (deleted)` that Linux appends in /proc once its file or folder has been removed.
pub fn undeleted(path: &Path) -> &Path {
    as_word(path).strip_suffix(b" (deleted)").map_or(path, as_path)
}

/// Whether `word` is one of `words`.
pub fn has(words: &[impl AsRef<[u8]>], word: impl AsRef<[u8]>) -> bool {
    words.iter().any(|listed| listed.as_ref() == word.as_ref())
}

/// Splits a line by the shell's rules for quoting. `None` if a quote is left open.
pub fn split_shell_words(line: &[u8]) -> Option<Vec<BString>> {
    Some(shlex::bytes::split(line)?.into_iter().map(BString::from).collect())
}

/// Splits a command line that a config holds in one string. `None` if a quote is left open.
///
/// On Windows a backslash is part of a path, and escapes nothing but a quote.
pub fn split_configured_line(line: &str) -> Option<Vec<String>> {
    if Platform::NATIVE.is_windows() && line.contains('\\') {
        return Some(command_line::split_arguments(line.as_bytes()).iter().map(readable).collect());
    }
    shlex::split(line)
}

pub fn split_at_spaces(line: &[u8]) -> Vec<BString> {
    line.fields_with(|character| character.is_ascii_whitespace()).map(BString::from).collect()
}

/// Splits `name=value` at its first `=`. A word without one has no value.
pub fn split_value(word: &[u8]) -> (&BStr, Option<&BStr>) {
    match word.split_once_str("=") {
        Some((name, value)) => (name.as_bstr(), Some(value.as_bstr())),
        None => (word.as_bstr(), None),
    }
}

/// Every value of `flag`, given as `flag value` or `flag=value`.
pub fn flag_values<'a>(args: &'a [BString], flag: &str) -> impl Iterator<Item = &'a BStr> {
    args.iter().enumerate().filter_map(move |(index, arg)| match arg.strip_prefix(flag.as_bytes())? {
        [] => args.get(index + 1).map(|value| value.as_bstr()),
        attached => attached.strip_prefix(b"=").map(BStr::new),
    })
}

/// The lower-case words of a name: `Acme.FooMcp-v2` has acme, foo, mcp and v2.
pub fn name_words(name: &str) -> Vec<String> {
    let mut words = Vec::new();
    for run in name.split(|c: char| !c.is_alphanumeric()).filter(|run| !run.is_empty()) {
        let letters: Vec<char> = run.chars().collect();
        let mut word = String::new();
        for (index, letter) in letters.iter().enumerate() {
            let follows_lower = index > 0 && !letters[index - 1].is_uppercase();
            let ends_acronym = index > 0 && letters.get(index + 1).is_some_and(|next| next.is_lowercase());
            if letter.is_uppercase() && (follows_lower || ends_acronym) {
                words.push(std::mem::take(&mut word));
            }
            word.extend(letter.to_lowercase());
        }
        words.push(word);
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_stray_bytes_are_spelled_out() {
        assert_eq!(readable(b"caf\xe9/\xc3\xa9\xf4\x8f\xbb\xa9"), "caf\\xe9/é\u{10fee9}");
    }

    #[test]
    fn names_split_at_punctuation_and_capitals() {
        assert_eq!(name_words("Acme.FooMcp-v2"), ["acme", "foo", "mcp", "v2"]);
        assert_eq!(name_words("MCPServer"), ["mcp", "server"]);
        assert_eq!(name_words("dumpcap"), ["dumpcap"]);
    }
}
