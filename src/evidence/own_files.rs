//! Bounded reads of one program's files, which remember whether anything was kept from them.

use std::io;
use std::path::{Path, PathBuf};

use crate::files::{self, RegularFile, Root};
use crate::model::Uid;
use crate::model::text::readable_path;

const FILE_LIMIT_MIB: u64 = 2;

pub struct OwnFiles<'a> {
    root: &'a Root,
    /// The other users whose links have led to these files. Root reads no more than they could.
    guides: Vec<Uid>,
    /// A file that is not there hides nothing. One that cannot be read may hold a reason to spare.
    pub is_partly_unread: bool,
}

impl<'a> OwnFiles<'a> {
    pub fn new(root: &'a Root) -> Self {
        Self { root, guides: Vec::new(), is_partly_unread: false }
    }

    pub fn resolve(&mut self, path: &Path) -> Option<PathBuf> {
        let resolved = self.root.resolve(path, &mut self.guides);
        self.noted(resolved)
    }

    /// With links followed, if it is there and is no folder.
    pub fn file(&mut self, path: &Path) -> Option<PathBuf> {
        self.resolve(path).filter(|path| !self.root.locate(path).is_dir())
    }

    pub fn text(&mut self, path: &Path) -> Option<String> {
        let path = self.resolve(path)?;
        self.noted(self.open(&path).and_then(|file| file.text(FILE_LIMIT_MIB)))
    }

    pub fn open(&self, resolved: &Path) -> io::Result<RegularFile> {
        RegularFile::open(&self.root.route(resolved, &self.guides)?)
    }

    pub fn json(&mut self, path: &Path) -> Option<serde_json::Value> {
        let text = self.text(path)?;
        self.noted(serde_json::from_str(&text).map_err(io::Error::other))
    }

    pub fn names_in(&mut self, folder: &Path) -> Vec<String> {
        self.noted(files::list(&self.root.locate(folder))).iter().flatten().map(readable_path).collect()
    }

    fn noted<T>(&mut self, result: io::Result<T>) -> Option<T> {
        let is_missing = |error: &io::Error| {
            matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
        };
        self.is_partly_unread |= result.as_ref().is_err_and(|error| !is_missing(error));
        result.ok()
    }
}
