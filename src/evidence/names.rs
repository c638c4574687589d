//! What a name alone says about a program.

use bstr::ByteSlice;

use super::witness::{Convention, Hint, Witness};
use crate::config::Words;
use crate::model::text::{self, has, name_words};
use crate::model::{Position, Program, Runtime};

/// For the name in a program's own program position.
pub fn of_program(program: &Program, words: &Words) -> Option<Witness> {
    let (launch, source) = (&program.launch, &program.source);
    let name = launch.name.as_str();
    let (telling_part, is_published) = match launch.position {
        Position::Package | Position::Image => (name, true),
        // Cargo names a crate's test binaries after the crate.
        Position::Binary => (name, !launch.program.contains_str("/deps/") && !is_longer_title(program)),
        Position::Script if name.ends_with(".jar") || name.ends_with(".dll") => {
            (unversioned(launch.script_stem()?), true)
        }
        Position::Script => (
            name,
            launch.script_stem().is_none() && launch.runtime != Some(Runtime::Shell) && is_installed(program),
        ),
        // The packages above a module are its folders, unless it is plainly their entry point.
        Position::Module => (name.rsplit('.').find(|part| !has(&words.entry_names, part))?, !source.is_loose),
        Position::Task | Position::Nothing => return None,
    };
    judge(launch.position, name, telling_part, is_published)
}

/// For a name that a manifest or a launcher gives.
pub fn of_published(position: Position, name: &str) -> Option<Witness> {
    judge(position, name, name, true)
}

/// `Recall MCP`. A title such as `sshd: mcp` is about something else.
pub fn of_title(program: &Program) -> Option<Witness> {
    let mut words = program.launch.args.iter().take_while(|word| word.iter().all(u8::is_ascii_alphanumeric));
    let has_word = is_longer_title(program) && words.any(|word| word.eq_ignore_ascii_case(b"mcp"));
    has_word.then_some(Witness::Hint(Hint::Title))
}

fn judge(position: Position, name: &str, telling_part: &str, is_published: bool) -> Option<Witness> {
    if is_published && is_conventional(position, &telling_part.to_ascii_lowercase().replace('_', "-")) {
        return Some(Witness::Convention(Convention::Name(position, name.to_owned())));
    }
    // The scope of `@modelcontextprotocol/inspector` or `@mcp-ui/cli` says who made it, and not what it is.
    let is_telling_scope = !name.starts_with('@') || text::basename(name).starts_with("server");
    let words = name_words(if is_telling_scope { name } else { text::basename(name) });
    has(&words, "mcp").then(|| Witness::Hint(Hint::Name(position, name.to_owned())))
}

fn is_conventional(position: Position, name: &str) -> bool {
    let mut steps = name.rsplit('/');
    let (own_name, owner) = (steps.next().unwrap_or(name), steps.next());
    let by_owner = match owner {
        Some("@modelcontextprotocol") if own_name.starts_with("server-") => true,
        Some("mcp") => position == Position::Image,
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

fn unversioned(stem: &str) -> &str {
    let mut dashes = stem.match_indices('-').map(|(at, _)| at);
    dashes.find(|at| stem[at + 1..].starts_with(|c: char| c.is_ascii_digit())).map_or(stem, |at| &stem[..at])
}

/// A file that is gone, as with a finished job's environment, is judged by where it was.
fn is_installed(program: &Program) -> bool {
    let folder = program.launch.program.rsplit_str("/").nth(1);
    !program.source.is_loose
        && (program.source.path.is_some() || folder.is_some_and(|folder| has(&["bin", ".bin"], folder)))
}

fn is_longer_title(program: &Program) -> bool {
    let launch = &program.launch;
    program.argv.retitled
        && launch.through.is_empty()
        && launch.args.first().is_some_and(|word| !word.starts_with(b"-"))
}
