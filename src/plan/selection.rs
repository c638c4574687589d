//! Which servers the operator means. Different options narrow each other; a repeated one widens.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use bstr::ByteSlice;
use itertools::Itertools;

use super::own_host::own_host;
use crate::model::{Cgroup, Exit, Failure, Glob, Pid, ProcessId, Uid, any_matches, text};
use crate::survey::{Extras, Request, Snapshot};
use crate::verdict::{Server, State, Verdicts, is_reparented};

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
    pub started_since_ticks: Option<u64>,
    pub idle_for: Option<Duration>,
    pub keep_newest: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HostPid {
    /// The host whose session the caller runs in.
    Own,
    Given(Pid),
}

#[derive(Clone, Debug)]
pub enum CgroupChoice {
    Own,
    /// With its controllers if the path was given below a mount of one hierarchy.
    Path {
        controllers: Option<String>,
        path: PathBuf,
    },
}

#[derive(Debug, Default)]
pub struct Selected {
    pub servers: Vec<Arc<Server>>,
    /// Servers left out only because they are another user's.
    pub uninspected: usize,
}

impl Selection {
    /// Whether it picks servers out. Excluding some, or keeping none of the newest, leaves all the rest.
    pub fn narrows(&self) -> bool {
        let names = self.servers.len() + self.hosts.len() + self.host_pids.len() + self.scopes.len();
        names + self.pids.len() + self.users.len() + self.under.len() + self.cgroups.len() > 0
            || self.idle_for.is_some()
            || self.older_than.is_some_and(|age| !age.is_zero())
            || self.started_since_ticks.is_some()
            || self.keep_newest.is_some_and(|kept| kept > 0)
    }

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

    pub fn excludes(&self, server: &Server) -> bool {
        self.excluded.iter().any(|glob| glob.matches_any(&server.names.sparing))
    }

    /// It fits the chosen scope, and another as well.
    pub fn is_in_doubt(&self, server: &Server) -> bool {
        !self.scopes.is_empty() && !server.names.scopes.iter().all(|scope| any_matches(&self.scopes, scope))
    }

    /// The processes that `--host-pid` names.
    pub fn hosts_in(&self, verdicts: &Verdicts) -> Result<Vec<ProcessId>> {
        self.host_pids.iter().map(|host| host.resolve(verdicts)).collect()
    }

    /// `idle` holds the servers that `--idle-for` has seen do nothing.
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
        servers.retain(|server| any_or_all(&hosts, |host| is_hosted_by(server, *host, snapshot)));
        servers.retain(|server| self.pids.is_empty() || by_pid.contains(&server.pid()));
        servers.retain(|server| self.idle_for.is_none() || idle.contains(&server.id()));
        servers.retain(|server| !newest.contains(&server.pid()));
        let fitting = servers.len();
        if snapshot.caller.uid != 0 && self.users.is_empty() && self.pids.is_empty() {
            // A container is only known if its engine has answered us.
            servers.retain(|server| server.user() == snapshot.caller.uid || server.is_container_alone());
        }
        Ok(Selected { uninspected: fitting - servers.len(), servers })
    }

    fn fits_names(&self, server: &Server, snapshot: &Snapshot) -> bool {
        !self.excludes(server)
            && any_or_all(&self.servers, |glob| glob.matches_any(&server.names.selectable))
            && any_or_all(&self.hosts, |glob| glob.matches_any(host_names(server, snapshot)))
            && any_or_all(&self.scopes, |glob| glob.matches_any(&server.names.scopes))
            && any_or_all(&self.users, |uid| server.user() == *uid)
    }

    fn fits_place_and_time(&self, server: &Server, snapshot: &Snapshot) -> bool {
        any_or_all(&self.under, |folder| is_under(server, folder))
            && any_or_all(&self.cgroups, |choice| choice.holds(&server.top.cgroups, &snapshot.caller.cgroups))
            && self.older_than.is_none_or(|least| snapshot.clock.age(server.id()) >= least)
            && self.started_since_ticks.is_none_or(|since| server.id().start_ticks >= since)
    }
}

/// A host that hung up holds nothing, but is still the parent.
pub fn is_hosted_by(server: &Server, host: ProcessId, snapshot: &Snapshot) -> bool {
    let parent = snapshot
        .parent(&server.top)
        .filter(|_| !is_reparented(&server.top, snapshot) && !server.may_be_in_use());
    server.host.as_ref().map(|host| &host.process).or(parent).is_some_and(|process| process.id() == host)
}

fn any_or_all<T>(choices: &[T], fits: impl FnMut(&T) -> bool) -> bool {
    choices.is_empty() || choices.iter().any(fits)
}

/// A finished job's folder has often been removed.
fn is_under(server: &Server, folder: &Path) -> bool {
    let program = &server.top.program;
    !program.in_container && program.cwd.as_ref().is_some_and(|cwd| text::undeleted(cwd).starts_with(folder))
}

/// The live host's names. Only a server with no host goes by the configs that declare it.
fn host_names<'a>(server: &'a Server, snapshot: &'a Snapshot) -> Vec<&'a str> {
    let names = match &server.host {
        Some(host) => [&host.name].into_iter().chain(&host.product).map(String::as_str).collect(),
        None if matches!(server.state(), State::Active | State::Unknown) => Vec::new(),
        None => server.declared_by(),
    };
    let rows = snapshot.rules.hosts.rows.iter().filter(|row| text::has(&names, &row.name));
    rows.flat_map(|row| &row.aliases).map(String::as_str).chain(names.clone()).collect()
}

/// A dead copy never takes the place of one that works.
fn newest_copies(servers: &[Arc<Server>], count: usize) -> HashSet<Pid> {
    let piles = servers.iter().into_group_map_by(|server| server.pile_key());
    // A container with no known client may be the only copy of its host's.
    let is_of_any_host = |server: &&Arc<Server>| server.is_container_alone() && server.may_be_in_use();
    let mut newest: HashSet<Pid> = servers.iter().filter(is_of_any_host).map(|server| server.pid()).collect();
    for mut pile in piles.into_values() {
        pile.sort_by_key(|server| Reverse((server.may_be_in_use(), server.id())));
        newest.extend(pile.iter().take(count).map(|server| server.pid()));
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
    fn holds(&self, cgroups: &[Cgroup], own: &[Cgroup]) -> bool {
        match self {
            Self::Path { controllers, path } => cgroups.iter().any(|cgroup| {
                cgroup.path.starts_with(path)
                    && controllers.as_ref().is_none_or(|wanted| is_in_hierarchy(cgroup, wanted))
            }),
            // A job may be set apart in only one hierarchy, so every one must agree.
            Self::Own => {
                !own.is_empty() && own.iter().all(|own| cgroups.iter().any(|cgroup| is_inside(cgroup, own)))
            }
        }
    }
}

fn is_in_hierarchy(cgroup: &Cgroup, controllers: &str) -> bool {
    let mut names = cgroup.controllers.split_str(",").map(|name| name.strip_prefix(b"name=").unwrap_or(name));
    names.any(|name| controllers.split(',').any(|wanted| wanted.as_bytes() == name))
}

fn is_inside(cgroup: &Cgroup, own: &Cgroup) -> bool {
    // systemd runs a delegated unit's ExecStopPost in a subgroup of this name.
    let unit = own.path.parent().filter(|_| own.path.ends_with(".control")).unwrap_or(&own.path);
    cgroup.controllers == own.controllers && cgroup.path.starts_with(unit)
}
