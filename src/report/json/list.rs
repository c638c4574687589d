//! `list` and `tree`.

use std::sync::Arc;

use itertools::Itertools;
use serde::Serialize;

use super::document::{Head, Totals};
use super::parts::{Json, ServerJson};
use crate::model::Pid;
use crate::os::Backend;
use crate::plan::{PILE_ABOVE, Plan, piles};
use crate::report::rows::{Footprint, Listing, Sort};
use crate::report::style::Redacted;
use crate::verdict::Server;

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ListJson {
    #[serde(flatten)]
    head: Head<ServerJson, ListTotals>,
    hosts: Vec<HostJson>,
    /// Three or more copies of one server that one live host holds in one directory.
    piles: Vec<PileJson>,
    backend: Backend,
    /// Why a selection found nothing, and what could not be inspected. For people.
    notes: Vec<Redacted>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct ListTotals {
    #[serde(flatten)]
    common: Totals,
    /// What a plain sweep would free.
    reclaimable_bytes: u64,
    /// Other users' servers that were left out.
    uninspected: usize,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct HostJson {
    name: Redacted,
    pid: Pid,
    servers: usize,
    processes: usize,
    memory_bytes: u64,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct PileJson {
    name: Redacted,
    host_pid: Pid,
    copies: usize,
    pids: Vec<Pid>,
}

impl Json<'_> {
    /// `plan` is that of a plain sweep.
    pub fn list(
        &self,
        listing: &Listing<'_>,
        sort: Sort,
        uninspected: usize,
        plan: &Plan,
        backend: Backend,
        notes: Vec<Redacted>,
    ) -> ListJson {
        let servers = listing.rows(Some(sort), true).concat();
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
            piles: piles(listing.servers, PILE_ABOVE).iter().filter_map(|pile| self.pile(pile)).collect(),
            backend,
            notes,
        }
    }

    fn host(&self, hosted: &[&Arc<Server>], listing: &Listing<'_>) -> Option<HostJson> {
        let (host, Footprint { processes, memory }) =
            (hosted.first()?.host.as_ref()?, listing.footprint(hosted));
        let (name, pid) = (self.style.redact(&host.name), host.process.pid());
        Some(HostJson { name, pid, servers: hosted.len(), processes, memory_bytes: memory })
    }

    fn pile(&self, pile: &[&Arc<Server>]) -> Option<PileJson> {
        let (first, pids) = (pile.first()?, pile.iter().map(|server| server.pid()).collect());
        Some(PileJson {
            name: self.style.redact(first.name()),
            host_pid: first.host_pid()?,
            copies: pile.len(),
            pids,
        })
    }
}
