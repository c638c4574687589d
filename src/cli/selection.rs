//! The selection options, and how their raw values become a `Selection`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::Args;
use itertools::Itertools;

use super::snapshot_file;
use super::values::{host_pid, interval, name, pid, user};
use crate::config::parse_duration;
use crate::model::{Glob, Pid, Uid, text};
use crate::os::{Backend, System};
use crate::plan::{CgroupChoice, HostPid, Selection};

pub const HEADING: &str = "Selection";
const CGROUP_MOUNTS: &str = "/sys/fs/cgroup";

#[derive(Args)]
#[command(next_help_heading = HEADING)]
pub struct SelectionArgs {
    /// Short for --server, or for --pid if it is a number
    #[arg(value_name = "NAME|PID", value_parser = name)]
    operands: Vec<Glob>,
    /// By configured name, package or binary; or glob
    #[arg(short, long, value_name = "NAME", value_parser = name)]
    server: Vec<Glob>,
    /// All but this server
    #[arg(long, value_name = "NAME", value_parser = name)]
    exclude: Vec<Glob>,
    /// By live host, or by an orphan's config
    #[arg(long, value_name = "NAME", value_parser = name)]
    host: Vec<Glob>,
    /// One host's servers; "self" is the caller's
    #[arg(long, value_name = "PID", value_parser = host_pid)]
    host_pid: Vec<HostPid>,
    /// By gateway profile, or by wrap --scope
    #[arg(long, alias = "profile", value_name = "NAME", value_parser = name)]
    scope: Vec<Glob>,
    /// The server that PID belongs to
    #[arg(short, long, value_parser = pid)]
    pid: Vec<Pid>,
    /// By owner
    #[arg(short, long, value_parser = user)]
    user: Vec<Uid>,
    /// By working directory
    #[arg(long, value_name = "DIR")]
    under: Vec<PathBuf>,
    /// By cgroup; "self" is the caller's
    #[arg(long, value_name = "PATH")]
    cgroup: Vec<PathBuf>,
    /// By age
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    older_than: Vec<Duration>,
    /// Started after that snapshot
    #[arg(long, value_name = "FILE")]
    since_snapshot: Vec<PathBuf>,
    /// No CPU use and no I/O while sampled this long
    #[arg(long, value_name = "TIME", value_parser = interval)]
    idle_for: Vec<Duration>,
    /// All but the newest N copies of each server
    #[arg(long, value_name = "N")]
    keep_newest: Vec<usize>,
}

impl SelectionArgs {
    pub fn resolve(mut self, system: &dyn System, backend: Backend) -> Result<Selection> {
        let (pids, names): (Vec<Pid>, Vec<Glob>) =
            self.operands.into_iter().map(|word| pid(word.as_str()).map_err(|_| word)).partition_result();
        ensure!(pids.is_empty() || names.is_empty(), "give names or PIDs, and not both");
        self.pid.extend(pids);
        self.server.extend(names);
        let capabilities = system.capabilities();
        ensure!(capabilities.cgroups || self.cgroup.is_empty(), "--cgroup needs the procfs back end");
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
            under: self.under.iter().map(|folder| real_folder(folder)).collect::<Result<_>>()?,
            cgroups: self.cgroup.iter().map(|path| cgroup(path)).collect::<Result<_>>()?,
            older_than: self.older_than.into_iter().min(),
            started_since_ticks: since.collect::<Result<Vec<u64>>>()?.into_iter().min(),
            idle_for: self.idle_for.into_iter().min(),
            keep_newest: self.keep_newest.into_iter().min(),
        })
    }
}

/// A job's folder may be gone while its processes are not.
fn real_folder(folder: &Path) -> Result<PathBuf> {
    let absolute = text::absolute(std::env::current_dir().ok().as_deref(), folder)
        .context("the working directory is gone, so paths must be absolute")?;
    let real =
        |existing: &Path| Some(existing.canonicalize().ok()?.join(absolute.strip_prefix(existing).ok()?));
    Ok(folder.canonicalize().ok().or_else(|| absolute.ancestors().find_map(real)).unwrap_or(absolute))
}

/// Takes a path as /proc/PID/cgroup shows it, or as it is mounted.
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
    let mut steps = below.iter();
    let controllers = match Path::new(CGROUP_MOUNTS).join("cgroup.controllers").exists() {
        true => Some(String::new()),
        false => steps
            .next()
            .map(|mount| if mount == "unified" { String::new() } else { text::readable_path(mount) }),
    };
    Ok(CgroupChoice::Path { controllers, path: Path::new("/").join(steps.as_path()) })
}
