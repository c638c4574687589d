//! Picks the servers that the selection options mean. A server must fit every option, and any one value of each.
//!
//! Being selected ends nothing: `decide` is then asked about each selected server. A server's scopes are the `--scope`
//! that its `wrap` was given, or else the profiles (named setups) of a gateway that it may belong to.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use bstr::ByteSlice;
use itertools::Itertools;

use super::idle::BusyServer;
use super::own_host::own_host;
use crate::model::{Cgroup, Exit, Failure, Glob, Pid, ProcessId, Uid, any_matches, paths, text};
use crate::survey::{Extras, Request, Snapshot};
use crate::verdict::{Server, State, Verdicts, is_reparented};

/// The selection options. An empty list leaves every server in.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub servers: Vec<Glob>,
    pub excluded: Vec<Glob>,
    pub hosts: Vec<Glob>,
    pub host_pids: Vec<HostPid>,
    pub scopes: Vec<Glob>,
    pub pids: Vec<Pid>,
    pub users: Vec<Uid>,
    pub under: Vec<PathBuf>,
    pub cgroups: Vec<CgroupChoice>,
    pub older_than: Option<Duration>,
    /// The earliest start time that is selected, in the unit of `ProcessId::start_ticks`.
    pub started_since_ticks: Option<u64>,
    pub idle_for: Option<Duration>,
    pub keep_newest: Option<usize>,
}

/// A value of `--host-pid`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HostPid {
    /// The host whose session the caller runs in.
    Own,
    Given(Pid),
}

/// A value of `--cgroup`.
#[derive(Clone, Debug)]
pub enum CgroupChoice {
    /// The cgroup of this mcpreap process.
    Own,
    /// A cgroup's path, with its controllers if the path was given below a mount of one hierarchy.
    Path { controllers: Option<String>, path: PathBuf },
}

/// The servers that a selection has picked.
#[derive(Debug, Default)]
pub struct Selected {
    pub servers: Vec<Arc<Server>>,
    /// The number of servers that are left out only because they are another user's.
    pub uninspected: usize,
    /// The servers that are left out only because they were not idle. `apply` leaves this empty.
    pub busy: Vec<BusyServer>,
}

impl Selection {
    /// Whether the selection is narrower than "every server", which `--include-active` and `--include-services`
    /// require. `--exclude`, `--keep-newest 0` and `--older-than 0` do not count.
    pub fn narrows(&self) -> bool {
        !self.servers.is_empty()
            || !self.hosts.is_empty()
            || !self.host_pids.is_empty()
            || !self.scopes.is_empty()
            || !self.pids.is_empty()
            || !self.users.is_empty()
            || !self.under.is_empty()
            || !self.cgroups.is_empty()
            || self.idle_for.is_some()
            || self.older_than.is_some_and(|age| !age.is_zero())
            || self.started_since_ticks.is_some()
            || self.keep_newest.is_some_and(|count| count > 0)
    }

    /// What a scan has to read so that this selection can be applied.
    pub fn request(&self) -> Request {
        let hosts = self
            .host_pids
            .iter()
            .filter_map(|host| if let HostPid::Given(pid) = host { Some(pid) } else { None });
        let extras = Extras {
            cgroups: !self.cgroups.is_empty(),
            run_times: self.idle_for.is_some(),
            environments: false,
        };
        Request { pids: self.pids.iter().chain(hosts).copied().collect(), extras, ..Request::default() }
    }

    /// Whether `--exclude` names the server.
    pub fn excludes(&self, server: &Server) -> bool {
        self.excluded.iter().any(|glob| glob.matches_any(&server.names.sparing))
    }

    /// Whether the server may belong to a scope other than the chosen ones.
    pub fn may_be_in_other_scope(&self, server: &Server) -> bool {
        !self.scopes.is_empty() && !server.names.scopes.iter().all(|scope| any_matches(&self.scopes, scope))
    }

    /// The processes that `--host-pid` names.
    pub fn hosts_in(&self, verdicts: &Verdicts) -> Result<Vec<ProcessId>> {
        self.host_pids.iter().map(|host| host.resolve(verdicts)).collect()
    }

    /// Picks the servers. `idle` holds those that `--idle-for` has seen do nothing.
    pub fn apply(&self, verdicts: &Verdicts, idle: &HashSet<ProcessId>) -> Result<Selected> {
        let snapshot = &verdicts.snapshot;
        let hosts = self.hosts_in(verdicts)?;
        let by_pid: HashSet<Pid> =
            self.pids.iter().filter_map(|pid| Some(verdicts.server_of(*pid)?.pid())).collect();
        let newest =
            self.keep_newest.map(|count| newest_copies(&verdicts.servers, count)).unwrap_or_default();
        let mut servers = verdicts.servers.clone();
        servers
            .retain(|server| self.fits_names(server, snapshot) && self.fits_place_and_time(server, snapshot));
        servers.retain(|server| fits_option(&hosts, |host| is_hosted_by(server, *host, snapshot)));
        servers.retain(|server| self.pids.is_empty() || by_pid.contains(&server.pid()));
        servers.retain(|server| self.idle_for.is_none() || idle.contains(&server.id()));
        servers.retain(|server| !newest.contains(&server.pid()));
        let fitting = servers.len();
        if snapshot.caller.uid != 0 && self.users.is_empty() && self.pids.is_empty() {
            // An untied container stays selected, since it is known only if this user can use its engine.
            servers
                .retain(|server| server.user() == Some(snapshot.caller.uid) || server.is_untied_container());
        }
        Ok(Selected { uninspected: fitting - servers.len(), servers, busy: Vec::new() })
    }

