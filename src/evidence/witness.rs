//! The witnesses that a program is an MCP server, and the one function that weighs them.

use std::sync::Arc;

use serde::Serialize;

use crate::hosts::Entry;
use crate::model::Position;

/// A lead can be a suspect, but never an orphan.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Confidence {
    Lead,
    Certain,
}

#[derive(Clone, Debug)]
pub enum Witness {
    Declared(Declaration),
    Convention(Convention),
    Code(Code),
    Hint(Hint),
    /// The SDK that it is built on. Clients are built on it too.
    Dependency(String),
    /// Its first operand. Any kind of server has such a subcommand.
    ServingVerb(String),
    /// The job that `run` supervised started it, and is over.
    FinishedJob,
}

#[derive(Clone, Debug)]
pub enum Declaration {
    Entry(Arc<Entry>),
    /// It is what the entry's command turns into.
    Successor(Arc<Entry>),
    UsersRule,
    /// The host with this name has recorded it by boot and start time.
    Ledger(String),
    RunsUnderWrap,
    StartedByWrap,
}

#[derive(Clone, Debug)]
pub enum Convention {
    Rule {
        name: String,
        subcommand: Option<String>,
    },
    Name(Position, String),
    Arguments(String),
    /// The key of one of its container's labels.
    Label(String),
}

#[derive(Clone, Debug)]
pub enum Code {
    ImportsSdk,
    Registered(String),
}

#[derive(Clone, Debug)]
pub enum Hint {
    Name(Position, String),
    Title,
    Arguments(String),
    ImportInBranch,
    OnWrappedWire,
}

/// A reason to think that this run of the program is not serving.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Doubt {
    Operand,
    /// With its name, if that is a long one. A short one may have a secret attached.
    Switch(Option<String>),
    LauncherOption,
    /// Its image was told to run something other than its own program.
    OtherCommand,
    ImportsClient,
    ImportsOnlyHttp,
    UnreadFile,
    /// Its own modules are too many, or are named by an alias.
    UnfollowedImport,
}

#[derive(Clone, Debug, Default)]
pub struct Evidence {
    pub witnesses: Vec<Witness>,
    pub doubts: Vec<Doubt>,
}

pub fn weigh(witnesses: &[Witness], doubts: &[Doubt]) -> Option<Confidence> {
    let any = |is_it: fn(&Witness) -> bool| witnesses.iter().any(is_it);
    if any(|witness| matches!(witness, Witness::Declared(_))) {
        return Some(Confidence::Certain);
    }
    let convention = any(|witness| matches!(witness, Witness::Convention(_)));
    let code = any(|witness| matches!(witness, Witness::Code(_)));
    let dependency = any(|witness| matches!(witness, Witness::Dependency(_)));
    let hint_in_argv = any(|witness| matches!(witness, Witness::Hint(Hint::Name(..) | Hint::Arguments(_))));
    let lead = any(|witness| matches!(witness, Witness::Hint(_)))
        || (dependency && any(|witness| matches!(witness, Witness::ServingVerb(_))));
    let has_second_witness =
        (hint_in_argv && dependency) || (lead && any(|witness| matches!(witness, Witness::FinishedJob)));
    let is_doubted = doubts.iter().any(|doubt| match doubt {
        // A published server's name holds, whatever else its code can do.
        Doubt::ImportsClient | Doubt::ImportsOnlyHttp | Doubt::UnreadFile => !convention,
        Doubt::UnfollowedImport => !(convention || (hint_in_argv && dependency)),
        Doubt::Operand | Doubt::Switch(_) | Doubt::LauncherOption | Doubt::OtherCommand => true,
    });
    if (convention || code || has_second_witness) && !is_doubted {
        return Some(Confidence::Certain);
    }
    (convention || code || lead).then_some(Confidence::Lead)
}

impl Evidence {
    pub fn confidence(&self) -> Option<Confidence> {
        weigh(&self.witnesses, &self.doubts)
    }

    pub fn is_certain(&self) -> bool {
        self.confidence() == Some(Confidence::Certain)
    }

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

    /// The entries that declare it, or the command that it came from.
    pub fn entries(&self) -> impl Iterator<Item = &Arc<Entry>> {
        self.witnesses.iter().filter_map(|witness| match witness {
            Witness::Declared(Declaration::Entry(entry) | Declaration::Successor(entry)) => Some(entry),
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
    fn neither_a_lost_witness_nor_a_new_doubt_raises_confidence() {
        let witnesses = [
            Witness::Declared(Declaration::UsersRule),
            Witness::Convention(Convention::Arguments("mcp serve".into())),
            Witness::Code(Code::ImportsSdk),
            Witness::Hint(Hint::Arguments("mcp".into())),
            Witness::Hint(Hint::ImportInBranch),
            Witness::Dependency("mcp".into()),
            Witness::ServingVerb("serve".into()),
            Witness::FinishedJob,
        ];
        let doubts = [Doubt::Operand, Doubt::ImportsClient, Doubt::UnfollowedImport];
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
