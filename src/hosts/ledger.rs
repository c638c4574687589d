//! A host's own record of the servers that it has started.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

use super::document::{self, Syntax};
use super::origin::Origin;
use crate::config::Rules;
use crate::files::{Refusal, RegularFile, Route};
use crate::model::text::readable_path;
use crate::model::{Pid, ProcessId, Uid};
use crate::os::System;

const LIMIT_MIB: u64 = 4;
const SERVERS_PURPOSE: &str = "mcp-helper";

#[derive(Debug)]
pub struct Recorded {
    pub process: ProcessId,
    /// A file that one user can write must not condemn another's process.
    pub author: Uid,
    pub host: String,
}

#[derive(Deserialize)]
struct LedgerRow {
    pid: Pid,
    purpose: String,
    boot_id: String,
    /// In seconds since the boot.
    boot_start: f64,
}

/// From the ledger beside a host's config. A row that has only a wall-clock time names no process for certain.
/// The error is a warning.
pub fn read(origin: &Origin, system: &dyn System, rules: &Rules) -> Result<Vec<Recorded>, String> {
    let Some((host, path)) = place(origin, rules) else { return Ok(Vec::new()) };
    let (author, rows) = rows_in(&path).map_err(|refusal| refusal.describe(&readable_path(&path)))?;
    let (epoch, clock, mut recorded) = (system.epoch(), system.clock(), Vec::new());
    for row in rows.as_array().into_iter().flatten().filter_map(|row| LedgerRow::deserialize(row).ok()) {
        if row.purpose == SERVERS_PURPOSE && epoch.split(' ').next() == Some(&row.boot_id) {
            let start_ticks = (row.boot_start * clock.ticks_per_second as f64).round() as u64;
            recorded.push(Recorded {
                process: ProcessId { pid: row.pid, start_ticks },
                author,
                host: host.clone(),
            });
        }
    }
    Ok(recorded)
}

fn place<'a>(origin: &'a Origin, rules: &Rules) -> Option<(&'a String, PathBuf)> {
    let (host, name) = origin
        .hosts
        .iter()
        .find_map(|host| Some((host, rules.host(host)?.profiles.as_ref()?.ledger.as_ref()?)))?;
    let path = origin.path()?.with_file_name(name);
    path.exists().then_some((host, path))
}

/// Whoever made a link to a ledger counts as its author.
fn rows_in(path: &Path) -> Result<(Uid, Value), Refusal> {
    let route = Route::to(path)?;
    let file = RegularFile::open(&route)?;
    let author = route.guides.first().copied().unwrap_or(file.metadata.uid());
    Ok((author, document::parse(file.text(LIMIT_MIB)?, Syntax::Json, &[])?))
}
