//! Parses each of a program's files once, however many processes use it and however often `watch` scans.
//!
//! Only an open file can be looked up. The caller has therefore passed every check on who may read it,
//! and one user's link cannot fetch what was parsed for another user.

use std::any::Any;
use std::collections::HashMap;
use std::io;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, SystemTime};

use super::lines::Dialect;
use crate::files::{FileVersion, RegularFile};

/// The coarsest resolution of a file system's timestamps. Two writes that close together may leave the same times.
const TIMESTAMP_STEP: Duration = Duration::from_secs(2);

/// What a file is parsed as. Each format has one parser.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FileFormat {
    Source(Dialect),
    PackageJson,
    ConsoleScript,
    /// A Windows executable that starts a console script, or that script.
    ConsoleExecutable,
    /// Python's `.pth`.
    PathFile,
    WheelEntryPoints,
    WheelMetadata,
    GoBinary,
    DotnetDeps,
}

struct ParsedFile {
    /// The parsed content. `None` if the file could not be read or parsed.
    value: Option<Arc<dyn Any + Send + Sync>>,
    /// A later scan that finds the same `FileVersion` would get the same value.
    is_reusable: bool,
}

#[derive(Default)]
struct CacheEntry {
    /// The first thread that asks fills it, and the others wait for that one.
    parsed: Arc<OnceLock<ParsedFile>>,
    used_in_this_scan: bool,
    /// A full scan is one that reads every process.
    used_in_last_full_scan: bool,
}

/// The parsed files of living processes. A parser's result depends on the rules, so changed rules need a new cache.
pub struct FileCache {
    entries: Mutex<HashMap<(FileVersion, FileFormat), CacheEntry>>,
    clock: fn() -> SystemTime,
    /// How often a parser has been called.
    #[cfg(test)]
    pub parses: std::sync::atomic::AtomicUsize,
}

impl Default for FileCache {
    fn default() -> Self {
        Self {
            entries: Mutex::default(),
            clock: SystemTime::now,
            #[cfg(test)]
            parses: 0.into(),
        }
    }
}

impl FileCache {
    /// What `parse` makes of the file, or `None` if it fails. `parse` is called only if the file is not in the cache.
    pub(super) fn get_or_parse<T: Any + Send + Sync>(
        &self,
        file: &RegularFile,
        format: FileFormat,
        parse: impl FnOnce(&RegularFile) -> io::Result<T>,
    ) -> Option<Arc<T>> {
        let Ok(version) = FileVersion::of(file) else { return parse(file).ok().map(Arc::new) };
        let slot = {
            let mut entries = self.entries();
            let entry = entries.entry((version, format)).or_default();
            entry.used_in_this_scan = true;
            entry.parsed.clone()
        };
        // The map is not locked during the read: a file on a dead mount must not block the reads of other files.
        let parsed = slot.get_or_init(|| {
            #[cfg(test)]
            self.parses.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
            let is_old_enough = self.would_a_write_show(&version);
            match parse(file) {
                Ok(value) => ParsedFile { value: Some(Arc::new(value)), is_reusable: is_old_enough },
                // A failed system call may succeed next time. Bad content stays bad.
                Err(error) => {
                    ParsedFile { value: None, is_reusable: is_old_enough && error.raw_os_error().is_none() }
                }
            }
        });
        parsed.value.clone()?.downcast().ok()
    }

    /// Ends a scan of every process: drops the files that none of them needed.
    pub fn end_full_scan(&self) {
        for entry in self.entries().values_mut() {
            entry.used_in_last_full_scan = entry.used_in_this_scan;
        }
        self.end_partial_scan();
    }

    /// Ends a scan of some processes. The files of the others stay until the next full scan.
    pub fn end_partial_scan(&self) {
        let mut entries = self.entries();
        entries.retain(|_, entry| {
            let is_needed = std::mem::take(&mut entry.used_in_this_scan) || entry.used_in_last_full_scan;
            is_needed && entry.parsed.get().is_some_and(|parsed| parsed.is_reusable)
        });
        entries.shrink_to_fit();
    }

    /// Whether the file's last change is so long ago that another would give it a later time.
    fn would_a_write_show(&self, file: &FileVersion) -> bool {
        let now = (self.clock)().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        now.saturating_sub(file.changed) > TIMESTAMP_STEP
    }

    fn entries(&self) -> MutexGuard<'_, HashMap<(FileVersion, FileFormat), CacheEntry>> {
        self.entries.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::Path;
    use std::sync::Barrier;
    use std::sync::atomic::Ordering;

    use super::*;
    use crate::files::SafePath;

