//! Parses each config file once, however many hosts read it and however often `watch` looks.

use std::collections::HashMap;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use serde_json::Value;

use super::document::{self, Syntax};
use crate::files::{Refusal, RegularFile, Route};
use crate::model::Uid;

type Parsed = Result<Arc<Value>, Refusal>;
/// Device, inode, size, time of change, and the syntax that its name implies: another stamp is another content.
type Stamp = (u64, u64, u64, i64, i64, Syntax);

#[derive(Default)]
pub struct Store(Mutex<Generations>);

#[derive(Default)]
struct Generations {
    in_use: HashMap<Stamp, Arc<OnceLock<Parsed>>>,
    earlier: HashMap<Stamp, Arc<OnceLock<Parsed>>>,
}

impl Store {
    /// Forgets the files that were not asked for since the previous call.
    pub fn begin_round(&self) {
        let mut files = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        files.earlier = std::mem::take(&mut files.in_use);
    }

    fn document(&self, opened: &RegularFile, syntax: Syntax, keys: &[String]) -> Parsed {
        let file = &opened.metadata;
        let stamp = (file.dev(), file.ino(), file.size(), file.ctime(), file.ctime_nsec(), syntax);
        let slot = {
            let mut files = self.0.lock().unwrap_or_else(PoisonError::into_inner);
            let earlier = files.earlier.remove(&stamp);
            files.in_use.entry(stamp).or_insert_with(|| earlier.unwrap_or_default()).clone()
        };
        slot.get_or_init(|| document::parse(opened.text(syntax.limit_mib())?, syntax, keys).map(Arc::new))
            .clone()
    }
}

/// Opened before the store is asked, so that a link cannot fetch what was read for another user.
pub struct ConfigFile {
    opened: io::Result<RegularFile>,
    syntax: Syntax,
    /// `None` if no regular file is there.
    pub author: Option<Uid>,
}

impl ConfigFile {
    /// `includer` wrote the file that names this one.
    pub fn open(path: &Path, includer: Option<Uid>) -> Self {
        let opened = Route::named_by(includer, path).and_then(|route| RegularFile::open(&route));
        let author = match &opened {
            Ok(file) => Some(file.metadata.uid()),
            Err(_) => path.metadata().ok().filter(|file| file.is_file()).map(|file| file.uid()),
        };
        Self { opened, syntax: Syntax::of(path), author }
    }

    pub fn is_empty(&self) -> bool {
        self.opened.as_ref().is_ok_and(|file| file.metadata.len() == 0)
    }

    pub fn document(self, store: &Store, keys: &[String]) -> Parsed {
        store.document(&self.opened?, self.syntax, keys)
    }
}
