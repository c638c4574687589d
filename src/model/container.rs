//! A container, and the engine that can be asked about it and told to stop it.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use bstr::BString;
use serde::{Deserialize, Serialize};

use super::identity::{Pid, ProcessId, Uid};
use super::program::Environ;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum EngineKind {
    Docker,
    Podman,
}

impl EngineKind {
    pub fn named(program: &str) -> Option<Self> {
        [Self::Docker, Self::Podman].into_iter().find(|kind| kind.name() == program)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Docker => "docker",
            Self::Podman => "podman",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Credentials {
    pub uid: Uid,
    pub gid: u32,
    pub groups: Vec<u32>,
}

/// One way to run an engine's CLI. All of it comes from `owner`'s processes, so it never runs with more rights.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Engine {
    pub kind: EngineKind,
    /// Tried before our own PATH.
    pub program: Option<PathBuf>,
    /// What comes before the subcommand.
    pub options: Vec<BString>,
    pub variables: Environ,
    pub cwd: Option<PathBuf>,
    pub owner: Uid,
    /// What root has to become first.
    pub credentials: Option<Credentials>,
    /// Its settings are those that we were started with.
    pub is_ours: bool,
}

/// All 64 hexadecimal digits, so it is never a prefix, a name or a flag.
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

/// A running one.
#[derive(Clone, Debug)]
pub struct Container {
    pub engine: Arc<Engine>,
    pub id: ContainerId,
    pub name: String,
    pub image: String,
    pub labels: Vec<(String, String)>,
    pub created: SystemTime,
    /// The command that made it.
    pub command: Vec<BString>,
    /// Docker keeps no command line, so `command` is retold from its settings.
    pub retold: Option<Retold>,
    /// The sources of its mounts, on the engine's machine.
    pub folders: Vec<PathBuf>,
    pub lasting: Option<Lasting>,
    /// Someone runs a command in it, or has attached to it by name.
    pub has_visitor: bool,
    /// As the engine gives it, which may be on another machine.
    pub reported_pid: Pid,
    /// `None` if its processes are out of sight.
    pub place: Option<Whereabouts>,
    /// The processes of the one client that is proven to be its own.
    pub client: Vec<ProcessId>,
    /// Besides the engine's owner, those who can have started it.
    pub guests: Vec<Uid>,
}

/// What a client may have spelled out, or left to the image.
#[derive(Clone, Debug)]
pub struct Retold {
    /// Those that its program got.
    pub arguments: Vec<BString>,
    /// Those of the retold command that the image has by itself.
    pub images_options: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Whereabouts {
    pub init: ProcessId,
    /// The init's parent: a shim, or conmon.
    pub monitor: ProcessId,
}

/// Why a container is meant to outlive its client.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Lasting {
    /// With the label that says so.
    Managed(String),
    Detached,
    HasTerminal,
    Restarts,
    PublishesPort,
}

impl Container {
    pub fn init(&self) -> Option<ProcessId> {
        self.place.map(|place| place.init)
    }

    pub fn label(&self, key: &str) -> Option<&str> {
        self.labels.iter().find(|(own, _)| own == key).map(|(_, value)| value.as_str())
    }
}
