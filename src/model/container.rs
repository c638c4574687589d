//! A container, and the engine that can be asked about it and told to stop it.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use bstr::BString;
use serde::{Deserialize, Serialize};

use super::identity::{Pid, ProcessId, Uid};
use super::program::Environ;

/// A container engine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum EngineKind {
    Docker,
    Podman,
}

impl EngineKind {
    /// Returns the engine whose CLI has this name. OrbStack's `docker` is a symbolic link to `docker-tools`.
    pub fn named(program: &str) -> Option<Self> {
        match program {
            "docker" | "docker-tools" => Some(Self::Docker),
            "podman" | "podman-remote" => Some(Self::Podman),
            _ => None,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Docker => "docker",
            Self::Podman => "podman",
        }
    }
}

/// The user and groups that a process runs as.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Credentials {
    pub uid: Uid,
    pub gid: u32,
    pub groups: Vec<u32>,
}

/// The program, options and environment with which to run an engine's CLI. They all come from the processes of
/// `owner`, so the CLI is never run with more rights than that user has.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Engine {
    pub kind: EngineKind,
    /// The CLI's path, which is tried before our own PATH.
    pub program: Option<PathBuf>,
    /// The options that come before the subcommand.
    pub options: Vec<BString>,
    /// The environment variables that the CLI is given.
    pub variables: Environ,
    pub cwd: Option<PathBuf>,
    pub owner: Uid,
    /// The user and groups that root has to become before it runs the CLI.
    pub credentials: Option<Credentials>,
    /// The settings are those that this mcpreap process was started with.
    pub is_ours: bool,
}

/// A container's full ID: all 64 hexadecimal digits, so it is never a prefix, a name or a flag.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(inline))]
#[serde(try_from = "String")]
pub struct ContainerId(String);

impl ContainerId {
    pub fn parse(text: &[u8]) -> Option<Self> {
        Self::try_from(String::from_utf8(text.trim_ascii().to_vec()).ok()?).ok()
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Returns the first 12 digits, as the engines print them.
    pub fn short(&self) -> &str {
        &self.0[..12]
    }
}

impl TryFrom<String> for ContainerId {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let is_id = text.len() == 64 && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
        if is_id { Ok(Self(text)) } else { Err("not a container's ID") }
    }
}

/// A running container.
#[derive(Clone, Debug)]
pub struct Container {
    pub engine: Arc<Engine>,
    pub id: ContainerId,
    pub name: String,
    pub image: String,
    pub labels: Vec<(String, String)>,
    pub created: SystemTime,
    /// The command line that made the container.
    pub command: Vec<BString>,
    /// More about `command`, if that was reconstructed from the container's settings. Docker keeps no command line.
    pub reconstructed: Option<ReconstructedCommand>,
    /// The sources of the container's mounts, on the engine's machine.
    pub folders: Vec<PathBuf>,
    pub persistence: Option<Persistence>,
    /// Someone runs a command in the container, or has attached to it by name.
    pub has_exec_session: bool,
    /// The PID of the container's init as the engine gives it, which may be on another machine.
    pub reported_pid: Pid,
    /// The container's processes on this machine. `None` if the scan cannot see them, as with an engine in a VM.
    pub place: Option<ContainerProcesses>,
    /// The processes of the one container client that is proven to have started the container. Empty without such
    /// proof.
    pub client: Vec<ProcessId>,
    /// The users who can reach the engine's socket, and so can have started the container, besides the engine's
    /// owner.
    pub socket_users: Vec<Uid>,
}

/// The parts of a reconstructed command that may be the image's defaults, and so may never have been typed. Matching
/// the command to an entry allows for that.
#[derive(Clone, Debug)]
pub struct ReconstructedCommand {
    /// The arguments that the container's program got.
    pub arguments: Vec<BString>,
    /// The options that stand for the image's own settings.
    pub image_default_options: Vec<String>,
}

/// The two processes by which a container is known on this machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ContainerProcesses {
    /// The container's PID 1.
    pub init: ProcessId,
    /// The init's parent: a shim, or conmon.
    pub monitor: ProcessId,
}

/// Why a container is meant to outlive its container client.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Persistence {
    /// Another tool manages the container. This holds the label that says so, or "a pod".
    Managed(String),
    /// The container was started in the background.
    Detached,
    HasTerminal,
    /// The container has a restart policy.
    Restarts,
    PublishesPort,
}

impl Container {
    pub fn init(&self) -> Option<ProcessId> {
        self.place.map(|place| place.init)
    }

    pub fn label(&self, key: &str) -> Option<&str> {
        self.labels.iter().find(|(name, _)| name == key).map(|(_, value)| value.as_str())
    }
}
