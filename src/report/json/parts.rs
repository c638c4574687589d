//! Servers and processes, as every document shows them.

use std::sync::Arc;

use serde::Serialize;

use crate::evidence::Confidence;
use crate::model::{Container, ContainerId, EngineKind, Pid, Process, Uid};
use crate::plan::SpareReason;
use crate::report::rows::Footprint;
use crate::report::style::{Redacted, Style};
use crate::report::{evidence, words};
use crate::verdict::{Apart, Offshoot, Role, Server, State, Verdicts};

/// Makes the structs from one set of verdicts.
pub struct Json<'a> {
    pub style: &'a Style,
    pub verdicts: &'a Verdicts,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ProcessJson {
    pid: Pid,
    ppid: Pid,
    pgid: Pid,
    /// With the PID, it names one process within one boot.
    start_ticks: u64,
    /// Anonymous memory plus swap. Resident size on the portable back end.
    memory_bytes: u64,
    /// Argv, redacted, and cut after about 4096 bytes. A byte that is not UTF-8 is written as \xNN.
    command: Vec<Redacted>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct MemberJson {
    #[serde(flatten)]
    process: ProcessJson,
    role: Role,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct PrunedJson {
    #[serde(flatten)]
    process: ProcessJson,
    reason: Redacted,
    /// The reason, for programs. Later releases may add kinds.
    kind: PrunedKind,
}

#[derive(Clone, Copy, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
enum PrunedKind {
    Excluded,
    MayBeProtected,
    HoldsCaller,
    #[serde(untagged)]
    Apart(Apart),
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ContainerJson {
    engine: EngineKind,
    /// All 64 digits.
    id: ContainerId,
    name: Redacted,
    image: Redacted,
}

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
    /// Why it is in that state. For people; the wording may change.
    reason: Redacted,
    /// Why it counts as a server. For people.
    evidence: Vec<Redacted>,
    configured_names: Vec<Redacted>,
    package: Option<Redacted>,
    binary: Redacted,
    host: Option<Redacted>,
    host_pid: Option<Pid>,
    /// The hosts whose configs declare it.
    declared_by: Vec<Redacted>,
    /// More than one means that it could be any of them.
    scopes: Vec<Redacted>,
    uid: Uid,
    cwd: Option<Redacted>,
    ports: Vec<u16>,
    protected: bool,
    /// A browser or language server whose server is gone.
    leftover_helper: bool,
    /// The one that it runs in. Null for a client that nothing ties to its container.
    container: Option<ContainerJson>,
    memory_bytes: u64,
    cpu_seconds: f64,
    age_seconds: f64,
    /// That of its topmost process.
    command: Vec<Redacted>,
    processes: Vec<MemberJson>,
    /// Below it, and left running by a sweep.
    pub pruned: Vec<PrunedJson>,
}

impl Json<'_> {
    pub(super) fn process(&self, process: &Process) -> ProcessJson {
        ProcessJson {
            pid: process.pid(),
            ppid: process.stat.parent,
            pgid: process.stat.group,
            start_ticks: process.id().start_ticks,
            memory_bytes: process.status.memory_bytes,
            command: self.style.argv(&process.program.argv),
        }
    }

    pub(super) fn container(&self, container: &Container) -> ContainerJson {
        let (name, image) = (self.style.redact(&container.name), self.style.redact(&container.image));
        ContainerJson { engine: container.engine.kind, id: container.id.clone(), name, image }
    }

    pub(super) fn member(&self, process: &Process, role: Role) -> MemberJson {
        MemberJson { process: self.process(process), role }
    }

    pub(super) fn pruned<Why>(&self, offshoot: &Offshoot<Why>, why: SpareReason) -> Vec<PrunedJson> {
        let kind = match why {
            SpareReason::Apart(apart) => PrunedKind::Apart(apart),
            SpareReason::Excluded => PrunedKind::Excluded,
            SpareReason::MayBeProtected => PrunedKind::MayBeProtected,
            SpareReason::HoldsCaller => PrunedKind::HoldsCaller,
            _ => PrunedKind::Apart(Apart::Protected),
        };
        let reason = self.style.redact(&words::why_spared(why, None));
        offshoot
            .all()
            .map(|process| PrunedJson { process: self.process(process), reason: reason.clone(), kind })
            .collect()
    }

    pub(super) fn server(&self, server: &Arc<Server>) -> ServerJson {
        let (names, tree, style) = (&server.names, &server.tree, self.style);
        ServerJson {
            name: style.redact(server.name()),
            state: server.state(),
            confidence: server.confidence,
            pid: server.pid(),
            server_pid: server.leaf.pid(),
            reason: style.redact(&words::reason(server)),
            evidence: style.redact_all(evidence::of_server(server)),
            configured_names: style.redact_all(&names.configured),
            package: names.package.as_ref().map(|package| style.redact(package)),
            binary: style.redact(&names.binary),
            host: server.host.as_ref().map(|host| style.redact(&host.name)),
            host_pid: server.host_pid(),
            declared_by: style.redact_all(server.declared_by()),
            scopes: style.redact_all(&names.scopes),
            uid: server.user(),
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
                .offshoots
                .iter()
                .flat_map(|offshoot| self.pruned(offshoot, SpareReason::Apart(offshoot.why)))
                .collect(),
        }
    }
}
