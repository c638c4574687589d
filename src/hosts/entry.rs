//! An entry: the declaration of one server in a config. Each host's names for its fields are accepted in any file.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;

use super::location::{EntryLocation, Form, below};
use super::origin::Origin;
use super::pattern::Pattern;
use super::placeholders;
use super::prefix::wrapped_command;
use crate::argv;
use crate::config::{HostRule, Rules};
use crate::model::{Argv, Launch, Uid, text};
use crate::os::NODE_PLATFORM;

/// Every key of an entry that is read. If a JSON file has its entries at the top level, with no `mcpServers` around
/// them, the parser keeps only these keys.
pub const FIELDS: &[&str] = &[
    "name",
    "type",
    "command",
    "cmd",
    "args",
    "cwd",
    "workingDirectory",
    "env",
    "environment",
    "envs",
    "disabled",
    "enabled",
    "remote",
    "transport",
    "config",
    "platform_overrides",
    "url",
    "httpUrl",
    "serverUrl",
    "uri",
];

/// A lookup of a variable in the environment of a process.
pub type Variables<'a> = &'a dyn Fn(&str) -> Option<Pattern>;

/// One declared server.
#[derive(Clone, Debug, Default)]
pub struct Entry {
    pub name: String,
    /// Other names that its host knows it by.
    pub aliases: Vec<String>,
    /// The command and its arguments, with their placeholders. Empty for a remote server.
    pub words: Vec<String>,
    pub cwd: Option<String>,
    pub env: Vec<(String, String)>,
    pub disabled: bool,
    /// The server's URL. The entry may also have a command, which starts what is behind that URL.
    pub url: Option<String>,
    pub origin: Arc<Origin>,
    /// The hosts that read the entry.
    pub hosts: Vec<String>,
    /// The user whose processes the entry may match. `None` is anyone.
    pub user: Option<Uid>,
    /// The root of the project that the entry is for.
    pub project: Option<PathBuf>,
    /// The profile that the entry is in, if its host has several setups, each with a home folder of its own.
    pub profile: Option<String>,
    /// Whether the host runs the server on another machine.
    pub is_remote: bool,
    /// Where the entry is written, if that is in a file.
    pub location: Option<EntryLocation>,
}

impl Entry {
    /// Parses `value`, if that declares a server. The fields that it does not hold come from `inherited`.
    pub fn parse(name: &str, value: &Value, inherited: &Self) -> Option<Self> {
        let (_, fields) = fields_of(value)?;
        let env = field(fields, &["env", "environment", "envs"]).as_object().into_iter().flatten();
        Some(Self {
            name: name.to_owned(),
            aliases: Vec::from_iter(scalar(&value["name"]).filter(|inner| inner != name)),
            words: words(fields)?,
            url: url(fields).map(str::to_owned),
            cwd: scalar(field(fields, &["cwd", "workingDirectory"])),
            env: env.filter_map(|(name, value)| Some((name.clone(), scalar(value)?))).collect(),
            disabled: value["disabled"] == true || value["enabled"] == false,
            ..inherited.clone()
        })
    }

    pub fn is_stdio(&self) -> bool {
        self.url.is_none() && !self.words.is_empty()
    }

    /// Each argv that the entry's words may mean. A command with a space is either a path (`/opt/My App/server`) or a
    /// whole command line (`npx notes`), so there may be two.
    pub fn command_lines(&self) -> Vec<Vec<String>> {
        let Some((command, args)) = self.words.split_first() else { return Vec::new() };
        let mut readings = Vec::new();
        if command.contains(char::is_whitespace)
            && let Some(line) = text::split_configured_line(command)
        {
            readings.push([&line, args].concat());
        }
        if readings.is_empty() || command.contains(std::path::is_separator) {
            readings.push(self.words.clone());
        }
        readings
    }

    /// What each of the `command_lines` runs.
    pub fn launches(&self, rules: &Rules) -> Vec<Launch> {
        self.command_lines().into_iter().map(|words| argv::parse(&Argv::exact(words), rules)).collect()
    }

    /// The server's command, if the entry starts it through `wrap`.
    pub fn wrapped_words(&self) -> Option<Vec<String>> {
        self.command_lines().iter().find_map(|words| wrapped_command(words).map(<[String]>::to_vec))
    }

    /// Expands the placeholders in one of the entry's words or paths. A placeholder with no known value and no default
    /// becomes a wildcard.
    pub fn resolve(&self, word: &str, variables: Variables<'_>) -> Pattern {
        placeholders::expand(word, &|name, default| {
            self.known_value(name, variables).or_else(|| variables(name)).or(default.map(Pattern::literal))
        })
    }

