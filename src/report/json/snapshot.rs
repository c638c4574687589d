//! The JSON of `snapshot`, which is also the format of the file that it saves.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::document::{Head, Totals};
use super::explain::ClassifyJson;
use super::parts::{Json, MemberJson, ProcessJson, ServerJson};
use crate::model::Process;
use crate::os::Backend;
use crate::report::explain::Explanation;

/// A record of every server, or of one process's children, at one moment.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct SnapshotJson {
    #[serde(flatten)]
    content: SnapshotContent,
    taken: Taken,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(untagged)]
enum SnapshotContent {
    /// The children of the given PID.
    Below {
        #[serde(flatten)]
        children: ClassifyJson,
        parent: ProcessJson,
    },
    /// Every server, when no PID was given.
    Machine(Head<LineageJson>),
}

/// A server and its ancestors.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct LineageJson {
    #[serde(flatten)]
    server: ServerJson,
    /// The processes above the server, nearest first.
    ancestors: Vec<MemberJson>,
}

// mcpreap writes these strings itself, so they need no redaction.
/// The moment at which the snapshot was taken.
#[derive(Clone, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Taken {
    pub time: String,
    pub backend: Backend,
    /// An identifier of the boot and the PID namespace.
    pub epoch: String,
    /// The moment in clock ticks. A process with at least these start ticks started after the snapshot.
    pub ticks: u64,
}

impl Json<'_> {
    pub fn snapshot_below(&self, parent: &Process, below: &[Explanation], taken: Taken) -> SnapshotJson {
        SnapshotJson {
            content: SnapshotContent::Below { children: self.classify(below), parent: self.process(parent) },
            taken,
        }
    }

    pub fn snapshot(&self, taken: Taken) -> SnapshotJson {
        let verdicts = self.verdicts;
        let mut servers = Vec::new();
        for server in &verdicts.servers {
            let ancestors = verdicts
                .snapshot
                .ancestors(&server.top)
                .map(|above| self.member(above, verdicts.role(above)));
            servers.push(LineageJson { server: self.server(server), ancestors: ancestors.collect() });
        }
        let totals = Totals::of(&verdicts.servers.iter().collect_vec());
        SnapshotJson { content: SnapshotContent::Machine(Head::new(servers, totals)), taken }
    }
}
