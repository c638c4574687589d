//! Tells a browser that a server drives from one that holds a person's tabs.

use bstr::ByteSlice;

use super::attachment::Bonds;
use crate::evidence::{Kind, ProfileUse};
use crate::model::text::has;
use crate::model::{Address, End, Process, Socket};
use crate::survey::Snapshot;

/// An automated browser, or a part of one.
pub fn is_automated(process: &Process, bonds: &Bonds, snapshot: &Snapshot) -> bool {
    if is_part(process, snapshot) {
        return snapshot
            .ancestors(process)
            .any(|above| !is_part(above, snapshot) && is_driven(above, bonds, snapshot));
    }
    is_driven(process, bonds, snapshot)
}

/// For a process that is not automated.
pub fn is_persons(process: &Process, bonds: &Bonds, snapshot: &Snapshot) -> bool {
    match snapshot.kind(process) {
        // Away from its browser, it cannot be told whose it is. It exits when that browser does.
        Kind::CrashHandler { .. } | Kind::BrowserPart => true,
        Kind::Other if has(&snapshot.rules.browser.sandboxes, &process.launch().name) => snapshot
            .descendants(process)
            .iter()
            .any(|below| is_main(below, snapshot) && !is_driven(below, bonds, snapshot)),
        _ => is_main(process, snapshot),
    }
}

fn is_part(process: &Process, snapshot: &Snapshot) -> bool {
    matches!(snapshot.kind(process), Kind::CrashHandler { .. } | Kind::BrowserPart)
        || process.launch().args.iter().any(|arg| arg.starts_with(b"--type=") || arg == "-contentproc")
}

/// A browser that the rules do not know by name still starts its engine's processes.
fn is_main(process: &Process, snapshot: &Snapshot) -> bool {
    let is_engine = |process: &Process| {
        ["--type=zygote", "-contentproc"].iter().any(|arg| has(&process.launch().args, arg))
    };
    match snapshot.kind(process) {
        Kind::Browser { .. } => true,
        Kind::Other => {
            !is_engine(process) && snapshot.children(process.pid()).iter().any(|child| is_engine(child))
        }
        _ => false,
    }
}

fn is_driven(process: &Process, bonds: &Bonds, snapshot: &Snapshot) -> bool {
    let has_pipe = || {
        process.launch().args.iter().any(|arg| arg.contains_str("-debugging-pipe") || arg == "-juggler-pipe")
    };
    match snapshot.kind(process) {
        Kind::Browser { used_by: ProfileUse::Mcp | ProfileUse::AnyAutomation, .. } => true,
        _ => is_main(process, snapshot) && (has_pipe() || has_private_port(process, bonds, snapshot)),
    }
}

/// An app that is built on a browser's engine may have a port of its own, which drives nothing.
fn has_private_port(browser: &Process, bonds: &Bonds, snapshot: &Snapshot) -> bool {
    let is_debugged = browser.launch().args.iter().any(|arg| arg.contains_str("-remote-debugging-port"));
    is_debugged
        && browser.ends().any(|end| match snapshot.wires.socket(end) {
            Some(Socket::Listener { address: Address::Port(_), clients }) => {
                !clients.is_empty()
                    && clients
                        .iter()
                        .all(|client| client.is_some_and(|client| bonds.holds(End::Socket(client))))
            }
            _ => false,
        })
}
