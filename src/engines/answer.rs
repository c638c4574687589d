//! Parses the JSON that `inspect` prints. A field that could spare a container, such as `Tty`, is required, so that an
//! answer without it is an error. The exceptions are those that an engine may leave out or print as `null`.
//!
//! The result is a `Container`. It has the `run` command that made it, recorded or reconstructed, by which it can be
//! recognised as a server. It also has its persistence: a sign, such as `-d` or a restart policy, that it is meant to
//! outlive its container client.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use bstr::BString;
use serde::Deserialize;
use serde_json::Value;

use crate::argv;
use crate::config::Rules;
use crate::model::{
    Argv, Container, ContainerId, Engine, Launch, Persistence, Pid, ReconstructedCommand, any_matches,
};

/// One container, as `container inspect` describes it.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Inspected {
    pub id: ContainerId,
    name: String,
    created: jiff::Timestamp,
    /// The ID of its image.
    pub image: String,
    state: RunningState,
    config: Settings,
    host_config: HostSettings,
    /// The `exec` sessions in the container.
    #[serde(rename = "ExecIDs")]
    exec_ids: Option<Vec<String>>,
    pod: Option<String>,
    mounts: Option<Vec<Mount>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Mount {
    #[serde(default)]
    source: String,
    /// The path in the container. Only the mounts in `HostConfig`, which are as `run` was given them, have it.
    #[serde(default)]
    target: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct RunningState {
    running: bool,
    pid: Pid,
}

/// A container's `Config`.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Settings {
    image: String,
    tty: bool,
    open_stdin: bool,
    /// Whether stdin is closed when the attached container client leaves.
    stdin_once: bool,
    labels: Option<BTreeMap<String, String>>,
    /// The command line that created the container. Only Podman records it.
    create_command: Option<Vec<String>>,
    #[serde(flatten)]
    run: RunSettings,
}

/// What a container runs, or what an image runs by default.
#[derive(Clone, Default, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct RunSettings {
    /// A list, but one string in Podman 4.
    #[serde(default)]
    entrypoint: Value,
    cmd: Option<Vec<String>>,
    env: Option<Vec<String>>,
    working_dir: Option<String>,
}

/// A container's `HostConfig`.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct HostSettings {
    restart_policy: RestartPolicy,
    port_bindings: Option<BTreeMap<String, Value>>,
    publish_all_ports: bool,
    binds: Option<Vec<String>>,
    mounts: Option<Vec<Mount>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct RestartPolicy {
    name: String,
}

/// One image, as `image inspect` describes it.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct InspectedImage {
    pub id: String,
    pub config: Option<RunSettings>,
}

/// Whether the container client that started a container stayed, and passed its stdin on.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Stdin {
    Attached,
    Detached,
}

impl Inspected {
    /// Whether the container still has a process. Podman reports it as not running once a `stop` has begun, even if
    /// that was broken off.
    pub fn is_running(&self) -> bool {
        self.state.running || self.state.pid > 0
    }

    /// Whether the container could be an orphan, and only a comparison with its image can tell what `run` was
    /// given.
    pub fn needs_image(&self) -> bool {
        self.config.create_command.is_none() && self.config.open_stdin && self.config.stdin_once
    }

    /// Converts the description into a `Container`. With no `image`, it is taken to run its image's default command.
    pub fn into_container(
        self,
        image: Option<&RunSettings>,
        engine: &Arc<Engine>,
        rules: &Rules,
    ) -> Container {
        let image = image.unwrap_or(&self.config.run);
        let recorded = words(self.config.create_command.as_deref().unwrap_or_default());
        let launch =
            self.config.create_command.is_some().then(|| argv::parse(&Argv::exact(recorded.clone()), rules));
        let stdin = self.stdin(launch.as_ref());
        let (command, reconstructed) = if launch.is_some_and(|launch| launch.is_container_client()) {
            (recorded, None)
        } else {
            let reconstructed = ReconstructedCommand {
                arguments: words(self.config.run.cmd.as_deref().unwrap_or_default()),
                image_default_options: image.options().collect(),
            };
            (words(&self.reconstruct_command(stdin, image, engine)), Some(reconstructed))
        };
        Container {
            engine: engine.clone(),
            persistence: self.persistence(stdin, rules),
            reconstructed,
            folders: self.mounts.iter().flatten().map(|mount| mount.source.clone().into()).collect(),
            command,
            name: self.name.trim_start_matches('/').to_owned(),
            id: self.id,
            image: self.config.image,
            labels: self.config.labels.into_iter().flatten().collect(),
            created: UNIX_EPOCH + self.created.as_duration().unsigned_abs(),
            has_exec_session: self.exec_ids.is_some_and(|sessions| !sessions.is_empty()),
            reported_pid: self.state.pid,
            place: None,
            client: Vec::new(),
            socket_users: Vec::new(),
        }
    }

