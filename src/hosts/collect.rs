//! Collects the entries of one parsed config. An entry is the declaration of one server.
//!
//! There are three steps:
//!
//! 1. `read_config` picks the key paths to try, such as `mcpServers` or `mcp/servers`, by the hosts that read the file.
//! 2. `descend` goes down one key path.
//! 3. `read_servers` reads what is there: a map of entries, a list, one entry, a file's name or a command line.
//!
//! In steps 2 and 3 a value may name other files, by `$include` or by a path that ends in `.json`. `open_include`
//! opens each of them, and the same step continues at that file's root.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Itertools;
use serde_json::{Map, Value, json};

use super::document::Syntax;
use super::entry::{self, Entry};
use super::keys::{AGENTS_KEY, INCLUDE_KEY, USUAL_KEY};
use super::location::below;
use super::origin::{Audience, Origin, profile_at};
use super::store::{ConfigFile, Store};
use crate::config::{HostRule, Rules};
use crate::files::Refusal;
use crate::model::Uid;
use crate::model::text::{self, readable_path};

const MAX_INCLUDES: usize = 64;
/// The fallback name for an entry that has none.
const UNNAMED: &str = "mcp";

/// A config that has been parsed.
#[derive(Clone, Copy)]
pub struct Parsed<'a> {
    pub origin: &'a Arc<Origin>,
    pub document: &'a Value,
    /// The owner of the file. A config on a command line or in a variable has none.
    pub author: Option<Uid>,
    /// The users whose processes its entries may match.
    pub audience: Audience,
}

/// The entries of a config, and the included files that could not be read, each with its `Refusal`: the reason why.
#[derive(Default)]
pub struct Collected {
    pub entries: Vec<Arc<Entry>>,
    pub refusals: Vec<(String, Refusal)>,
}

/// Returns the entries of the config and of the files that it includes.
///
/// `keys` are the key paths that the parser keeps in those files, as `all_keys` gives them.
pub fn collect(config: Parsed<'_>, keys: &[String], store: &Store, rules: &Rules) -> Collected {
    let stem = config.origin.path().and_then(Path::file_stem).map(readable_path);
    let default_name = config.document["name"].as_str().or(stem.as_deref()).unwrap_or(UNNAMED);
    let mut collector = Collector {
        config,
        default_name,
        keys,
        store,
        rules,
        visited: Vec::new(),
        found: Collected::default(),
    };
    collector.read_config();
    collector.found
}

/// The state of one call of `collect`.
struct Collector<'a> {
    config: Parsed<'a>,
    /// The name for an entry that has neither a key nor a `name`.
    default_name: &'a str,
    keys: &'a [String],
    store: &'a Store,
    rules: &'a Rules,
    /// Each file that has been included, with the number of steps of the key path that were left at the time.
    visited: Vec<(PathBuf, usize)>,
    found: Collected,
}

/// Where a value stands: in which file, and at which keys.
#[derive(Clone, Copy)]
struct Position<'a> {
    file: Option<&'a Path>,
    /// The owner of that file.
    author: Option<Uid>,
    key_path: &'a [String],
    /// The fields that an entry gets from standing here, such as its hosts, its user and its project.
    inherited: &'a Entry,
}

/// An included file that has been parsed.
struct Included {
    path: PathBuf,
    author: Option<Uid>,
    document: Arc<Value>,
}

impl Included {
    /// The position of this file's top, if it is included at `from`.
    fn top<'a>(&'a self, from: Position<'a>) -> Position<'a> {
        Position { file: Some(&self.path), author: self.author, key_path: &[], inherited: from.inherited }
    }
}

