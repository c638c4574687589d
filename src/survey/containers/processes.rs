//! Finds the engines' processes among the scanned ones: monitors, daemons and clients.
//!
//! An engine is one Docker or Podman that can be asked about containers. A monitor is the parent of a container's init,
//! its first process: a shim under Docker, and a conmon under Podman. A client is a container client. What is found
//! here decides which engines are asked, and about what.

use std::collections::BTreeMap;
use std::sync::Arc;

use bstr::BString;
use itertools::Itertools;

use super::engine;
use crate::engines::{ContainerReference, Sign, is_engines_program};
use crate::files;
use crate::model::text::{self, as_path};
use crate::model::{ContainerId, Engine, EngineKind, Launch, Pid, ProcessId, Program, Stat, Uid};
use crate::survey::reader::{Reader, ScannedProcess};

/// The parent of a container's init: Docker's shim, or Podman's conmon.
pub struct Monitor {
    pub stat: Stat,
    pub container: ContainerId,
    /// The engines that may have made the container. There is at least one, and all are of one kind.
    pub engines: Vec<Arc<Engine>>,
}

/// One `docker run` or `podman run` command.
pub struct RunClient {
    /// The command's processes, oldest first. Rootless Podman has two, since it runs itself again as a child. The list
    /// is empty for a client that `wrap` has started and that has exited.
    pub processes: Vec<ProcessId>,
    pub launch: Launch,
    pub kind: EngineKind,
    pub user: Uid,
    /// The engine that the client talks to, or `None` if mcpreap may not act for the client.
    pub engine: Option<Arc<Engine>>,
    /// The label, name or ID file by which the client's command line identifies its container, if it has one.
    pub claim: Option<ContainerReference>,
    /// The ID in the client's `--cidfile`.
    pub recorded_id: Option<ContainerId>,
}

/// The processes on this machine that belong to container engines.
#[derive(Default)]
pub struct EngineProcesses {
    pub monitors: Vec<Monitor>,
    pub clients: Vec<RunClient>,
    /// The arguments of every running `attach` and `start`, any of which may name a container.
    pub attach_arguments: Vec<BString>,
}

/// One process of an engine, read again between two checks of its start time.
struct EngineProcess {
    stat: Stat,
    sign: Sign,
    program: Program,
    user: Uid,
    /// An engine with the process's variables and rights and nothing else yet, if mcpreap may act for the process.
    engine: Option<Engine>,
}

impl Monitor {
    pub fn kind(&self) -> EngineKind {
        self.engines[0].kind
    }
}

impl EngineProcesses {
    /// Reads the `scanned` processes that run an engine's program, and sorts them by what they are.
    pub fn find(scanned: &BTreeMap<Pid, Box<ScannedProcess>>, reader: &Arc<Reader>) -> Self {
        let of_engines = scanned.iter().filter(|(_, scanned)| is_engines_program(&scanned.program.launch));
        let pids = of_engines.map(|(pid, _)| *pid).collect();
        let mut processes = reader.filter_map(pids, |reader, &pid| EngineProcess::read(pid, reader));
        processes.sort_by_key(|process| process.stat.id);
        let mut found = Self::default();
        for process in &processes {
            match &process.sign {
                Sign::Shim(id) => found.add_monitor(process, id, dockers_of(process, &processes, reader)),
                Sign::Conmon { id, podman, options } => {
                    let podman =
                        process.engine.clone().map(|engine| engine::for_conmon(engine, podman, options));
                    found.add_monitor(process, id, Vec::from_iter(podman));
                }
                Sign::Client { kind, options } => found.add_client(process, *kind, options),
                Sign::AttachClient(words) => found.attach_arguments.extend(words.iter().cloned()),
                Sign::Dockerd(_) => {}
            }
        }
        found
    }

    /// Adds a monitor, unless there is no engine to ask about its container.
    fn add_monitor(&mut self, process: &EngineProcess, container: &ContainerId, engines: Vec<Engine>) {
        if engines.is_empty() {
            return;
        }
        let engines = engines.into_iter().unique().map(Arc::new).collect();
        self.monitors.push(Monitor { stat: process.stat.clone(), container: container.clone(), engines });
    }

