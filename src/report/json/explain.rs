//! The JSON of `classify`. `snapshot` and `run` use its explanations too.

use itertools::Itertools;
use serde::Serialize;

use super::document::Head;
use super::parts::{Json, ProcessJson};
use crate::evidence::Confidence;
use crate::report::explain::Explanation;
use crate::report::style::Redacted;
use crate::verdict::{Role, State};

/// The explained processes, and the servers that they belong to.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ClassifyJson {
    #[serde(flatten)]
    head: Head,
    processes: Vec<ExplanationJson>,
}

/// The role of a process or a command line, and what a plain sweep would do to it.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ExplanationJson {
    #[serde(flatten)]
    explained: Explained,
    role: Role,
    name: Redacted,
    state: Option<State>,
    /// The confidence that it is a server. Null unless it is a server, a launcher or a leftover helper.
    confidence: Option<Confidence>,
    evidence: Vec<Redacted>,
    /// Whether a plain sweep would end it.
    swept: bool,
    /// The reason why a plain sweep would end or spare it. For people.
    why: Redacted,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(untagged)]
enum Explained {
    Running(ProcessJson),
    /// A command line that is not running.
    NotRunning {
        pid: (),
        command: Vec<Redacted>,
    },
}

impl Json<'_> {
    /// Returns the document for these explanations.
    pub fn classify(&self, explanations: &[Explanation]) -> ClassifyJson {
        let owners = explanations.iter().filter_map(|explanation| explanation.server.as_ref());
        let head = self.head(&owners.unique_by(|server| server.id()).collect_vec());
        ClassifyJson {
            head,
            processes: explanations.iter().map(|explanation| self.explanation(explanation)).collect(),
        }
    }

    pub(super) fn explanation(&self, explanation: &Explanation) -> ExplanationJson {
        let style = self.style;
        let process = &explanation.process;
        ExplanationJson {
            explained: match explanation.process_decision {
                Some(_) => Explained::Running(self.process(process)),
                None => Explained::NotRunning { pid: (), command: style.argv(&process.program.argv) },
            },
            role: explanation.role,
            name: style.redact(&explanation.name),
            state: explanation.server.as_ref().map(|server| server.state()),
            confidence: explanation.confidence,
            evidence: style.redact_all(&explanation.evidence),
            swept: explanation.is_swept(),
            why: style.redact(&explanation.why()),
        }
    }
}
