//! The witnesses that a program is an MCP server, and the one function that weighs them.
//!
//! Only a certain server can be an orphan. A possible one is at most a suspect: it looks abandoned, but a proof is
//! missing. A declaration makes a server certain whatever the doubts. Without one, a doubt can lower a certain server
//! to a possible one.

use std::sync::Arc;

use serde::Serialize;

use crate::hosts::Entry;
use crate::model::ProgramKind;

/// How sure it is that a program is a server. A possible server (`lead`) can be a suspect, but never an orphan.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Confidence {
    #[serde(rename = "lead")]
    Possible,
    Certain,
}

/// One piece of evidence that a program is a server.
#[derive(Clone, Debug)]
pub enum Witness {
    Declared(Declaration),
    Convention(Convention),
    Code(Code),
    Hint(Hint),
    /// The SDK that the program is built on. Clients are built on it too.
    Dependency(String),
    /// A first operand such as `serve`. Any kind of server has such a subcommand.
    ServingVerb(String),
    /// The command that `mcpreap run` supervised started this program, and has exited.
    FinishedJob,
}

/// A statement, by a person or a host, that this command is a server.
#[derive(Clone, Debug)]
pub enum Declaration {
    /// An entry in a host's config has this command.
    Entry(Arc<Entry>),
    /// An entry's command leads to this program, as `dotnet run` leads to the binary that it builds.
    DerivedProgram(Arc<Entry>),
    /// A `[[server]]` row in mcpreap's own config.
    UsersRule,
    /// The host with this name has recorded the process, by boot and start time, in its file of started servers.
    Ledger(String),
    /// The command line is that of `mcpreap wrap`.
    RunsUnderWrap,
    /// The process's environment shows that `wrap` started this very process.
    StartedByWrap,
}

/// A name, an argument or a label that only servers have.
#[derive(Clone, Debug)]
pub enum Convention {
    /// A built-in rule knows the program.
    Rule { name: String, subcommand: Option<String> },
    /// A published name such as `notes-mcp`, and the kind of thing that has it.
    Name(ProgramKind, String),
    /// Arguments such as `mcp serve`.
    Arguments(String),
    /// The key of one of its container's labels.
    Label(String),
}

/// What the program's own files prove.
#[derive(Clone, Debug)]
pub enum Code {
    /// The program imports the server side of an SDK whenever it runs.
    ImportsSdk,
    /// The manifest of this package gives it a name in the MCP registry.
    Registered(String),
}

/// A sign of a server that other programs can have too.
#[derive(Clone, Debug)]
pub enum Hint {
    /// Any other name with the word `mcp`, such as `mcp_adc.py`.
    Name(ProgramKind, String),
    /// The process has overwritten its command line with a title such as `Recall MCP`.
    Title,
    /// Arguments such as `mcp` or `--mcp`.
    Arguments(String),
    /// The import of a server SDK may not run, or is in a module that may be imported only for a helper or a constant.
    ImportInBranch,
    /// JavaScript imports a server SDK only through its own modules, and not always a stdio transport.
    ImportInOwnModule,
    /// A shell script holds code that imports a server SDK.
    ImportInShellScript,
    /// The process shares the wire of one that `wrap` started.
    OnWrappedWire,
}

impl Witness {
    /// Whether the witness is a binary's conventional name, such as `notes-mcp`.
    pub fn is_name_of_published_binary(&self) -> bool {
        matches!(self, Self::Convention(Convention::Name(ProgramKind::Binary, _)))
    }
}

/// A reason to think that this run of the program is not serving.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Doubt {
    /// The first operand is a plain word, which may name another job.
    Operand,
    /// An unknown switch, as it was written. It may have a secret attached.
    Switch(String),
    /// Which program runs depends on whether an unknown option of its launcher takes a value.
    LauncherOption,
    /// The image was told to run something other than its own program.
    OtherCommand,
    /// The program imports an MCP client or a test framework, so it may only embed a server.
    ImportsClient,
    /// The program imports an HTTP transport and no stdio one.
    ImportsOnlyHttp,
    /// JavaScript imports a server SDK only through its own modules, and a stdio transport nowhere.
    NoStdioTransport,
    /// One of the program's files exists and could not be read.
    UnreadFile,
    /// The script's relative path may mean another file than the one that was read.
    OtherFile,
    /// The program's own modules are too many, or are named by an alias.
    UnfollowedImport,
}

/// All the evidence for and against a program being a server.
#[derive(Clone, Debug, Default)]
pub struct Evidence {
    pub witnesses: Vec<Witness>,
    pub doubts: Vec<Doubt>,
}

