//! The JSON of `configs`.

use std::path::PathBuf;
use std::sync::Arc;

use itertools::Itertools;
use serde::Serialize;

use super::document::Head;
use super::parts::Json;
use crate::hosts::{Entry, HostConfig};
use crate::model::{Pid, Uid};
use crate::report::configs::{absent, running};
use crate::report::entry_words;
use crate::report::style::Redacted;
use crate::survey::BrokenWrappers;

/// The hosts' configs, and every running server.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ConfigsJson {
    #[serde(flatten)]
    head: Head,
    configs: Vec<ConfigJson>,
    /// The files of mcpreap's own config that were read.
    own_configs: Vec<Redacted>,
    /// User and system paths and patterns at which nothing was found.
    absent: Vec<Redacted>,
}

/// One config of a host.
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

/// One server that a config declares.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct EntryJson {
    name: Redacted,
    command: Vec<Redacted>,
    /// The server's own command, if `command` starts it through `wrap`. Null if there is a `broken_wrapper`.
    wrapped_command: Option<Vec<Redacted>>,
    /// The mcpreap that `command` names, if that is gone or not executable. The server then cannot start.
    broken_wrapper: Option<Redacted>,
    /// Whether the entry has no command to start.
    remote: bool,
    disabled: bool,
    profile: Option<Redacted>,
    project: Option<Redacted>,
    /// The number of running servers that match the entry.
    running: usize,
    pids: Vec<Pid>,
}

impl Json<'_> {
    pub fn configs(&self, own_files: &[PathBuf], broken: &BrokenWrappers) -> ConfigsJson {
        ConfigsJson {
            head: self.head(&self.verdicts.servers.iter().collect_vec()),
            configs: self
                .verdicts
                .snapshot
                .declarations
                .configs
                .iter()
                .map(|config| self.config(config, broken))
                .collect(),
            own_configs: own_files.iter().map(|file| self.style.path(file)).collect(),
            absent: absent(self.verdicts, self.style),
        }
    }

    fn config(&self, config: &HostConfig, broken: &BrokenWrappers) -> ConfigJson {
        let origin = &config.origin;
        let style = self.style;
        ConfigJson {
            source: style.path(&origin.label),
            path: origin.path().map(|path| style.path(path)),
            hosts: style.redact_all(&origin.hosts),
            uid: origin.user,
            problems: style.redact_all(config.problems()),
            servers: config.entries.iter().map(|entry| self.entry(entry, broken)).collect(),
        }
    }

    fn entry(&self, entry: &Arc<Entry>, broken: &BrokenWrappers) -> EntryJson {
        let style = self.style;
        let pids = running(entry, self.verdicts).iter().map(|server| server.pid()).collect_vec();
        let broken_wrapper = broken.of(entry).map(|(wrapper, _)| style.path(wrapper));
        let wrapped_words = if broken_wrapper.is_some() { None } else { entry.wrapped_words() };
        EntryJson {
            name: style.redact(&entry.name),
            command: style.argv(&entry_words::argv(&entry.words, entry)),
            wrapped_command: wrapped_words.map(|words| style.argv(&entry_words::argv(&words, entry))),
            broken_wrapper,
            remote: entry.words.is_empty(),
            disabled: entry.disabled,
            profile: entry.profile.as_ref().map(|profile| style.redact(profile)),
            project: entry.project.as_ref().map(|project| style.path(project)),
            running: pids.len(),
            pids,
        }
    }
}
