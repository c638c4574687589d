//! The tests for why a process below a server is not, or not surely, only the server's. `tree` applies them.
//!
//! A process with such a reason is pruned, and a plain sweep spares it. `None` means that the test has no objection to
//! ending it. A process is "attached" to the tree by its stdio, or as an automated browser. Failing that, one that
//! listens is a shared backend, a daemon that may serve others too, and any other must be in one of the tree's
//! sessions. A supervisor is the keeper of `wrap` or `run`. A kept program is one that people keep running, such as
//! tmux, and the `[[kept]]` rules list them.

use std::sync::Arc;

use bstr::ByteSlice;

use super::chain::{down_to, with_launched};
use super::reason::PruneReason;
use super::resources::TreeResources;
use super::{browser, listeners, wire};
use crate::evidence::is_kept;
use crate::model::{LauncherKind, Process, ProgramKind, Runtime, Socket, WindowSign};
use crate::survey::Snapshot;

/// Why the process is the user's or may be, even if it is attached to the tree. `terminal` is the server's.
pub fn as_the_users(
    process: &Process,
    terminal: Option<i32>,
    resources: &TreeResources,
    snapshot: &Snapshot,
) -> Option<PruneReason> {
    if snapshot.unanswered.contains(&process.pid()) {
        return Some(PruneReason::Unreadable);
    }
    // A launcher such as `npm run` passes TERM on, so it shares the protection of the program that it runs.
    for rule in &snapshot.rules.protect {
        if with_launched(process, snapshot).any(|one| rule.matches(one, &snapshot.configured_names(one))) {
            return Some(PruneReason::Protected);
        }
    }
    by_nature(process, terminal, resources, snapshot)
}

/// Why the process is the user's or may be, going by what it is and not by `protect` rules.
pub fn by_nature(
    process: &Process,
    terminal: Option<i32>,
    resources: &TreeResources,
    snapshot: &Snapshot,
) -> Option<PruneReason> {
    if is_kept(&process.program, &snapshot.rules) {
        Some(PruneReason::Kept)
    } else if seems_interactive(process) || process.stat.terminal.is_some_and(|its| Some(its) != terminal) {
        Some(PruneReason::OtherTerminal)
    } else if browser::is_automated(process, resources, snapshot) {
        None
    } else if browser::is_persons(process, resources, snapshot) {
        Some(PruneReason::PersonsBrowser)
    } else if process.status.window == WindowSign::Present || has_window(process, snapshot) {
        Some(PruneReason::Window)
    } else if process.serves_terminal() {
        Some(PruneReason::ServesTerminal)
    } else if hides_its_connections(process, snapshot) {
        Some(PruneReason::Unreadable)
    } else {
        None
    }
}

/// Why a process that nothing attaches to the tree is pruned. An attached one has no such reason, and is ended
/// with its server.
pub fn as_unattached(
    process: &Process,
    resources: &TreeResources,
    snapshot: &Snapshot,
) -> Option<PruneReason> {
    if resources.has_stdio_of(process, snapshot) || browser::is_automated(process, resources, snapshot) {
        None
    } else if listeners::is_listening(process, snapshot) {
        Some(PruneReason::SharedBackend)
    } else if resources.has_session_of(process) {
        None
    } else {
        Some(PruneReason::Detached)
    }
}

/// Why a process that the supervisor has adopted is the user's or may be. A job that was started inside tmux and
/// then detached is adopted too, and has a variable of tmux's that the supervisor lacks.
pub fn as_detached_by_user(
    adopted: &Process,
    supervisor: &Process,
    snapshot: &Snapshot,
) -> Option<PruneReason> {
    // macOS hides the environment of the system's shells. Such a process is ended only if it holds the supervisor's
    // stdin.
    if adopted.program.environ.is_none() && adopted.descriptors.is_some() {
        let is_on_wire = supervisor.endpoint(0).is_some_and(|input| adopted.holds(input));
        return if is_on_wire { None } else { Some(PruneReason::Unreadable) };
    }
    let is_new =
        |name: &String| adopted.variable(name).is_some_and(|value| supervisor.variable(name) != Some(value));
    let mut variables = snapshot.rules.kept.iter().flat_map(|kept| &kept.variables);
    if variables.any(is_new) { Some(PruneReason::Kept) } else { None }
}

/// The processes above `pruned` that must be spared with it, because they would pass TERM on to it. They are its
/// launchers, such as `npm start` or `timeout`, and a program whose only child is a shared backend, such as
/// `node --watch`. There are none if an option may end `pruned`, or if an earlier round has decided about it.
pub fn passing_term_to(pruned: &Arc<Process>, why: PruneReason, snapshot: &Snapshot) -> Vec<Arc<Process>> {
    if why.is_suspect() || why == PruneReason::SparedBefore {
        return Vec::new();
    }
    let mut passing = down_to(pruned, snapshot);
    passing.pop();
    passing.retain(|launcher| launcher.launch().launcher_kind == Some(LauncherKind::Tool));
    if why == PruneReason::SharedBackend {
        let may_serve = |above: &Arc<Process>| {
            snapshot.kind(above).is_server() && wire::of_process(above, snapshot).directions().is_some()
        };
        let runs_only_it = |above: &&Arc<Process>| {
            snapshot.children(above.pid()).len() == 1
                && above.fd_target(1) == pruned.fd_target(1)
                && !may_serve(above)
        };
        // The other launchers are shells, which do not pass TERM on.
        let above = snapshot.ancestors(pruned).take_while(runs_only_it);
        passing.extend(above.filter(|above| above.launch().launcher_kind.is_none()).cloned());
    }
    passing
}

/// Whether the process is taken to have a terminal where terminals cannot be seen: it is a shell that leads a
/// session and runs no script.
fn seems_interactive(process: &Process) -> bool {
    let launch = process.launch();
    let is_bare_shell = launch.runtime == Some(Runtime::Shell) && launch.kind == ProgramKind::Nothing;
    is_bare_shell && process.descriptors.is_none() && process.leads_session()
}

/// Whether the process is connected to an X11 or Wayland display.
pub fn has_window(process: &Process, snapshot: &Snapshot) -> bool {
    let display = process.variable("WAYLAND_DISPLAY").and_then(|display| display.rsplit_str("/").next());
    process.endpoints().any(|endpoint| match snapshot.wires.socket(endpoint) {
        Some(Socket::Stream { listener_name: Some(path), .. }) => {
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

/// Whether the process has connections that cannot be seen, any of which may be a window or a listener.
fn hides_its_connections(process: &Process, snapshot: &Snapshot) -> bool {
    let mut beyond_stdio = process
        .each_descriptor()
        .filter(|descriptor| descriptor.number > 2)
        .filter_map(|descriptor| descriptor.fd_target.endpoint());
    (snapshot.capabilities.wires && process.descriptors.is_none())
        || process.status.window == WindowSign::Unreadable
        || beyond_stdio.any(|endpoint| {
            matches!(snapshot.wires.socket(endpoint), Some(Socket::Opaque | Socket::Unreadable))
        })
}
