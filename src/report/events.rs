//! The log of `watch`: one line for each event.
//!
//! An event is a change in a server since the previous scan. A pile is too many copies of one server under one host. It
//! gets only a warning, since the copies may be in use.

use super::layout::{bytes, count, now, time};
use super::style::{Style, paint};
use super::words;
use crate::verdict::{Observation, Relation};
use crate::watch::{Change, WatchEvent};

/// Whether the event is printed even under `--quiet`.
pub fn is_trouble(event: &WatchEvent) -> bool {
    match event.change {
        Change::Duplicates { .. } => true,
        Change::Swept { outcome, .. } => outcome.is_failure(),
        _ => false,
    }
}

fn name(change: Change) -> &'static str {
    match change {
        Change::Found => "found",
        Change::Started => "started",
        Change::Changed { .. } => "changed",
        Change::Ended => "ended",
        Change::Swept { .. } => "swept",
        Change::Duplicates { .. } => "pile",
    }
}

/// Returns the event's line: the time, the kind of event, the server, and the details.
pub fn text(WatchEvent { server, change }: &WatchEvent, style: &Style) -> String {
    let state = format!("{}: {}", paint(server.state()), style.text(&words::reason(server)));
    let detail = match *change {
        Change::Found | Change::Started => state,
        Change::Changed { from } => format!("was {}, now {state}", words::state(from)),
        Change::Ended => format!("was {}", words::state(server.state())),
        Change::Swept { outcome, processes, freed_memory } => {
            format!(
                "{}, {}, freed {}",
                count(processes, "process"),
                words::outcome(outcome),
                bytes(freed_memory)
            )
        }
        Change::Duplicates { copies } => {
            let host = style.host_label(server).unwrap_or_default();
            format!("warning: {host} holds {}, which may be in use", count(copies, "copy"))
        }
    };
    let seen = server.remembered.as_ref().map(|seen| format!("; {}", style.text(&observation(seen))));
    let seen = seen.unwrap_or_default();
    let subject = style.text(&words::server(server));
    format!("{} {:<7} {subject} {detail}{seen}\n", now(), name(*change))
}

/// Says what `watch` saw of a process in an earlier scan, and when.
pub fn observation(Observation { relation, server, process }: &Observation) -> String {
    let at = time(server.at);
    let name = &server.names.display;
    let seen = format!("at {at} {} ({}) was", words::short_name(process), process.pid());
    match (relation, &server.host) {
        (Relation::Helper, _) => {
            format!(
                "{seen} on the pipes of the active server {name} ({}), which has exited",
                server.leaf.pid()
            )
        }
        (Relation::StdioServer, Some(host)) => {
            format!("{seen} the active server {name}, which {} had started from its stdio entry", host.name)
        }
        (Relation::Server | Relation::StdioServer, _) => format!("{seen} the active server {name}"),
    }
}