    fn fits_names(&self, server: &Server, snapshot: &Snapshot) -> bool {
        !self.excludes(server)
            && fits_option(&self.servers, |glob| glob.matches_any(&server.names.selectable))
            && fits_option(&self.hosts, |glob| glob.matches_any(host_names(server, snapshot)))
            && fits_option(&self.scopes, |glob| glob.matches_any(&server.names.scopes))
            && fits_option(&self.users, |uid| server.user() == Some(*uid))
    }

    fn fits_place_and_time(&self, server: &Server, snapshot: &Snapshot) -> bool {
        fits_option(&self.under, |folder| is_under(server, folder))
            && fits_option(&self.cgroups, |choice| {
                choice.holds(&server.top.cgroups, &snapshot.caller.cgroups)
            })
            && self.older_than.is_none_or(|least| snapshot.clock.age(server.id()) >= least)
            && self.started_since_ticks.is_none_or(|since| server.id().start_ticks >= since)
    }
}

/// Whether `host` is the server's host. A host that has closed the wire is still recognised as the parent.
pub fn is_hosted_by(server: &Server, host: ProcessId, snapshot: &Snapshot) -> bool {
    if let Some(known) = &server.host {
        return known.process.id() == host;
    }
    if server.may_be_in_use() || is_reparented(&server.top, snapshot) {
        return false;
    }
    snapshot.parent(&server.top).is_some_and(|parent| parent.id() == host)
}

/// Whether one of an option's values fits, or the option was not given.
fn fits_option<T>(values: &[T], fits: impl FnMut(&T) -> bool) -> bool {
    values.is_empty() || values.iter().any(fits)
}

/// Whether the server runs in the folder, even if that has been removed, as a finished job's often is.
fn is_under(server: &Server, folder: &Path) -> bool {
    let program = &server.top.program;
    !program.in_container
        && program.cwd.as_ref().is_some_and(|cwd| paths::is_within(text::undeleted(cwd), folder))
}

/// The names that `--host` accepts for a server: those of its live host. Only a server with no host goes by the
/// configs that declare it.
fn host_names<'a>(server: &'a Server, snapshot: &'a Snapshot) -> Vec<&'a str> {
    let names = if let Some(host) = &server.host {
        [&host.name].into_iter().chain(&host.product).map(String::as_str).collect()
    } else if matches!(server.state(), State::Active | State::Unknown) {
        Vec::new()
    } else {
        server.declared_by()
    };
    let rows = snapshot.rules.hosts.rows.iter().filter(|row| text::has(&names, &row.name));
    rows.flat_map(|row| &row.aliases).map(String::as_str).chain(names.clone()).collect()
}

/// The copies that `--keep-newest` spares. An orphan or a zombie never takes the place of a copy that may be in use.
fn newest_copies(servers: &[Arc<Server>], count: usize) -> HashSet<Pid> {
    let groups = servers.iter().into_group_map_by(|server| server.duplicate_key());
    // A container with no known client has no known host, and may be the only copy that its host has.
    let is_of_any_host = |server: &&Arc<Server>| server.is_untied_container() && server.may_be_in_use();
    let mut newest: HashSet<Pid> = servers.iter().filter(is_of_any_host).map(|server| server.pid()).collect();
    for mut group in groups.into_values() {
        group.sort_by_key(|server| Reverse((server.may_be_in_use(), server.id())));
        newest.extend(group.iter().take(count).map(|server| server.pid()));
    }
    newest
}

impl HostPid {
    fn resolve(self, verdicts: &Verdicts) -> Result<ProcessId> {
        let Self::Given(pid) = self else { return own_host(verdicts) };
        let missing = Failure::new(Exit::Incomplete, format!("--host-pid {pid}: there is no such process"));
        Ok(verdicts.snapshot.processes.get(&pid).ok_or(missing)?.id())
    }
}

impl CgroupChoice {
    /// Whether a process that is in `cgroups` is in the chosen one or below it. `own` are those of this mcpreap
    /// process.
    fn holds(&self, cgroups: &[Cgroup], own: &[Cgroup]) -> bool {
        match self {
            Self::Path { controllers, path } => cgroups.iter().any(|cgroup| {
                cgroup.path.starts_with(path)
                    && controllers.as_ref().is_none_or(|wanted| is_in_hierarchy(cgroup, wanted))
            }),
            // With cgroup v1, a job may have a cgroup of its own in just one hierarchy. So all hierarchies must match.
            Self::Own => {
                !own.is_empty() && own.iter().all(|own| cgroups.iter().any(|cgroup| is_inside(cgroup, own)))
            }
        }
    }
}

/// Whether the cgroup's hierarchy has one of these comma-separated controllers.
fn is_in_hierarchy(cgroup: &Cgroup, controllers: &str) -> bool {
    let mut names = cgroup.controllers.split_str(",").map(|name| name.strip_prefix(b"name=").unwrap_or(name));
    names.any(|name| controllers.split(',').any(|wanted| wanted.as_bytes() == name))
}

/// Whether `cgroup` is this mcpreap process's, or below it in the same hierarchy.
fn is_inside(cgroup: &Cgroup, own: &Cgroup) -> bool {
    // systemd runs a delegated unit's ExecStopPost in a subgroup of this name.
    let mut unit = own.path.as_path();
    if unit.ends_with(".control") {
        unit = unit.parent().unwrap_or(unit);
    }
    cgroup.controllers == own.controllers && cgroup.path.starts_with(unit)
}
