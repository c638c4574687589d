//! The rules: `rules.toml`, which is built into the binary, with the additions of mcpreap's own config.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Context, Result};
use serde::Deserialize;

use super::host_rule::HostRule;
use super::launcher_rule::LauncherRule;
use super::protect::Protect;
use super::rule_table::RuleTable;
use super::sections::{
    BrowserWords, BuilderRule, ContainerWords, ElectronWords, EntryScript, HelperRule, KeptRule, MovedWires,
    RedactionWords, TransportWords, WindowsWords, Words,
};
use super::server_rule::ServerRule;
use crate::model::{Glob, Platform, paths};

/// Everything that mcpreap knows about particular programs.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rules {
    /// Lower-case fragments of the arguments of a gateway's workers and language servers, which are no MCP servers.
    pub gateway_child_markers: Vec<String>,
    /// The `protect` rules. Only mcpreap's own config has any.
    #[serde(skip)]
    pub protect: Vec<Protect>,
    /// Programs that adopt processes whose parent has died, and start no stdio server themselves.
    pub adopters: Vec<Glob>,
    pub words: Words,
    pub transport: TransportWords,
    pub moved_wires: MovedWires,
    #[serde(rename = "builder")]
    pub builders: Vec<BuilderRule>,
    pub containers: ContainerWords,
    pub redaction: RedactionWords,
    pub entry_script: EntryScript,
    pub browser: BrowserWords,
    pub electron: ElectronWords,
    pub windows: WindowsWords,
    #[serde(rename = "helper")]
    pub helpers: Vec<HelperRule>,
    pub kept: Vec<KeptRule>,
    #[serde(rename = "launcher")]
    pub launchers: RuleTable<LauncherRule>,
    #[serde(rename = "server")]
    pub servers: RuleTable<ServerRule>,
    #[serde(rename = "host")]
    pub hosts: RuleTable<HostRule>,
    /// The names such as `$CFG` in the hosts' paths, each with all the folders that it stands for.
    pub folders: BTreeMap<String, Vec<String>>,
    /// Lists that a launcher's `value_flags` and `switches` can include by name.
    flag_lists: HashMap<String, Vec<String>>,
}

impl Rules {
    /// Returns the rules of `rules.toml`, which build.rs has turned into JSON, with the `flag_lists` filled in.
    pub fn built_in() -> Result<Self> {
        let mut rules: Self = serde_json::from_str(include_str!(concat!(env!("OUT_DIR"), "/rules.json")))
            .context("the built-in rules are broken")?;
        for launcher in &mut rules.launchers.rows {
            let included = launcher.value_flags.iter().filter_map(|flag| rules.flag_lists.get(flag));
            let included: Vec<String> = included.flatten().cloned().collect();
            launcher.value_flags.extend(included);
            let included = launcher.switches.iter().filter_map(|flag| rules.flag_lists.get(flag.as_str()));
            let included: Vec<Glob> = included.flatten().map(|flag| Glob::new(flag)).collect();
            launcher.switches.extend(included);
        }
        if Platform::NATIVE.is_windows() {
            rules.words.ordinary_tools.extend_from_slice(&rules.windows.ordinary_tools);
            rules.kept.push(KeptRule { programs: rules.windows.kept.clone(), ..KeptRule::default() });
        }
        Ok(rules)
    }

    /// The helper rule whose `profiles` match `path`, which shows which server made that browser profile.
    pub fn owner_of_profile(&self, path: &str) -> Option<&HelperRule> {
        self.helpers.iter().find(|helper| paths::matches_any(&helper.profiles, path))
    }

    /// Every row of the host with this name. A row from mcpreap's own config comes before the built-in one.
    pub fn rows_of_host(&self, name: &str) -> impl Iterator<Item = &HostRule> {
        self.hosts.rows.iter().filter(move |host| host.name == name)
    }

    /// Every row of these hosts. A config may add a row under the name of a built-in one.
    pub fn rows_of_hosts(&self, names: &[String]) -> impl Iterator<Item = &HostRule> {
        self.hosts.rows.iter().filter(|host| names.contains(&host.name))
    }
}

/// The built-in rules, parsed once for all tests.
#[cfg(test)]
pub fn for_tests() -> &'static Rules {
    static RULES: std::sync::LazyLock<Rules> = std::sync::LazyLock::new(|| Rules::built_in().unwrap());
    &RULES
}
