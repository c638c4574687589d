//! Works out how to run an engine's CLI: with which program, options, variables and rights.
//!
//! The settings come from the engine's processes, which may be any user's. So the CLI never gets more rights than
//! the process that its settings came from.
//!
//! An `Engine` is those settings, for one Docker or Podman. A client is a container client. Docker's shim and Podman's
//! conmon are the parents of containers' first processes.

use std::path::PathBuf;

use bstr::{BString, ByteSlice};
use itertools::Itertools;

use crate::model::text::{as_path, readable};
use crate::model::{Engine, EngineKind, Environ, Pid, Program, Uid, any_matches};
use crate::os::users;
use crate::survey::reader::{Reader, own_environ};

/// An engine with the variables, executable and rights of a process. `None` if mcpreap may not act for the process: it
/// cannot be inspected, it may be in a sandbox, or its user IDs differ from `user`.
pub fn of_process(pid: Pid, user: Uid, reader: &Reader) -> Option<Engine> {
    if !reader.may_inspect(user) {
        return None;
    }
    let variables = engine_variables(&reader.system.environ(pid)?, reader);
    let mut engine = Engine { variables, program: reader.system.exe(pid), ..without_settings(user) };
    // The rights are read after all else, so that no setting is from before the process gained them.
    if reader.system.is_confined(pid) {
        return None;
    }
    if users::own_uid() != 0 {
        return Some(engine);
    }
    let credentials = reader.system.credentials(pid)?;
    if credentials.uid != user {
        return None;
    }
    if user != 0 {
        engine.credentials = Some(credentials);
    }
    Some(engine)
}

/// An engine with the variables of this mcpreap process, for a client that it has started.
pub fn of_own_process(client: &Program, reader: &Reader) -> Engine {
    let path = client.argv.words.first().filter(|first| first.contains(&b'/'));
    Engine {
        program: path.and_then(|path| std::path::absolute(as_path(path)).ok()),
        variables: engine_variables(&own_environ(), reader),
        is_ours: true,
        ..without_settings(users::own_uid())
    }
}

/// Completes the engine of a client's process with the client's kind, options and directory.
pub fn for_client(engine: Engine, kind: EngineKind, options: &[BString], client: &Program) -> Engine {
    let is_an_engine =
        |exe: &PathBuf| exe.file_name().and_then(|name| EngineKind::named(name.to_str()?)).is_some();
    // Clients in different folders are asked about together, unless a setting may be a relative path.
    let is_relative =
        |(name, value): (&[u8], &[u8])| name.starts_with(b"DOCKER_C") && !value.starts_with(b"/");
    let needs_cwd = !options.is_empty() || engine.variables.pairs().any(is_relative);
    Engine {
        kind,
        program: engine.program.clone().filter(is_an_engine),
        options: options.to_vec(),
        cwd: if needs_cwd { client.cwd.clone() } else { None },
        ..engine
    }
}

/// Completes the engine of a conmon's process with the `podman` and the options from conmon's `--exit-command`.
pub fn for_conmon(engine: Engine, podman: &[u8], options: &[BString]) -> Engine {
    let program = Some(as_path(podman).to_owned()).filter(|path| path.is_absolute());
    Engine { kind: EngineKind::Podman, program, options: options.to_vec(), ..engine }
}

/// The Docker of `user` at this socket, or at the usual one. `of_daemon` is the engine of its daemon or shim.
///
/// Root's Docker is asked with the rights of this mcpreap process, and with none of its settings.
pub fn docker_at(socket: Option<BString>, user: Uid, of_daemon: Option<&Engine>) -> Option<Engine> {
    let mut engine = without_settings(0);
    let mut usual_folder = BString::from("/var/run");
    if user != 0 {
        engine = of_daemon?.clone();
        engine.program = engine.program.map(|exe| exe.with_file_name("docker"));
        usual_folder = engine.variables.get("XDG_RUNTIME_DIR")?.to_owned();
    }
    let socket =
        socket.unwrap_or_else(|| [b"unix://", usual_folder.as_bytes(), b"/docker.sock"].concat().into());
    Some(Engine { options: vec!["--host".into(), socket], ..engine })
}

/// The users who may use an engine, besides its owner. They are the group that may write to root's Docker socket, and
/// the user of this mcpreap process, which has just queried the engine.
pub fn socket_users_of(engine: &Engine) -> Vec<Uid> {
    let mut socket_users = Vec::new();
    if engine.owner == 0
        && let Some(path) = engine.options.last().and_then(|host| host.strip_prefix(b"unix://"))
    {
        socket_users.extend(users::group_that_may_write(as_path(path)));
    }
    socket_users.push(users::own_uid());
    socket_users
}

/// A Docker engine with nothing set, for the callers to fill in.
fn without_settings(owner: Uid) -> Engine {
    Engine {
        kind: EngineKind::Docker,
        program: None,
        options: Vec::new(),
        variables: Environ::default(),
        cwd: None,
        owner,
        credentials: None,
        is_ours: false,
    }
}

/// The variables that choose an engine, sorted so that equal settings make equal engines.
fn engine_variables(environ: &Environ, reader: &Reader) -> Environ {
    let is_wanted = |name: &[u8]| any_matches(&reader.rules.containers.variables, &readable(name));
    Environ::from_pairs(environ.pairs().filter(|(name, _)| is_wanted(name)).sorted())
}
