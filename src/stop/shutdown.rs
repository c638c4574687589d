//! A short wait before a sweep, for servers that may be shutting down by themselves because their live host has only
//! just hung up.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::os::System;
use crate::survey::Snapshot;
use crate::verdict::{Server, State, is_reparented};

/// How long the wait lasts at most, for all such servers together.
const ALLOWANCE: Duration = Duration::from_millis(250);
const CHECK_INTERVAL: Duration = Duration::from_millis(5);

/// Waits for the orphans whose host still lives, and returns `servers` without those that have exited meanwhile.
///
/// The kernel does not record when a wire was closed, so each such orphan is treated as if that had just happened.
pub fn await_shutdowns(
    servers: &[Arc<Server>],
    snapshot: &Snapshot,
    system: &dyn System,
) -> Vec<Arc<Server>> {
    let has_live_host = |server: &Server| server.host.is_some() || !is_reparented(&server.top, snapshot);
    let is_awaited = |server: &Server| server.state() == State::Orphaned && has_live_host(server);
    let until = Instant::now() + ALLOWANCE;
    for server in servers.iter().filter(|server| is_awaited(server)) {
        while Instant::now() < until && system.is_alive(server.leaf.id()) {
            std::thread::sleep(CHECK_INTERVAL);
        }
    }
    servers
        .iter()
        .filter(|server| !is_awaited(server) || system.is_alive(server.leaf.id()))
        .cloned()
        .collect()
}
