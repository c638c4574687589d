//! The moment that a snapshot file records: how it is taken, and how it is read back.
//!
//! `snapshot` saves the moment, and `--since-snapshot` reads it to select only the servers that started later. It is a
//! count of clock ticks, with an epoch that tells one boot and PID namespace from another.

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, anyhow, bail, ensure};
use serde::Deserialize;

use crate::files::{self, Refusal};
use crate::model::text::readable_path;
use crate::os::{Backend, System};
use crate::report::json::VERSION;
use crate::report::json::snapshot::Taken;
use crate::report::layout;

const LIMIT_MIB: u64 = 256;

/// The fields of a snapshot file that `--since-snapshot` needs.
#[derive(Deserialize)]
struct SnapshotFile {
    version: u64,
    /// The moment, left unparsed since its form may depend on the version.
    #[serde(default)]
    taken: serde_json::Value,
}

/// Waits for the next clock tick, and returns that moment. Start times count whole ticks, so without the wait a process
/// from before the snapshot and one from after it could have the same start time.
pub fn take_moment(system: &dyn System, backend: Backend) -> Taken {
    let ticks = system.clock().now_ticks + 1;
    while system.clock().now_ticks < ticks {
        std::thread::sleep(Duration::from_millis(2));
    }
    Taken { time: layout::now(), backend, epoch: system.epoch(), ticks }
}

/// Returns the moment of a snapshot file, in clock ticks. Fails unless it was taken in this boot and PID namespace.
pub fn read_moment(path: &Path, system: &dyn System, backend: Backend) -> Result<u64> {
    let name = readable_path(path);
    let content =
        files::read_text(path, LIMIT_MIB).map_err(|error| anyhow!(Refusal::from(error).describe(&name)))?;
    let not_a_snapshot = |_| anyhow!("{name}: is not a snapshot file");
    let SnapshotFile { version, taken } = match serde_json::from_str(&content) {
        Err(error) if error.is_eof() => bail!("{name}: the snapshot is truncated"),
        Err(error) if error.is_syntax() => {
            bail!("{name}:{}: is not a snapshot file: it is not valid JSON", error.line())
        }
        parsed => parsed.map_err(not_a_snapshot)?,
    };
    ensure!(version <= VERSION, "{name}: the snapshot has version {version}, which needs a newer mcpreap");
    let mut taken = Taken::deserialize(taken).map_err(not_a_snapshot)?;
    // An earlier release uses the portable back end on macOS. Its snapshots have libproc's clock, but in seconds.
    if (taken.backend, backend) == (Backend::Portable, Backend::Libproc) {
        taken.backend = backend;
        taken.ticks = taken.ticks.saturating_mul(system.clock().ticks_per_second);
    }
    ensure!(taken.backend == backend, "{name}: the snapshot was taken with another --backend");
    let is_from_here = taken.epoch == system.epoch() && taken.ticks <= system.clock().now_ticks + 1;
    ensure!(is_from_here, "{name}: the snapshot is from another boot, machine or PID namespace");
    Ok(taken.ticks)
}
