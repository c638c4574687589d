//! Recognises the processes of Docker and Podman by their command lines. Reads nothing.
//!
//! A scan uses the result to decide which engine to ask about which containers. A container's init is its first
//! process. In a `Launch`, which is a parsed command line, `through` lists the launchers that come before the program,
//! such as `docker`.

use bstr::{BString, ByteSlice};

use crate::model::text::{flag_values, has, readable, split_value};
use crate::model::{ContainerId, EngineKind, Launch, ProgramKind, marker};

/// The role that a process's command line gives it in a container engine.
pub enum Sign {
    /// The parent of a container's init, under Docker.
    Shim(ContainerId),
    /// The parent of a container's init, under Podman. `podman` and `options` come from its `--exit-command`, and
    /// select the storage that holds the container.
    Conmon { id: ContainerId, podman: BString, options: Vec<BString> },
    /// Docker's daemon, with the Unix socket that it was told to serve.
    Dockerd(Option<BString>),
    /// A container client that does `run`, with the options that choose its engine.
    Client { kind: EngineKind, options: Vec<BString> },
    /// A container client that does `attach` or `start`, with its arguments, one of which names a container.
    AttachClient(Vec<BString>),
}

/// The option by which a container client's command line identifies its container.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ContainerReference {
    /// The value of the label that `wrap` adds.
    WrapLabel(String),
    /// The value of `--name`.
    Name(String),
    /// The path in `--cidfile`, where the container's ID is written.
    IdFile(BString),
}

/// Whether the process may have a `Sign`. The test is cheap, and never wrong when it says no.
pub fn is_engines_program(launch: &Launch) -> bool {
    let program = launch.through.first().unwrap_or(&launch.name);
    EngineKind::named(program).is_some() || program == "dockerd" || is_monitor(launch)
}

/// Whether the process is the parent of a container's init, under any engine.
pub fn is_monitor(launch: &Launch) -> bool {
    launch.through.is_empty() && (launch.name == "conmon" || launch.name.starts_with("containerd-shim"))
}

/// The index of the word after a container client's `run`, where its container's options begin.
pub fn index_after_run(words: &[BString]) -> Option<usize> {
    words.iter().position(|word| word == "run").map(|index| index + 1)
}

impl Sign {
    /// The engine whose CLI this sign shows to be in use.
    pub fn engine(&self) -> Option<EngineKind> {
        match self {
            Self::Client { kind, .. } => Some(*kind),
            Self::Conmon { .. } => Some(EngineKind::Podman),
            Self::Shim(_) | Self::Dockerd(_) | Self::AttachClient(_) => None,
        }
    }

    /// Returns the sign of a command line. `launch` is `words`, parsed.
    pub fn of(words: &[BString], launch: &Launch) -> Option<Self> {
        if launch.is_container_client() {
            return run_client(words, launch);
        }
        if launch.kind != ProgramKind::Binary || !launch.through.is_empty() {
            return None;
        }
        let args = &launch.args;
        if launch.name == "conmon" {
            return conmon(args);
        }
        if launch.name == "dockerd" {
            let mut addresses = flag_values(args, "-H").chain(flag_values(args, "--host"));
            return Some(Self::Dockerd(
                addresses.find(|address| address.starts_with(b"unix:///")).map(BString::from),
            ));
        }
        if EngineKind::named(&launch.name).is_none() {
            return shim(args);
        }
        if has(args, "attach") || has(args, "start") {
            return Some(Self::AttachClient(args.clone()));
        }
        None
    }
}

/// Returns the sign of `CLI OPTIONS [container] run ...`.
fn run_client(words: &[BString], launch: &Launch) -> Option<Sign> {
    let before_run = words.get(1..index_after_run(words)? - 1)?;
    let given = before_run.strip_suffix(&["container".into()]).unwrap_or(before_run);
    let cli = launch.through.first()?;
    Some(Sign::Client { kind: EngineKind::named(cli)?, options: engine_options(cli, given) })
}

/// Returns the sign of a containerd shim that serves one of Docker's containers.
fn shim(args: &[BString]) -> Option<Sign> {
    // Other namespaces are those of Kubernetes, nerdctl and Docker's plugins. With userns-remap, `moby` has a suffix.
    if !flag_values(args, "-namespace").next()?.starts_with(b"moby") {
        return None;
    }
    ContainerId::parse(flag_values(args, "-id").next()?).map(Sign::Shim)
}

/// The options with which mcpreap's own calls reach the engine of a `cli` that was `given` these before `run`.
fn engine_options(cli: &str, given: &[BString]) -> Vec<BString> {
    let mut options = Vec::new();
    // mcpreap may run `podman` in place of `podman-remote`, and must not reach this machine's engine then.
    if cli == "podman-remote" {
        options.push("--remote".into());
    }
    let mut words = given.iter();
    while let Some(word) = words.next() {
        // `--noout` would discard the CLI's output, and `--out FILE` would write it over the container client's file.
        if word == "--out" {
            words.next();
        } else if !has(&["--out", "--noout"], split_value(word).0) {
            options.push(word.clone());
        }
    }
    options
}

/// Returns the sign of a conmon that serves one of Podman's containers. Each `exec` session has a conmon too, and
/// those of CRI-O have no exit command.
fn conmon(args: &[BString]) -> Option<Sign> {
    if has(args, "-e") || has(args, "--exec") {
        return None;
    }
    let options = flag_values(args, "--exit-command-arg").take_while(|word| *word != "container");
    Some(Sign::Conmon {
        id: ContainerId::parse(flag_values(args, "-c").next()?)?,
        podman: flag_values(args, "--exit-command").next()?.into(),
        options: options.map(BString::from).collect(),
    })
}

impl ContainerReference {
    /// Returns the first reference that a container client's options have, in the order of the variants.
    pub fn of(launch: &Launch) -> Option<Self> {
        if let Some(label) = launch.options.iter().find_map(|option| marker::label_value_in(option)) {
            return Some(Self::WrapLabel(readable(label)));
        }
        let value = |flag: &str| flag_values(&launch.options, flag).last();
        if let Some(name) = value("--name").map(|name| name.trim_start_with(|c| c == '/'))
            && name.first().is_some_and(u8::is_ascii_alphanumeric)
        {
            return Some(Self::Name(readable(name)));
        }
        value("--cidfile").map(|path| Self::IdFile(path.into()))
    }
}
