//! `snapshot`, and the file that it saves.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::document::{Head, Totals};
use super::explain::ClassifyJson;
use super::parts::{Json, MemberJson, ProcessJson, ServerJson};
use crate::model::Process;
use crate::os::Backend;
use crate::report::explain::Explanation;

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

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct LineageJson {
    #[serde(flatten)]
    server: ServerJson,
    /// Nearest first.
    ancestors: Vec<MemberJson>,
}

// Its strings are mcpreap's own.
#[derive(Clone, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Taken {
    pub time: String,
    pub backend: Backend,
    /// Names the boot and the PID namespace.
    pub epoch: String,
    /// A process with at least these start ticks started after the snapshot.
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
        let (verdicts, mut servers) = (self.verdicts, Vec::new());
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
