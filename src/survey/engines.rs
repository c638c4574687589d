//! Finds the engines' own processes among the sighted, and how each one's engine is reached.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::Arc;

use bstr::{BString, ByteSlice};
use itertools::Itertools;

use super::census::{Reader, Sighting};
use crate::engines::{Claim, Sign, is_engines_program};
use crate::files;
use crate::model::text::{self, as_path, readable};
use crate::model::{
    ContainerId, Engine, EngineKind, Environ, Launch, Pid, ProcessId, Program, Stat, Uid, any_matches,
};
use crate::os::users;

/// The parent of a container's init.
pub struct Monitor {
    pub stat: Stat,
    pub container: ContainerId,
    /// One of these has made it.
    pub engines: Vec<Arc<Engine>>,
}

pub struct RunClient {
    /// Rootless Podman starts itself again, and waits. Empty for the client of a `wrap` that is over.
    pub processes: Vec<ProcessId>,
    pub launch: Launch,
    pub kind: EngineKind,
    pub user: Uid,
    /// `None` if we may not act for it.
    pub engine: Option<Arc<Engine>>,
    pub claim: Option<Claim>,
    /// What its `--cidfile` holds.
    pub recorded_id: Option<ContainerId>,
}

#[derive(Default)]
pub struct Presence {
    pub monitors: Vec<Monitor>,
    pub clients: Vec<RunClient>,
    /// The arguments of each `attach` and `start`.
    pub visits: Vec<BString>,
}

/// One process of an engine's, read again now that it is pinned by its start time.
struct Witnessed {
    stat: Stat,
    sign: Sign,
    program: Program,
    user: Uid,
    /// With its variables and rights, and nothing else yet.
    engine: Option<Engine>,
}

impl Presence {
    pub fn find(sightings: &BTreeMap<Pid, Box<Sighting>>, reader: &Arc<Reader>) -> Self {
        let pids = sightings
            .iter()
            .filter(|(_, seen)| is_engines_program(&seen.program.launch))
            .map(|(pid, _)| *pid);
        let mut found = reader.filter_map(pids.collect(), |reader, &pid| witness(pid, reader));
        found.sort_by_key(|one| one.stat.id);
        let mut presence = Self::default();
        for one in &found {
            let monitor = |container: &ContainerId, engines: Vec<Engine>| {
                let engines = engines.into_iter().unique().map(Arc::new).collect_vec();
                (!engines.is_empty()).then(|| Monitor {
                    stat: one.stat.clone(),
                    container: container.clone(),
                    engines,
                })
            };
            match &one.sign {
                Sign::Shim(id) => presence.monitors.extend(monitor(id, dockers_of(one, &found, reader))),
                Sign::Conmon { id, podman, options } => {
                    let (program, options) =
                        (Some(as_path(podman).to_owned()).filter(|path| path.is_absolute()), options.clone());
                    let engine = one.engine.clone().map(|engine| Engine {
                        kind: EngineKind::Podman,
                        program,
                        options,
                        ..engine
                    });
                    presence.monitors.extend(monitor(id, Vec::from_iter(engine)));
                }
                Sign::Client { kind, options } => presence.add_client(one, *kind, options),
                Sign::Visitor(words) => presence.visits.extend(words.iter().cloned()),
                Sign::Dockerd(_) => {}
            }
        }
        presence
    }

    fn add_client(&mut self, one: &Witnessed, kind: EngineKind, options: &[BString]) {
        let launch = &one.program.launch;
        let is_its_parent = |client: &&mut RunClient| {
            client.processes.iter().any(|id| id.pid == one.stat.parent)
                && client.launch.options == launch.options
        };
        if let Some(parent) = self.clients.iter_mut().find(is_its_parent) {
            return parent.processes.push(one.stat.id);
        }
        let engine = one.engine.clone().map(|engine| of_client(engine, kind, options, &one.program));
        let claim = Claim::of(launch);
        let recorded_id = engine.as_ref().and_then(|_| recorded_id(claim.as_ref()?, one));
        let (processes, launch, engine) = (vec![one.stat.id], launch.clone(), engine.map(Arc::new));
        self.clients.push(RunClient { processes, launch, kind, user: one.user, engine, claim, recorded_id });
    }

    /// The client that `wrap` has started has our own settings, and may be gone.
    pub fn add_own_client(&mut self, program: Program, reader: &Reader) {
        let claim = Claim::of(&program.launch);
        let Some(Sign::Client { kind, options }) = Sign::of(&program.argv.words, &program.launch) else {
            return;
        };
        let own =
            std::env::vars_os().map(|(name, value)| (name.into_encoded_bytes(), value.into_encoded_bytes()));
        let named = program.argv.words.first().filter(|first| first.contains(&b'/'));
        let engine = Engine {
            program: named.and_then(|path| std::path::absolute(as_path(path)).ok()),
            variables: engine_variables(&Environ::from_pairs(own), reader),
            is_ours: true,
            ..plain_engine(users::own_uid())
        };
        let (user, engine) = (engine.owner, Some(Arc::new(of_client(engine, kind, &options, &program))));
        if let Some(running) = self.clients.iter_mut().find(|client| client.claim == claim) {
            running.engine = engine;
            return;
        }
        let (processes, launch) = (Vec::new(), program.launch);
        self.clients.push(RunClient { processes, launch, kind, user, engine, claim, recorded_id: None });
    }
}

