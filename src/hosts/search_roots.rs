//! Works out where to search for configs, from the hosts' path templates and what processes reveal.
//!
//! A template is a path from the rules. It may start with `~` (each home that was seen), `$NAME` (each value seen for
//! that variable, or the rules' `folders` of that name) or `$--flag` (each value seen for that flag of the host). The
//! result is a list of `Search`es, which the caller runs.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use bstr::{BStr, BString, ByteSlice};

use super::origin::{Content, Origin};
use super::search::Search;
use super::template::{applies_here, split_root, split_variable};
use crate::config::{HostRule, Rules};
use crate::model::text::{self, as_path, flag_values, readable};
use crate::model::{Environ, Pid, Platform, Program, Uid};

/// The variable that holds a process's home folder.
const HOME: &str = if Platform::NATIVE.is_windows() { "USERPROFILE" } else { "HOME" };

/// The homes, projects and other paths that one user's processes have, and below which that user's configs may be.
#[derive(Debug, Default)]
pub struct SearchRoots {
    homes: BTreeSet<PathBuf>,
    /// The paths in variables and flags. A key is a variable's name, or a host and its flag: `zed --user-data-dir`.
    values: BTreeMap<String, BTreeSet<PathBuf>>,
    /// The configs that a host's arguments or variables hold or name.
    inline: Vec<Origin>,
    /// The host and content of each of `inline`, so that none is added twice.
    seen_inline: HashSet<(String, Content)>,
    /// The folders that may be a project's root.
    projects: BTreeSet<PathBuf>,
}

/// A path template whose leading `~` or `$NAME` has been replaced with one of its values.
struct Expansion<'a> {
    /// The home that a `~` stood for.
    home: Option<&'a PathBuf>,
    base: PathBuf,
    /// The rest of the template, below `base`.
    template: String,
}

/// The variables that any host's templates mention.
pub fn variables(rules: &Rules) -> HashSet<&[u8]> {
    let templates = rules.hosts.rows.iter().flat_map(templates).chain(rules.folders.values().flatten());
    let in_paths = templates.filter_map(|template| split_variable(template)).map(|(name, _)| name);
    let documents = rules.hosts.rows.iter().flat_map(|host| &host.document_variables).map(String::as_str);
    in_paths.chain(documents).chain([HOME]).map(str::as_bytes).collect()
}

/// The host's path templates that depend on a user.
fn templates(host: &HostRule) -> impl Iterator<Item = &String> {
    host.user.iter().chain(&host.plugins)
}

impl SearchRoots {
    pub fn of_home(home: Option<PathBuf>) -> Self {
        Self { homes: home.into_iter().collect(), ..Self::default() }
    }

    /// Adds what a process's working directory and environment reveal. `wanted` holds the `variables` of these
    /// rules.
    pub fn add_process(
        &mut self,
        pid: Pid,
        cwd: Option<&Path>,
        environ: Option<&Environ>,
        wanted: &HashSet<&[u8]>,
        rules: &Rules,
    ) {
        // Hosts search upward, so every folder above a working directory may be a project's root.
        for folder in cwd.into_iter().flat_map(Path::ancestors) {
            if !self.projects.insert(folder.to_owned()) {
                break;
            }
        }
        let pairs = environ.into_iter().flat_map(Environ::pairs);
        for (name, value) in pairs {
            // Variables' names are case-insensitive on Windows, and the rules write them in capitals.
            let in_capitals = Platform::NATIVE.is_windows().then(|| name.to_ascii_uppercase());
            let name = in_capitals.as_deref().unwrap_or(name);
            if !wanted.contains(name) || value.is_empty() {
                continue;
            }
            let name = readable(name);
            if let Some(host) = rules.hosts.rows.iter().find(|host| host.document_variables.contains(&name)) {
                self.add_inline(
                    host,
                    format!("${name} of PID {pid}"),
                    Content::Json(value.to_str_lossy().into()),
                );
            } else if name == HOME {
                self.homes.extend(text::absolute(cwd, as_path(value)));
            } else {
                self.values.entry(name).or_default().extend(text::absolute(cwd, as_path(value)));
            }
        }
    }

