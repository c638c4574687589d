//! One declared server, read from an entry in any host's dialect.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;

use super::origin::Origin;
use super::pattern::Pattern;
use super::placeholders;
use super::prefix::wrapped_command;
use super::site::{Form, Site, below};
use crate::argv;
use crate::config::Rules;
use crate::model::{Argv, Launch, Uid};

/// The keys of an entry that are read here. A JSON file with no wrapper key keeps no others.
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

/// Reads the environment of a process.
pub type Variables<'a> = &'a dyn Fn(&str) -> Option<Pattern>;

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
    /// With or without a command that starts what is behind it.
    pub url: Option<String>,
    pub origin: Arc<Origin>,
    pub hosts: Vec<String>,
    /// Whose processes it names. `None` is anyone's.
    pub user: Option<Uid>,
    pub project: Option<PathBuf>,
    pub profile: Option<String>,
    /// `None` if it is in no file, or its host runs it on another machine.
    pub site: Option<Site>,
}

impl Entry {
    /// Fills `blank` from `value`, if that declares a server.
    pub fn parse(name: &str, value: &Value, blank: &Self) -> Option<Self> {
        let (_, fields) = fields_of(value)?;
        let env = field(fields, &["env", "environment", "envs"]).as_object().into_iter().flatten();
        Some(Self {
            name: name.to_owned(),
            aliases: Vec::from_iter(scalar(&value["name"]).filter(|own| own != name)),
            words: words(fields)?,
            url: url(fields).map(str::to_owned),
            cwd: scalar(field(fields, &["cwd", "workingDirectory"])),
            env: env.filter_map(|(name, value)| Some((name.clone(), scalar(value)?))).collect(),
            disabled: value["disabled"] == true || value["enabled"] == false,
            ..blank.clone()
        })
    }

    /// A command with spaces is a path with a space in it, or a whole command line.
    pub fn command_lines(&self) -> Vec<Vec<String>> {
        let Some((command, args)) = self.words.split_first() else { return Vec::new() };
        let line = shlex::split(command).filter(|_| command.contains(char::is_whitespace));
        let as_path = (line.is_none() || command.contains('/')).then(|| self.words.clone());
        line.map(|line| [&line, args].concat()).into_iter().chain(as_path).collect()
    }

    /// What each reading of its command runs.
    pub fn launches(&self, rules: &Rules) -> Vec<Launch> {
        self.command_lines().into_iter().map(|words| argv::parse(&Argv::exact(words), rules)).collect()
    }

    /// The server's own command, if the entry starts it through `wrap`.
    pub fn wrapped_words(&self) -> Option<Vec<String>> {
        self.command_lines().iter().find_map(|words| wrapped_command(words).map(<[String]>::to_vec))
    }

    /// Expands a word that locates the program.
    pub fn resolve(&self, word: &str, variables: Variables<'_>) -> Pattern {
        placeholders::expand(word, &|name, default| {
            self.known_value(name, variables).or_else(|| variables(name)).or(default.map(Pattern::literal))
        })
    }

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

    pub fn applies_to(&self, uid: Uid) -> bool {
        self.user.is_none_or(|user| user == uid)
    }

    pub fn names(&self) -> impl Iterator<Item = &String> {
        std::iter::once(&self.name).chain(&self.aliases)
    }
}

/// The map with an entry's command, and its key if it is not the entry itself.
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

pub fn site_of(value: &Value, file: &Path, address: &[String]) -> Option<Site> {
    let site = |command, form| Site { file: file.to_owned(), entry: address.to_vec(), command, form };
    if value.is_string() {
        return Some(site(address.to_vec(), Form::Line));
    }
    let (nest, fields) = fields_of(value).filter(|_| value["remote"] != true)?;
    let key = if fields["command"].is_null() { "cmd" } else { "command" };
    let command = below(&nest.map_or(address.to_vec(), |nest| below(address, nest)), key);
    let form_beside = |map: &Value| if map.get("args").is_some() { Form::WithArgs } else { Form::Alone };
    Some(match &fields[key] {
        Value::Array(_) => site(command, Form::List),
        Value::Object(_) => site(below(&command, "path"), form_beside(&fields[key])),
        _ => site(command, form_beside(fields)),
    })
}

/// Whether these fields are an entry, and not a map of entries that happen to have such names.
pub fn declares(fields: &Value) -> bool {
    let is_command = |value: &Value| value.is_string() || value.is_array() || value["path"].is_string();
    is_command(&fields["command"]) || is_command(&fields["cmd"]) || url(fields).is_some()
}

fn url(fields: &Value) -> Option<&str> {
    ["url", "httpUrl", "serverUrl", "uri"]
        .iter()
        .find_map(|key| fields[key].as_str().filter(|url| !url.is_empty()))
}

/// Zed keeps the fields inside `command`, and Claude Desktop may override them for a platform.
fn field<'a>(fields: &'a Value, keys: &[&str]) -> &'a Value {
    let platform = if cfg!(target_os = "macos") { "darwin" } else { "linux" };
    let layers = [&fields["command"], &fields["platform_overrides"][platform], fields];
    let mut values = layers.into_iter().flat_map(|layer| keys.iter().map(|key| &layer[key]));
    values.find(|value| !value.is_null()).unwrap_or(&Value::Null)
}

/// `None` if the command is blank.
fn words(fields: &Value) -> Option<Vec<String>> {
    let mut words: Vec<String> = match field(fields, &["command", "cmd"]) {
        Value::Array(words) => words.iter().filter_map(scalar).collect(),
        command => Vec::from_iter(scalar(command).or(scalar(&command["path"]))),
    };
    match (words.first(), field(fields, &["args"])) {
        (None, _) => {}
        (Some(command), _) if command.trim().is_empty() => return None,
        (_, Value::Array(args)) => words.extend(args.iter().filter_map(scalar)),
        (_, line) => words.extend(scalar(line).and_then(|line| shlex::split(&line)).unwrap_or_default()),
    }
    Some(words)
}

pub fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}
