//! Decides, for a process that still listens on a port when its wrapped server has exited, which of two things it is.
//!
//! - The real server behind a relay. A relay is a server that starts another on new pipes, and passes messages to
//!   it. Nobody needs the inner one once the relay is gone, so `wrap` ends it.
//! - A shared backend: a daemon that a server starts on purpose to outlive it and serve later sessions. It is spared.
//!
//! The walk in `tree` takes a listening process for a shared backend unless its stdio is on the tree's pipes. Below
//! `wrap` that can be wrong either way, so the caller asks both questions here about every process.

use std::collections::HashSet;
use std::sync::Arc;

use super::listeners::{self, Listener};
use super::reason::State;
use super::verdicts::Verdicts;
use super::wire;
use crate::evidence::Confidence;
use crate::model::{Liveness, Pid, Process};
use crate::survey::Snapshot;

/// Whether a process below `wrap` was on the pipes of something that has exited, and was not meant to outlive it.
/// `session` is the one that the wrapped server started in.
pub fn was_behind_relay(
    process: &Arc<Process>,
    wrap: &Process,
    session: Option<Pid>,
    verdicts: &Verdicts,
) -> bool {
    let snapshot = &verdicts.snapshot;
    if wire::of_process(process, snapshot).directions() != Some((Liveness::Dead, Liveness::Dead)) {
        return false;
    }
    let listeners = listeners::of(std::slice::from_ref(process), &[process.pid()].into(), snapshot);
    if listeners::outside_client(&listeners).is_some() {
        return false;
    }
    if session.is_some() && session == process.stat.session {
        return true;
    }
    // It has left the session. That is a shared backend if it was told where to listen, or if it is the wrapped
    // program again, since a server usually starts its daemon by running itself.
    if was_given_address(&listeners, process) {
        return false;
    }
    let runs_wrapped_program = [&process.launch().name[..]]
        .into_iter()
        .chain(process.program.source.package())
        .any(|name| name == wrap.launch().name);
    !runs_wrapped_program && is_stdio_server(process, verdicts)
}

/// Whether a process below `wrap` is a shared backend, even if it has kept some of the server's stdio. It has left
/// `session` and listens. Either someone who is not `below` is connected, or it has only inherited the server's stdin.
pub fn is_detached_backend(
    process: &Arc<Process>,
    wrap: &Process,
    session: Option<Pid>,
    below: &HashSet<Pid>,
    snapshot: &Snapshot,
) -> bool {
    if session == process.stat.session || !listeners::is_listening(process, snapshot) {
        return false;
    }
    // Python's `Popen(stdout=log, start_new_session=True)` leaves stdin as it is.
    let has_stdin = process.endpoint(0) == wrap.endpoint(0);
    if has_stdin && process.endpoint(1).is_none_or(|output| Some(output) == wrap.endpoint(2)) {
        return true;
    }
    let listeners = listeners::of(std::slice::from_ref(process), below, snapshot);
    // A launcher may have started the real server in a new session, and the connection may only be to its dashboard.
    let is_real_server =
        has_stdin && snapshot.kind(process).is_certain_server() && !was_given_address(&listeners, process);
    !is_real_server && listeners::outside_client(&listeners).is_some()
}

/// Whether the process was given the address of one of its listeners.
fn was_given_address(listeners: &[Listener], process: &Process) -> bool {
    let mut addresses = listeners.iter().filter_map(|listener| listener.address.as_ref());
    addresses.any(|address| listeners::was_told_to_listen(address, process))
}

/// Whether the process is in the chain of a certain server that is no service.
fn is_stdio_server(process: &Process, verdicts: &Verdicts) -> bool {
    let Some(server) = verdicts.server_of(process.pid()) else { return false };
    server.has_in_chain(process)
        && server.confidence == Confidence::Certain
        && server.state() != State::Service
}
