//! Bounded reads of one program's files, which remember whether anything was kept from them.

use std::io;
use std::path::{Path, PathBuf};

use crate::files::{self, Root};
use crate::model::text::readable_path;

const FILE_LIMIT_MIB: u64 = 2;

pub struct OwnFiles<'a> {
    root: &'a Root,
    /// A file that is not there hides nothing. One that cannot be read may hold a reason to spare.
    pub is_partly_unread: bool,
}

impl<'a> OwnFiles<'a> {
    pub fn new(root: &'a Root) -> Self {
        Self { root, is_partly_unread: false }
    }

    pub fn resolve(&mut self, path: &Path) -> Option<PathBuf> {
        self.noted(self.root.resolve(path))
    }

    /// With links followed, if it is there and is no folder.
    pub fn file(&mut self, path: &Path) -> Option<PathBuf> {
        self.resolve(path).filter(|path| !self.root.locate(path).is_dir())
    }

    pub fn text(&mut self, path: &Path) -> Option<String> {
        let path = self.resolve(path)?;
        self.noted(files::read_text(&self.root.locate(&path), FILE_LIMIT_MIB))
    }

    pub fn json(&mut self, path: &Path) -> Option<serde_json::Value> {
        let text = self.text(path)?;
        self.noted(serde_json::from_str(&text).map_err(io::Error::other))
    }

    pub fn names_in(&mut self, folder: &Path) -> Vec<String> {
        self.noted(std::fs::read_dir(self.root.locate(folder)));
        files::list(&self.root.locate(folder)).iter().map(readable_path).collect()
    }

    fn noted<T>(&mut self, result: io::Result<T>) -> Option<T> {
        let is_missing = |error: &io::Error| {
            matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
        };
        self.is_partly_unread |= result.as_ref().is_err_and(|error| !is_missing(error));
        result.ok()
    }
}