    /// Adds what the flags of a host's process reveal.
    pub fn add_host_arguments(&mut self, pid: Pid, host: &HostRule, program: &Program) {
        let args = &program.launch.args;
        let path = |value: &[u8]| text::absolute(program.cwd.as_deref(), as_path(value));
        let label = |flag: &str| format!("{flag} of PID {pid}");
        for (flag, _) in templates(host)
            .filter_map(|template| split_variable(template))
            .filter(|(name, _)| name.starts_with('-'))
        {
            let paths = flag_values(args, flag).filter_map(|value| path(value));
            self.values.entry(format!("{} {flag}", host.name)).or_default().extend(paths);
        }
        for flag in &host.document_flags {
            for value in documents_after(args, flag) {
                if value.trim_ascii().starts_with(b"{") {
                    self.add_inline(host, label(flag), Content::Json(value.to_string()));
                } else if let Some(file) = path(value.strip_prefix(b"@").unwrap_or(value)) {
                    self.add_inline(host, text::readable_path(&file), Content::File(file));
                }
            }
        }
        for flag in &host.command_flags {
            for line in flag_values(args, flag) {
                self.add_inline(host, label(flag), Content::CommandLine(line.to_string()));
            }
        }
        let mut overrides: Vec<String> =
            host.toml_flags.iter().flat_map(|flag| flag_values(args, flag)).map(BStr::to_string).collect();
        overrides.retain(|given| host.keys.iter().any(|key| given.starts_with(key)));
        if !overrides.is_empty()
            && let Some(flag) = host.toml_flags.first()
        {
            self.add_inline(host, label(flag), Content::Toml(overrides));
        }
    }

    fn add_inline(&mut self, host: &HostRule, label: String, content: Content) {
        if self.seen_inline.insert((host.name.clone(), content.clone())) {
            self.inline.push(Origin { label, content, hosts: vec![host.name.clone()], ..Origin::default() });
        }
    }

    /// Returns every search for the configs of `user`, whose processes these were.
    pub fn searches(&self, user: Uid, roots_home: Option<&Path>, rules: &Rules) -> Vec<Search> {
        let origin_in = |home: Option<&PathBuf>| Origin {
            user: Some(user),
            in_roots_home: home.is_some_and(|home| Some(home.as_path()) == roots_home),
            home: home.or(self.homes.first()).cloned(),
            ..Origin::default()
        };
        let mut searches = Vec::new();
        for host in &rules.hosts.rows {
            for template in templates(host) {
                let is_plugin = host.plugins.contains(template);
                for Expansion { home, base, template } in self.expand(template, host, rules) {
                    let origin = Origin { hosts: vec![host.name.clone()], ..origin_in(home) };
                    searches.push(if is_plugin {
                        Search::Plugins { base, template, origin }
                    } else {
                        Search::Files { base, template, origin }
                    });
                }
            }
        }
        searches.extend(self.inline.iter().map(|origin| {
            Search::Known(Origin { user: Some(user), home: self.homes.first().cloned(), ..origin.clone() })
        }));
        searches.extend(self.projects.iter().map(|root| {
            let origin = Origin { in_roots_home: Some(root.as_path()) == roots_home, ..origin_in(None) };
            Search::Project { root: root.clone(), origin }
        }));
        searches
    }

    /// Returns one expansion for each value of the template's leading `~` or `$NAME`.
    fn expand(&self, template: &str, host: &HostRule, rules: &Rules) -> Vec<Expansion<'_>> {
        if !applies_here(template) {
            return Vec::new();
        }
        if let Some(below) = template.strip_prefix("~/") {
            return self
                .homes
                .iter()
                .map(|home| Expansion { home: Some(home), base: home.clone(), template: below.to_owned() })
                .collect();
        }
        let Some((name, below)) = split_variable(template) else {
            let (base, below) = split_root(template);
            return vec![Expansion { home: None, base, template: below.to_owned() }];
        };
        if let Some(folders) = rules.folders.get(name) {
            return folders
                .iter()
                .flat_map(|folder| self.expand(&format!("{folder}/{below}"), host, rules))
                .collect();
        }
        let values = self.values.get(name).or_else(|| self.values.get(&format!("{} {name}", host.name)));
        values
            .into_iter()
            .flatten()
            .map(|value| Expansion { home: None, base: value.clone(), template: below.to_owned() })
            .collect()
    }
}

/// The values of one of a host's `document_flags`. There may be several, as in `--mcp-config a.json b.json`. A prompt
/// may follow them, so each value after the first must look like a config.
fn documents_after<'a>(args: &'a [BString], flag: &str) -> Vec<&'a BStr> {
    let is_document =
        |arg: &&BString| !arg.starts_with(b"-") && (arg.starts_with(b"{") || arg.ends_with(b".json"));
    let mut documents: Vec<&BStr> = flag_values(args, flag).collect();
    for (index, _) in args.iter().enumerate().filter(|(_, arg)| *arg == flag) {
        documents.extend(args.iter().skip(index + 2).take_while(is_document).map(|arg| arg.as_bstr()));
    }
    documents
}