    /// Determines how the container was started. `recorded` is its `create_command`, parsed.
    fn stdin(&self, recorded: Option<&Launch>) -> Stdin {
        // Podman closes stdin when any container client leaves, even one that attached later. So its `stdin_once`
        // says nothing.
        let was_attached = match recorded {
            Some(launch) => launch.is_attached_client(),
            None => self.config.stdin_once,
        };
        if was_attached && self.config.open_stdin { Stdin::Attached } else { Stdin::Detached }
    }

    /// Returns the first sign that the container is meant to outlive its container client.
    fn persistence(&self, stdin: Stdin, rules: &Rules) -> Option<Persistence> {
        let host = &self.host_config;
        let mut labels = self.config.labels.iter().flat_map(BTreeMap::keys);
        if let Some(label) = labels.find(|label| any_matches(&rules.containers.manager_labels, label)) {
            Some(Persistence::Managed(label.clone()))
        } else if self.pod.as_ref().is_some_and(|pod| !pod.is_empty()) {
            Some(Persistence::Managed("a pod".to_owned()))
        } else if self.config.tty {
            Some(Persistence::HasTerminal)
        } else if stdin == Stdin::Detached {
            Some(Persistence::Detached)
        } else if !["", "no"].contains(&host.restart_policy.name.as_str()) {
            Some(Persistence::Restarts)
        } else if host.publish_all_ports || host.port_bindings.as_ref().is_some_and(|ports| !ports.is_empty())
        {
            Some(Persistence::PublishesPort)
        } else {
            None
        }
    }

    /// Returns a `run` command that would make such a container. What the image runs by default is left out.
    fn reconstruct_command(&self, stdin: Stdin, image: &RunSettings, engine: &Engine) -> Vec<String> {
        let settings = &self.config.run;
        let switch = match stdin {
            Stdin::Attached => "-i",
            Stdin::Detached => "-d",
        };
        let mut words = [engine.kind.name(), "run", switch].map(str::to_owned).to_vec();
        words.push(format!("--name={}", self.name.trim_start_matches('/')));
        words.extend(settings.options());
        words.extend(self.host_config.binds.iter().flatten().map(|bind| format!("--volume={bind}")));
        let mounts = self.host_config.mounts.iter().flatten();
        words.extend(mounts.map(|Mount { source, target }| format!("--mount=src={source},dst={target}")));
        let overrides_entrypoint = settings.entrypoint() != image.entrypoint();
        if overrides_entrypoint {
            words.push(format!("--entrypoint={}", settings.entrypoint().join(" ")));
        }
        words.extend(["--".to_owned(), self.config.image.clone()]);
        if overrides_entrypoint || settings.cmd != image.cmd {
            words.extend(settings.cmd.iter().flatten().cloned());
        }
        words
    }
}

fn words(texts: &[String]) -> Vec<BString> {
    texts.iter().map(|text| BString::from(text.as_str())).collect()
}

impl RunSettings {
    /// The `--workdir` and `--env` options that give these settings.
    fn options(&self) -> impl Iterator<Item = String> {
        let folder = self.working_dir.iter().filter(|folder| !["", "/"].contains(&folder.as_str()));
        let variables = self.env.iter().flatten().map(|pair| format!("--env={pair}"));
        folder.map(|folder| format!("--workdir={folder}")).chain(variables)
    }

    fn entrypoint(&self) -> Vec<&str> {
        let words = self.entrypoint.as_array().map_or(std::slice::from_ref(&self.entrypoint), Vec::as_slice);
        words.iter().filter_map(Value::as_str).filter(|word| !word.is_empty()).collect()
    }
}
