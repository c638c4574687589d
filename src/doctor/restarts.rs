//! Finds running servers that were started before their entries were wrapped, or unwrapped.
//!
//! An entry is wrapped if its command starts the server through `mcpreap wrap`. Otherwise it is bare. A running server
//! keeps the command that it was started with, so `doctor` names the hosts to restart. A host's `product` is its name
//! in the rules, and is `None` for a host that they do not know.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;

use super::finding::{RestartFinding, StaleHost};
use crate::hosts::Entry;
use crate::model::marker::Marker;
use crate::survey::BrokenWrappers;
use crate::verdict::{Server, State, Verdicts};

/// Returns a finding for each host that runs a bare server whose entry is wrapped, or the other way round.
pub fn check(verdicts: &Verdicts, wrappers: &BrokenWrappers) -> Vec<RestartFinding> {
    let mut still_bare = Vec::new();
    let mut under_unknown = Vec::new();
    let mut still_wrapped = Vec::new();
    // A restart would lose a working server whose entry names a broken mcpreap.
    let starts_wrapped = |entry: &Arc<Entry>| entry.wrapped_words().is_some() && wrappers.of(entry).is_none();
    for server in verdicts.servers.iter().map(Arc::as_ref) {
        let Some(host) = &server.host else { continue };
        let is_in_use = matches!(server.state(), State::Active | State::Unknown);
        let entries = possible_entries(server, host.product.as_ref());
        if !is_in_use || server.user() != Some(verdicts.snapshot.caller.uid) || entries.is_empty() {
            continue;
        }
        // A file of no known host, such as one from `--host-config`, is taken to be the config of an unknown host.
        let host_reads_them =
            host.product.is_some() || entries.iter().any(|entry| entry.origin.hosts.is_empty());
        // Several entries may have one command, and the server may be from any of them.
        let all_are_bare = entries.iter().all(|entry| entry.wrapped_words().is_none());
        let all_are_wrapped = entries.into_iter().all(starts_wrapped);
        match (runs_under_wrap(server), host_reads_them) {
            (false, true) if all_are_wrapped => still_bare.push(server),
            (false, false) if all_are_wrapped => under_unknown.push(server),
            (true, true) if all_are_bare => still_wrapped.push(server),
            _ => {}
        }
    }
    let mut findings = by_host(&still_bare, verdicts).map(RestartFinding::StillBare).collect_vec();
    findings.extend(by_host(&under_unknown, verdicts).map(RestartFinding::BareUnderUnknownHost));
    findings.extend(by_host(&still_wrapped, verdicts).map(RestartFinding::StillWrapped));
    if findings.is_empty() { vec![RestartFinding::NoneNeeded] } else { findings }
}

/// Whether the server or one of its launchers is `wrap`, or has the variables that `wrap` sets.
pub fn runs_under_wrap(server: &Server) -> bool {
    server.chain.iter().any(|process| process.launch().is_wrap() || Marker::on(process).is_some())
}

/// The entries from which a host may have started the server. A known host reads only its own configs.
fn possible_entries<'a>(server: &'a Server, product: Option<&String>) -> Vec<&'a Arc<Entry>> {
    server
        .names
        .entries
        .iter()
        .filter(|entry| product.is_none_or(|name| entry.hosts.contains(name)))
        .collect()
}

/// Groups the servers' names by host, in the order of the hosts' PIDs.
fn by_host(servers: &[&Server], verdicts: &Verdicts) -> impl Iterator<Item = StaleHost> {
    let mut hosts = BTreeMap::new();
    for server in servers {
        let Some(host) = &server.host else { continue };
        let pid = host.process.pid();
        let stale = hosts.entry(pid).or_insert_with(|| StaleHost {
            name: host.product.as_ref().unwrap_or(&host.name).clone(),
            pid,
            servers: Vec::new(),
            is_callers: verdicts.snapshot.caller.ancestors.contains(&pid),
        });
        if !stale.servers.iter().any(|name| name == server.name()) {
            stale.servers.push(server.name().to_owned());
        }
    }
    hosts.into_values()
}
