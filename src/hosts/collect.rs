//! Follows a config's key paths and includes to its entries.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Itertools;
use serde_json::{Value, json};

use super::document::{self, Syntax};
use super::entry::{self, Entry};
use super::origin::{Content, Origin};
use super::site::below;
use super::store::{ConfigFile, Store};
use crate::config::{HostRule, Rules};
use crate::files::{MAX_NAMES, Refusal};
use crate::model::Uid;
use crate::model::text::{self, readable_path};
use crate::os::users;

const USUAL_KEY: &str = "mcpServers";
const INCLUDE_KEY: &str = "$include";
/// Agents given on a command line each have servers of their own.
const AGENTS_KEY: &str = "{agent}/mcpServers";
const MAX_INCLUDES: usize = 64;

#[derive(Debug)]
pub struct HostConfig {
    pub origin: Arc<Origin>,
    pub entries: Vec<Arc<Entry>>,
    /// What could not be read: the file itself, or one that it includes.
    pub refusals: Vec<(String, Refusal)>,
    /// There is nothing in it, as for a moment while it is being saved.
    pub is_blank: bool,
}

impl HostConfig {
    /// `None` if the file is not its user's to write, and so says nothing of that user's processes.
    pub fn load(origin: Arc<Origin>, store: &Store, rules: &Rules) -> Option<Self> {
        let (keys, mut user, mut author, mut is_empty) = (all_keys(rules), origin.user, None, false);
        let document = match &origin.content {
            Content::Pending => return None,
            Content::File(path) => {
                let file = ConfigFile::open(path, None);
                if let Some(author) = file.author {
                    user = named_user(&origin, author)?;
                }
                (author, is_empty) = (file.author, file.is_empty());
                file.document(store, &keys)
            }
            Content::TooMany(_) => {
                Err(Refusal::new(format!("matches more than the limit of {MAX_NAMES} paths")))
            }
            Content::Denied(_) => {
                Err(Refusal::new("may hold hosts' configs, and the system denies access to it"))
            }
            Content::Unanswered(_) => Err(Refusal::new("did not answer in time")),
            Content::Json(text) => document::parse(text, Syntax::Json, &keys).map(Arc::new),
            Content::Toml(overrides) => document::toml_overrides(overrides).map(Arc::new),
            Content::CommandLine(line) => document::command_line(line).map(Arc::new),
        };
        let document = match document {
            Ok(document) => document,
            Err(refusal) => return Some(Self::refused(origin, refusal)),
        };
        let blank =
            Entry { origin: origin.clone(), user, project: origin.project.clone(), ..Entry::default() };
        let is_blank = is_empty || document.is_null();
        let config = Self { origin, entries: Vec::new(), refusals: Vec::new(), is_blank };
        let mut collector = Collector { store, rules, keys: &keys, config, author, included: Vec::new() };
        collector.document(&document, blank);
        Some(collector.config)
    }

    pub fn refused(origin: Arc<Origin>, refusal: Refusal) -> Self {
        Self { refusals: vec![(origin.label.clone(), refusal)], origin, entries: Vec::new(), is_blank: false }
    }

    pub fn problems(&self) -> impl Iterator<Item = String> {
        self.refusals.iter().map(|(file, refusal)| refusal.describe(file))
    }
}

/// A file that one user can write must not condemn another's process. Root can write any file anyway.
fn named_user(origin: &Origin, author: Uid) -> Option<Option<Uid>> {
    match origin.user {
        Some(user) => (author == user || (author == 0 && !origin.in_roots_home)).then_some(Some(user)),
        None if author == 0 || author == users::own_uid() => Some(None),
        None => Some(Some(author)),
    }
}

/// Every key path that the collector may ask for. A file may also be one entry, or a map of entries.
pub fn all_keys(rules: &Rules) -> Vec<String> {
    let of_hosts = rules.hosts.rows.iter().flat_map(|host| &host.keys).map(String::as_str);
    let to_servers = of_hosts.chain([AGENTS_KEY]).map(|key| key.split('/').collect_vec());
    let mut keys = Vec::new();
    for steps in to_servers {
        // An include may stand at any step, and its file then begins there.
        for start in 0..steps.len() {
            keys.push(steps[start..].join("/"));
            keys.extend(
                (start..steps.len()).map(|end| [&steps[start..end], &[INCLUDE_KEY]].concat().join("/")),
            );
        }
    }
    keys.extend(entry::FIELDS.iter().flat_map(|field| [field.to_string(), format!("{{name}}/{field}")]));
    keys
}

struct Collector<'a> {
    store: &'a Store,
    rules: &'a Rules,
    keys: &'a [String],
    config: HostConfig,
    /// Who wrote the file that the collector is in.
    author: Option<Uid>,
    included: Vec<(PathBuf, usize)>,
}

