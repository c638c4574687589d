//! Finds the configs that are at the hosts' path templates.

use std::fs::DirEntry;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::origin::{Content, Origin, Plugin};
use super::pattern::{Pattern, Piece};
use crate::config::Rules;
use crate::files;
use crate::model::Glob;
use crate::model::text::readable_path;

const ANY_DEPTH: &str = "**";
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

    /// Stands for whatever it would have found, which may have named a protected server.
    pub fn unanswered(&self) -> Origin {
        let (Self::Known(origin) | Self::Files { origin, .. } | Self::Project { origin, .. }) = self;
        let project = if let Self::Project { root, .. } = self { Some(root.clone()) } else { None };
        let label = "a folder that may hold hosts' configs".to_owned();
        Origin { label, content: Content::Unanswered(project.clone()), project, ..origin.clone() }
    }

    pub fn run(&self, rules: &Rules) -> Vec<Origin> {
        match self {
            Self::Known(origin) => vec![origin.clone()],
            Self::Files { base, template, is_plugin: false, origin } => configs_at(base, template, origin),
            Self::Files { base, template, is_plugin: true, origin } => {
                each_found(base, template, origin, |folder| in_plugin(&folder, template, origin))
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
    let names: Vec<String> = files::list(root).iter().flatten().map(readable_path).collect();
    let is_whole = !names.is_empty();
    // Mere file modes give EACCES, and keep a host of the same user out too.
    if !is_whole && root.read_dir().is_err_and(|error| error.raw_os_error() == Some(nix::libc::EPERM)) {
        let (label, project) = (readable_path(root), Some(root.to_owned()));
        return vec![Origin { label, content: Content::Denied(root.to_owned()), project, ..origin.clone() }];
    }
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
    each_found(base, template, origin, |path| vec![origin.found_at(path)])
}

fn each_found(
    base: &Path,
    template: &str,
    origin: &Origin,
    at: impl Fn(PathBuf) -> Vec<Origin>,
) -> Vec<Origin> {
    let Some(paths) = find(base, template) else {
        let place = base.join(template);
        return vec![Origin {
            label: readable_path(&place),
            content: Content::TooMany(place),
            ..origin.clone()
        }];
    };
    paths.into_iter().flat_map(at).collect()
}

/// What exists at `template` below `base`, or `None` if that is too much.
/// A broken link exists, so that it gets its warning.
fn find(base: &Path, template: &str) -> Option<Vec<PathBuf>> {
    let mut paths = vec![base.to_owned()];
    for step in template.split('/').filter(|step| !step.is_empty()) {
        let glob = Glob::new(if step.starts_with('{') { "*" } else { step });
        if step == ANY_DEPTH {
            add_folders_below(&mut paths);
        } else if glob.is_literal() {
            paths.iter_mut().for_each(|path| if step == ".." { _ = path.pop() } else { path.push(step) });
        } else {
            let entries = paths.iter().flat_map(|folder| visible_in(folder));
            let matching = entries.filter(|entry| glob.matches(&readable_path(entry.file_name())));
            paths = matching.map(|entry| entry.path()).take(files::MAX_NAMES + 1).sorted_unstable().collect();
        }
        if paths.len() > files::MAX_NAMES {
            return None;
        }
    }
    paths.retain(|path| path.symlink_metadata().is_ok());
    Some(paths)
}

/// Follows no links, which may loop, and stops just past the limit.
fn add_folders_below(folders: &mut Vec<PathBuf>) {
    let mut next = 0;
    while next < folders.len() && folders.len() <= files::MAX_NAMES {
        let below =
            visible_in(&folders[next]).filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
        folders.extend(below.map(|entry| entry.path()).take(files::MAX_NAMES));
        next += 1;
    }
}

fn visible_in(folder: &Path) -> impl Iterator<Item = DirEntry> + use<> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    entries.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."))
}
