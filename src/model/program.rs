//! What a process is running: its command line, its folder, its files and its environment.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use bstr::{BStr, BString, ByteSlice};

use super::launch::Launch;
use super::platform::Platform;
use super::source::Source;
use super::text::{self, as_path};

/// The program of one process, or of a command line that is only being judged.
#[derive(Clone, Debug, Default)]
pub struct Program {
    pub argv: Argv,
    pub launch: Launch,
    pub cwd: Option<PathBuf>,
    /// The working directory with its links followed. Only Windows gives one with links, and only a `protect` rule
    /// needs them followed.
    pub real_cwd: Option<PathBuf>,
    pub source: Arc<Source>,
    /// The process has another root directory, so its paths mean other files than ours do.
    pub in_container: bool,
    /// Whether `source` may describe a script that the process does not run. The script's path is relative, and leads
    /// to different files from `$PWD` and from the present working directory.
    pub may_run_other_file: bool,
    /// The environment. `None` if it was not read, or could not be.
    pub environ: Option<Environ>,
}

impl Program {
    /// Returns the folder in which the program runs: an absolute one that its launcher was given, or else the working
    /// directory. A launcher that was given a relative folder has already moved into it.
    pub fn folder(&self) -> Option<PathBuf> {
        let given = self.launch.dir.as_ref().and_then(|dir| text::absolute(None, as_path(dir)));
        given.or_else(|| self.cwd.clone())
    }

    /// Returns the project that the program's launcher was given, or else the folder in which the program runs.
    pub fn project_or_folder(&self) -> Option<PathBuf> {
        let folder = self.folder();
        let Some(project) = &self.launch.project else { return folder };
        text::absolute(folder.as_deref(), as_path(project))
    }

    /// Returns the program's word as an absolute path.
    pub fn location(&self) -> Option<PathBuf> {
        text::absolute(self.folder().as_deref(), as_path(&self.launch.program))
    }
}

/// A process's command line.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Argv {
    pub words: Vec<BString>,
    /// The process overwrote its argv, so arguments and their boundaries may be lost.
    pub retitled: bool,
}

impl Argv {
    /// Interprets the words that the kernel gives, which may be a title that the process has set.
    ///
    /// `is_executable` distinguishes a lone path with a space in it from a command line flattened into one word.
    pub fn new(mut words: Vec<BString>, is_executable: impl FnOnce(&Path) -> bool) -> Self {
        let given = words.len();
        while words.last().is_some_and(|word| word.is_empty()) {
            words.pop();
        }
        let [only_word] = words.as_slice() else { return Self { words, retitled: false } };
        if only_word.contains(&b' ') && !is_executable(as_path(only_word)) {
            return Self { words: text::split_at_spaces(only_word), retitled: true };
        }
        // A title clears the rest of the old argv, which then reads as empty words.
        Self { words, retitled: given > 1 }
    }

    /// Takes words that are known to be the true arguments.
    pub fn exact(words: impl IntoIterator<Item = impl Into<BString>>) -> Self {
        Self { words: words.into_iter().map(Into::into).collect(), retitled: false }
    }
}

/// An environment, as NUL-separated `NAME=value` pairs. It holds secrets, and is never printed.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Environ(pub Vec<u8>);

impl Environ {
    pub fn from_pairs<K: AsRef<[u8]>, V: AsRef<[u8]>>(pairs: impl IntoIterator<Item = (K, V)>) -> Self {
        let mut bytes = Vec::new();
        for (name, value) in pairs {
            bytes.extend([name.as_ref(), b"=", value.as_ref(), b"\0"].concat());
        }
        Self(bytes)
    }

    pub fn pairs(&self) -> impl Iterator<Item = (&[u8], &[u8])> {
        self.0
            .split(|&byte| byte == 0)
            .filter_map(|pair| pair.find_byte(b'=').map(|at| (&pair[..at], &pair[at + 1..])))
    }

    /// Returns a variable's value. On Windows, the case of its name does not count.
    pub fn get(&self, name: &str) -> Option<&BStr> {
        let is_wanted = |key: &[u8]| match Platform::NATIVE {
            Platform::Unix => key == name.as_bytes(),
            Platform::Windows => key.eq_ignore_ascii_case(name.as_bytes()),
        };
        self.pairs().find(|(key, _)| is_wanted(key)).map(|(_, value)| value.as_bstr())
    }
}

impl std::fmt::Debug for Environ {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("Environ(..)")
    }
}
