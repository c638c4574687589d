//! The log of `watch`: one line for each event.

use super::layout::{count, now};
use super::style::{Style, paint};
use super::words;
use crate::plan::{Change, WatchEvent};

pub fn is_trouble(event: &WatchEvent) -> bool {
    match event.change {
        Change::Pile { .. } => true,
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
        Change::Pile { .. } => "pile",
    }
}

pub fn text(WatchEvent { server, change }: &WatchEvent, style: &Style) -> String {
    let state = format!("{}: {}", paint(server.state()), style.text(&words::reason(server)));
    let detail = match *change {
        Change::Found | Change::Started => state,
        Change::Changed { from } => format!("was {}, now {state}", words::state(from)),
        Change::Ended => format!("was {}", words::state(server.state())),
        Change::Swept { outcome, processes } => {
            format!("{}, {}", count(processes, "process"), words::outcome(outcome))
        }
        Change::Pile { copies } => {
            let host = style.host_label(server).unwrap_or_default();
            format!("warning: {host} holds {}, which may be in use", count(copies, "copy"))
        }
    };
    format!("{} {:<7} {} {detail}\n", now(), name(*change), style.text(&words::server(server)))
}
