//! A host's own record of the servers that it has started.

use std::os::unix::fs::MetadataExt;

use serde::Deserialize;

use super::origin::Origin;
use crate::config::Rules;
use crate::files;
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
pub fn read(origin: &Origin, system: &dyn System, rules: &Rules) -> Option<Vec<Recorded>> {
    let (host, name) = origin
        .hosts
        .iter()
        .find_map(|host| Some((host, rules.host(host)?.profiles.as_ref()?.ledger.as_ref()?)))?;
    let path = origin.path()?.with_file_name(name);
    let author = path.symlink_metadata().ok()?.uid();
    let rows: Vec<serde_json::Value> =
        serde_json::from_str(&files::read_text(&path, LIMIT_MIB).ok()?).ok()?;
    let (epoch, clock, mut recorded) = (system.epoch(), system.clock(), Vec::new());
    for row in rows.into_iter().filter_map(|row| LedgerRow::deserialize(row).ok()) {
        if row.purpose == SERVERS_PURPOSE && epoch.split(' ').next() == Some(&row.boot_id) {
            let start_ticks = (row.boot_start * clock.ticks_per_second as f64).round() as u64;
            recorded.push(Recorded {
                process: ProcessId { pid: row.pid, start_ticks },
                author,
                host: host.clone(),
            });
        }
    }
    Some(recorded)
}
