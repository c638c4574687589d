//! A `[[host]]` row: how a host is recognised, where its configs are, and what `setup` must know about it.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::rule_table::Rule;
use crate::model::{Glob, windows_path};

/// One known host. The `Hosts` section of `rules.toml` explains the syntax of its path templates.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HostRule {
    pub name: String,
    /// Other names that `--host` takes.
    pub aliases: Vec<String>,
    /// The names of the host's binaries, scripts, modules or packages.
    pub programs: Vec<Glob>,
    /// Whole paths of the host's executable, on Unix in their exact case. A match wins over another host's `programs`.
    pub executables: Vec<Glob>,
    /// Fragments of the path of its executable or script.
    pub paths: Vec<String>,
    /// The key paths at which the host's configs list servers, besides `mcpServers`. A `/` separates nested keys.
    pub keys: Vec<String>,
    /// The path templates of a user's configs.
    pub user: Vec<String>,
    /// The path templates of the configs for all users.
    pub system: Vec<String>,
    /// The path templates of a project's configs, relative to its root.
    pub project: Vec<String>,
    /// The path templates of the plugins' root folders.
    pub plugins: Vec<String>,
    /// The `PREFIX`, if the host calls a plugin's server `PREFIX:PLUGIN:SERVER`.
    pub plugin_prefix: Option<String>,
    /// Flags whose value is a config's path or its JSON.
    pub document_flags: Vec<String>,
    /// Variables whose value is a config's JSON.
    pub document_variables: Vec<String>,
    /// Flags whose value is a `key=value` override of the config.
    pub toml_flags: Vec<String>,
    /// Flags whose value is a server's command line.
    pub command_flags: Vec<String>,
    pub profiles: Option<Profiles>,
    /// Variables in `user` that name an administrator's file, which `setup` leaves alone.
    pub managed_variables: Vec<String>,
    /// Whether the host expands `~` in `args`, where `setup` moves the command.
    pub expands_tilde_in_args: bool,
    /// Whether the host leaves even variables in `args` as they are.
    pub literal_args: bool,
    pub wrapping: WrappingRule,
    /// Words on the host's command line, such as `app-server`, that show that the process serves several sessions.
    pub shared_if: Vec<Glob>,
}

impl HostRule {
    /// Rewrites path templates such as `%AppData%\Acme\mcp.json` into the form `$APPDATA/Acme/mcp.json`.
    pub fn rewrite_windows_templates(&mut self) {
        for template in
            [&mut self.user, &mut self.system, &mut self.project, &mut self.plugins].into_iter().flatten()
        {
            let path = windows_path::with_slashes(template);
            let (first, rest) = path.split_at(path.find('/').unwrap_or(path.len()));
            let in_percents = first.strip_prefix('%').and_then(|name| name.strip_suffix('%'));
            *template = match in_percents.or(first.strip_prefix('$')) {
                Some(name) if name.eq_ignore_ascii_case("USERPROFILE") => format!("~{rest}"),
                Some(name) if !name.starts_with('-') => format!("${}{rest}", name.to_ascii_uppercase()),
                _ => path,
            };
        }
    }
}

impl Rule for HostRule {
    fn programs(&self) -> &[Glob] {
        &self.programs
    }
}

/// What a host does that `wrap` in front of a command would break or weaken. `setup` skips such entries.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct WrappingRule {
    /// Commands whose package the host looks up in a list of malware, in whichever folder they are.
    pub checked_commands: Vec<String>,
    /// Commands that the host finds even if they are not on PATH.
    pub searched_commands: Vec<String>,
    /// Folders besides PATH in which the host looks for any command.
    pub searched_folders: Vec<String>,
    /// Whether the host puts the command's folder on the server's PATH.
    pub adds_folder_to_path: bool,
    /// Commands, exactly as written, that the host starts in a way of its own.
    pub special_commands: Vec<String>,
    /// Fields and values, such as `remote = "true"`, that make the host run an entry on another machine.
    pub remote_if: BTreeMap<String, String>,
    /// Configs that the host copies to the user's other machines.
    pub synced: Vec<SyncedFile>,
    /// Whether the host leaves out a plugin's server whose command line equals that of a user's entry.
    pub replaces_equal_plugin: bool,
    /// The systems on which the user's privacy permissions belong to the command that the host starts.
    pub permissions_on: Vec<String>,
}

/// A config that its host copies to other machines while the path `marker` exists. Both paths are relative to the same
/// folder, as `User/mcp.json` and `User/sync/mcp` are.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SyncedFile {
    pub file: Glob,
    pub marker: String,
}

/// The layout of a host that has several profiles, each with a separate home folder.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Profiles {
    /// The folder in the default home that holds the other profiles' homes.
    pub folder: String,
    /// The variable whose value is a profile's home.
    pub variable: String,
    /// Flags whose value is a profile's name.
    pub flags: Vec<String>,
    /// The file in a profile's home that gets its servers' stderr.
    pub log: String,
    /// The file in the default home in which the host records its children.
    pub ledger: Option<String>,
}