impl Collector<'_> {
    /// Tries each key path that a host of this config uses, and then the bare document if those gave nothing.
    fn read_config(&mut self) {
        let Parsed { origin, document, author, audience } = self.config;
        let common = Entry {
            origin: origin.clone(),
            user: audience.user(),
            project: origin.project.clone(),
            ..Entry::default()
        };
        let top = Position { file: origin.path(), author, key_path: &[], inherited: &common };
        for key in keys_to_try(origin, self.rules) {
            let hosts = hosts_of_key(key, origin, self.rules);
            let inherited = Entry {
                hosts: hosts.iter().map(|host| host.name.clone()).collect(),
                profile: profile_of(origin, &hosts),
                ..common.clone()
            };
            self.descend(document, &key.split('/').collect_vec(), Position { inherited: &inherited, ..top });
        }
        if self.found.entries.is_empty() && may_list_servers_at_top(origin) && document.is_object() {
            let inherited = Entry { hosts: origin.hosts.clone(), ..common.clone() };
            self.read_servers(document, Position { inherited: &inherited, ..top });
        }
    }

    /// Goes from `node` down the remaining `steps` of a key path, and reads the servers there.
    fn descend(&mut self, node: &Value, steps: &[&str], at: Position<'_>) {
        let Some((&step, rest)) = steps.split_first() else { return self.read_servers(node, at) };
        for path in self.paths_in(&node[INCLUDE_KEY], at) {
            if let Some(file) = self.open_include(path, steps.len(), at) {
                self.descend(&file.document, steps, file.top(at));
            }
        }
        if !step.starts_with('{') {
            if let Some(inner) = node.get(step) {
                self.descend(inner, rest, Position { key_path: &below(at.key_path, step), ..at });
            }
            return;
        }
        // A step in braces stands for every key. Under `{project}`, each key is the root of a project.
        for (key, inner) in node.as_object().into_iter().flatten() {
            let mut inherited = at.inherited.clone();
            if step == "{project}" {
                inherited.project = Some(PathBuf::from(key));
            }
            self.descend(
                inner,
                rest,
                Position { key_path: &below(at.key_path, key), inherited: &inherited, ..at },
            );
        }
    }

    /// Reads the value that a key path leads to, in whichever form it declares servers.
    fn read_servers(&mut self, node: &Value, at: Position<'_>) {
        let is_single_entry = || entry::declares(node) || node["transport"]["command"].is_string();
        match node {
            Value::Object(_) if is_single_entry() => {
                let name = node.get("name").and_then(entry::scalar);
                self.read_entry(name.as_deref().unwrap_or(self.default_name), node, at);
            }
            Value::Object(entries) => self.read_map(entries, at),
            Value::Array(items) => self.read_list(items, at),
            Value::String(text) => self.read_string(text, node, at),
            _ => {}
        }
    }

    /// Reads a map from names to entries. An include may stand for more of the map, or for one entry.
    fn read_map(&mut self, entries: &Map<String, Value>, at: Position<'_>) {
        for path in self.paths_in(entries.get(INCLUDE_KEY).unwrap_or(&Value::Null), at) {
            if let Some(file) = self.open_include(path, 0, at) {
                self.read_servers(&file.document, file.top(at));
            }
        }
        for (name, value) in entries {
            let at = Position { key_path: &below(at.key_path, name), ..at };
            self.read_entry(name, value, at);
            for path in self.paths_in(&value[INCLUDE_KEY], at) {
                if let Some(file) = self.open_include(path, 0, at) {
                    self.read_entry(name, &file.document, file.top(at));
                }
            }
        }
    }

    /// Reads a list, each of whose items may have any form that `read_servers` takes.
    fn read_list(&mut self, items: &[Value], at: Position<'_>) {
        for (index, item) in items.iter().enumerate() {
            // A bare word in a list refers to a server that is declared elsewhere.
            if item.as_str().is_some_and(|word| !word.ends_with(".json")) {
                continue;
            }
            self.read_servers(item, Position { key_path: &below(at.key_path, index), ..at });
        }
    }

    /// Reads a string, which is the path of a JSON file with servers or, outside a plugin, one server's command line.
    fn read_string(&mut self, text: &str, node: &Value, at: Position<'_>) {
        if text.ends_with(".json") && !text.contains(' ') {
            for path in self.paths_in(node, at) {
                let Some(file) = self.open_include(path, 0, at) else { continue };
                match file.document.get(USUAL_KEY) {
                    Some(servers) => self.read_servers(
                        servers,
                        Position { key_path: &[USUAL_KEY.to_owned()], ..file.top(at) },
                    ),
                    None => self.read_servers(&file.document, file.top(at)),
                }
            }
        } else if self.config.origin.plugin.is_none()
            && let Some(entry) = Entry::parse(UNNAMED, &json!({ "command": text }), at.inherited)
        {
            self.add(entry, node, at);
        }
    }

    /// Adds the entry in `value`, if that declares a server.
    fn read_entry(&mut self, name: &str, value: &Value, at: Position<'_>) {
        if let Some(entry) = Entry::parse(name, value, at.inherited) {
            self.add(entry, value, at);
        }
    }

    /// Completes an entry that was parsed from `value`, and adds it to the result.
    fn add(&mut self, mut entry: Entry, value: &Value, at: Position<'_>) {
        entry.location = at.file.and_then(|file| entry::location_of(value, file, at.key_path));
        entry.is_remote = self.rules.rows_of_hosts(&entry.hosts).any(|host| entry::is_remote(value, host));
        if let Some(plugin) = &self.config.origin.plugin
            && let Some(prefix) =
                self.rules.rows_of_hosts(&entry.hosts).find_map(|host| host.plugin_prefix.as_ref())
        {
            let full_name = format!("{prefix}:{}:{}", plugin.name, entry.name);
            entry.aliases.push(std::mem::replace(&mut entry.name, full_name));
        }
        self.found.entries.push(Arc::new(entry));
    }

    /// Returns the paths in a string or a list of strings. A relative one starts at the plugin's root, or else
    /// beside the file.
    fn paths_in(&self, value: &Value, at: Position<'_>) -> Vec<PathBuf> {
        let plugin_root = self.config.origin.plugin.as_ref().map(|plugin| plugin.folder.as_path());
        let base = plugin_root.or(at.file.and_then(Path::parent));
        let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        items.iter().filter_map(|item| text::absolute(base, Path::new(item.as_str()?))).collect()
    }

    /// Parses a file that is included at `from`, where `steps_left` of the key path remain.
    ///
    /// A file is opened only once for each number of steps, so a loop of includes is finite.
    fn open_include(&mut self, path: PathBuf, steps_left: usize, from: Position<'_>) -> Option<Included> {
        if self.visited.iter().any(|(seen, steps)| *seen == path && *steps == steps_left) {
            return None;
        }
        if self.visited.len() >= MAX_INCLUDES {
            let refusal = Refusal::new(format!("includes more than the limit of {MAX_INCLUDES} files"));
            self.refuse(self.config.origin.label.clone(), refusal);
            return None;
        }
        self.visited.push((path.clone(), steps_left));
        let file = ConfigFile::open(&path, from.author);
        let author = file.author;
        // An include must not let one user write entries for the processes of another.
        if author.is_some() && self.config.origin.audience(author) != Some(self.config.audience) {
            return None;
        }
        match file.document(self.store, self.keys) {
            Ok(document) => Some(Included { path, author, document }),
            Err(refusal) => {
                self.refuse(readable_path(&path), refusal);
                None
            }
        }
    }

    /// Records why a file was not read, but only once: several key paths may lead to one fault.
    fn refuse(&mut self, file: String, refusal: Refusal) {
        let fault = (file, refusal);
        if !self.found.refusals.contains(&fault) {
            self.found.refusals.push(fault);
        }
    }
}

