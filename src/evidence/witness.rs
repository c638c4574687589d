//! The witnesses that a program is an MCP server, and the one function that weighs them.

use std::sync::Arc;

use crate::hosts::Entry;
use crate::model::Position;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Confidence {
    /// It can be a suspect, but never an orphan.
    Lead,
    Certain,
}

#[derive(Clone, Debug)]
pub enum Witness {
    Declared(Declaration),
    Convention(Convention),
    Code(Code),
    Hint(Hint),
}

#[derive(Clone, Debug)]
pub enum Declaration {
    Entry(Arc<Entry>),
    RunsUnderWrap,
    StartedByWrap,
}

#[derive(Clone, Debug)]
pub enum Convention {
    Rule { name: String, subcommand: Option<String> },
    Name(Position, String),
    Package(String),
    Subcommand(String),
}

#[derive(Clone, Debug)]
pub enum Code {
    ImportsSdk,
    OfferedAs(String),
    ProgramOf(String),
    Registered(String),
}

#[derive(Clone, Debug)]
pub enum Hint {
    Name(Position, String),
    Subcommand(String),
    OnWrappedWire,
}

/// A reason to think that this run of the program is not serving.
#[derive(Clone, Debug)]
pub enum Doubt {
    OtherVerb,
    OnlyEmbeds,
    NamedLikeAJob,
}

#[derive(Clone, Debug, Default)]
pub struct Evidence {
    pub witnesses: Vec<Witness>,
    pub doubts: Vec<Doubt>,
}

pub fn weigh(witnesses: &[Witness], doubts: &[Doubt]) -> Option<Confidence> {
    let worth = |witness: &Witness| match witness {
        Witness::Declared(_) => Confidence::Certain,
        Witness::Convention(_) | Witness::Code(_) if doubts.is_empty() => Confidence::Certain,
        _ => Confidence::Lead,
    };
    witnesses.iter().map(worth).max()
}

impl Evidence {
    pub fn confidence(&self) -> Option<Confidence> {
        weigh(&self.witnesses, &self.doubts)
    }

    pub fn is_certain(&self) -> bool {
        self.confidence() == Some(Confidence::Certain)
    }

    /// Whether its command line says that it is a server, and not only some file.
    pub fn is_in_argv(&self) -> bool {
        let is_in_argv = |witness: &Witness| {
            matches!(witness, Witness::Convention(_) | Witness::Declared(Declaration::RunsUnderWrap))
        };
        self.witnesses.iter().any(is_in_argv)
    }
}

impl From<Witness> for Evidence {
    fn from(witness: Witness) -> Self {
        Self { witnesses: vec![witness], doubts: Vec::new() }
    }
}
