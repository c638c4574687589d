//! The third proof: why a process below a server is not, or not surely, only the server's.

use bstr::ByteSlice;

use super::attachment::Bonds;
use super::reason::Apart;
use super::{browser, listeners};
use crate::evidence::is_kept;
use crate::model::{Position, Process, Runtime, Socket, WindowSign};
use crate::survey::Snapshot;

/// What makes a process the user's, however it is tied to the tree. `terminal` is the server's.
pub fn as_the_users(
    process: &Process,
    terminal: Option<i32>,
    bonds: &Bonds,
    snapshot: &Snapshot,
) -> Option<Apart> {
    if snapshot.unanswered.contains(&process.pid()) {
        Some(Apart::Unreadable)
    } else if snapshot
        .rules
        .protect
        .iter()
        .any(|rule| rule.matches(process, &snapshot.configured_names(process)))
    {
        Some(Apart::Protected)
    } else {
        by_nature(process, terminal, bonds, snapshot)
    }
}

/// The same, whatever the user's own rules say.
pub fn by_nature(
    process: &Process,
    terminal: Option<i32>,
    bonds: &Bonds,
    snapshot: &Snapshot,
) -> Option<Apart> {
    if is_kept(&process.program, &snapshot.rules) {
        Some(Apart::Kept)
    } else if seems_interactive(process) || process.stat.terminal.is_some_and(|own| Some(own) != terminal) {
        Some(Apart::OtherTerminal)
    } else if browser::is_automated(process, bonds, snapshot) {
        None
    } else if browser::is_persons(process, bonds, snapshot) {
        Some(Apart::PersonsBrowser)
    } else if process.status.window == WindowSign::Present || has_window(process, snapshot) {
        Some(Apart::Window)
    } else if process.serves_terminal() {
        Some(Apart::ServesTerminal)
    } else {
        hides_its_connections(process, snapshot).then_some(Apart::Unreadable)
    }
}

/// `None` if it is attached, and so is ended with its server.
pub fn as_unattached(process: &Process, bonds: &Bonds, snapshot: &Snapshot) -> Option<Apart> {
    if bonds.has_stdio_of(process, snapshot) || browser::is_automated(process, bonds, snapshot) {
        None
    } else if listeners::is_listening(process, snapshot) {
        Some(Apart::SharedBackend)
    } else {
        (!bonds.has_session_of(process)).then_some(Apart::Detached)
    }
}

/// Where terminals cannot be seen, a shell that leads a session and runs no script is taken to have one.
fn seems_interactive(process: &Process) -> bool {
    let is_bare_shell =
        (process.launch().runtime, process.launch().position) == (Some(Runtime::Shell), Position::Nothing);
    is_bare_shell && process.descriptors.is_none() && process.stat.session == process.pid()
}

fn has_window(process: &Process, snapshot: &Snapshot) -> bool {
    let display = process.variable("WAYLAND_DISPLAY").and_then(|display| display.rsplit_str("/").next());
    process.ends().any(|end| match snapshot.wires.socket(end) {
        Some(Socket::Stream { dialled: Some(path), .. }) => {
            let name = path.rsplit_str("/").next().unwrap_or_default();
            // XQuartz's DISPLAY is the path of its socket.
            process.variable("DISPLAY") == Some(path.as_bstr())
                || path.contains_str(".X11-unix/X")
                || name.starts_with(b"wayland-")
                || Some(name) == display
        }
        _ => false,
    })
}

/// What cannot be seen may be a window or a listener.
fn hides_its_connections(process: &Process, snapshot: &Snapshot) -> bool {
    let mut beyond_stdio = process
        .each_descriptor()
        .filter(|descriptor| descriptor.number > 2)
        .filter_map(|descriptor| descriptor.opened.end());
    (snapshot.capabilities.wires && process.descriptors.is_none())
        || process.status.window == WindowSign::Unreadable
        || beyond_stdio
            .any(|end| matches!(snapshot.wires.socket(end), Some(Socket::Opaque | Socket::Unreadable)))
}
