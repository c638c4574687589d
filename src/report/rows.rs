//! Groups the listed servers into rows, sorts the rows, and adds up their processes and memory.
//!
//! `list`, `tree` and `top` draw these rows. A server's `top` is its topmost launcher, or itself if it has none. Its
//! `scopes` are the `--scope` of its `wrap`, or else the host's profiles (named configurations) that it may belong
//! to.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use itertools::Itertools;

use super::layout::{self, count, fold};
use super::style::Style;
use crate::model::{Clock, EngineKind, Pid, Process};
use crate::survey::HostInput;
use crate::verdict::{Server, State, Verdicts};

/// The order of the rows, as `--sort` names it.
// A doc comment on a variant would go into `--help`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Sort {
    State,
    Name,
    Pid,
    Host,
    #[value(alias = "procs")]
    Processes,
    #[value(alias = "mem")]
    Memory,
    Cpu,
    Age,
    Copies,
}

/// Copies of one server, in one state and one directory, under one host. The oldest comes first.
pub type Row<'a> = Vec<&'a Arc<Server>>;

/// A number of living processes, and their memory. A process that is in two trees counts once.
#[derive(Clone, Copy)]
pub struct Footprint {
    pub processes: usize,
    pub memory: u64,
}

impl Footprint {
    pub fn of<'a>(processes: impl Iterator<Item = &'a Arc<Process>>) -> Self {
        let living =
            processes.filter(|process| !process.is_zombie()).unique_by(|process| process.pid()).collect_vec();
        Self {
            processes: living.len(),
            memory: living.iter().map(|process| process.status.memory_bytes).sum(),
        }
    }

    /// Adds up the whole trees of these servers.
    pub fn of_servers(servers: &[&Arc<Server>]) -> Self {
        Self::of(servers.iter().flat_map(|server| &server.tree.members))
    }

    /// Returns text such as "2 servers (4 processes, 94M)", or "4 processes (94M)" if `servers` is zero.
    pub fn describe(self, servers: usize) -> String {
        let processes = count(self.processes, "process");
        let memory = layout::bytes(self.memory);
        if servers == 0 {
            format!("{processes} ({memory})")
        } else {
            format!("{} ({processes}, {memory})", count(servers, "server"))
        }
    }
}

/// Whether the copies of a server share a row.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Copies {
    Folded,
    Unfolded,
}

impl Copies {
    /// Returns `Unfolded` under `--verbose`, and otherwise `Folded`.
    pub fn in_style(style: &Style) -> Self {
        if style.verbose { Self::Unfolded } else { Self::Folded }
    }
}

/// The facts that servers must have in common to share a row: all that the row shows, apart from its numbers.
#[derive(PartialEq, Eq, Hash)]
struct RowKey<'a> {
    name: &'a str,
    state: State,
    host: Option<Pid>,
    scopes: &'a [String],
    engine: Option<EngineKind>,
    is_untied_container: bool,
    directory: Option<&'a Path>,
    /// The server's PID if each copy is to have a row to itself.
    pid: Option<Pid>,
}

impl<'a> RowKey<'a> {
    fn of(server: &'a Server, copies: Copies) -> Self {
        Self {
            name: server.name(),
            state: server.state(),
            host: server.host_pid(),
            scopes: &server.names.scopes,
            engine: server.container.as_ref().map(|container| container.engine.kind),
            is_untied_container: server.is_untied_container(),
            directory: directory(server),
            pid: if copies == Copies::Unfolded { Some(server.pid()) } else { None },
        }
    }
}

/// The servers that `list`, `tree` or `top` shows, with what is needed to group them and add them up.
pub struct Listing<'a> {
    pub servers: &'a [Arc<Server>],
    pub verdicts: &'a Verdicts,
    /// The PID of the innermost listed server whose tree holds each process.
    owners: HashMap<Pid, Pid>,
    host_inputs: HashMap<Pid, HostInput>,
}

impl<'a> Listing<'a> {
    /// Makes the listing. A server must come later in `servers` than any server whose tree holds it.
    pub fn new(servers: &'a [Arc<Server>], verdicts: &'a Verdicts) -> Self {
        let owners = servers
            .iter()
            .flat_map(|server| server.tree.members.iter().map(|member| (member.pid(), server.pid())));
        Self { servers, verdicts, owners: owners.collect(), host_inputs: HashMap::new() }
    }

    /// Adds each host's terminal idle time and the state of its stdin, keyed by the host's PID.
    pub fn with_host_inputs(self, host_inputs: HashMap<Pid, HostInput>) -> Self {
        Self { host_inputs, ..self }
    }

