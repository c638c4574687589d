//! What a command line says about containers. Pure.

use bstr::{BString, ByteSlice};

use crate::model::text::{flag_values, has, readable};
use crate::model::{ContainerId, EngineKind, Launch, Position, marker};

pub enum Sign {
    /// The parent of a container's init, under Docker.
    Shim(ContainerId),
    /// The same under Podman, with the command by which Podman reaches that container's storage.
    Conmon { id: ContainerId, podman: BString, options: Vec<BString> },
    /// With the socket that it was told to serve.
    Dockerd(Option<BString>),
    /// `run`, with the options that choose its engine.
    Client { kind: EngineKind, options: Vec<BString> },
    /// `attach` or `start`, with the words of which one names a container.
    Visitor(Vec<BString>),
}

/// How a client has named its container.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Claim {
    Token(String),
    Name(String),
    IdFile(BString),
}

/// Cheap, and never wrong when it says that there is no `Sign`.
pub fn is_engines_program(launch: &Launch) -> bool {
    let program = launch.through.first().unwrap_or(&launch.name);
    has(&["docker", "podman", "dockerd"], program) || is_monitor(launch)
}

/// The parent of a container's init, under any engine.
pub fn is_monitor(launch: &Launch) -> bool {
    launch.through.is_empty() && (launch.name == "conmon" || launch.name.starts_with("containerd-shim"))
}

/// The index of the word after a client's `run`, where its container's options begin.
pub fn subcommand_end(words: &[BString]) -> Option<usize> {
    words.iter().position(|word| word == "run").map(|index| index + 1)
}

impl Sign {
    pub fn engine(&self) -> Option<EngineKind> {
        match self {
            Self::Client { kind, .. } => Some(*kind),
            Self::Conmon { .. } => Some(EngineKind::Podman),
            Self::Shim(_) | Self::Dockerd(_) | Self::Visitor(_) => None,
        }
    }

    pub fn of(words: &[BString], launch: &Launch) -> Option<Self> {
        let value = |flag: &str| flag_values(&launch.args, flag).next();
        if launch.is_container_client() {
            let before = words.get(1..subcommand_end(words)? - 1)?;
            let options = before.strip_suffix(&["container".into()]).unwrap_or(before).to_vec();
            return Some(Self::Client { kind: EngineKind::named(launch.through.first()?)?, options });
        }
        match launch.name.as_str() {
            _ if launch.position != Position::Binary || !launch.through.is_empty() => None,
            "conmon" => conmon(&launch.args),
            "dockerd" => {
                let mut hosts = flag_values(&launch.args, "-H").chain(flag_values(&launch.args, "--host"));
                Some(Self::Dockerd(hosts.find(|host| host.starts_with(b"unix:///")).map(BString::from)))
            }
            "docker" | "podman" => {
                let is_visit = has(&launch.args, "attach") || has(&launch.args, "start");
                is_visit.then(|| Self::Visitor(launch.args.clone()))
            }
            // Other namespaces are those of Kubernetes, nerdctl and Docker's plugins. With userns-remap it has a suffix.
            _ if value("-namespace")?.starts_with(b"moby") => {
                ContainerId::parse(value("-id")?).map(Self::Shim)
            }
            _ => None,
        }
    }
}

/// Each `exec` session has a conmon too, and CRI-O's have no exit command.
fn conmon(args: &[BString]) -> Option<Sign> {
    (!has(args, "-e") && !has(args, "--exec")).then_some(())?;
    let options = flag_values(args, "--exit-command-arg").take_while(|word| *word != "container");
    Some(Sign::Conmon {
        id: ContainerId::parse(flag_values(args, "-c").next()?)?,
        podman: flag_values(args, "--exit-command").next()?.into(),
        options: options.map(BString::from).collect(),
    })
}

impl Claim {
    pub fn of(client: &Launch) -> Option<Self> {
        let token = client.options.iter().find_map(|option| marker::token_in(option));
        let value = |flag: &str| flag_values(&client.options, flag).last();
        let name = value("--name").map(|name| name.trim_start_with(|c| c == '/'));
        let name = name.filter(|name| name.first().is_some_and(u8::is_ascii_alphanumeric));
        token
            .map(|token| Self::Token(readable(token)))
            .or(name.map(|name| Self::Name(readable(name))))
            .or(value("--cidfile").map(|path| Self::IdFile(path.into())))
    }
}