/// Where in which file the collector is.
#[derive(Clone, Copy)]
struct Place<'a> {
    file: Option<&'a Path>,
    address: &'a [String],
    /// The name for an entry that has no key of its own.
    default_name: &'a str,
    blank: &'a Entry,
}

impl Collector<'_> {
    fn document(&mut self, document: &Value, blank: Entry) {
        let (origin, rules) = (blank.origin.clone(), self.rules);
        let file = origin.path();
        let stem = file.and_then(Path::file_stem).map(readable_path);
        let default_name = document["name"].as_str().or(stem.as_deref()).unwrap_or("mcp");
        // A file that the operator named may be any host's.
        let possible = rules
            .hosts
            .rows
            .iter()
            .filter(|host| origin.hosts.is_empty() || origin.hosts.contains(&host.name));
        let own_keys = possible.clone().flat_map(|host| &host.keys).map(String::as_str);
        for key in
            [USUAL_KEY].into_iter().chain(own_keys).chain(file.is_none().then_some(AGENTS_KEY)).unique()
        {
            let readers = possible
                .clone()
                .filter(|host| !origin.hosts.is_empty() || reads(host, key, file))
                .collect_vec();
            let profiles = readers.iter().find_map(|host| host.profiles.as_ref());
            let profile = profiles
                .zip(file.and_then(Path::parent))
                .map(|(layout, home)| profile_at(home, &layout.folder));
            let blank = Entry {
                hosts: readers.iter().map(|host| host.name.clone()).collect(),
                profile,
                ..blank.clone()
            };
            self.descend(
                document,
                &key.split('/').collect_vec(),
                Place { file, address: &[], default_name, blank: &blank },
            );
        }
        if self.config.entries.is_empty() && is_all_about_servers(&origin) && document.is_object() {
            let blank = Entry { hosts: origin.hosts.clone(), ..blank };
            self.servers(document, Place { file, address: &[], default_name, blank: &blank });
        }
    }

    fn descend(&mut self, node: &Value, steps: &[&str], place: Place<'_>) {
        let Some((&step, rest)) = steps.split_first() else { return self.servers(node, place) };
        self.follow(&node[INCLUDE_KEY], steps.len(), place, &mut |collector, node, place| {
            collector.descend(node, steps, place)
        });
        if !step.starts_with('{') {
            let Some(inner) = node.get(step) else { return };
            return self.descend(inner, rest, Place { address: &below(place.address, step), ..place });
        }
        for (key, inner) in node.as_object().into_iter().flatten() {
            let project = (step == "{project}").then(|| PathBuf::from(key)).or(place.blank.project.clone());
            let blank = &Entry { project, ..place.blank.clone() };
            self.descend(inner, rest, Place { address: &below(place.address, key), blank, ..place });
        }
    }

    fn servers(&mut self, node: &Value, place: Place<'_>) {
        match node {
            Value::Object(_) if entry::declares(node) || node["transport"]["command"].is_string() => {
                let name = node.get("name").and_then(entry::scalar);
                self.add(name.as_deref().unwrap_or(place.default_name), node, place);
            }
            Value::Object(entries) => {
                self.follow(&node[INCLUDE_KEY], 0, place, &mut Self::servers);
                for (name, entry) in entries {
                    let place = Place { address: &below(place.address, name), ..place };
                    self.add(name, entry, place);
                    self.follow(&entry[INCLUDE_KEY], 0, place, &mut |collector, entry, place| {
                        collector.add(name, entry, place)
                    });
                }
            }
            Value::Array(items) => {
                // A bare word in a list refers to a server that is declared elsewhere.
                let is_declared = |item: &Value| item.as_str().is_none_or(|word| word.ends_with(".json"));
                for (index, item) in items.iter().enumerate().filter(|(_, item)| is_declared(item)) {
                    self.servers(item, Place { address: &below(place.address, index), ..place });
                }
            }
            Value::String(path) if path.ends_with(".json") && !path.contains(' ') => {
                self.follow(node, 0, place, &mut |collector, file, place| match file.get(USUAL_KEY) {
                    Some(servers) => {
                        collector.servers(servers, Place { address: &[USUAL_KEY.to_owned()], ..place })
                    }
                    None => collector.servers(file, place),
                });
            }
            Value::String(line) if self.config.origin.plugin.is_none() => {
                self.push(Entry::parse("mcp", &json!({ "command": line }), place.blank), node, place)
            }
            _ => {}
        }
    }

    fn add(&mut self, name: &str, value: &Value, place: Place<'_>) {
        self.push(Entry::parse(name, value, place.blank), value, place);
    }

    fn push(&mut self, entry: Option<Entry>, value: &Value, place: Place<'_>) {
        let Some(mut entry) = entry else { return };
        entry.site = place.file.and_then(|file| entry::site_of(value, file, place.address));
        let prefix = entry.hosts.iter().find_map(|host| self.rules.host(host)?.plugin_prefix.as_ref());
        if let (Some(prefix), Some(plugin)) = (prefix, &self.config.origin.plugin) {
            let full_name = format!("{prefix}:{}:{}", plugin.name, entry.name);
            entry.aliases.push(std::mem::replace(&mut entry.name, full_name));
        }
        self.config.entries.push(Arc::new(entry));
    }

    /// Goes on in the files that `reference` names. Each is entered once at each depth, which ends loops.
    fn follow(
        &mut self,
        reference: &Value,
        depth: usize,
        place: Place<'_>,
        visit: &mut dyn FnMut(&mut Self, &Value, Place<'_>),
    ) {
        let origin = self.config.origin.clone();
        let plugin = origin.plugin.as_ref().map(|plugin| plugin.folder.as_path());
        let base = plugin.or(place.file.and_then(Path::parent));
        let references = reference.as_array().map_or(std::slice::from_ref(reference), Vec::as_slice);
        for path in references.iter().filter_map(|path| text::absolute(base, Path::new(path.as_str()?))) {
            if self.included.contains(&(path.clone(), depth)) {
                continue;
            }
            if self.included.len() >= MAX_INCLUDES {
                let refusal = Refusal::new(format!("includes more than the limit of {MAX_INCLUDES} files"));
                return self.refuse(origin.label.clone(), refusal);
            }
            self.included.push((path.clone(), depth));
            let file = ConfigFile::open(&path, self.author);
            if file.author.is_some_and(|author| named_user(&origin, author) != Some(place.blank.user)) {
                continue;
            }
            let includer = std::mem::replace(&mut self.author, file.author);
            match file.document(self.store, self.keys) {
                Ok(document) => visit(self, &document, Place { file: Some(&path), address: &[], ..place }),
                Err(refusal) => self.refuse(readable_path(&path), refusal),
            }
            self.author = includer;
        }
    }

    /// Several keys may lead to one fault.
    fn refuse(&mut self, file: String, refusal: Refusal) {
        let fault = (file, refusal);
        if !self.config.refusals.contains(&fault) {
            self.config.refusals.push(fault);
        }
    }
}

