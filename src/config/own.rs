//! mcpreap's own config. Unlike a host's it is read strictly: a `protect` rule that is lost kills something.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, anyhow};
use serde::{Deserialize, Deserializer, de};

use super::protect::Protect;
use super::rules::{HostRule, Rules, ServerRule};
use super::strict;
use crate::files::{self, Refusal};
use crate::model::text::readable_path;
use crate::os::users;

const SYSTEM_FILE: &str = "/etc/mcpreap/config.toml";
const FORMAT_VERSION: &str = "1";
const LIMIT_MIB: u64 = 1;

/// Which files to read.
#[derive(Clone, Debug, Default)]
pub struct ConfigSources {
    pub explicit: Option<PathBuf>,
    pub host_files: Vec<PathBuf>,
    /// Search for no file, neither ours nor a host's.
    pub disabled: bool,
}

/// One file, or the sum of several.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct OwnConfig {
    #[serde(skip)]
    pub files: Vec<PathBuf>,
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
    /// The system's file, then the user's. Lists add up, and the later file's durations win.
    pub fn load(sources: &ConfigSources) -> Result<Self> {
        let mut config = Self::default();
        if sources.disabled {
            return Ok(config);
        }
        let named = sources.explicit.clone().or_else(|| path_in("MCPREAP_CONFIG"));
        let usual = [Some(SYSTEM_FILE.into()), users_file().filter(|_| named.is_none())];
        for path in usual.into_iter().flatten().filter(|path| is_there(path)).chain(named) {
            let file =
                files::read_text(&path, LIMIT_MIB).map_err(Refusal::from).and_then(|text| parse(&text));
            config.add(file.map_err(|refusal| anyhow!(refusal.describe(&readable_path(&path))))?);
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
        rules.hosts.prepend(self.host.clone());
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

fn users_file() -> Option<PathBuf> {
    Some(users::own_config_folder()?.join("mcpreap/config.toml"))
}

/// A link that leads nowhere is a config that has gone missing, and so may be one in a closed folder.
/// A home that we may not enter (`sudo -u` keeps HOME) holds no config of ours.
fn is_there(path: &Path) -> bool {
    let is_closed =
        |folder: &Path| folder.is_dir() && rustix::fs::access(folder, rustix::fs::Access::EXEC_OK).is_err();
    path.symlink_metadata().is_ok() || path.parent().is_some_and(is_closed)
}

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

/// A bare number is seconds. Nothing here lasts months, so `1M` is a mistyped minute.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    const LONGEST: Duration = Duration::from_secs(100 * 365 * 86_400);
    if text.contains('M') {
        return Err("`M` would mean months; write `m` for minutes".to_owned());
    }
    let seconds =
        text.trim().parse::<f64>().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let duration =
        seconds.or_else(|| humantime::parse_duration(text).ok()).filter(|&duration| duration <= LONGEST);
    duration.ok_or_else(|| "expected a duration such as 500ms, 30s, 10m or 2h".to_owned())
}

fn version<'de, D: Deserializer<'de>>(deserializer: D) -> Result<(), D::Error> {
    let is_known = strict::scalar(deserializer)? == FORMAT_VERSION;
    is_known
        .then_some(())
        .ok_or_else(|| de::Error::custom("expected 1: this mcpreap reads only `version = 1`"))
}

fn duration<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Duration>, D::Error> {
    parse_duration(&strict::scalar(deserializer)?).map(Some).map_err(de::Error::custom)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_take_units_or_bare_seconds() {
        assert_eq!(parse_duration("5"), Ok(Duration::from_secs(5)));
        assert_eq!(parse_duration("0.25"), Ok(Duration::from_millis(250)));
        assert_eq!(parse_duration("1h 30m"), Ok(Duration::from_secs(5400)));
        for bad in ["", "-1", "1M", "soon", "nan", "inf", "1e30", "99999999999years"] {
            assert!(parse_duration(bad).is_err(), "{bad}");
        }
    }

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
