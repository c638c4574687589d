//! mcpreap's own config. Unlike a host's it is read strictly, since losing a `protect` rule could get a process
//! ended.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Deserializer, de};

use super::broken::BrokenConfig;
use super::duration::parse_duration;
use super::host_rule::HostRule;
use super::protect::Protect;
use super::rules::Rules;
use super::server_rule::ServerRule;
use super::strict;
use crate::files::{self, Refusal};
use crate::model::Platform;
use crate::os::users;

const FORMAT_VERSION: &str = "1";
const LIMIT_MIB: u64 = 1;

/// The options that choose which config files are read.
#[derive(Clone, Debug, Default)]
pub struct ConfigSources {
    /// The file of `--config`.
    pub explicit: Option<PathBuf>,
    /// The files of `--host-config`.
    pub host_files: Vec<PathBuf>,
    /// Whether `--no-config` was given. Then no config of mcpreap's is read, and no host's is searched for.
    pub disabled: bool,
}

impl ConfigSources {
    /// Fails if a file of `--host-config` is missing.
    pub fn check_host_files(&self) -> Result<()> {
        for path in &self.host_files {
            anyhow::ensure!(
                path.symlink_metadata().is_ok(),
                "--host-config {}: there is no such file",
                path.display()
            );
        }
        Ok(())
    }
}

/// The content of one config file, or of several added together.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct OwnConfig {
    /// The files that were read.
    #[serde(skip)]
    pub files: Vec<PathBuf>,
    /// The `version` key, which is checked and not stored.
    #[serde(deserialize_with = "version")]
    version: (),
    #[serde(deserialize_with = "duration")]
    pub grace: Option<Duration>,
    #[serde(deserialize_with = "duration")]
    pub cleanup_timeout: Option<Duration>,
    pub protect: Vec<Protect>,
    server: Vec<ServerRule>,
    host: Vec<HostRule>,
    gateway_child_markers: Vec<String>,
}

impl OwnConfig {
    /// Reads the system's file, and then the file of `--config` or `MCPREAP_CONFIG`, or else the user's. Lists add up,
    /// and the later file's durations win.
    pub fn load(sources: &ConfigSources) -> Result<Self> {
        Self::load_with(sources, |_| true)
    }

    /// Like `load`, but a named file that does not exist is no error.
    pub fn load_existing(sources: &ConfigSources) -> Result<Self> {
        Self::load_with(sources, may_exist)
    }

    fn load_with(sources: &ConfigSources, should_read_named: fn(&Path) -> bool) -> Result<Self> {
        let mut config = Self::default();
        if sources.disabled {
            return Ok(config);
        }
        let named = sources.explicit.clone().or_else(|| path_in("MCPREAP_CONFIG"));
        let mut usual = Vec::from_iter(system_file());
        if named.is_none() {
            usual.extend(users_file());
        }
        let named = named.filter(|path| should_read_named(path));
        for path in usual.into_iter().filter(|path| may_exist(path)).chain(named) {
            let file =
                files::read_text(&path, LIMIT_MIB).map_err(Refusal::from).and_then(|text| parse(&text));
            config.add(file.map_err(|refusal| BrokenConfig { path: path.clone(), refusal })?);
            config.files.push(path);
        }
        Ok(config)
    }

    /// The built-in rules with this config's additions.
    pub fn rules(&self) -> Result<Rules> {
        let mut rules = Rules::built_in()?;
        rules.protect.clone_from(&self.protect);
        rules
            .servers
            .prepend(self.server.iter().map(|row| ServerRule { is_users: true, ..row.clone() }).collect());
        let mut hosts = self.host.clone();
        if Platform::NATIVE.is_windows() {
            hosts.iter_mut().for_each(HostRule::rewrite_windows_templates);
        }
        rules.hosts.prepend(hosts);
        rules
            .gateway_child_markers
            .extend(self.gateway_child_markers.iter().map(|text| text.to_ascii_lowercase()));
        Ok(rules)
    }

    fn add(&mut self, file: Self) {
        self.grace = file.grace.or(self.grace);
        self.cleanup_timeout = file.cleanup_timeout.or(self.cleanup_timeout);
        self.protect.extend(file.protect);
        self.server.extend(file.server);
        self.host.extend(file.host);
        self.gateway_child_markers.extend(file.gateway_child_markers);
    }
}

fn path_in(variable: &str) -> Option<PathBuf> {
    std::env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// The config for all users. Windows has none, since any user may create a folder in ProgramData.
pub fn system_file() -> Option<PathBuf> {
    if Platform::NATIVE.is_windows() { None } else { Some("/etc/mcpreap/config.toml".into()) }
}

fn users_file() -> Option<PathBuf> {
    Some(users::own_config_folder()?.join("mcpreap").join("config.toml"))
}

/// Whether a config at one of the usual paths has to be read, so that a failure to read it is an error.
///
/// A dangling symbolic link counts, since its config has gone missing. So does a config folder that cannot be entered.
/// A home that cannot be entered does not count: it is another user's, as after a `sudo -u` that leaves HOME as it is.
fn may_exist(path: &Path) -> bool {
    path.symlink_metadata().is_ok() || path.parent().is_some_and(files::is_closed_folder)
}

/// Parses and checks the text of one file.
fn parse(text: &str) -> Result<OwnConfig, Refusal> {
    let file: OwnConfig = strict::parse(text)?;
    let fault = if file.server.iter().any(|server| server.programs.is_empty()) {
        "a [[server]] needs `programs`"
    } else if file.host.iter().any(|host| host.name.is_empty() || host.paths.iter().any(String::is_empty)) {
        "a [[host]] needs a `name`, and none of its `paths` may be empty"
    } else if file.gateway_child_markers.iter().any(String::is_empty) {
        "a gateway-child marker is empty"
    } else {
        return Ok(file);
    };
    Err(Refusal::new(fault))
}

fn version<'de, D: Deserializer<'de>>(deserializer: D) -> Result<(), D::Error> {
    if strict::scalar(deserializer)? != FORMAT_VERSION {
        return Err(de::Error::custom("expected 1: this mcpreap reads only `version = 1`"));
    }
    Ok(())
}

fn duration<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Duration>, D::Error> {
    parse_duration(&strict::scalar(deserializer)?).map(Some).map_err(de::Error::custom)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_of_the_wrong_kind_is_refused_by_its_line_and_never_quoted() {
        let places =
            ["version = @", "grace = @", "protect = @", "protect = [[@]]", "server = @", "host = [@]"];
        let more = ["server = [{ may_listen = @ }]", "host = [{ keys = @ }]", "protect = [{ user = [@] }]"];
        for place in places.iter().chain(&more) {
            for secret in [r#""planted""#, r#""a, expected planted""#, "-4711"] {
                let text = format!("# note\n{}", place.replace('@', secret));
                assert!(toml::de::DeTable::parse(&text).is_ok(), "{text}");
                let refusal = parse(&text).unwrap_err();
                assert!(refusal.line.is_some() && refusal.why.starts_with("expected"), "{text}: {refusal:?}");
                assert!(!refusal.why.contains("planted") && !refusal.why.contains("4711"), "{refusal:?}");
            }
        }
    }
}
