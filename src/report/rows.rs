//! Servers in groups, and what a group adds up to.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;

use itertools::Itertools;

use super::layout::{self, count, fold};
use crate::model::{Clock, Pid, Process};
use crate::verdict::{Server, State, Verdicts};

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

/// Copies of one server, in one state, under one host. The oldest comes first.
pub type Row<'a> = Vec<&'a Arc<Server>>;

/// Living processes and their memory. One that is in two trees counts once.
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

    pub fn of_servers(servers: &[&Arc<Server>]) -> Self {
        Self::of(servers.iter().flat_map(|server| &server.tree.members))
    }

    pub fn describe(self, servers: usize) -> String {
        let (processes, memory) = (count(self.processes, "process"), layout::bytes(self.memory));
        if servers == 0 {
            format!("{processes} ({memory})")
        } else {
            format!("{} ({processes}, {memory})", count(servers, "server"))
        }
    }
}

/// The servers that are shown.
pub struct Listing<'a> {
    pub servers: &'a [Arc<Server>],
    pub verdicts: &'a Verdicts,
    /// For each process, the innermost of them whose tree holds it.
    owners: HashMap<Pid, Pid>,
}

impl<'a> Listing<'a> {
    /// `servers` are each after any whose tree holds them.
    pub fn new(servers: &'a [Arc<Server>], verdicts: &'a Verdicts) -> Self {
        let owners = servers
            .iter()
            .flat_map(|server| server.tree.members.iter().map(|member| (member.pid(), server.pid())));
        Self { servers, verdicts, owners: owners.collect() }
    }

    /// Without what is shown as a server of its own below them, so that the parts add up to the whole.
    pub fn footprint(&self, servers: &[&Arc<Server>]) -> Footprint {
        Footprint::of(servers.iter().flat_map(|server| {
            server.tree.members.iter().filter(|member| self.owners.get(&member.pid()) == Some(&server.pid()))
        }))
    }

    pub fn by_host(&self) -> HashMap<Option<Pid>, Vec<&'a Arc<Server>>> {
        self.servers.iter().into_group_map_by(|server| server.host_pid())
    }

    /// With no `sort`, each host's rows stand together: orphans first, and then by memory.
    pub fn rows(&self, sort: Option<Sort>, unfolded: bool) -> Vec<Row<'a>> {
        let clock = self.verdicts.snapshot.clock;
        let mut rows = fold(self.servers.iter().sorted_by_key(|server| server.id()), |server| {
            let looks = (server.state(), server.name(), &server.names.scopes, server.is_in_deleted_folder());
            let looks =
                (looks, server.container.as_ref().map(|own| own.engine.kind), server.is_container_alone());
            (looks, server.host_pid(), unfolded.then(|| server.pid()))
        });
        rows.sort_by_key(|row| (row[0].state(), Reverse(row.len()), row[0].name(), row[0].pid()));
        match sort {
            None => self.group(&mut rows),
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

    fn group(&self, rows: &mut [Row<'_>]) {
        let rank = |servers: &[&Arc<Server>]| {
            Reverse((
                servers.iter().any(|server| server.state() == State::Orphaned),
                self.footprint(servers).memory,
            ))
        };
        let hosts: HashMap<Option<Pid>, _> =
            self.by_host().into_iter().map(|(host, hosted)| (host, rank(&hosted))).collect();
        rows.sort_by_cached_key(|row| (hosts[&row[0].host_pid()], row[0].host_pid(), rank(row)));
    }
}

pub fn cpu_percent(row: &Row<'_>, clock: Clock) -> f64 {
    row.iter()
        .map(|server| 100.0 * server.cpu().as_secs_f64() / clock.age(server.id()).as_secs_f64().max(1.0))
        .sum()
}

pub fn copies_mark(copies: usize) -> String {
    if copies > 1 { format!(" ×{copies}") } else { String::new() }
}

/// The PID of the first of these copies, with a sign that there are more.
pub fn first_pid(first: &Server, copies: usize) -> String {
    format!("{}{}", first.pid(), if copies > 1 { "+" } else { "" })
}

pub fn more_servers(hidden: &[Row<'_>]) -> String {
    match hidden.iter().map(Vec::len).sum() {
        0 => String::new(),
        servers => format!("… and {}; --verbose shows all\n", count(servers, "more server")),
    }
}