    pub fn host_input(&self, host: Pid) -> HostInput {
        self.host_inputs.get(&host).copied().unwrap_or_default()
    }

    /// Returns the servers' footprint without the listed servers nested in their trees, so that the rows add up to
    /// the total.
    pub fn footprint(&self, servers: &[&Arc<Server>]) -> Footprint {
        Footprint::of(servers.iter().flat_map(|server| {
            server.tree.members.iter().filter(|member| self.owners.get(&member.pid()) == Some(&server.pid()))
        }))
    }

    /// Groups the servers by their host's PID. The key `None` has the servers without a host.
    pub fn by_host(&self) -> HashMap<Option<Pid>, Vec<&'a Arc<Server>>> {
        self.servers.iter().into_group_map_by(|server| server.host_pid())
    }

    /// Returns the rows in order. With no `sort`, each host's rows stand together: orphans first, and then by memory.
    pub fn rows(&self, sort: Option<Sort>, copies: Copies) -> Vec<Row<'a>> {
        let clock = self.verdicts.snapshot.clock;
        let oldest_first = self.servers.iter().sorted_by_key(|server| server.id());
        let mut rows = fold(oldest_first, |server| RowKey::of(server, copies));
        rows.sort_by_key(|row| (row[0].state(), Reverse(row.len()), row[0].name(), row[0].pid()));
        match sort {
            None => self.sort_by_host(&mut rows),
            Some(Sort::State) => {}
            Some(Sort::Name) => rows.sort_by_key(|row| row[0].name()),
            Some(Sort::Pid) => rows.sort_by_key(|row| row[0].pid()),
            Some(Sort::Host) => {
                rows.sort_by_key(|row| row[0].host.as_ref().map(|host| (&host.name, host.process.pid())))
            }
            Some(Sort::Processes) => rows.sort_by_cached_key(|row| Reverse(self.footprint(row).processes)),
            Some(Sort::Memory) => rows.sort_by_cached_key(|row| Reverse(self.footprint(row).memory)),
            Some(Sort::Cpu) => rows.sort_by(|a, b| cpu_percent(b, clock).total_cmp(&cpu_percent(a, clock))),
            Some(Sort::Age) => rows.sort_by_key(|row| row[0].id()),
            Some(Sort::Copies) => rows.sort_by_key(|row| Reverse(row.len())),
        }
        rows
    }

    /// Sorts the hosts, and the rows within each host, by whether they have an orphan and then by memory. Under a
    /// host that serves several sessions, the rows of one directory stand together.
    fn sort_by_host(&self, rows: &mut [Row<'_>]) {
        let rank = |servers: &[&Arc<Server>]| {
            Reverse((
                servers.iter().any(|server| server.state() == State::Orphaned),
                self.footprint(servers).memory,
            ))
        };
        let hosts: HashMap<Option<Pid>, _> =
            self.by_host().into_iter().map(|(host, hosted)| (host, rank(&hosted))).collect();
        rows.sort_by_cached_key(|row| {
            let host = row[0].host_pid();
            (hosts[&host], host, session_directory(row[0]).map(Path::to_owned), rank(row))
        });
    }
}

/// Returns the server's working directory.
pub fn directory(server: &Server) -> Option<&Path> {
    server.top.program.cwd.as_deref()
}

/// Returns the server's directory if its host serves several sessions. Nothing else tells those sessions apart.
pub fn session_directory(server: &Server) -> Option<&Path> {
    if !server.host.as_ref()?.is_shared {
        return None;
    }
    directory(server)
}

/// Returns the sum of each copy's average use of one core since it started.
pub fn cpu_percent(row: &Row<'_>, clock: Clock) -> f64 {
    row.iter()
        .map(|server| 100.0 * server.cpu().as_secs_f64() / clock.age(server.id()).as_secs_f64().max(1.0))
        .sum()
}

/// Returns " ×N" for several copies, and nothing for one.
pub fn copies_mark(copies: usize) -> String {
    if copies > 1 { format!(" ×{copies}") } else { String::new() }
}

/// Returns the PID of a row's first copy, followed by `+` if there are more.
pub fn first_pid(first: &Server, copies: usize) -> String {
    format!("{}{}", first.pid(), if copies > 1 { "+" } else { "" })
}

/// Returns the line that counts the servers in the rows that are not shown, or nothing if there are none.
pub fn more_servers(hidden: &[Row<'_>]) -> String {
    match hidden.iter().map(Vec::len).sum() {
        0 => String::new(),
        servers => format!("… and {}; --verbose shows all\n", count(servers, "more server")),
    }
}
