//! What a process is running: its command line, its folder, its files and its environment.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use bstr::{BStr, BString, ByteSlice};

use super::launch::Launch;
use super::source::Source;
use super::text::{self, as_path};

#[derive(Clone, Debug, Default)]
pub struct Program {
    pub argv: Argv,
    pub launch: Launch,
    pub cwd: Option<PathBuf>,
    pub source: Arc<Source>,
    /// Its paths mean other files than ours do.
    pub in_container: bool,
    pub environ: Option<Environ>,
}

impl Program {
    /// Where its launcher was told to run it. One that was given a relative folder has already moved into it.
    pub fn folder(&self) -> Option<PathBuf> {
        let given = self.launch.dir.as_ref().and_then(|dir| text::absolute(None, as_path(dir)));
        given.or_else(|| self.cwd.clone())
    }

    /// The absolute path that its program position means.
    pub fn location(&self) -> Option<PathBuf> {
        text::absolute(self.folder().as_deref(), as_path(&self.launch.program))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Argv {
    pub words: Vec<BString>,
    /// The process overwrote its argv, so arguments and their boundaries may be lost.
    pub retitled: bool,
}

impl Argv {
    /// `is_executable` tells a lone path with a space in it from a flattened command line.
    pub fn new(mut words: Vec<BString>, is_executable: impl FnOnce(&Path) -> bool) -> Self {
        let given = words.len();
        while words.last().is_some_and(|word| word.is_empty()) {
            words.pop();
        }
        match words.as_slice() {
            [title] if title.contains(&b' ') && !is_executable(as_path(title)) => {
                Self { words: text::split_at_spaces(title), retitled: true }
            }
            [_] => Self { words, retitled: given > 1 },
            _ => Self { words, retitled: false },
        }
    }

    pub fn exact(words: impl IntoIterator<Item = impl Into<BString>>) -> Self {
        Self { words: words.into_iter().map(Into::into).collect(), retitled: false }
    }
}

/// NUL-separated `NAME=value` pairs. Holds secrets, and is never printed.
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

    pub fn get(&self, name: &str) -> Option<&BStr> {
        self.pairs().find(|(key, _)| *key == name.as_bytes()).map(|(_, value)| value.as_bstr())
    }
}

impl std::fmt::Debug for Environ {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("Environ(..)")
    }
}
