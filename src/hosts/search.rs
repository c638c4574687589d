//! Finds the configs that are at the hosts' path templates.

use std::path::{Path, PathBuf};

use super::origin::{Origin, Plugin};
use super::pattern::{Pattern, Piece};
use crate::config::Rules;
use crate::files;
use crate::model::Glob;
use crate::model::text::readable_path;

const PLUGIN_FILES: &str = ".mcp.json mcp.json .claude-plugin/plugin.json .codex-plugin/plugin.json \
    .cursor-plugin/plugin.json plugin.json gemini-extension.json qwen-extension.json manifest.json";

/// One independent piece of searching. Any of them can hang on a dead mount.
#[derive(Clone, Debug)]
pub enum Search {
    Known(Origin),
    Files { base: PathBuf, template: String, is_plugin: bool, origin: Origin },
    Project { root: PathBuf, origin: Origin },
}

pub fn of_system(rules: &Rules) -> impl Iterator<Item = Search> {
    rules.hosts.rows.iter().flat_map(|host| {
        host.system.iter().map(|template| Search::Files {
            base: "/".into(),
            template: template.clone(),
            is_plugin: false,
            origin: Origin { hosts: vec![host.name.clone()], ..Origin::default() },
        })
    })
}

impl Search {
    /// The path or template that is tried, unless it is one of a project's many.
    pub fn place(&self) -> Option<PathBuf> {
        if let Self::Files { base, template, .. } = self { Some(base.join(template)) } else { None }
    }

    pub fn run(&self, rules: &Rules) -> Vec<Origin> {
        match self {
            Self::Known(origin) => vec![origin.clone()],
            Self::Files { base, template, is_plugin: false, origin } => configs_at(base, template, origin),
            Self::Files { base, template, is_plugin: true, origin } => {
                find(base, template).iter().flat_map(|folder| in_plugin(folder, template, origin)).collect()
            }
            Self::Project { root, origin } => in_project(root, origin, rules),
        }
    }
}

fn in_plugin(folder: &Path, template: &str, origin: &Origin) -> Vec<Origin> {
    let above_version = folder.parent().filter(|_| template.ends_with("{version}"));
    let any_version = match above_version {
        Some(above) => Pattern::of_path(&above.join("")).pieces().chain([Piece::AnyFolder]).collect(),
        None => Pattern::of_path(folder),
    };
    let name = readable_path(above_version.unwrap_or(folder).file_name().unwrap_or_default());
    let origin =
        Origin { plugin: Some(Plugin { name, folder: folder.to_owned(), any_version }), ..origin.clone() };
    PLUGIN_FILES.split(' ').flat_map(|file| configs_at(folder, file, &origin)).collect()
}

fn in_project(root: &Path, origin: &Origin, rules: &Rules) -> Vec<Origin> {
    // One listing answers for all templates, where the folder can be listed whole.
    let names: Vec<String> = files::list(root).iter().map(readable_path).collect();
    let is_whole = (1..files::MAX_NAMES).contains(&names.len());
    let mut found = Vec::new();
    for host in &rules.hosts.rows {
        for template in &host.project {
            if !is_whole || Glob::new(template.split('/').next().unwrap_or(template)).matches_any(&names) {
                let origin = Origin {
                    hosts: vec![host.name.clone()],
                    project: Some(root.to_owned()),
                    ..origin.clone()
                };
                found.extend(configs_at(root, template, &origin));
            }
        }
    }
    found
}

fn configs_at(base: &Path, template: &str, origin: &Origin) -> Vec<Origin> {
    find(base, template).into_iter().map(|path| origin.found_at(path)).collect()
}

/// What exists at `template` below `base`. A broken link exists, so that it gets its warning.
fn find(base: &Path, template: &str) -> Vec<PathBuf> {
    let mut paths = vec![base.to_owned()];
    for step in template.split('/').filter(|step| !step.is_empty()) {
        let glob = Glob::new(if step.starts_with('{') { "*" } else { step });
        if glob.is_literal() {
            paths.iter_mut().for_each(|path| if step == ".." { _ = path.pop() } else { path.push(step) });
        } else {
            paths = paths.iter().flat_map(|folder| matching(folder, &glob)).collect();
        }
    }
    paths.retain(|path| path.symlink_metadata().is_ok());
    paths
}

fn matching(folder: &Path, glob: &Glob) -> Vec<PathBuf> {
    let mut names = files::list(folder);
    names.retain(|name| glob.matches(&readable_path(name)) && !name.as_encoded_bytes().starts_with(b"."));
    names.iter().map(|name| folder.join(name)).collect()
}
