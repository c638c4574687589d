//! The fields that every JSON document has, and the functions that turn a document into text.

use std::sync::Arc;

use anyhow::Result;
use serde::Serialize;

use super::parts::{Json, ServerJson};
use crate::report::rows::Footprint;
use crate::report::style::{Redacted, is_unsafe};
use crate::verdict::{Server, State};

/// The version of every document's format.
pub const VERSION: u64 = 1;

// The three fields that every document starts with. A doc comment here would describe each whole schema.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Head<S = ServerJson, T = Totals> {
    #[cfg_attr(test, schemars(extend("const" = VERSION)))]
    version: u64,
    servers: Vec<S>,
    totals: T,
}

/// The number of servers, in all and in each state, and their living processes and memory.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Totals {
    servers: usize,
    processes: usize,
    memory_bytes: u64,
    orphaned: usize,
    suspect: usize,
    zombie: usize,
    unknown: usize,
    active: usize,
    service: usize,
}

// A document followed by the warnings of its run.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Warned<D> {
    #[serde(flatten)]
    pub document: D,
    /// The warnings that were also printed on stderr. Absent from saved files.
    #[cfg_attr(test, schemars(default, skip_serializing_if = "Vec::is_empty"))]
    pub warnings: Vec<Redacted>,
}

impl<S, T> Head<S, T> {
    pub fn new(servers: Vec<S>, totals: T) -> Self {
        Self { version: VERSION, servers, totals }
    }
}

impl Totals {
    pub fn of(servers: &[&Arc<Server>]) -> Self {
        let footprint = Footprint::of_servers(servers);
        let in_state = |state: State| servers.iter().filter(|server| server.state() == state).count();
        Self {
            servers: servers.len(),
            processes: footprint.processes,
            memory_bytes: footprint.memory,
            orphaned: in_state(State::Orphaned),
            suspect: in_state(State::Suspect),
            zombie: in_state(State::Zombie),
            unknown: in_state(State::Unknown),
            active: in_state(State::Active),
            service: in_state(State::Service),
        }
    }
}

impl Json<'_> {
    /// Returns the common fields of a document about these servers.
    pub(super) fn head(&self, servers: &[&Arc<Server>]) -> Head {
        Head::new(servers.iter().map(|server| self.server(server)).collect(), Totals::of(servers))
    }
}

/// Returns the document as indented text.
pub fn pretty(document: &impl Serialize) -> Result<String> {
    Ok(for_any_terminal(&serde_json::to_string_pretty(document)?))
}

/// Returns the document as one line.
pub fn line(document: &impl Serialize) -> Result<String> {
    Ok(for_any_terminal(&serde_json::to_string(document)?))
}

/// Escapes the characters that a terminal would obey and serde_json leaves alone, and appends a line break. They occur
/// only within strings, where `\uXXXX` is valid.
fn for_any_terminal(json: &str) -> String {
    let mut safe = String::with_capacity(json.len() + 1);
    for character in json.chars() {
        if character != '\n' && is_unsafe(character) {
            safe += &format!("\\u{:04x}", u32::from(character));
        } else {
            safe.push(character);
        }
    }
    safe + "\n"
}
