//! Works out where to search for configs, from the hosts' path templates and what processes reveal.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use bstr::{BStr, BString, ByteSlice};

use super::origin::{Content, Origin};
use super::search::Search;
use crate::config::{HostRule, Rules};
use crate::model::text::{self, as_path, flag_values, readable};
use crate::model::{Environ, Pid, Program, Uid};

/// What one user's processes have revealed of where that user's configs are.
#[derive(Debug, Default)]
pub struct Clues {
    homes: BTreeSet<PathBuf>,
    /// Every value seen for a variable, and for a flag after its host's name.
    values: BTreeMap<String, BTreeSet<PathBuf>>,
    inline: Vec<Origin>,
    seen_inline: HashSet<(String, Content)>,
    projects: BTreeSet<PathBuf>,
}

/// The variables that any host's templates mention.
pub fn variables(rules: &Rules) -> HashSet<&[u8]> {
    let templates = rules.hosts.rows.iter().flat_map(templates).chain(rules.folders.values().flatten());
    let in_paths = templates.filter_map(|template| split_variable(template)).map(|(name, _)| name);
    let documents = rules.hosts.rows.iter().flat_map(|host| &host.document_variables).map(String::as_str);
    in_paths.chain(documents).chain(["HOME"]).map(str::as_bytes).collect()
}

fn templates(host: &HostRule) -> impl Iterator<Item = &String> {
    host.user.iter().chain(&host.plugins)
}

fn split_variable(template: &str) -> Option<(&str, &str)> {
    let rest = template.strip_prefix('$')?;
    Some(rest.split_once('/').unwrap_or((rest, "")))
}

impl Clues {
    pub fn of_home(home: Option<PathBuf>) -> Self {
        Self { homes: home.into_iter().collect(), ..Self::default() }
    }

    /// `wanted` holds the `variables` of these rules.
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
        for (name, value) in pairs.filter(|(name, value)| wanted.contains(name) && !value.is_empty()) {
            let name = readable(name);
            if let Some(host) = rules.hosts.rows.iter().find(|host| host.document_variables.contains(&name)) {
                self.add_inline(
                    host,
                    format!("${name} of PID {pid}"),
                    Content::Json(value.to_str_lossy().into()),
                );
            } else if name == "HOME" {
                self.homes.extend(text::absolute(cwd, as_path(value)));
            } else {
                self.values.entry(name).or_default().extend(text::absolute(cwd, as_path(value)));
            }
        }
    }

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
        if let Some(flag) = host.toml_flags.first().filter(|_| !overrides.is_empty()) {
            self.add_inline(host, label(flag), Content::Toml(overrides));
        }
    }

    fn add_inline(&mut self, host: &HostRule, label: String, content: Content) {
        if self.seen_inline.insert((host.name.clone(), content.clone())) {
            self.inline.push(Origin { label, content, hosts: vec![host.name.clone()], ..Origin::default() });
        }
    }

    pub fn searches(&self, user: Uid, roots_home: Option<&Path>, rules: &Rules) -> Vec<Search> {
        let blank = |home: Option<&PathBuf>| Origin {
            user: Some(user),
            in_roots_home: home.is_some_and(|home| Some(home.as_path()) == roots_home),
            home: home.or(self.homes.first()).cloned(),
            ..Origin::default()
        };
        let mut searches = Vec::new();
        for host in &rules.hosts.rows {
            for template in templates(host) {
                let is_plugin = host.plugins.contains(template);
                for (home, base, template) in self.expand(template, host, rules) {
                    let origin = Origin { hosts: vec![host.name.clone()], ..blank(home) };
                    searches.push(Search::Files { base, template, is_plugin, origin });
                }
            }
        }
        searches.extend(self.inline.iter().map(|origin| {
            Search::Known(Origin { user: Some(user), home: self.homes.first().cloned(), ..origin.clone() })
        }));
        searches.extend(self.projects.iter().map(|root| {
            let origin = Origin { in_roots_home: Some(root.as_path()) == roots_home, ..blank(None) };
            Search::Project { root: root.clone(), origin }
        }));
        searches
    }

    /// Each home, folder and pattern below it that a template can mean.
    fn expand(
        &self,
        template: &str,
        host: &HostRule,
        rules: &Rules,
    ) -> Vec<(Option<&PathBuf>, PathBuf, String)> {
        if let Some(below) = template.strip_prefix("~/") {
            return self.homes.iter().map(|home| (Some(home), home.clone(), below.to_owned())).collect();
        }
        let Some((name, below)) = split_variable(template) else {
            return vec![(None, "/".into(), template.to_owned())];
        };
        if let Some(folders) = rules.folders.get(name) {
            return folders
                .iter()
                .flat_map(|folder| self.expand(&format!("{folder}/{below}"), host, rules))
                .collect();
        }
        let values = self.values.get(name).or_else(|| self.values.get(&format!("{} {name}", host.name)));
        values.into_iter().flatten().map(|value| (None, value.clone(), below.to_owned())).collect()
    }
}

/// Such a flag may take several values. A prompt may follow them, so later ones must look like configs.
fn documents_after<'a>(args: &'a [BString], flag: &str) -> Vec<&'a BStr> {
    let is_document =
        |arg: &&BString| !arg.starts_with(b"-") && (arg.starts_with(b"{") || arg.ends_with(b".json"));
    let mut documents: Vec<&BStr> = flag_values(args, flag).collect();
    for (index, _) in args.iter().enumerate().filter(|(_, arg)| *arg == flag) {
        documents.extend(args.iter().skip(index + 2).take_while(is_document).map(|arg| arg.as_bstr()));
    }
    documents
}
