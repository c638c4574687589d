//! Finds the configs that are at the hosts' path templates.
//!
//! A template is a path from the rules, in which `*` or a component in braces stands for any name, and `**` for any
//! depth of folders. Each result is an `Origin`: where a config is and whose it is, or why the search failed. No config
//! is read here.

use std::ffi::OsStr;
use std::fs::DirEntry;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::origin::{Content, Origin, Plugin};
use super::pattern::{Pattern, Piece};
use super::template;
use crate::config::Rules;
use crate::files;
use crate::model::text::{self, readable_path};
use crate::model::{Glob, paths};

const ANY_DEPTH: &str = "**";
/// The files in a plugin's folder that may declare servers, for any host.
const PLUGIN_FILES: &str = ".mcp.json mcp.json .claude-plugin/plugin.json .codex-plugin/plugin.json \
    .cursor-plugin/plugin.json plugin.json gemini-extension.json qwen-extension.json manifest.json";

/// One search for configs. Searches are separate so that one that hangs on a dead mount can be abandoned alone. Its
/// `origin` is copied into each result.
#[derive(Clone, Debug)]
pub enum Search {
    /// A config that needs no searching.
    Known(Origin),
    /// The configs that match `template` below `base`.
    Files { base: PathBuf, template: String, origin: Origin },
    /// The configs of the plugins whose folders match `template` below `base`.
    Plugins { base: PathBuf, template: String, origin: Origin },
    /// The configs of every host in a folder that may be a project's root.
    Project { root: PathBuf, origin: Origin },
}

/// The searches for the configs that apply to all users.
pub fn of_system(rules: &Rules) -> impl Iterator<Item = Search> {
    rules.hosts.rows.iter().flat_map(|host| {
        host.system.iter().filter(|template| template::applies_here(template)).filter_map(|template| {
            let (base, below) = match template::split_variable(template) {
                Some((name, below)) => (text::absolute(None, Path::new(&std::env::var_os(name)?))?, below),
                None => template::split_root(template),
            };
            let origin = Origin { hosts: vec![host.name.clone()], ..Origin::default() };
            Some(Search::Files { base, template: below.to_owned(), origin })
        })
    })
}

impl Search {
    /// The path or template that is searched. `None` for a known config, and for a project, which has many templates.
    pub fn place(&self) -> Option<PathBuf> {
        match self {
            Self::Files { base, template, .. } | Self::Plugins { base, template, .. } => {
                Some(base.join(template.replace('/', std::path::MAIN_SEPARATOR_STR)))
            }
            Self::Known(_) | Self::Project { .. } => None,
        }
    }

    /// Returns the origin to record if this search times out. It counts as an unreadable config, because the missed
    /// files may have named a protected server.
    pub fn unanswered(&self) -> Origin {
        let (Self::Known(origin)
        | Self::Files { origin, .. }
        | Self::Plugins { origin, .. }
        | Self::Project { origin, .. }) = self;
        let project = if let Self::Project { root, .. } = self { Some(root.clone()) } else { None };
        let label = "a folder that may hold hosts' configs".to_owned();
        Origin { label, content: Content::Unanswered(project.clone()), project, ..origin.clone() }
    }

    /// Returns the configs that the search finds.
    pub fn run(&self, rules: &Rules) -> Vec<Origin> {
        match self {
            Self::Known(origin) => vec![origin.clone()],
            Self::Files { base, template, origin } => configs_at(base, template, origin),
            Self::Plugins { base, template, origin } => {
                each_found(base, template, origin, |folder| in_plugin(&folder, template, origin))
            }
            Self::Project { root, origin } => in_project(root, origin, rules),
        }
    }
}

/// The configs of the plugin in `folder`, which was found by `template`.
fn in_plugin(folder: &Path, template: &str, origin: &Origin) -> Vec<Origin> {
    let above_version = if template.ends_with("{version}") { folder.parent() } else { None };
    let any_version = match above_version {
        Some(above) => Pattern::of_path(&above.join("")).pieces().chain([Piece::AnyFolder]).collect(),
        None => Pattern::of_path(folder),
    };
    let name = readable_path(above_version.unwrap_or(folder).file_name().unwrap_or_default());
    let origin =
        Origin { plugin: Some(Plugin { name, folder: folder.to_owned(), any_version }), ..origin.clone() };
    PLUGIN_FILES.split(' ').flat_map(|file| configs_at(folder, file, &origin)).collect()
}

/// The configs of every host in the project at `root`.
fn in_project(root: &Path, origin: &Origin, rules: &Rules) -> Vec<Origin> {
    // One listing rules out most templates by their first component. If the listing fails, every template is tried.
    let names: Vec<String> = files::list(root).iter().flatten().map(comparable_name).collect();
    let is_listed = !names.is_empty();
    if !is_listed && root.read_dir().is_err_and(|error| files::is_denied_to_this_program(&error)) {
        let label = readable_path(root);
        let project = Some(root.to_owned());
        return vec![Origin { label, content: Content::Denied(root.to_owned()), project, ..origin.clone() }];
    }
    let mut found = Vec::new();
    for host in &rules.hosts.rows {
        for template in &host.project {
            if !is_listed || name_glob(template.split('/').next().unwrap_or(template)).matches_any(&names) {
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

/// Returns the configs that `at` gives for each match of the template, or one `TooMany`.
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

/// The paths that exist at `template` below `base`, or `None` if there are too many.
/// A dangling symbolic link is included, so that the failure to read it gives a warning.
fn find(base: &Path, template: &str) -> Option<Vec<PathBuf>> {
    let mut paths = vec![base.to_owned()];
    for step in template.split('/').filter(|step| !step.is_empty()) {
        let glob = name_glob(if step.starts_with('{') { "*" } else { step });
        if step == ANY_DEPTH {
            add_folders_below(&mut paths);
        } else if step == ".." {
            for path in &mut paths {
                path.pop();
            }
        } else if glob.is_literal() {
            for path in &mut paths {
                path.push(step);
            }
        } else {
            let entries = paths.iter().flat_map(|folder| visible_in(folder));
            let matching = entries.filter(|entry| glob.matches(&comparable_name(entry.file_name())));
            paths = matching.map(|entry| entry.path()).take(files::MAX_NAMES + 1).sorted_unstable().collect();
        }
        if paths.len() > files::MAX_NAMES {
            return None;
        }
    }
    paths.retain(|path| path.symlink_metadata().is_ok());
    Some(paths)
}

/// Returns the glob for one component of a template, which is to be matched with a `comparable_name`.
fn name_glob(step: &str) -> Glob {
    Glob::new(&comparable_name(step))
}

fn comparable_name(name: impl AsRef<OsStr>) -> String {
    text::readable(paths::comparable(text::as_word(&name)))
}

/// Adds every folder below these, at any depth. Follows no links, which may loop, and stops just past the limit.
fn add_folders_below(folders: &mut Vec<PathBuf>) {
    let mut next = 0;
    while next < folders.len() && folders.len() <= files::MAX_NAMES {
        let below =
            visible_in(&folders[next]).filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
        folders.extend(below.map(|entry| entry.path()).take(files::MAX_NAMES));
        next += 1;
    }
}

/// The folder's entries whose names do not start with a dot.
fn visible_in(folder: &Path) -> impl Iterator<Item = DirEntry> + use<> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    entries.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."))
}