    /// Adds a client, or adds the process to its parent's client if both have the same options.
    fn add_client(&mut self, process: &EngineProcess, kind: EngineKind, options: &[BString]) {
        let launch = &process.program.launch;
        let is_its_parent = |client: &&mut RunClient| {
            client.processes.iter().any(|id| id.pid == process.stat.parent)
                && client.launch.options == launch.options
        };
        if let Some(parent) = self.clients.iter_mut().find(is_its_parent) {
            parent.processes.push(process.stat.id);
            return;
        }
        let engine =
            process.engine.clone().map(|engine| engine::for_client(engine, kind, options, &process.program));
        let claim = ContainerReference::of(launch);
        let recorded_id = if engine.is_some() { recorded_id(claim.as_ref(), process) } else { None };
        self.clients.push(RunClient {
            processes: vec![process.stat.id],
            launch: launch.clone(),
            kind,
            user: process.user,
            engine: engine.map(Arc::new),
            claim,
            recorded_id,
        });
    }

    /// Adds the client that `wrap` has started. It has the settings of this mcpreap process, and may be gone.
    pub fn add_own_client(&mut self, program: Program, reader: &Reader) {
        let claim = ContainerReference::of(&program.launch);
        let Some(Sign::Client { kind, options }) = Sign::of(&program.argv.words, &program.launch) else {
            return;
        };
        let engine = engine::for_client(engine::of_own_process(&program, reader), kind, &options, &program);
        if let Some(running) = self.clients.iter_mut().find(|client| client.claim == claim) {
            running.engine = Some(Arc::new(engine));
            return;
        }
        self.clients.push(RunClient {
            processes: Vec::new(),
            launch: program.launch,
            kind,
            user: engine.owner,
            engine: Some(Arc::new(engine)),
            claim,
            recorded_id: None,
        });
    }
}

impl EngineProcess {
    /// Reads the process, or returns `None` if it is gone or is no process of an engine on this machine.
    fn read(pid: Pid, reader: &Reader) -> Option<Self> {
        let system = &reader.system;
        let stat = system.stat(pid).ok()??;
        let program = reader.scan_process(pid)?.program;
        let sign = Sign::of(&program.argv.words, &program.launch)?;
        let status = system.status(&stat)?;
        let user = status.uid?;
        // A monitor or daemon in a nested PID namespace belongs to an engine that itself runs in a container.
        if status.inner_pid.is_some() && !matches!(sign, Sign::Client { .. } | Sign::AttachClient(_)) {
            return None;
        }
        // The paths and sockets of a process in a container are not those of this mcpreap process.
        let is_contained = status.inner_pid.is_some() || system.foreign_root(pid).is_some();
        let engine = if is_contained { None } else { engine::of_process(pid, user, reader) };
        if !system.is_alive(stat.id) {
            return None;
        }
        Some(Self { stat, sign, program, user, engine })
    }
}

/// The ID in the client's `--cidfile`, if that is its claim.
fn recorded_id(claim: Option<&ContainerReference>, client: &EngineProcess) -> Option<ContainerId> {
    let Some(ContainerReference::IdFile(path)) = claim else { return None };
    let path = text::absolute(client.program.cwd.as_deref(), as_path(path))?;
    let file = files::RegularFile::open(&files::SafePath::named_by(Some(client.user), &path).ok()?).ok()?;
    ContainerId::parse(&file.bytes(1).ok()?)
}

/// The engines that may have made a shim's container: each daemon of the shim's user, or else the usual socket.
fn dockers_of(shim: &EngineProcess, processes: &[EngineProcess], reader: &Reader) -> Vec<Engine> {
    let mut engines = Vec::new();
    for daemon in processes.iter().filter(|daemon| daemon.user == shim.user) {
        let Sign::Dockerd(socket) = &daemon.sign else { continue };
        // A daemon that could be inspected, and gave no engine, may be in a sandbox. Its `--host` is then not trusted.
        let is_believed = daemon.engine.is_some() || !reader.may_inspect(daemon.user);
        let socket = if is_believed { socket.clone() } else { None };
        engines.extend(engine::docker_at(socket, daemon.user, daemon.engine.as_ref()));
    }
    if engines.is_empty() {
        engines.extend(engine::docker_at(None, shim.user, shim.engine.as_ref()));
    }
    engines
}
