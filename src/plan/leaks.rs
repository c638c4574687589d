//! What counts as a leak for `--check`: orphans, and duplicate groups, which JSON calls piles.
//!
//! The answer sets the exit status, and ends nothing. A suspect is a server that looks leaked, without proof.

use std::cmp::Reverse;
use std::sync::Arc;

use itertools::Itertools;

use crate::evidence::Confidence;
use crate::model::Capabilities;
use crate::verdict::{Server, State};

/// The most copies of one server under one live host that are not yet a duplicate group.
pub const DEFAULT_MAX_COPIES: usize = 2;

/// Whether an unprotected server has leaked, or a host holds more than `max_copies` of one. A back end that sees no
/// wires can prove no orphan, so there a suspect that is certain to be a server counts as leaked.
pub fn has_leak(servers: &[Arc<Server>], max_copies: Option<usize>, capabilities: Capabilities) -> bool {
    let is_leak = |server: &Server| match server.state() {
        State::Orphaned => true,
        State::Suspect => !capabilities.wires && server.confidence == Confidence::Certain,
        _ => false,
    };
    servers.iter().any(|server| is_leak(server) && !server.is_protected)
        || max_copies.is_some_and(|limit| !duplicate_groups(servers, limit).is_empty())
}

/// The duplicate groups, largest first: the copies of each server that a live host holds more than `limit` of in
/// one directory.
pub fn duplicate_groups(servers: &[Arc<Server>], limit: usize) -> Vec<Vec<&Arc<Server>>> {
    let hosted = servers.iter().filter(|server| server.host.is_some() && server.may_be_in_use());
    let groups = hosted.into_group_map_by(|server| server.duplicate_key()).into_values();
    let too_large = groups.filter(|group| group.len() > limit);
    too_large.sorted_by_key(|group| (Reverse(group.len()), group[0].id())).collect()
}
