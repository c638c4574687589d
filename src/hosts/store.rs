//! Parses each config file once, however many hosts read it and however often `watch` looks.

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use serde_json::Value;

use super::document;
use crate::files::Refusal;

type Parsed = Result<Arc<Value>, Refusal>;
/// Device, inode, size and time of change: another stamp is another content.
type Stamp = (u64, u64, u64, i64, i64);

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

    pub fn document(&self, path: &Path, keys: &[&str]) -> Parsed {
        let file = path.metadata()?;
        let stamp = (file.dev(), file.ino(), file.size(), file.ctime(), file.ctime_nsec());
        let slot = {
            let mut files = self.0.lock().unwrap_or_else(PoisonError::into_inner);
            let earlier = files.earlier.remove(&stamp);
            files.in_use.entry(stamp).or_insert_with(|| earlier.unwrap_or_default()).clone()
        };
        slot.get_or_init(|| document::read(path, keys).map(Arc::new)).clone()
    }
}