/// How sure the evidence makes it that the program is a server. `None` if it is not even a possible one.
pub fn weigh(witnesses: &[Witness], doubts: &[Doubt]) -> Option<Confidence> {
    let any = |is_wanted: fn(&Witness) -> bool| witnesses.iter().any(is_wanted);
    if any(|witness| matches!(witness, Witness::Declared(_))) {
        return Some(Confidence::Certain);
    }
    let convention = any(|witness| matches!(witness, Witness::Convention(_)));
    let code = any(|witness| matches!(witness, Witness::Code(_)));
    let registered = any(|witness| matches!(witness, Witness::Code(Code::Registered(_))));
    let dependency = any(|witness| matches!(witness, Witness::Dependency(_)));
    let hint = any(|witness| matches!(witness, Witness::Hint(_)));
    let hint_in_argv = any(|witness| matches!(witness, Witness::Hint(Hint::Name(..) | Hint::Arguments(_))));
    let serving_verb = any(|witness| matches!(witness, Witness::ServingVerb(_)));
    let finished_job = any(|witness| matches!(witness, Witness::FinishedJob));

    let is_suggested = hint || (dependency && serving_verb);
    let hint_and_dependency = hint_in_argv && dependency;
    let is_enough = convention || code || hint_and_dependency || (is_suggested && finished_job);
    let is_doubted = doubts.iter().any(|doubt| match doubt {
        // A convention, such as a published server's name, outweighs whatever else the code can do.
        Doubt::ImportsClient | Doubt::ImportsOnlyHttp | Doubt::UnreadFile | Doubt::OtherFile => !convention,
        // A framework such as FastMCP brings its transport along, so a real server may have this doubt too.
        Doubt::NoStdioTransport => !(convention || registered || finished_job),
        Doubt::UnfollowedImport => !(convention || hint_and_dependency),
        Doubt::Operand | Doubt::Switch(_) | Doubt::LauncherOption | Doubt::OtherCommand => true,
    });
    if is_enough && !is_doubted {
        Some(Confidence::Certain)
    } else if convention || code || is_suggested {
        Some(Confidence::Possible)
    } else {
        None
    }
}

impl Evidence {
    pub fn confidence(&self) -> Option<Confidence> {
        weigh(&self.witnesses, &self.doubts)
    }

    pub fn is_certain(&self) -> bool {
        self.confidence() == Some(Confidence::Certain)
    }

    /// The witnesses and doubts of both.
    pub fn with(&self, other: &Self) -> Self {
        Self {
            witnesses: [&self.witnesses[..], &other.witnesses].concat(),
            doubts: [&self.doubts[..], &other.doubts].concat(),
        }
    }

    /// Whether its command line says that it is a server, and not only some file.
    pub fn is_in_argv(&self) -> bool {
        self.witnesses.iter().any(|witness| {
            matches!(
                witness,
                Witness::Convention(_)
                    | Witness::Hint(Hint::Name(..) | Hint::Arguments(_))
                    | Witness::Declared(Declaration::RunsUnderWrap | Declaration::UsersRule)
            )
        })
    }

    /// The entries that declare the program, directly or as a `DerivedProgram`.
    pub fn entries(&self) -> impl Iterator<Item = &Arc<Entry>> {
        self.witnesses.iter().filter_map(|witness| match witness {
            Witness::Declared(Declaration::Entry(entry) | Declaration::DerivedProgram(entry)) => Some(entry),
            _ => None,
        })
    }
}

impl From<Witness> for Evidence {
    fn from(witness: Witness) -> Self {
        Self { witnesses: vec![witness], doubts: Vec::new() }
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    #[test]
    fn a_finished_job_makes_a_server_with_no_stdio_transport_certain() {
        let (hint, doubts) = (Witness::Hint(Hint::ImportInOwnModule), [Doubt::NoStdioTransport]);
        assert_eq!(weigh(std::slice::from_ref(&hint), &doubts), Some(Confidence::Possible));
        assert_eq!(weigh(&[hint, Witness::FinishedJob], &doubts), Some(Confidence::Certain));
    }

    #[test]
    fn neither_a_lost_witness_nor_a_new_doubt_raises_confidence() {
        let witnesses = [
            Witness::Declared(Declaration::UsersRule),
            Witness::Convention(Convention::Arguments("mcp serve".into())),
            Witness::Code(Code::ImportsSdk),
            Witness::Code(Code::Registered("notes".into())),
            Witness::Hint(Hint::Arguments("mcp".into())),
            Witness::Hint(Hint::ImportInBranch),
            Witness::Dependency("mcp".into()),
            Witness::ServingVerb("serve".into()),
            Witness::FinishedJob,
        ];
        let doubts = [Doubt::Operand, Doubt::ImportsClient, Doubt::NoStdioTransport, Doubt::UnfollowedImport];
        for (given, doubted) in witnesses
            .into_iter()
            .powerset()
            .cartesian_product(doubts.iter().cloned().powerset().collect_vec())
        {
            let weight = weigh(&given, &doubted);
            for fewer in given.iter().cloned().combinations(given.len().saturating_sub(1)) {
                assert!(weigh(&fewer, &doubted) <= weight, "{fewer:?} of {given:?}, {doubted:?}");
            }
            for doubt in &doubts {
                assert!(
                    weigh(&given, &[&doubted[..], std::slice::from_ref(doubt)].concat()) <= weight,
                    "{given:?}, {doubt:?}"
                );
            }
        }
    }
}