/// The hosts that may read the config. A file that `--host-config` names may be any host's.
fn candidate_hosts<'a>(origin: &Origin, rules: &'a Rules) -> impl Iterator<Item = &'a HostRule> {
    rules.hosts.rows.iter().filter(|host| origin.hosts.is_empty() || origin.hosts.contains(&host.name))
}

/// The key paths at which this config may list servers.
fn keys_to_try<'a>(origin: &Origin, rules: &'a Rules) -> Vec<&'a str> {
    let mut keys = vec![USUAL_KEY];
    keys.extend(candidate_hosts(origin, rules).flat_map(|host| &host.keys).map(String::as_str));
    // A config with no file may be the JSON of Claude Code's `--agents`.
    if origin.path().is_none() {
        keys.push(AGENTS_KEY);
    }
    keys.into_iter().unique().collect()
}

/// The hosts that the entries at `key` belong to. For a file of `--host-config`, they are guessed from its key and
/// syntax.
fn hosts_of_key<'a>(key: &str, origin: &Origin, rules: &'a Rules) -> Vec<&'a HostRule> {
    if !origin.hosts.is_empty() {
        return candidate_hosts(origin, rules).collect();
    }
    let syntax = origin.path().map_or(Syntax::Unknown, Syntax::of);
    let reads_syntax = |host: &HostRule| {
        syntax == Syntax::Unknown || host.user.iter().any(|path| Syntax::of(Path::new(path)) == syntax)
    };
    rules.hosts.rows.iter().filter(|host| text::has(&host.keys, key) && reads_syntax(host)).collect()
}

/// The profile in whose home the config lies, if one of `hosts` has profiles.
/// A profile is one of a host's several setups, each with a home folder and a config of its own.
fn profile_of(origin: &Origin, hosts: &[&HostRule]) -> Option<String> {
    let layout = hosts.iter().find_map(|host| host.profiles.as_ref())?;
    Some(profile_at(origin.path()?.parent()?, &layout.folder))
}

/// Whether the whole document may be read as servers, with no key such as `mcpServers` around them.
///
/// In a host's general settings, a `command` may be anything. So a file that a search has found needs a name, or a
/// folder, that shows it to be about MCP.
fn may_list_servers_at_top(origin: &Origin) -> bool {
    let Some(file) = origin.path() else { return true };
    if origin.hosts.is_empty() {
        return true;
    }
    let mut name_and_folder = file.iter().rev().take(2).map(readable_path);
    name_and_folder.any(|name| name.contains("mcp") || name.starts_with("claude_desktop"))
}
