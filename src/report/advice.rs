//! Advice on how to supply the proof that a sweep needs before it ends a server.
//!
//! `classify` prints it with the evidence. It covers two cases: a program that is only possibly a server, which the
//! output calls a lead, and a server that listens on a socket and so may have clients besides its host. Either is at
//! most a suspect, which looks leaked but is spared by a sweep without `--include-suspect`. A remedy is a change that
//! would supply the proof.
//!
//! The sentences hold names from processes and configs, so the caller has to pass them through `Style`.

use std::sync::Arc;

use itertools::Itertools;

use crate::evidence::{Evidence, Witness};
use crate::hosts::Entry;
use crate::model::Process;
use crate::survey::Snapshot;
use crate::verdict::Server;
use crate::verdict::remedy::{self, ListenerRemedy, PossibleServerRemedy};

pub const INSTALL_SERVICE: &str = "mcpreap setup --service";
/// The most similar entries that the advice names.
const MAX_ENTRIES: usize = 3;

/// Returns the advice for a running server, with one item for each sentence or suggested command.
pub fn for_server(server: &Server, snapshot: &Snapshot) -> Vec<String> {
    let listener = remedy::for_listener(server, snapshot);
    let mut advice = Vec::new();
    if let Some(evidence) = server.evidence().filter(|evidence| !evidence.is_certain()) {
        let entries = entries_meant_for(server, snapshot);
        advice.extend(unmatched_entries(&entries));
        let product = server.host.as_ref().and_then(|host| host.product.as_ref());
        if let Some(product) = product
            && entries.is_empty()
        {
            advice.push(format!(
                "{product} is its client, but no entry that was read matches it; --host-config names another file"
            ));
        }
        let mut remedies = remedy::for_possible_server(&server.chain);
        // Adding an entry is no remedy if one seems to exist already, and an entry never explains a listening socket.
        if !entries.is_empty() || product.is_some() || listener.is_some() {
            remedies.retain(|remedy| *remedy != PossibleServerRemedy::HostEntry);
        }
        advice.push(what_would_settle(evidence, &remedies));
    }
    advice.extend(listener.into_iter().flat_map(explain_listener));
    advice
}

/// Returns the advice for a command line that is not running.
pub fn for_command(process: &Arc<Process>, evidence: &Evidence, snapshot: &Snapshot) -> Vec<String> {
    if evidence.is_certain() {
        return Vec::new();
    }
    let chain = std::slice::from_ref(process);
    let entries = remedy::similar_entries(chain, process.status.uid, snapshot);
    let mut remedies = remedy::for_possible_server(chain);
    if !entries.is_empty() {
        remedies.retain(|remedy| *remedy != PossibleServerRemedy::HostEntry);
    }
    let mut advice = unmatched_entries(&entries);
    advice.push(what_would_settle(evidence, &remedies));
    advice
}

/// Returns the entries from which the server has its configured names or, if there are none, those that resemble it.
fn entries_meant_for(server: &Server, snapshot: &Snapshot) -> Vec<Arc<Entry>> {
    if server.names.entries.is_empty() {
        return remedy::similar_entries(&server.chain, server.user(), snapshot);
    }
    server.names.entries.clone()
}

/// Returns a sentence for each of the first entries, which says that it did not match exactly.
fn unmatched_entries(entries: &[Arc<Entry>]) -> Vec<String> {
    let describe = |entry: &Arc<Entry>| {
        format!(
            "{} has the entry {}, but its command, arguments or folder could not be matched exactly",
            entry.origin.label, entry.name
        )
    };
    entries.iter().take(MAX_ENTRIES).map(describe).collect()
}

/// Says that a server is only possible, and which of `remedies` would make it certain.
fn what_would_settle(evidence: &Evidence, remedies: &[PossibleServerRemedy]) -> String {
    let mut sentence = "it is only a lead, and so a suspect at most".to_owned();
    let ways = remedies.iter().map(|remedy| remedy_phrase(*remedy)).collect_vec();
    match ways.as_slice() {
        [] => return sentence,
        [only] => sentence += &format!("; {only} would settle it"),
        [first, second] => sentence += &format!("; {first} or {second} would settle it"),
        [others @ .., last] => sentence += &format!("; {}, or {last} would settle it", others.join(", ")),
    }
    // Tests whether one more witness, a dependency on any SDK, would make the server certain.
    if evidence.with(&Witness::Dependency(String::new()).into()).is_certain() {
        sentence += ". So would finding that it is built on an MCP SDK";
    }
    sentence
}

fn remedy_phrase(remedy: PossibleServerRemedy) -> &'static str {
    match remedy {
        PossibleServerRemedy::HostEntry => "an entry in a host's config",
        PossibleServerRemedy::ServerRow => "a [[server]] row in mcpreap's config",
        PossibleServerRemedy::Wrap => "`mcpreap wrap`",
    }
}

/// Says how to show that a server speaks MCP over stdio, although it listens on a socket.
fn explain_listener(remedy: ListenerRemedy) -> Vec<String> {
    const MAY_LISTEN: &str = "nothing shows that it runs over stdio while it listens; if it does, \
        a [[server]] row with `may_listen = true` in mcpreap's config says so";
    let sentences: &[&str] = match remedy {
        ListenerRemedy::Nothing => {
            &["its arguments or variables speak of HTTP, so it may be listening for clients"]
        }
        ListenerRemedy::MayListen => &[MAY_LISTEN],
        ListenerRemedy::MayListenOrService => &[
            MAY_LISTEN,
            "the service can prove it of later copies, which it sees with their host:",
            INSTALL_SERVICE,
        ],
    };
    sentences.iter().map(|&sentence| sentence.to_owned()).collect()
}
