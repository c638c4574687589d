//! Compares paths as this system does: byte by byte on Unix, and on Windows in any case and with either slash.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use super::glob::{Glob, any_matches};
use super::platform::Platform;
use super::text::{self, as_word, readable, readable_path};
use super::windows_path;

const IS_WINDOWS: bool = Platform::NATIVE.is_windows();

/// The separator in a list of paths, such as PATH.
pub const LIST_SEPARATOR: &str = if IS_WINDOWS { ";" } else { ":" };

/// The characters that separate the components of a path.
pub const SEPARATORS: &str = if IS_WINDOWS { "/\\" } else { "/" };

/// Returns the form in which two spellings of one path, or of one part of a path, are equal.
pub fn comparable(path: &[u8]) -> Cow<'_, [u8]> {
    if IS_WINDOWS { windows_path::folded(&readable(path)).into_bytes().into() } else { path.into() }
}

/// As `comparable`, for a whole path. The result is for comparing, and not for opening or showing.
pub fn key(path: &Path) -> Cow<'_, Path> {
    if IS_WINDOWS { PathBuf::from(windows_path::folded(&readable_path(path))).into() } else { path.into() }
}

pub fn are_equal(first: &Path, second: &Path) -> bool {
    key(first) == key(second)
}

/// Whether `path` is `folder`, or lies below it.
pub fn is_within(path: &Path, folder: &Path) -> bool {
    key(path).starts_with(key(folder))
}

/// Whether the path holds this text, which is written with forward slashes.
pub fn has_fragment(path: &[u8], fragment: &str) -> bool {
    text::contains(&comparable(path), comparable(fragment.as_bytes()))
}

/// Whether one of the globs, which are written with forward slashes, matches the whole path.
pub fn matches_any(globs: &[Glob], path: &str) -> bool {
    if !IS_WINDOWS {
        return any_matches(globs, path);
    }
    let path = windows_path::folded(path);
    globs.iter().any(|glob| Glob::new(&windows_path::folded(glob.as_str())).matches(&path))
}

/// Returns a program's name or path as a command may give it: on Windows, without an extension such as `.exe`.
pub fn without_program_extension(path: &str) -> &str {
    if IS_WINDOWS { windows_path::without_program_extension(path) } else { path }
}

/// Whether the word is the program `name`, which is in lower case, or a path of that program.
pub fn names_program(word: &[u8], name: &str) -> bool {
    let file = text::as_path(word).file_name().map(as_word).unwrap_or_default();
    *comparable(without_program_extension(&readable(file)).as_bytes()) == *name.as_bytes()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn case_and_backslashes_count_only_on_unix() {
        assert_eq!(is_within(Path::new(r"\\?\C:\Work\App\src"), Path::new("c:/work/app/")), IS_WINDOWS);
        assert_eq!(has_fragment(br"C:\U\.Serena\x", "/.serena/"), IS_WINDOWS);
        assert_eq!(matches_any(&[Glob::new("*/App/*.exe")], r"C:\app\a.EXE"), IS_WINDOWS);
        assert_eq!(names_program(br"C:\bin\McpReap.EXE", "mcpreap"), IS_WINDOWS);
        assert_eq!(names_program(b"/bin/mcpreap.exe", "mcpreap"), IS_WINDOWS);
        assert!(names_program(b"/bin/mcpreap", "mcpreap"));
        assert!(!is_within(Path::new("/work/apple"), Path::new("/work/app")));
    }
}
