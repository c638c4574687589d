//! Reads what `inspect` prints. A field that could spare a container has to be there.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use bstr::BString;
use serde::Deserialize;
use serde_json::Value;

use crate::argv;
use crate::config::Rules;
use crate::model::{Argv, Container, ContainerId, Engine, Lasting, Pid, Retold, any_matches};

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
    /// Only where it is as the client gave it.
    #[serde(default)]
    target: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct RunningState {
    running: bool,
    pid: Pid,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Settings {
    image: String,
    tty: bool,
    open_stdin: bool,
    stdin_once: bool,
    labels: Option<BTreeMap<String, String>>,
    /// Only Podman's.
    create_command: Option<Vec<String>>,
    #[serde(flatten)]
    start: Start,
}

/// What a container runs, or an image would.
#[derive(Clone, Default, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Start {
    /// A list, but one string in Podman 4.
    #[serde(default)]
    entrypoint: Value,
    cmd: Option<Vec<String>>,
    env: Option<Vec<String>>,
    working_dir: Option<String>,
}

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

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct InspectedImage {
    pub id: String,
    pub config: Option<Start>,
}

impl Inspected {
    /// Podman says that one does not run once a `stop` has begun, even if that was broken off.
    pub fn is_running(&self) -> bool {
        self.state.running || self.state.pid > 0
    }

    /// Whether it could be an orphan, and only its image can tell if it was given a command of its own.
    pub fn needs_image(&self) -> bool {
        self.config.create_command.is_none() && self.config.open_stdin && self.config.stdin_once
    }

    /// With no `image`, it is taken to run its image's own command.
    pub fn container(self, image: Option<&Start>, engine: &Arc<Engine>, rules: &Rules) -> Container {
        let words =
            |words: &Vec<String>| words.iter().map(|word| BString::from(word.as_str())).collect::<Vec<_>>();
        let image = image.unwrap_or(&self.config.start);
        let recorded = self.config.create_command.as_ref().map(words);
        let recorded = recorded.map(|command| (argv::parse(&Argv::exact(command.clone()), rules), command));
        // Podman closes stdin when any client leaves, even one that attached later.
        let is_attached = match &recorded {
            Some((launch, _)) => launch.is_attached_client(),
            None => self.config.stdin_once,
        };
        let is_attached = is_attached && self.config.open_stdin;
        let recorded =
            recorded.filter(|(launch, _)| launch.is_container_client()).map(|(_, command)| command);
        Container {
            engine: engine.clone(),
            lasting: self.lasting(is_attached, rules),
            retold: recorded.is_none().then(|| Retold {
                arguments: self.config.start.cmd.iter().flat_map(words).collect(),
                images_options: image.options().collect(),
            }),
            folders: self.mounts.iter().flatten().map(|mount| mount.source.clone().into()).collect(),
            command: recorded.unwrap_or_else(|| words(&self.retold(is_attached, image, engine))),
            name: self.name.trim_start_matches('/').to_owned(),
            id: self.id,
            image: self.config.image,
            labels: self.config.labels.into_iter().flatten().collect(),
            created: UNIX_EPOCH + self.created.as_duration().unsigned_abs(),
            has_visitor: self.exec_ids.is_some_and(|sessions| !sessions.is_empty()),
            reported_pid: self.state.pid,
            place: None,
            client: Vec::new(),
            guests: Vec::new(),
        }
    }

    fn lasting(&self, is_attached: bool, rules: &Rules) -> Option<Lasting> {
        let (host, mut labels) = (&self.host_config, self.config.labels.iter().flat_map(BTreeMap::keys));
        if let Some(label) = labels.find(|label| any_matches(&rules.containers.manager_labels, label)) {
            Some(Lasting::Managed(label.clone()))
        } else if self.pod.as_ref().is_some_and(|pod| !pod.is_empty()) {
            Some(Lasting::Managed("a pod".to_owned()))
        } else if self.config.tty {
            Some(Lasting::HasTerminal)
        } else if !is_attached {
            Some(Lasting::Detached)
        } else if !["", "no"].contains(&host.restart_policy.name.as_str()) {
            Some(Lasting::Restarts)
        } else if host.publish_all_ports || host.port_bindings.as_ref().is_some_and(|ports| !ports.is_empty())
        {
            Some(Lasting::PublishesPort)
        } else {
            None
        }
    }

    /// A `run` command that would make such a container.
    fn retold(&self, is_attached: bool, image: &Start, engine: &Engine) -> Vec<String> {
        let (config, own) = (&self.config, &self.config.start);
        let mut words =
            [engine.kind.name(), "run", if is_attached { "-i" } else { "-d" }].map(str::to_owned).to_vec();
        words.push(format!("--name={}", self.name.trim_start_matches('/')));
        words.extend(own.options());
        words.extend(self.host_config.binds.iter().flatten().map(|bind| format!("--volume={bind}")));
        let mounts = self.host_config.mounts.iter().flatten();
        words.extend(mounts.map(|Mount { source, target }| format!("--mount=src={source},dst={target}")));
        let has_own_entrypoint = own.entrypoint() != image.entrypoint();
        words.extend(has_own_entrypoint.then(|| format!("--entrypoint={}", own.entrypoint().join(" "))));
        words.extend(["--".to_owned(), config.image.clone()]);
        if has_own_entrypoint || own.cmd != image.cmd {
            words.extend(own.cmd.iter().flatten().cloned());
        }
        words
    }
}

impl Start {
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
