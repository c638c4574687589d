//! Reads one program's files within bounds, and notes whether any of them could not be read.
//!
//! A real path is an absolute one with all symbolic links followed, as the program's process would see it.

use std::any::Any;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::cache::{FileCache, FileFormat};
use crate::config::EntryScript;
use crate::files::{self, RegularFile, Resolver, Root};
use crate::model::text::readable_path;

const FILE_LIMIT_MIB: u64 = 2;

/// Access to the files of one program, as its process sees them.
pub struct OwnFiles<'a> {
    pub rules: &'a EntryScript,
    root: &'a Root,
    cache: &'a FileCache,
    resolver: Resolver<'a>,
    /// A file is there and could not be read, so it may hold a reason to spare. A missing file hides nothing.
    pub is_partly_unread: bool,
}

impl<'a> OwnFiles<'a> {
    pub fn new(root: &'a Root, cache: &'a FileCache, rules: &'a EntryScript) -> Self {
        Self { rules, root, cache, resolver: Resolver::new(root), is_partly_unread: false }
    }

    /// The real path, with all links followed, of whatever is at `path`.
    pub fn resolve(&mut self, path: &Path) -> Option<PathBuf> {
        self.resolve_in(Path::new("/"), path)
    }

    /// As `resolve`, for a path that starts in a folder whose real path is known.
    pub fn resolve_in(&mut self, real_folder: &Path, path: impl AsRef<Path>) -> Option<PathBuf> {
        let resolved = self.resolver.resolve(real_folder, path.as_ref());
        self.note_failure(resolved)
    }

    /// As `resolve_in`, but `None` for a folder.
    pub fn file_in(&mut self, real_folder: &Path, path: impl AsRef<Path>) -> Option<PathBuf> {
        self.resolve_in(real_folder, path).filter(|found| !self.is_folder(found))
    }

    pub fn is_folder(&self, real_path: &Path) -> bool {
        self.root.locate(real_path).is_dir()
    }

    /// Whether so many paths have been looked up that all further ones fail.
    pub fn is_exhausted(&self) -> bool {
        self.resolver.is_exhausted()
    }

    /// The names in a folder. Empty if it cannot be listed.
    pub fn names_in(&mut self, real_folder: &Path) -> Vec<String> {
        let names = self.note_failure(files::list(&self.root.locate(real_folder)));
        names.iter().flatten().map(readable_path).collect()
    }

    /// What `parse` makes of a text file. `parse` is called only if the cache does not have the file.
    pub fn parse_text<T: Any + Send + Sync>(
        &mut self,
        real_path: &Path,
        format: FileFormat,
        parse: impl FnOnce(&str) -> io::Result<T>,
    ) -> Option<Arc<T>> {
        let file = self.note_failure(self.open(real_path))?;
        let parsed = self.cache.get_or_parse(&file, format, |file| parse(&file.text(FILE_LIMIT_MIB)?));
        self.is_partly_unread |= parsed.is_none();
        parsed
    }

    /// As `parse_text`, for an executable. A failure to read it does not set `is_partly_unread`.
    pub fn parse_binary<T: Any + Send + Sync>(
        &self,
        real_path: &Path,
        format: FileFormat,
        parse: impl FnOnce(&RegularFile) -> io::Result<T>,
    ) -> Option<Arc<T>> {
        self.cache.get_or_parse(&self.open(real_path).ok()?, format, parse)
    }

    fn open(&self, real_path: &Path) -> io::Result<RegularFile> {
        RegularFile::open(&self.resolver.safe_path(real_path)?)
    }

    /// Returns the value. Any error but that of a missing file sets `is_partly_unread`.
    fn note_failure<T>(&mut self, result: io::Result<T>) -> Option<T> {
        if let Err(error) = &result {
            let is_missing = matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory);
            self.is_partly_unread |= !is_missing;
        }
        result.ok()
    }
}
