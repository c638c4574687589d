//! The selection options, and how their raw values become a `Selection`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::Args;
use itertools::Itertools;

use super::snapshot_file;
use super::values::{excluded_name, host_pid, interval, name, path, pid, user};
use crate::config::parse_duration;
use crate::files::real_path;
use crate::model::{Glob, Pid, Uid, text};
use crate::os::{Backend, IS_WINDOWS, System};
use crate::plan::{CgroupChoice, HostPid, Selection};

/// The heading of these options in `--help`. `parse` also recognises the options by it.
pub const HEADING: &str = "Selection";
const CGROUP_MOUNTS: &str = "/sys/fs/cgroup";

/// The options that choose servers, as they were given.
#[derive(Args)]
#[command(next_help_heading = HEADING)]
pub struct SelectionArgs {
    /// Select by server name, or by PID if a number
    #[arg(value_name = "NAME|PID", value_parser = name)]
    operands: Vec<Glob>,
    /// Select by name, package or binary; globs work
    #[arg(short, long, value_name = "NAME", value_parser = name)]
    server: Vec<Glob>,
    /// Leave out the server with this name or glob
    #[arg(long, value_name = "NAME", value_parser = excluded_name)]
    exclude: Vec<Glob>,
    /// Select by live host, or by an orphan's config
    #[arg(long, value_name = "NAME", value_parser = name)]
    host: Vec<Glob>,
    /// Select by host's PID; "self" is your own host
    #[arg(long, value_name = "PID", value_parser = host_pid)]
    host_pid: Vec<HostPid>,
    /// Select by gateway profile, or by wrap --scope
    #[arg(long, alias = "profile", value_name = "NAME", value_parser = name)]
    scope: Vec<Glob>,
    /// Select the server that PID belongs to
    #[arg(short, long, value_parser = pid)]
    pid: Vec<Pid>,
    /// Select the servers that USER owns
    #[arg(short, long, value_parser = user)]
    user: Vec<Uid>,
    /// Select servers that work in or below DIR
    #[arg(long, value_name = "DIR", value_parser = path())]
    under: Vec<PathBuf>,
    /// Select by Linux cgroup; "self" is your own
    #[arg(long, value_name = "PATH")]
    cgroup: Vec<PathBuf>,
    /// Select servers that are older than TIME
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    older_than: Vec<Duration>,
    /// Select servers started after snapshot FILE
    #[arg(long, value_name = "FILE", value_parser = path())]
    since_snapshot: Vec<PathBuf>,
    /// Wait TIME, and select servers that stayed idle
    #[arg(long, value_name = "TIME", value_parser = interval)]
    idle_for: Vec<Duration>,
    /// Select all but each server's newest N copies
    #[arg(long, value_name = "N")]
    keep_newest: Vec<usize>,
}

impl SelectionArgs {
    /// Checks the options against what the back end can do, and resolves their paths and snapshot files. If a
    /// limit such as `--older-than` is repeated, the value that selects the most servers applies.
    pub fn resolve(mut self, system: &dyn System, backend: Backend) -> Result<Selection> {
        let (pids, names): (Vec<Pid>, Vec<Glob>) =
            self.operands.into_iter().map(|word| pid(word.as_str()).map_err(|_| word)).partition_result();
        ensure!(pids.is_empty() || names.is_empty(), "give names or PIDs, and not both");
        self.pid.extend(pids);
        self.server.extend(names);
        let capabilities = system.capabilities();
        ensure!(
            capabilities.cgroups || self.cgroup.is_empty(),
            "--cgroup needs the procfs back end, since only Linux has cgroups"
        );
        ensure!(capabilities.run_times || self.idle_for.is_empty(), "--idle-for needs the procfs back end");
        let since = self.since_snapshot.iter().map(|path| snapshot_file::read_moment(path, system, backend));
        Ok(Selection {
            servers: self.server,
            excluded: self.exclude,
            hosts: self.host,
            host_pids: self.host_pid,
            scopes: self.scope,
            pids: self.pid,
            users: self.user,
            under: self.under.iter().map(|folder| spellings(folder)).flatten_ok().collect::<Result<_>>()?,
            cgroups: self.cgroup.iter().map(|path| cgroup(path)).collect::<Result<_>>()?,
            older_than: self.older_than.into_iter().min(),
            started_since_ticks: since.collect::<Result<Vec<u64>>>()?.into_iter().min(),
            idle_for: self.idle_for.into_iter().min(),
            keep_newest: self.keep_newest.into_iter().min(),
        })
    }
}

/// Returns the forms in which the folder may appear as a process's working directory. Unix reports the real path.
/// Windows reports the path that the process was given, which may have a junction or a short name such as `RUNNER~1`.
fn spellings(folder: &Path) -> Result<Vec<PathBuf>> {
    let as_given = std::path::absolute(folder).ok().filter(|_| IS_WINDOWS);
    Ok([real_folder(folder)?].into_iter().chain(as_given).dedup().collect())
}

/// Returns the folder with its symbolic links followed, as far as it still exists. A job's folder may be gone before
/// its processes.
fn real_folder(folder: &Path) -> Result<PathBuf> {
    let absolute = text::absolute(std::env::current_dir().ok().as_deref(), folder)
        .context("the working directory is gone, so paths must be absolute")?;
    let real = |existing: &Path| Some(real_path(existing).ok()?.join(absolute.strip_prefix(existing).ok()?));
    Ok(real_path(folder).ok().or_else(|| absolute.ancestors().find_map(real)).unwrap_or(absolute))
}

/// Parses a value of `--cgroup`: `self`, a path as /proc/PID/cgroup shows it (`/user.slice`), or a path as it is
/// mounted (`/sys/fs/cgroup/user.slice`).
fn cgroup(given: &Path) -> Result<CgroupChoice> {
    if given == Path::new("self") {
        return Ok(CgroupChoice::Own);
    }
    // Read as a cgroup's own path, `.` would be the root and select everything.
    let is_from_here = given.starts_with(".") || given.starts_with("..");
    let path = real_folder(&if is_from_here { given.to_owned() } else { Path::new("/").join(given) })?;
    let Ok(below) = path.strip_prefix(CGROUP_MOUNTS) else {
        ensure!(!is_from_here, "--cgroup {}: that is not below {CGROUP_MOUNTS}", given.display());
        return Ok(CgroupChoice::Path { controllers: None, path: Path::new("/").join(given) });
    };
    let mut parts = below.iter();
    // With cgroup v1, the first path component names the hierarchy. The v2 hierarchy has an empty list of controllers.
    let controllers = if Path::new(CGROUP_MOUNTS).join("cgroup.controllers").exists() {
        Some(String::new())
    } else {
        parts.next().map(|mount| if mount == "unified" { String::new() } else { text::readable_path(mount) })
    };
    Ok(CgroupChoice::Path { controllers, path: Path::new("/").join(parts.as_path()) })
}
