//! Reads the file in which a host records the servers that it has started. The format is that of Hermes's ledger.
//!
//! Hermes is a host, and its ledger is a JSON list with a row for each child. A process that has a row's PID and start
//! time is a certain server, whatever its command line.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

use super::document::{self, Syntax};
use super::origin::Origin;
use super::store::author_of;
use crate::config::Rules;
use crate::files::{Refusal, RegularFile, SafePath};
use crate::model::text::readable_path;
use crate::model::{Pid, ProcessId, Uid};
use crate::os::System;

const LIMIT_MIB: u64 = 4;
/// The `purpose` of a row that is about an MCP server.
const SERVERS_PURPOSE: &str = "mcp-helper";

/// A process that a ledger lists as a server.
#[derive(Debug)]
pub struct Recorded {
    pub process: ProcessId,
    /// The user who wrote the ledger. The row counts only for that user's process, so that a forged row cannot get
    /// another user's process ended.
    pub author: Uid,
    pub host: String,
}

#[derive(Deserialize)]
struct LedgerRow {
    pid: Pid,
    purpose: String,
    boot_id: String,
    /// When the process started, in seconds since the boot.
    boot_start: f64,
}

/// Returns the servers of this boot in the ledger beside a host's config. The error is the text of a warning.
///
/// A row that has only a wall-clock time cannot identify a process, and is left out.
pub fn read(origin: &Origin, system: &dyn System, rules: &Rules) -> Result<Vec<Recorded>, String> {
    let Some((host, path)) = find_ledger(origin, rules) else { return Ok(Vec::new()) };
    let (author, rows) = rows_in(&path).map_err(|refusal| refusal.describe(&readable_path(&path)))?;
    // The first word of the epoch identifies the boot.
    let epoch = system.epoch();
    let clock = system.clock();
    let mut recorded = Vec::new();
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

/// Returns the host's name and the ledger's path, if there is a ledger beside this config.
fn find_ledger<'a>(origin: &'a Origin, rules: &Rules) -> Option<(&'a String, PathBuf)> {
    let ledger_of =
        |host: &str| rules.rows_of_host(host).find_map(|row| row.profiles.as_ref()?.ledger.clone());
    let (host, name) = origin.hosts.iter().find_map(|host| Some((host, ledger_of(host)?)))?;
    let path = origin.path()?.with_file_name(name);
    path.exists().then_some((host, path))
}

/// Returns the ledger's author and its content. If another user's symbolic link leads to the ledger, that user counts
/// as the author.
fn rows_in(path: &Path) -> Result<(Uid, Value), Refusal> {
    let safe_path = SafePath::to(path)?;
    let file = RegularFile::open(&safe_path)?;
    let author = safe_path.link_owners.first().copied().unwrap_or_else(|| author_of(&file.metadata));
    Ok((author, document::parse(file.text(LIMIT_MIB)?, Syntax::Json, &[])?))
}
