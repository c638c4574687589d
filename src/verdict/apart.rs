//! Why a process below a server is not, or not surely, the server's own.

use bstr::ByteSlice;

use crate::evidence::{Kind, ProfileUse, is_kept};
use crate::model::text::has;
use crate::model::{Position, Process, Runtime};
use crate::survey::Snapshot;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Apart {
    Protected,
    Kept,
    PersonsBrowser,
    OtherTerminal,
    InUseOutside,
    Unreadable,
    SparedBefore,
    /// Off the wire of a server that exists to run the user's commands.
    UsersCommand,
}

impl Apart {
    /// An option can end it. Nothing ends the others.
    pub fn is_suspect(self) -> bool {
        self == Self::UsersCommand
    }
}

/// What makes a process the user's, wherever in a tree it stands. `terminal` is the server's.
pub fn by_itself(process: &Process, terminal: Option<i32>, snapshot: &Snapshot) -> Option<Apart> {
    if snapshot.unanswered.contains(&process.pid()) {
        Some(Apart::Unreadable)
    } else if snapshot.rules.protect.iter().any(|rule| rule.matches(process, &[])) {
        Some(Apart::Protected)
    } else if is_kept(&process.program, &snapshot.rules) {
        Some(Apart::Kept)
    } else if is_persons_browser(process, snapshot) {
        Some(Apart::PersonsBrowser)
    } else if seems_interactive(process) || process.stat.terminal.is_some_and(|own| Some(own) != terminal) {
        Some(Apart::OtherTerminal)
    } else {
        None
    }
}

/// Where terminals cannot be seen, a shell that leads a session and runs no script is taken to have one.
fn seems_interactive(process: &Process) -> bool {
    let is_bare_shell =
        (process.launch().runtime, process.launch().position) == (Some(Runtime::Shell), Position::Nothing);
    is_bare_shell && process.descriptors.is_none() && process.stat.session == process.pid()
}

fn is_persons_browser(process: &Process, snapshot: &Snapshot) -> bool {
    let is_persons = |process: &Process| {
        matches!(snapshot.kind(process), Kind::Browser { used_by: ProfileUse::Person, .. })
    };
    match snapshot.kind(process) {
        // Away from its browser, it cannot be told whose it is. It exits when that browser does.
        Kind::CrashHandler { .. } | Kind::BrowserPart => !snapshot
            .ancestors(process)
            .any(|above| matches!(snapshot.kind(above), Kind::Browser { .. } | Kind::BrowserPart)),
        Kind::Other if has(&snapshot.rules.browser.sandboxes, &process.launch().name) => {
            snapshot.descendants(process).iter().any(|below| is_persons(below))
        }
        Kind::Other => is_unknown_browser(process, snapshot),
        _ => is_persons(process),
    }
}

/// A browser that the rules do not know by name still starts its engine's processes.
fn is_unknown_browser(process: &Process, snapshot: &Snapshot) -> bool {
    let is_engine_part = |process: &Process| {
        ["--type=zygote", "-contentproc"].iter().any(|arg| has(&process.launch().args, arg))
    };
    let mut args = process.launch().args.iter();
    let is_driven = args.any(|arg| {
        arg.contains_str("-headless") || arg.contains_str("-debugging-pipe") || arg == "-juggler-pipe"
    });
    !is_driven
        && !is_engine_part(process)
        && snapshot.children(process.pid()).iter().any(|child| is_engine_part(child))
}