    /// A cache, and a folder of files for it.
    struct CachedFolder {
        cache: FileCache,
        folder: tempfile::TempDir,
    }

    impl CachedFolder {
        fn with_clock(clock: fn() -> SystemTime) -> Self {
            let cache = FileCache { clock, ..FileCache::default() };
            Self { cache, folder: tempfile::tempdir().unwrap() }
        }

        /// To this cache, every file was written an hour ago.
        fn new() -> Self {
            Self::with_clock(|| SystemTime::now() + Duration::from_secs(3600))
        }

        fn write(&self, name: &str, content: &str) {
            fs::write(self.folder.path().join(name), content).unwrap();
        }

        fn open(&self, name: impl AsRef<Path>) -> RegularFile {
            RegularFile::open(&SafePath::to(&self.folder.path().join(name)).unwrap()).unwrap()
        }

        fn read(&self, name: &str) -> Option<String> {
            let text = self.cache.get_or_parse(&self.open(name), FileFormat::PathFile, |file| file.text(1));
            text.as_deref().cloned()
        }

        fn parses(&self) -> usize {
            self.cache.parses.load(Ordering::Relaxed)
        }
    }

    #[test]
    fn a_file_is_parsed_once_for_all_threads_names_and_scans() {
        let files = CachedFolder::new();
        files.write("a", "text");
        files.write("binary", "\0");
        fs::hard_link(files.folder.path().join("a"), files.folder.path().join("b")).unwrap();
        let start = Barrier::new(16);
        for _ in 0..3 {
            std::thread::scope(|scope| {
                for name in ["a", "b"].repeat(8) {
                    let (files, start) = (&files, &start);
                    scope.spawn(move || {
                        start.wait();
                        assert_eq!(files.read(name).unwrap(), "text");
                        assert_eq!(files.read("binary"), None);
                    });
                }
            });
            files.cache.end_full_scan();
        }
        assert_eq!(files.parses(), 2);
    }

    #[test]
    fn a_file_that_was_rewritten_or_replaced_is_parsed_anew() {
        let files = CachedFolder::new();
        files.write("a", "old");
        assert_eq!(files.read("a").unwrap(), "old");
        let changed = || FileVersion::of(&files.open("a")).unwrap().changed;
        let (before, modified) = (changed(), files.open("a").metadata.modified().unwrap());
        // The same size and time of modification, as after `cp -p`.
        while changed() == before {
            files.write("a", "new");
            let file = fs::File::options().write(true).open(files.folder.path().join("a")).unwrap();
            file.set_modified(modified).unwrap();
        }
        files.cache.end_full_scan();
        assert_eq!(files.read("a").unwrap(), "new");
        files.write("b", "two");
        fs::rename(files.folder.path().join("b"), files.folder.path().join("a")).unwrap();
        assert_eq!(files.read("a").unwrap(), "two");
    }

    #[test]
    fn a_file_that_has_just_changed_is_kept_for_one_scan_only() {
        let files = CachedFolder::with_clock(|| SystemTime::UNIX_EPOCH);
        files.write("a", "text");
        for scan in 1..=3 {
            assert_eq!(files.read("a"), files.read("a"));
            assert_eq!(files.parses(), scan);
            files.cache.end_full_scan();
        }
    }

    #[test]
    fn a_failed_read_is_tried_again_in_the_next_scan() {
        let files = CachedFolder::new();
        files.write("a", "text");
        let fail = |_: &RegularFile| Err::<String, _>(io::Error::from_raw_os_error(5));
        assert_eq!(files.cache.get_or_parse(&files.open("a"), FileFormat::PathFile, fail), None);
        files.cache.end_full_scan();
        assert_eq!(files.read("a").unwrap(), "text");
    }

    #[test]
    fn only_the_files_of_the_last_full_scan_and_of_the_last_scan_stay() {
        let files = CachedFolder::new();
        files.write("lasting", "");
        for round in 0..20 {
            let (seen_in_full, seen_in_part) = (format!("full{round}"), format!("part{round}"));
            files.write(&seen_in_full, "");
            files.write(&seen_in_part, "");
            files.read("lasting");
            files.read(&seen_in_full);
            files.cache.end_full_scan();
            assert_eq!(files.cache.entries().len(), 2);
            files.read(&seen_in_part);
            files.cache.end_partial_scan();
            assert_eq!(files.cache.entries().len(), 3);
            files.cache.end_partial_scan();
            assert_eq!(files.cache.entries().len(), 2);
        }
        assert_eq!(files.parses(), 1 + 2 * 20);
        files.cache.end_full_scan();
        assert!(files.cache.entries().is_empty());
    }
}
