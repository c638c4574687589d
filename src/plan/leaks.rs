//! What counts as a leak for `--check`: orphans, and piles of copies.

use std::cmp::Reverse;
use std::sync::Arc;

use itertools::Itertools;

use crate::evidence::Confidence;
use crate::model::Capabilities;
use crate::verdict::{Server, State};

/// More copies of one server than this under one live host are a pile.
pub const PILE_ABOVE: usize = 2;

/// Where wires cannot be seen, a suspect is as near to an orphan as it gets.
pub fn has_leak(servers: &[Arc<Server>], max_copies: Option<usize>, capabilities: Capabilities) -> bool {
    let is_leak = |server: &Server| match server.state() {
        State::Orphaned => true,
        State::Suspect => !capabilities.wires && server.confidence == Confidence::Certain,
        _ => false,
    };
    servers.iter().any(|server| is_leak(server) && !server.is_protected)
        || max_copies.is_some_and(|limit| !piles(servers, limit).is_empty())
}

/// The copies of each server that a live host holds more than `limit` of in one directory, largest pile first.
pub fn piles(servers: &[Arc<Server>], limit: usize) -> Vec<Vec<&Arc<Server>>> {
    let held = servers.iter().filter(|server| server.host.is_some() && server.may_be_in_use());
    let piles =
        held.into_group_map_by(|server| server.pile_key()).into_values().filter(|pile| pile.len() > limit);
    piles.sorted_by_key(|pile| (Reverse(pile.len()), pile[0].id())).collect()
}
