//! The JSON of `list` and `tree`.

use std::sync::Arc;

use itertools::Itertools;
use serde::Serialize;

use super::document::{Head, Totals};
use super::parts::{Json, ServerJson};
use crate::model::Pid;
use crate::os::Backend;
use crate::plan::{DEFAULT_MAX_COPIES, Plan, duplicate_groups};
use crate::report::rows::{Copies, Footprint, Listing, Sort};
use crate::report::style::Redacted;
use crate::verdict::Server;

/// The selected servers and their hosts.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ListJson {
    #[serde(flatten)]
    head: Head<ServerJson, ListTotals>,
    hosts: Vec<HostJson>,
    /// Three or more copies of one server that one live host holds in one directory.
    piles: Vec<DuplicateGroupJson>,
    backend: Backend,
    /// Sentences on why a selection found nothing, and what could not be inspected. For people.
    notes: Vec<Redacted>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct ListTotals {
    #[serde(flatten)]
    common: Totals,
    /// The memory that a plain sweep would free.
    reclaimable_bytes: u64,
    /// The number of other users' servers that were left out.
    uninspected: usize,
}

/// A live host, with the totals of its selected servers.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct HostJson {
    name: Redacted,
    pid: Pid,
    servers: usize,
    processes: usize,
    memory_bytes: u64,
    /// The memory of the host's process itself, which `memory_bytes` leaves out.
    host_memory_bytes: u64,
    /// The time for which the host's terminal has had no input. Null if it has none, or that cannot be read.
    terminal_idle_seconds: Option<u64>,
    /// Whether the host serves several sessions, as a daemon or an editor does.
    serves_several_sessions: bool,
}

/// The copies of one server that one live host holds in one directory.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct DuplicateGroupJson {
    name: Redacted,
    host_pid: Pid,
    copies: usize,
    pids: Vec<Pid>,
}

impl Json<'_> {
    /// Returns the document. `plan` is the plan of a plain sweep.
    pub fn list(
        &self,
        listing: &Listing<'_>,
        sort: Sort,
        uninspected: usize,
        plan: &Plan,
        backend: Backend,
        notes: Vec<Redacted>,
    ) -> ListJson {
        let servers = listing.rows(Some(sort), Copies::Unfolded).concat();
        let reclaimable_bytes = Footprint::of(plan.targets()).memory;
        let totals = ListTotals { common: Totals::of(&servers), reclaimable_bytes, uninspected };
        ListJson {
            head: Head::new(servers.iter().map(|server| self.server(server)).collect(), totals),
            hosts: listing
                .by_host()
                .values()
                .filter_map(|hosted| self.host(hosted, listing))
                .sorted_by_key(|host| host.pid)
                .collect(),
            piles: duplicate_groups(listing.servers, DEFAULT_MAX_COPIES)
                .iter()
                .filter_map(|group| self.duplicate_group(group))
                .collect(),
            backend,
            notes,
        }
    }

    /// Returns the host of these servers, or `None` if they have none.
    fn host(&self, hosted: &[&Arc<Server>], listing: &Listing<'_>) -> Option<HostJson> {
        let host = hosted.first()?.host.as_ref()?;
        let Footprint { processes, memory } = listing.footprint(hosted);
        let name = self.style.redact(&host.name);
        let pid = host.process.pid();
        Some(HostJson {
            name,
            pid,
            servers: hosted.len(),
            processes,
            memory_bytes: memory,
            host_memory_bytes: host.process.status.memory_bytes,
            terminal_idle_seconds: listing.host_input(pid).terminal_idle.map(|idle| idle.as_secs()),
            serves_several_sessions: host.is_shared,
        })
    }

    fn duplicate_group(&self, group: &[&Arc<Server>]) -> Option<DuplicateGroupJson> {
        let first = group.first()?;
        let pids = group.iter().map(|server| server.pid()).collect();
        Some(DuplicateGroupJson {
            name: self.style.redact(first.name()),
            host_pid: first.host_pid()?,
            copies: group.len(),
            pids,
        })
    }
}
