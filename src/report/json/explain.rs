//! `classify`.

use itertools::Itertools;
use serde::Serialize;

use super::document::Head;
use super::parts::{Json, ProcessJson};
use crate::evidence::Confidence;
use crate::report::explain::Explanation;
use crate::report::style::Redacted;
use crate::verdict::{Role, State};

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ClassifyJson {
    #[serde(flatten)]
    head: Head,
    processes: Vec<ExplanationJson>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ExplanationJson {
    #[serde(flatten)]
    explained: Explained,
    role: Role,
    name: Redacted,
    state: Option<State>,
    /// Null unless it is a server, a launcher or a leftover helper.
    confidence: Option<Confidence>,
    evidence: Vec<Redacted>,
    /// Whether a plain sweep would end it.
    swept: bool,
    why: Redacted,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(untagged)]
enum Explained {
    Running(ProcessJson),
    /// A command line that is not running.
    Imagined {
        pid: (),
        command: Vec<Redacted>,
    },
}

impl Json<'_> {
    /// With the servers that the processes belong to.
    pub fn classify(&self, explanations: &[Explanation]) -> ClassifyJson {
        let owners = explanations.iter().filter_map(|explanation| explanation.server.as_ref());
        let head = self.head(&owners.unique_by(|server| server.id()).collect_vec());
        ClassifyJson {
            head,
            processes: explanations.iter().map(|explanation| self.explanation(explanation)).collect(),
        }
    }

    pub(super) fn explanation(&self, explanation: &Explanation) -> ExplanationJson {
        let (style, process) = (self.style, &explanation.process);
        ExplanationJson {
            explained: match explanation.fate {
                Some(_) => Explained::Running(self.process(process)),
                None => Explained::Imagined { pid: (), command: style.argv(&process.program.argv) },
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
