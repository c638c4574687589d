//! Distinguishes a browser that a server drives from one that holds a person's tabs.
//!
//! An automated browser below a server can be ended with it. A person's is pruned from the tree, and so spared. A
//! profile is the folder in which a browser keeps its data, and its path can show that an automation tool made it.

use bstr::ByteSlice;

use super::resources::TreeResources;
use crate::evidence::{Kind, ProfileUse};
use crate::model::text::has;
use crate::model::{Address, Endpoint, Handle, Process, Socket};
use crate::survey::Snapshot;

/// Whether the process is an automated browser, or a part of one.
pub fn is_automated(process: &Process, resources: &TreeResources, snapshot: &Snapshot) -> bool {
    if is_browser_part(process, snapshot) {
        return snapshot
            .ancestors(process)
            .any(|above| !is_browser_part(above, snapshot) && is_driven(above, resources, snapshot));
    }
    is_driven(process, resources, snapshot)
}

/// Whether a process that is not automated is a person's browser, a part of one, or the sandbox around one.
pub fn is_persons(process: &Process, resources: &TreeResources, snapshot: &Snapshot) -> bool {
    match snapshot.kind(process) {
        // With no automated browser above it, its owner is unknown. Sparing it is safe: it exits with its browser.
        Kind::CrashHandler { .. } | Kind::BrowserPart => true,
        Kind::Other if has(&snapshot.rules.browser.sandboxes, &process.launch().name) => snapshot
            .descendants(process)
            .iter()
            .any(|below| is_main_process(below, snapshot) && !is_driven(below, resources, snapshot)),
        _ => is_main_process(process, snapshot),
    }
}

/// Whether the process is a browser's renderer, crash handler or other subprocess.
fn is_browser_part(process: &Process, snapshot: &Snapshot) -> bool {
    matches!(snapshot.kind(process), Kind::CrashHandler { .. } | Kind::BrowserPart)
        || process.launch().args.iter().any(|arg| arg.starts_with(b"--type=") || arg == "-contentproc")
}

/// Whether the process is a browser's main process. A browser that the rules do not know by name is recognised by a
/// child: Chromium's zygote, or a content process of Firefox.
fn is_main_process(process: &Process, snapshot: &Snapshot) -> bool {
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

/// Whether the process is a browser's main process with an automation profile, a debugging pipe or a private
/// port.
fn is_driven(process: &Process, resources: &TreeResources, snapshot: &Snapshot) -> bool {
    let has_pipe = || {
        process.launch().args.iter().any(|arg| arg.contains_str("-debugging-pipe") || arg == "-juggler-pipe")
    };
    match snapshot.kind(process) {
        Kind::Browser { used_by: ProfileUse::Mcp | ProfileUse::AnyAutomation, .. } => true,
        _ => {
            is_main_process(process, snapshot)
                && (has_pipe() || has_private_port(process, resources, snapshot))
        }
    }
}

/// Whether the browser has a debugging port to which the tree is connected, and nobody else.
fn has_private_port(browser: &Process, resources: &TreeResources, snapshot: &Snapshot) -> bool {
    // An app that is built on a browser's engine may have a port for another purpose, which drives nothing.
    if !browser.launch().args.iter().any(|arg| arg.contains_str("-remote-debugging-port")) {
        return false;
    }
    let is_trees =
        |client: &Option<Handle>| client.is_some_and(|handle| resources.holds(Endpoint::Socket(handle)));
    browser.endpoints().any(|endpoint| match snapshot.wires.socket(endpoint) {
        Some(Socket::Listener { address: Address::Port(_), clients, .. }) => {
            !clients.is_empty() && clients.iter().all(is_trees)
        }
        _ => false,
    })
}
