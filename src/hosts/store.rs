//! Parses each config file once, however many hosts read it and however many scans `watch` makes.

use std::collections::HashMap;
use std::fs::Metadata;
use std::io;
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use serde_json::Value;

use super::document::{self, Syntax};
use crate::files::{self, FileVersion, Refusal, RegularFile, SafePath};
use crate::model::Uid;
use crate::os::users;

type Parsed = Result<Arc<Value>, Refusal>;

/// The cache's key: the version of a file, and the syntax that its name implies.
type Stamp = (FileVersion, Syntax);

/// A cache of parsed files, which threads can share.
#[derive(Default)]
pub struct Store(Mutex<Generations>);

/// The cached files. Those of the previous scan start in `earlier`, and move to `in_use` when this scan asks for them.
#[derive(Default)]
struct Generations {
    in_use: HashMap<Stamp, Arc<OnceLock<Parsed>>>,
    earlier: HashMap<Stamp, Arc<OnceLock<Parsed>>>,
}

impl Store {
    /// Starts a scan, and forgets the files that the previous scan did not ask for.
    pub fn begin_round(&self) {
        let mut files = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        files.earlier = std::mem::take(&mut files.in_use);
    }

    /// Returns the file's document, and parses it unless it is in the cache.
    fn document(&self, file: &RegularFile, syntax: Syntax, keys: &[String]) -> Parsed {
        let stamp = (FileVersion::of(file)?, syntax);
        let slot = {
            let mut files = self.0.lock().unwrap_or_else(PoisonError::into_inner);
            let earlier = files.earlier.remove(&stamp);
            files.in_use.entry(stamp).or_insert_with(|| earlier.unwrap_or_default()).clone()
        };
        slot.get_or_init(|| document::parse(file.text(syntax.limit_mib())?, syntax, keys).map(Arc::new))
            .clone()
    }
}

/// Returns the file's owner. On Windows, where the metadata has none, returns mcpreap's own user.
pub fn author_of(file: &Metadata) -> Uid {
    files::owner_of(file).unwrap_or_else(users::own_uid)
}

/// An open config file, or the error in opening it.
///
/// The file is opened even if it is cached, because opening checks the owners of symbolic links. Otherwise one user's
/// link could reach a document that was cached for another user.
pub struct ConfigFile {
    file: io::Result<RegularFile>,
    syntax: Syntax,
    /// The file's owner, or `None` if no regular file is there.
    pub author: Option<Uid>,
}

impl ConfigFile {
    /// Opens the file. `includer` is the owner of the file that names this one, if any does.
    pub fn open(path: &Path, includer: Option<Uid>) -> Self {
        let file = SafePath::named_by(includer, path).and_then(|safe_path| RegularFile::open(&safe_path));
        let author = match &file {
            Ok(file) => Some(author_of(&file.metadata)),
            Err(_) => path.metadata().ok().filter(|file| file.is_file()).map(|file| author_of(&file)),
        };
        Self { file, syntax: Syntax::of(path), author }
    }

    pub fn is_empty(&self) -> bool {
        self.file.as_ref().is_ok_and(|file| file.metadata.len() == 0)
    }

    pub fn document(self, store: &Store, keys: &[String]) -> Parsed {
        store.document(&self.file?, self.syntax, keys)
    }
}