fn witness(pid: Pid, reader: &Reader) -> Option<Witnessed> {
    let system = &reader.system;
    let stat = system.stat(pid).ok()??;
    let program = reader.sight(pid)?.program;
    let (sign, status) = (Sign::of(&program.argv.words, &program.launch)?, system.status(&stat)?);
    // The paths and sockets of a process in a container are not ours.
    let is_contained = status.inner_pid.is_some() || system.foreign_root(pid).is_some();
    if status.inner_pid.is_some() && !matches!(sign, Sign::Client { .. } | Sign::Visitor(_)) {
        return None;
    }
    let engine = if is_contained { None } else { engine_for(pid, status.uid, reader) };
    system.is_alive(stat.id).then_some(Witnessed { stat, sign, program, user: status.uid, engine })
}

/// The rights are read after all else, so that no setting is from before the process gained them.
fn engine_for(pid: Pid, user: Uid, reader: &Reader) -> Option<Engine> {
    reader.may_inspect(user).then_some(())?;
    let (variables, program) =
        (engine_variables(&reader.system.environ(pid)?, reader), reader.system.exe(pid));
    (!reader.system.is_confined(pid)).then_some(())?;
    if users::own_uid() != 0 {
        return Some(Engine { variables, program, ..plain_engine(user) });
    }
    let credentials = reader.system.credentials(pid).filter(|credentials| credentials.uid == user)?;
    Some(Engine { variables, program, credentials: (user != 0).then_some(credentials), ..plain_engine(user) })
}

fn plain_engine(owner: Uid) -> Engine {
    let (program, options, variables, cwd, credentials, is_ours) = Default::default();
    Engine { kind: EngineKind::Docker, program, options, variables, cwd, owner, credentials, is_ours }
}

fn engine_variables(environ: &Environ, reader: &Reader) -> Environ {
    let is_wanted = |name: &[u8]| any_matches(&reader.rules.containers.variables, &readable(name));
    Environ::from_pairs(environ.pairs().filter(|(name, _)| is_wanted(name)).sorted())
}

fn of_client(engine: Engine, kind: EngineKind, options: &[BString], client: &Program) -> Engine {
    let is_an_engine =
        |exe: &PathBuf| exe.file_name().and_then(|name| EngineKind::named(name.to_str()?)).is_some();
    // Clients in different folders are asked about together, unless a setting may be a relative path.
    let is_relative =
        |(name, value): (&[u8], &[u8])| name.starts_with(b"DOCKER_C") && !value.starts_with(b"/");
    let cwd = client.cwd.clone().filter(|_| !options.is_empty() || engine.variables.pairs().any(is_relative));
    Engine {
        kind,
        program: engine.program.clone().filter(is_an_engine),
        options: options.to_vec(),
        cwd,
        ..engine
    }
}

fn recorded_id(claim: &Claim, client: &Witnessed) -> Option<ContainerId> {
    let Claim::IdFile(path) = claim else { return None };
    let path = text::absolute(client.program.cwd.as_deref(), as_path(path))?;
    let file = files::RegularFile::open(&files::Route::named_by(Some(client.user), &path).ok()?).ok()?;
    ContainerId::parse(&file.bytes(1).ok()?)
}

/// The daemons of the shim's user. Root's is asked with our own rights, and with none of our settings.
fn dockers_of(shim: &Witnessed, found: &[Witnessed], reader: &Reader) -> Vec<Engine> {
    let mut engines = Vec::new();
    for daemon in found.iter().filter(|daemon| daemon.user == shim.user) {
        let Sign::Dockerd(socket) = &daemon.sign else { continue };
        let is_believed = daemon.engine.is_some() || !reader.may_inspect(daemon.user);
        engines.extend(docker_at(socket.clone().filter(|_| is_believed), daemon));
    }
    if engines.is_empty() { Vec::from_iter(docker_at(None, shim)) } else { engines }
}

fn docker_at(socket: Option<BString>, process: &Witnessed) -> Option<Engine> {
    let (engine, usual): (Engine, BString) = if process.user == 0 {
        (plain_engine(0), "/var/run".into())
    } else {
        let engine = process.engine.clone()?;
        let folder = engine.variables.get("XDG_RUNTIME_DIR")?.to_owned();
        (
            Engine { program: engine.program.as_ref().map(|exe| exe.with_file_name("docker")), ..engine },
            folder,
        )
    };
    let socket = socket.unwrap_or_else(|| [b"unix://", usual.as_bytes(), b"/docker.sock"].concat().into());
    Some(Engine { options: vec!["--host".into(), socket], ..engine })
}

/// Those who may use a Docker that is root's: the group of its socket, and we, who have just done so.
pub fn guests_of(engine: &Engine) -> Vec<Uid> {
    let socket =
        engine.options.last().and_then(|host| host.strip_prefix(b"unix://")).filter(|_| engine.owner == 0);
    let group =
        socket.and_then(|path| as_path(path).metadata().ok()).filter(|socket| socket.mode() & 0o020 != 0);
    let members = group.map(|socket| users::members_of(socket.gid())).unwrap_or_default();
    members.into_iter().chain([users::own_uid()]).collect()
}
