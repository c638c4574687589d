//! What a name alone says about a program.
//!
//! The words before "mcp" are usually the server's subject (`redis-client-mcp`), and the words
//! after it say what kind of thing this is (`mcp-client`). A verb in front makes it a job (`install-mcp`).

use bstr::ByteSlice;

use super::witness::Confidence;
use crate::config::Words;
use crate::model::text::{self, has, name_words};
use crate::model::{Launch, Position, Runtime};

pub fn of_launch(launch: &Launch, words: &Words) -> Option<Confidence> {
    let name = launch.name.as_str();
    let is_shell = launch.runtime == Some(Runtime::Shell) || name.ends_with(".sh");
    match (launch.position, launch.script_stem()) {
        (Position::Script, Some(stem)) if is_compiled(name) => of_program(stem, words),
        (Position::Script, Some(stem)) if is_shell && !has(&name_words(stem), "server") => {
            of_loose_code(stem, words).map(|_| Confidence::Lead)
        }
        (Position::Script, stem) if is_shell || stem.is_some() => of_loose_code(stem.unwrap_or(name), words),
        // Cargo names a crate's test binaries after the crate.
        (Position::Binary, _) if launch.program.contains_str("/deps/") => None,
        (Position::Binary | Position::Script, _) => of_program(name, words),
        (Position::Package, _) => of_package(name, words),
        (Position::Image, _) if name.rsplit('/').nth(1) == Some("mcp") => Some(Confidence::Certain),
        (Position::Image, _) => of_program(text::basename(name), words),
        (Position::Module, _) => {
            // The packages above a module are its folders, unless it is plainly their entry point.
            let is_entry = |part: &&str| name_words(part).iter().all(|word| has(&words.entry_names, word));
            of_loose_code(name.rsplit('.').find(|part| !is_entry(part))?, words)
        }
        (Position::Task | Position::Nothing, _) => None,
    }
}

/// An interpreter runs it as it would a script, but it is a published program with no source to read.
pub fn is_compiled(script: &str) -> bool {
    script.ends_with(".jar") || script.ends_with(".dll")
}

pub fn of_package(package: &str, words: &Words) -> Option<Confidence> {
    match package.split_once('/') {
        Some(("@modelcontextprotocol", name)) => name.starts_with("server-").then_some(Confidence::Certain),
        Some((_, "mcp")) => Some(Confidence::Certain),
        Some((scope, name)) if name.starts_with("server") => of_program(&format!("{scope}-{name}"), words),
        Some((_, name)) => of_program(name, words),
        None => of_program(package, words),
    }
}

/// A published program. One that sounds like a job may still be a server for such jobs.
pub fn of_program(name: &str, words: &Words) -> Option<Confidence> {
    let name = Name::parse(name, words)?;
    let is_doubtful = name.ends_like_a_job(words)
        || (name.starts_with_verb(words) && name.after != ["server"])
        || (name.before.is_empty() && name.after.is_empty());
    Some(if is_doubtful { Confidence::Lead } else { Confidence::Certain })
}

/// A script or a module. A project has many that are about its server.
fn of_loose_code(name: &str, words: &Words) -> Option<Confidence> {
    let name = Name::parse(name, words)?;
    let is_job = name.starts_with_verb(words) || name.ends_like_a_job(words);
    // In `download_mcp_dataset`, MCP is what the script is about.
    let is_topic = !name.before.is_empty() && !name.after.is_empty() && !has(&name.after, "server");
    (!is_job).then_some(if is_topic { Confidence::Lead } else { Confidence::Certain })
}

/// Whether a script's name says that it is a test or a job, whatever it imports.
pub fn is_job(stem: &str, words: &Words) -> bool {
    let parts = name_words(stem);
    !has(&parts, "server")
        && [parts.first(), parts.last()].into_iter().flatten().any(|word| has(&words.test_words, word))
}

/// The words of a name that has "mcp" as one of them.
struct Name {
    before: Vec<String>,
    after: Vec<String>,
}

impl Name {
    fn parse(name: &str, words: &Words) -> Option<Self> {
        let mut before = name_words(name);
        let at = before.iter().rposition(|word| word == "mcp")?;
        let after = before.drain(at..).skip(1).collect();
        let parsed = Self { before, after };
        let is_other_kind = parsed.ends_with_any(&words.never_server) && !name.starts_with("mcp-server-");
        // A title such as "mcp: worker" is no program's name.
        (!is_other_kind
            && !name.ends_with(':')
            && parsed.before.first().is_none_or(|first| first != "create"))
        .then_some(parsed)
    }

    fn ends_with_any(&self, listed: &[String]) -> bool {
        self.after.iter().any(|word| has(listed, word))
    }

    /// In `mcp-server-backup`, the job is the server's subject.
    fn ends_like_a_job(&self, words: &Words) -> bool {
        let is_server_for_a_subject =
            self.before.is_empty() && self.after.len() > 1 && self.after[0] == "server";
        self.ends_with_any(&words.test_words)
            || (self.ends_with_any(&words.job_words) && !is_server_for_a_subject)
    }

    fn starts_with_verb(&self, words: &Words) -> bool {
        self.before.first().is_some_and(|first| has(&words.job_verbs, first) || has(&words.test_words, first))
    }
}
