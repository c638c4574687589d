//! The JSON of servers and processes, which every document shares.

use std::sync::Arc;

use serde::Serialize;

use crate::evidence::Confidence;
use crate::model::{Container, ContainerId, EngineKind, Pid, Process, Uid};
use crate::plan::SpareReason;
use crate::report::rows::Footprint;
use crate::report::style::{Redacted, Style};
use crate::report::{evidence, words};
use crate::verdict::{PruneReason, PrunedSubtree, Role, Server, State, Verdicts};

/// Builds the JSON documents for one scan's verdicts. Each command's methods are in that command's file.
pub struct Json<'a> {
    pub style: &'a Style,
    pub verdicts: &'a Verdicts,
}

/// A running process.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ProcessJson {
    pid: Pid,
    ppid: Pid,
    pgid: Pid,
    /// The start time in clock ticks. With the PID, it names one process within one boot.
    start_ticks: u64,
    /// Anonymous memory plus swap. Resident size on the portable back end.
    memory_bytes: u64,
    /// Argv, redacted, and cut after about 4096 bytes. A byte that is not UTF-8 is written as \xNN.
    command: Vec<Redacted>,
}

/// A process and its role.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct MemberJson {
    #[serde(flatten)]
    process: ProcessJson,
    role: Role,
}

/// A descendant of a server that a sweep leaves running.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct PrunedJson {
    #[serde(flatten)]
    process: ProcessJson,
    reason: Redacted,
    /// The reason, for programs. Later releases may add kinds.
    kind: PrunedKind,
}

/// The reason why a descendant is left running.
#[derive(Clone, Copy, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
enum PrunedKind {
    Excluded,
    MayBeProtected,
    HoldsCaller,
    #[serde(untagged)]
    Pruned(PruneReason),
}

/// A Docker or Podman container.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ContainerJson {
    engine: EngineKind,
    /// The container's ID, with all 64 digits.
    id: ContainerId,
    name: Redacted,
    image: Redacted,
}

/// An MCP server with its launchers and descendants.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ServerJson {
    /// The configured name, or else the package or program.
    name: Redacted,
    state: State,
    confidence: Confidence,
    /// The topmost process, which may be a launcher.
    pid: Pid,
    /// The process that speaks MCP.
    server_pid: Pid,
    /// The reason for the state. For people; the wording may change.
    reason: Redacted,
    /// The reasons why it counts as a server. For people.
    evidence: Vec<Redacted>,
    configured_names: Vec<Redacted>,
    package: Option<Redacted>,
    binary: Redacted,
    host: Option<Redacted>,
    host_pid: Option<Pid>,
    /// The hosts whose configs declare it.
    declared_by: Vec<Redacted>,
    /// The server's profile or `wrap --scope`. With more than one, it could belong to any of them.
    scopes: Vec<Redacted>,
    uid: Uid,
    cwd: Option<Redacted>,
    ports: Vec<u16>,
    /// Whether a protect rule matches the server.
    protected: bool,
    /// Whether this is a browser or language server whose MCP server is gone.
    leftover_helper: bool,
    /// The container that the server runs in. Null for a container client that nothing ties to its container.
    container: Option<ContainerJson>,
    memory_bytes: u64,
    cpu_seconds: f64,
    age_seconds: f64,
    /// The command line of the topmost process.
    command: Vec<Redacted>,
    processes: Vec<MemberJson>,
    /// The descendants that a sweep leaves running.
    pub pruned: Vec<PrunedJson>,
}

impl Json<'_> {
    pub(super) fn process(&self, process: &Process) -> ProcessJson {
        ProcessJson {
            pid: process.pid(),
            ppid: process.stat.parent,
            pgid: process.stat.group.unwrap_or(0),
            start_ticks: process.id().start_ticks,
            memory_bytes: process.status.memory_bytes,
            command: self.style.argv(&process.program.argv),
        }
    }

    pub(super) fn container(&self, container: &Container) -> ContainerJson {
        let name = self.style.redact(&container.name);
        let image = self.style.redact(&container.image);
        ContainerJson { engine: container.engine.kind, id: container.id.clone(), name, image }
    }

    pub(super) fn member(&self, process: &Process, role: Role) -> MemberJson {
        MemberJson { process: self.process(process), role }
    }

    /// Returns an item for each process of a spared subtree, all with the same reason.
    pub(super) fn pruned<Why>(&self, subtree: &PrunedSubtree<Why>, why: SpareReason) -> Vec<PrunedJson> {
        let kind = match why {
            SpareReason::Pruned(prune_reason) => PrunedKind::Pruned(prune_reason),
            SpareReason::Excluded => PrunedKind::Excluded,
            SpareReason::MayBeProtected => PrunedKind::MayBeProtected,
            SpareReason::HoldsCaller => PrunedKind::HoldsCaller,
            _ => PrunedKind::Pruned(PruneReason::Protected),
        };
        let reason = self.style.redact(&words::why_spared(why, None));
        subtree
            .all()
            .map(|process| PrunedJson { process: self.process(process), reason: reason.clone(), kind })
            .collect()
    }

    pub(super) fn server(&self, server: &Arc<Server>) -> ServerJson {
        let Server { names, tree, .. } = server.as_ref();
        let style = self.style;
        ServerJson {
            name: style.redact(server.name()),
            state: server.state(),
            confidence: server.confidence,
            pid: server.pid(),
            server_pid: server.leaf.pid(),
            reason: style.redact(&words::reason(server)),
            evidence: style.redact_all(evidence::of_server(server, self.verdicts)),
            configured_names: style.redact_all(&names.configured),
            package: names.package.as_ref().map(|package| style.redact(package)),
            binary: style.redact(&names.binary),
            host: server.host.as_ref().map(|host| style.redact(&host.name)),
            host_pid: server.host_pid(),
            declared_by: style.redact_all(server.declared_by()),
            scopes: style.redact_all(&names.scopes),
            uid: server.user().unwrap_or(Uid::MAX),
            cwd: server.top.program.cwd.as_ref().map(|cwd| style.path(cwd)),
            ports: server.ports(),
            protected: server.is_protected,
            leftover_helper: server.is_leftover(),
            container: server.container.as_ref().map(|container| self.container(container)),
            memory_bytes: Footprint::of_servers(&[server]).memory,
            cpu_seconds: server.cpu().as_secs_f64(),
            age_seconds: self.verdicts.snapshot.clock.age(server.id()).as_secs_f64(),
            command: style.argv(&server.top.program.argv),
            processes: tree
                .members
                .iter()
                .map(|member| self.member(member, server.role_of(member.pid())))
                .collect(),
            pruned: tree
                .pruned
                .iter()
                .flat_map(|subtree| self.pruned(subtree, SpareReason::Pruned(subtree.why)))
                .collect(),
        }
    }
}