    /// The value of a placeholder that hosts define, such as `workspaceFolder`.
    fn known_value(&self, name: &str, variables: Variables<'_>) -> Option<Pattern> {
        let (home, project) = (self.origin.home.as_deref(), self.project.as_deref());
        match name {
            "HOME" | "userHome" => Some(Pattern::of_path(home?)),
            "DESKTOP" => Some(Pattern::of_path(&home?.join("Desktop"))),
            "DOCUMENTS" => Some(Pattern::of_path(&home?.join("Documents"))),
            "DOWNLOADS" => Some(Pattern::of_path(&home?.join("Downloads"))),
            "workspaceFolder" | "workspaceRoot" | "workspacePath" | "CLAUDE_PROJECT_DIR" | "PWD" => {
                project.map(Pattern::of_path).or_else(|| variables("PWD"))
            }
            "workspaceFolderBasename" => Some(Pattern::of_path(project?.file_name()?.as_ref())),
            "CLAUDE_PLUGIN_ROOT" | "PLUGIN_ROOT" | "extensionPath" | "__dirname" => {
                Some(self.origin.plugin.as_ref()?.any_version.clone())
            }
            _ => None,
        }
    }

    /// Whether the entry may match a process of `owner`. If the owner is unknown, only an entry for all users may.
    pub fn applies_to(&self, owner: Option<Uid>) -> bool {
        self.user.is_none_or(|user| Some(user) == owner)
    }

    pub fn names(&self) -> impl Iterator<Item = &String> {
        std::iter::once(&self.name).chain(&self.aliases)
    }
}

/// Returns the map that holds an entry's command or URL, with its key if it is nested under `transport` or `config`.
/// A map with `"type": "command"` does not count as a server.
fn fields_of(value: &Value) -> Option<(Option<&'static str>, &Value)> {
    let nested = ["transport", "config"].map(|key| (Some(key), &value[key]));
    let mut places = [(None, value)].into_iter().chain(nested);
    places.find(|(_, fields)| declares(fields)).filter(|(_, fields)| fields["type"] != "command")
}

/// The words of an entry, or of a setting that is one command line.
pub fn words_of(value: &Value) -> Option<Vec<String>> {
    match value {
        Value::String(line) => Some(vec![line.clone()]),
        _ => words(fields_of(value)?.1),
    }
}

/// Returns where the command is written, for the entry `value` that stands at `key_path` in `file`.
pub fn location_of(value: &Value, file: &Path, key_path: &[String]) -> Option<EntryLocation> {
    let location =
        |command, form| EntryLocation { file: file.to_owned(), entry: key_path.to_vec(), command, form };
    if value.is_string() {
        return Some(location(key_path.to_vec(), Form::Line));
    }
    let (outer_key, fields) = fields_of(value)?;
    let key = if fields["command"].is_null() { "cmd" } else { "command" };
    let command = below(&outer_key.map_or(key_path.to_vec(), |outer_key| below(key_path, outer_key)), key);
    let form_beside = |map: &Value| if map.get("args").is_some() { Form::WithArgs } else { Form::Alone };
    Some(match &fields[key] {
        Value::Array(_) => location(command, Form::List),
        Value::Object(_) => location(below(&command, "path"), form_beside(&fields[key])),
        _ => location(command, form_beside(fields)),
    })
}

/// Whether `host` runs this entry on another machine.
pub fn is_remote(value: &Value, host: &HostRule) -> bool {
    host.wrapping.remote_if.iter().any(|(field, wanted)| scalar(&value[field]).as_ref() == Some(wanted))
}

/// Whether this map is one entry. A map of entries in which one server is named `command` or `url` is not.
pub fn declares(fields: &Value) -> bool {
    let is_command = |value: &Value| value.is_string() || value.is_array() || value["path"].is_string();
    is_command(&fields["command"]) || is_command(&fields["cmd"]) || url(fields).is_some()
}

fn url(fields: &Value) -> Option<&str> {
    ["url", "httpUrl", "serverUrl", "uri"]
        .iter()
        .find_map(|key| fields[key].as_str().filter(|url| !url.is_empty()))
}

/// The value of the first of `keys` that is set. Zed keeps the fields inside `command`, and Claude Desktop may
/// override them for a platform.
fn field<'a>(fields: &'a Value, keys: &[&str]) -> &'a Value {
    let layers = [&fields["command"], &fields["platform_overrides"][NODE_PLATFORM], fields];
    let mut values = layers.into_iter().flat_map(|layer| keys.iter().map(|key| &layer[key]));
    values.find(|value| !value.is_null()).unwrap_or(&Value::Null)
}

/// The command and its arguments, which are empty for an entry with only a URL. `None` if the command is blank.
fn words(fields: &Value) -> Option<Vec<String>> {
    let mut words: Vec<String> = match field(fields, &["command", "cmd"]) {
        Value::Array(words) => words.iter().filter_map(scalar).collect(),
        command => Vec::from_iter(scalar(command).or(scalar(&command["path"]))),
    };
    let Some(command) = words.first() else { return Some(words) };
    if command.trim().is_empty() {
        return None;
    }
    match field(fields, &["args"]) {
        Value::Array(args) => words.extend(args.iter().filter_map(scalar)),
        line => {
            words.extend(scalar(line).and_then(|line| text::split_configured_line(&line)).unwrap_or_default())
        }
    }
    Some(words)
}

/// The text of a string, a number or a boolean.
pub fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}