fn reads(host: &HostRule, key: &str, file: Option<&Path>) -> bool {
    let syntax = file.map_or(Syntax::Unknown, Syntax::of);
    let reads_syntax =
        syntax == Syntax::Unknown || host.user.iter().any(|path| Syntax::of(Path::new(path)) == syntax);
    reads_syntax && text::has(&host.keys, key)
}

/// Without a wrapper key, only such a file can be trusted to list servers.
fn is_all_about_servers(origin: &Origin) -> bool {
    let Some(file) = origin.path().filter(|_| !origin.hosts.is_empty()) else { return true };
    let mut name_and_folder = file.iter().rev().take(2).map(readable_path);
    name_and_folder.any(|name| name.contains("mcp") || name.starts_with("claude_desktop"))
}

/// The profile whose home is `home`.
pub fn profile_at(home: &Path, profiles_folder: &str) -> String {
    match (home.parent(), home.file_name()) {
        (Some(parent), Some(name)) if parent.ends_with(profiles_folder) => readable_path(name),
        _ => "default".to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const FRAGMENTS: &str = "{|}|[|]|:|,|=|\n|  |- |\"|mcpServers|\"mcpServers\"|mcp_servers|command|\"command\"|args|\
        \"$include\"|&a |*a|null|1e999|${|mcp add x --command |---\n|planted";

    proptest! {
        #![proptest_config(crate::model::testing::seeded(400))]

        #[test]
        fn any_bytes_are_read_or_refused_without_being_quoted(
            name in prop::sample::select(&["a.json", "a.toml", "a.yaml", "a.md", "crushrc", "a"][..]),
            fragments in prop::collection::vec(prop::sample::select(FRAGMENTS.split('|').collect_vec()), 0..30),
            junk in prop::collection::vec(any::<u8>(), 0..8),
        ) {
            let folder = tempfile::tempdir().unwrap();
            let path = folder.path().join(name);
            std::fs::write(&path, [fragments.concat().as_bytes(), &junk].concat()).unwrap();
            let origin = Origin { content: Content::File(path), ..Origin::default() };
            let config = HostConfig::load(Arc::new(origin), &Store::default(), crate::config::for_tests()).unwrap();
            prop_assert!(config.refusals.iter().all(|(_, refusal)| !refusal.why.contains("planted")));
        }
    }
}
