//! Decides, for a process that still listens on a port when its wrapped server has exited, which of two things it is.
//!
//! - The real server behind a relay. A relay is a server that starts another on new pipes, and passes messages to
//!   it. Nobody needs the inner one once the relay is gone, so `wrap` ends it.
//! - A shared backend: a daemon that a server starts on purpose to outlive it and serve later sessions. It is spared.
//!
//! The caller asks about every process below `wrap`, and counts each for which the answer is yes as attached to the
//! tree. That matters for a process that listens, which would otherwise be pruned as a shared backend.

use std::sync::Arc;

use super::listeners;
use super::reason::State;
use super::verdicts::Verdicts;
use super::wire;
use crate::evidence::Confidence;
use crate::model::{Liveness, Pid, Process};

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
    let mut addresses = listeners.iter().filter_map(|listener| listener.address.as_ref());
    if addresses.any(|address| listeners::was_told_to_listen(address, process)) {
        return false;
    }
    let runs_wrapped_program = [&process.launch().name[..]]
        .into_iter()
        .chain(process.program.source.package())
        .any(|name| name == wrap.launch().name);
    !runs_wrapped_program && is_stdio_server(process, verdicts)
}

/// Whether the process is in the chain of a certain server that is no service.
fn is_stdio_server(process: &Process, verdicts: &Verdicts) -> bool {
    let Some(server) = verdicts.server_of(process.pid()) else { return false };
    server.has_in_chain(process)
        && server.confidence == Confidence::Certain
        && server.state() != State::Service
}
