//! What a name alone says about a program.
//!
//! A published name of a form that only servers have, such as the package `notes-mcp`, is a `Convention`, which can
//! make a certain server. Any other name with the word `mcp` is at most a `Hint`, which alone makes only a possible
//! one. A title is the text that a process wrote over its command line.

use bstr::ByteSlice;

use super::console_script::may_be_executable_stub;
use super::witness::{Convention, Hint, Witness};
use crate::config::Words;
use crate::model::text::{self, has, name_words};
use crate::model::{Program, ProgramKind, Runtime};

/// The witness in the name that the command line gives the program.
pub fn of_program(program: &Program, words: &Words) -> Option<Witness> {
    let (launch, source) = (&program.launch, &program.source);
    let name = launch.name.as_str();
    let (bare_name, is_published) = match launch.kind {
        ProgramKind::Package | ProgramKind::Image => (name, true),
        // Cargo names a crate's test binaries after the crate.
        ProgramKind::Binary => (name, !launch.program.contains_str("/deps/") && !is_longer_title(program)),
        ProgramKind::Script if name.ends_with(".jar") || name.ends_with(".dll") => {
            (unversioned(launch.script_stem()?), true)
        }
        ProgramKind::Script => (
            name,
            launch.script_stem().is_none() && launch.runtime != Some(Runtime::Shell) && is_installed(program),
        ),
        // A module goes by its last part that is not generic: `notes_mcp.server` counts as `notes_mcp`.
        ProgramKind::Module => {
            (name.rsplit('.').find(|part| !has(&words.entry_names, part))?, !source.is_outside_installation)
        }
        ProgramKind::Task | ProgramKind::Nothing => return None,
    };
    if is_published && is_conventional(launch.kind, bare_name) {
        return Some(Witness::Convention(Convention::Name(launch.kind, name.to_owned())));
    }
    hint_in(launch.kind, name)
}

/// The witness in a name that a manifest or a launcher gives.
pub fn of_published(position: ProgramKind, name: &str) -> Option<Witness> {
    if is_conventional(position, name) {
        return Some(Witness::Convention(Convention::Name(position, name.to_owned())));
    }
    hint_in(position, name)
}

/// The hint in a title such as `Recall MCP`. A title such as `sshd: mcp` is about something else.
pub fn of_title(program: &Program) -> Option<Witness> {
    let mut words = program.launch.args.iter().take_while(|word| word.iter().all(u8::is_ascii_alphanumeric));
    let has_word = is_longer_title(program) && words.any(|word| word.eq_ignore_ascii_case(b"mcp"));
    has_word.then_some(Witness::Hint(Hint::Title))
}

/// A hint, if one of the name's words is MCP.
fn hint_in(position: ProgramKind, name: &str) -> Option<Witness> {
    // The scope of `@modelcontextprotocol/inspector` or `@mcp-ui/cli` says who made it, and not what it is.
    let does_scope_count = !name.starts_with('@') || text::basename(name).starts_with("server");
    let words = name_words(if does_scope_count { name } else { text::basename(name) });
    has(&words, "mcp").then(|| Witness::Hint(Hint::Name(position, name.to_owned())))
}

/// Whether the name has a form that servers are published under, such as `X-mcp`.
fn is_conventional(position: ProgramKind, name: &str) -> bool {
    let name = name.to_ascii_lowercase().replace('_', "-");
    let mut parts = name.rsplit('/');
    let (own_name, owner) = (parts.next().unwrap_or_default(), parts.next());
    let by_owner = match owner {
        Some("@modelcontextprotocol") if own_name.starts_with("server-") => true,
        Some("mcp") => position == ProgramKind::Image,
        Some(_) => own_name == "mcp" || own_name == "mcp-server",
        None => false,
    };
    let subjects = [
        own_name.strip_suffix("-mcp"),
        own_name.strip_suffix("-mcp-server"),
        own_name.strip_prefix("mcp-server-"),
    ];
    by_owner || subjects.into_iter().flatten().any(|subject| !subject.is_empty())
}

/// The `notes-mcp` of `notes-mcp-1.0.0`.
fn unversioned(stem: &str) -> &str {
    let mut dashes = stem.match_indices('-').map(|(at, _)| at);
    dashes.find(|at| stem[at + 1..].starts_with(|c: char| c.is_ascii_digit())).map_or(stem, |at| &stem[..at])
}

/// Whether an installer put the script there. A file that is gone, as when a finished job has removed its virtual
/// environment, counts if it was in a folder such as `bin/`.
fn is_installed(program: &Program) -> bool {
    let path = &program.launch.program;
    let is_in_bin = path.rsplit_str("/").nth(1).is_some_and(|folder| has(&["bin", ".bin"], folder));
    !program.source.is_outside_installation
        && (program.source.path.is_some() || is_in_bin || may_be_executable_stub(text::as_path(path)))
}

/// Whether the process has given itself a title of several words, the first of which is no program's name.
fn is_longer_title(program: &Program) -> bool {
    let launch = &program.launch;
    program.argv.retitled
        && launch.through.is_empty()
        && launch.args.first().is_some_and(|word| !word.starts_with(b"-"))
}
