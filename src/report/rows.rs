//! Servers in groups, and what a group adds up to.

use std::cmp::Reverse;
use std::sync::Arc;

use itertools::Itertools;

use super::layout::{self, count, fold};
use crate::model::{Clock, Process};
use crate::verdict::Server;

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

pub fn rows(servers: &[Arc<Server>], sort: Sort, unfolded: bool, clock: Clock) -> Vec<Row<'_>> {
    let oldest_first = servers.iter().sorted_by_key(|server| server.id());
    let mut rows = fold(oldest_first, |server| {
        (server.state(), server.name(), server.host_pid(), unfolded.then(|| server.pid()))
    });
    rows.sort_by_key(|row| (row[0].state(), Reverse(row.len()), row[0].name(), row[0].pid()));
    match sort {
        Sort::State => {}
        Sort::Name => rows.sort_by_key(|row| row[0].name()),
        Sort::Pid => rows.sort_by_key(|row| row[0].pid()),
        Sort::Host => {
            rows.sort_by_key(|row| row[0].host.as_ref().map(|host| (&host.name, host.process.pid())))
        }
        Sort::Processes => rows.sort_by_cached_key(|row| Reverse(Footprint::of_servers(row).processes)),
        Sort::Memory => rows.sort_by_cached_key(|row| Reverse(Footprint::of_servers(row).memory)),
        Sort::Cpu => rows.sort_by(|a, b| cpu_percent(b, clock).total_cmp(&cpu_percent(a, clock))),
        Sort::Age => rows.sort_by_key(|row| row[0].id()),
        Sort::Copies => rows.sort_by_key(|row| Reverse(row.len())),
    }
    rows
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
