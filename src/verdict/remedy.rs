//! Chooses the advice for a server that a plain sweep spares for lack of proof. A remedy is something that the user can
//! do to supply the proof. `report/` prints it, and nothing here changes a verdict.
//!
//! Two proofs can be missing. A possible server has too few witnesses to be certainly a server. And a server whose tree
//! listens on a socket may have clients there. Neither is an orphan, even with a dead wire. A
//! listener stops counting against the proof once it is "explained": known to be for something other than MCP clients,
//! such as OAuth or a dashboard.
//!
//! Only a remedy that would work for the server at hand is given. `similar_entries` finds the entries that the user may
//! have meant for it.

use std::sync::Arc;

use itertools::Itertools;

use super::listeners::{may_be_in_a_url, was_told_outside_entry};
use super::reason::{Reason, SuspectReason};
use super::server::Server;
use super::transport;
use crate::hosts::Entry;
use crate::model::marker::Marker;
use crate::model::text::{basename, has, name_words};
use crate::model::{Address, Process, ProgramKind, Uid};
use crate::survey::Snapshot;

/// A way to make a possible server a certain one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PossibleServerRemedy {
    /// A stdio entry in a host's config.
    HostEntry,
    /// A `[[server]]` row in mcpreap's config.
    ServerRow,
    /// Running the server under `wrap`.
    Wrap,
}

/// What would show that a listening server runs over stdio. A host's entry never does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ListenerRemedy {
    /// No remedy. The server's arguments or variables mention HTTP, so it may well be serving HTTP.
    Nothing,
    /// A `[[server]]` row with `may_listen`. That says that the server listens even when it runs over stdio.
    MayListen,
    /// A `may_listen` row, or running `watch` as a user service. `watch` would see the host start the server from its
    /// stdio entry, which proves the transport.
    MayListenOrService,
}

/// The remedies for the possible server whose processes are `chain`. `wrap` is not offered if a process has a `Marker`,
/// the variables that `wrap` leaves on its server.
pub fn for_possible_server(chain: &[Arc<Process>]) -> Vec<PossibleServerRemedy> {
    let mut remedies = vec![PossibleServerRemedy::HostEntry];
    // A row names programs, and neither inline code nor a package.json's script is one.
    if chain.iter().any(|process| !matches!(process.launch().kind, ProgramKind::Task | ProgramKind::Nothing))
    {
        remedies.push(PossibleServerRemedy::ServerRow);
    }
    if chain.iter().all(|process| Marker::on(process).is_none()) {
        remedies.push(PossibleServerRemedy::Wrap);
    }
    remedies
}

/// The remedy for a server that is a suspect because it listens. Any other server has none.
pub fn for_listener(server: &Server, snapshot: &Snapshot) -> Option<ListenerRemedy> {
    let Reason::Suspect(_, SuspectReason::Listens(address)) = &server.reason else { return None };
    if mentions_http(&server.chain, snapshot) {
        return Some(ListenerRemedy::Nothing);
    }
    if watch_would_explain(address, server, snapshot) {
        return Some(ListenerRemedy::MayListenOrService);
    }
    Some(ListenerRemedy::MayListen)
}

fn mentions_http(chain: &[Arc<Process>], snapshot: &Snapshot) -> bool {
    let rules = &snapshot.rules;
    let server_rules = transport::server_rules(chain, rules);
    transport::may_be_http(chain, &transport::of(chain, &server_rules, rules), rules)
}

/// Whether the listener would be explained if `watch` had seen the host start the server. That takes a stdio entry, and
/// an address that is in no argument or variable beyond that entry's, and in no other entry's URL.
fn watch_would_explain(address: &Address, server: &Server, snapshot: &Snapshot) -> bool {
    let entries = &server.names.entries;
    let explains_address = |entry: &Arc<Entry>| {
        let is_stdio = entry.url.is_none();
        is_stdio && !was_told_outside_entry(Some(entry), address, &server.leaf)
    };
    server.evidence().is_some_and(|evidence| evidence.entries().any(explains_address))
        && !may_be_in_a_url(address, entries, snapshot)
}

/// The entries that may be meant for these processes, whether or not they match: those that run a program of the
/// same name, and those that are themselves named like it. The generic script names in `words.entry_names`, such as
/// `index` and `main`, do not count.
pub fn similar_entries(chain: &[Arc<Process>], user: Option<Uid>, snapshot: &Snapshot) -> Vec<Arc<Entry>> {
    let mut programs = Vec::new();
    for process in chain {
        let launch = process.launch();
        let is_generic = has(&snapshot.rules.words.entry_names, launch.script_stem().unwrap_or(&launch.name));
        if !is_generic && !launch.name.is_empty() {
            programs.push(launch.name.clone());
        }
        programs.extend(process.program.source.package().map(str::to_owned));
    }
    let subjects = programs.iter().map(|program| subject(program)).collect_vec();
    let is_named_alike = |entry: &&Arc<Entry>| {
        let named = subject(&entry.name);
        !entry.words.is_empty() && entry.applies_to(user) && !named.is_empty() && subjects.contains(&named)
    };
    let declarations = &snapshot.declarations;
    let similar =
        declarations.running_any_of(&programs, user).chain(declarations.entries().filter(is_named_alike));
    similar.cloned().unique_by(Arc::as_ptr).collect()
}

/// What a name is about: `TrueMemory`, `truememory` and `mcp-server-true-memory` all give "truememory".
fn subject(name: &str) -> String {
    name_words(basename(name)).into_iter().filter(|word| !has(&["mcp", "server"], word)).collect()
}
