//! `configs`.

use std::path::PathBuf;
use std::sync::Arc;

use itertools::Itertools;
use serde::Serialize;

use super::document::Head;
use super::parts::Json;
use crate::hosts::{Entry, HostConfig};
use crate::model::{Argv, Pid, Uid};
use crate::report::configs::{absent, argv, running};
use crate::report::style::Redacted;

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ConfigsJson {
    #[serde(flatten)]
    head: Head,
    configs: Vec<ConfigJson>,
    own_configs: Vec<Redacted>,
    /// User and system paths and patterns at which nothing was found.
    absent: Vec<Redacted>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct ConfigJson {
    /// A path, or the flag or variable that held the config.
    source: Redacted,
    path: Option<Redacted>,
    hosts: Vec<Redacted>,
    /// The user for whom it was read. Null for a file that is not one user's.
    uid: Option<Uid>,
    problems: Vec<Redacted>,
    servers: Vec<EntryJson>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct EntryJson {
    name: Redacted,
    command: Vec<Redacted>,
    /// The server's own command, if `command` starts it through `wrap`.
    wrapped_command: Option<Vec<Redacted>>,
    remote: bool,
    disabled: bool,
    profile: Option<Redacted>,
    project: Option<Redacted>,
    running: usize,
    pids: Vec<Pid>,
}

impl Json<'_> {
    pub fn configs(&self, own_files: &[PathBuf]) -> ConfigsJson {
        ConfigsJson {
            head: self.head(&self.verdicts.servers.iter().collect_vec()),
            configs: self
                .verdicts
                .snapshot
                .declarations
                .configs
                .iter()
                .map(|config| self.config(config))
                .collect(),
            own_configs: own_files.iter().map(|file| self.style.path(file)).collect(),
            absent: absent(self.verdicts, self.style),
        }
    }

    fn config(&self, config: &HostConfig) -> ConfigJson {
        let (origin, style) = (&config.origin, self.style);
        ConfigJson {
            source: style.path(&origin.label),
            path: origin.path().map(|path| style.path(path)),
            hosts: style.redact_all(&origin.hosts),
            uid: origin.user,
            problems: style.redact_all(config.problems()),
            servers: config.entries.iter().map(|entry| self.entry(entry)).collect(),
        }
    }

    fn entry(&self, entry: &Arc<Entry>) -> EntryJson {
        let style = self.style;
        let pids = running(entry, self.verdicts).iter().map(|server| server.pid()).collect_vec();
        EntryJson {
            name: style.redact(&entry.name),
            command: style.argv(&argv(entry)),
            wrapped_command: entry.wrapped_words().map(|words| style.argv(&Argv::exact(words))),
            remote: entry.words.is_empty(),
            disabled: entry.disabled,
            profile: entry.profile.as_ref().map(|profile| style.redact(profile)),
            project: entry.project.as_ref().map(|project| style.path(project)),
            running: pids.len(),
            pids,
        }
    }
}
