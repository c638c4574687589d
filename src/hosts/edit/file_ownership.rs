//! Decides whether a config that was found as the user's own really belongs to a project or a plugin.
//!
//! A symbolic link or a variable such as `CODEX_HOME` may lead to such a file. Other people or machines may share it,
//! so `setup` leaves it unchanged, unless `--host-config` names it.

use std::path::{Path, PathBuf};

use crate::config::Rules;
use crate::files::real_or_given;
use crate::hosts::origin::Origin;
use crate::model::text::{as_word, readable_path};
use crate::model::{Glob, paths};
use crate::os::{IS_WINDOWS, users};

/// Files that show a folder to be a copy of a home, such as a repository of dotfiles.
const HOME_FILES: &[&str] = &[".bashrc", ".bash_profile", ".zshrc", ".profile", ".gitconfig", ".stowrc"];

/// The folders by which a config is judged to be the user's own or not.
pub struct FileOwnership<'a> {
    home: PathBuf,
    /// The home with its links followed.
    real_home: PathBuf,
    /// The plugins' folders, with their links followed.
    plugins: Vec<PathBuf>,
    rules: &'a Rules,
}

impl<'a> FileOwnership<'a> {
    pub fn new(plugins: &[Origin], rules: &'a Rules) -> Self {
        let home = users::own_home().unwrap_or_default();
        let plugins = plugins
            .iter()
            .filter_map(|origin| Some(real_or_given(&origin.plugin.as_ref()?.folder)))
            .collect();
        Self { real_home: real_or_given(&home), home, plugins, rules }
    }

    /// Why the file is not taken for the user's own, as a clause that can follow its name.
    pub fn why_foreign(&self, file: &Path) -> Option<&'static str> {
        let target = real_or_given(file);
        if self.plugins.iter().any(|folder| target.starts_with(folder)) {
            return Some("leads to a plugin's file");
        }
        if self.is_in_checkout(file) {
            return Some("is in a Git checkout");
        }
        self.is_projects(file, &target).then_some("leads to a project's file")
    }

    /// Whether the file is in a Git checkout that may be a project. A checkout that holds the whole home does not
    /// count, and nor does one in a hidden folder of the home.
    fn is_in_checkout(&self, file: &Path) -> bool {
        let mut folders = file.ancestors().skip(1).take_while(|folder| !paths::is_within(&self.home, folder));
        !is_hidden_in(&self.home, file) && folders.any(is_checkout)
    }

    /// Whether `target`, which is `file` with its links followed, lies where some host has a project's config.
    fn is_projects(&self, file: &Path, target: &Path) -> bool {
        let is_mirrored = self.is_mirrored(file, target);
        let mut templates = self.rules.hosts.rows.iter().flat_map(|host| &host.project);
        templates.any(|template| {
            project_root(target, template).is_some_and(|root| {
                let may_be_users = is_mirrored || self.is_also_below_a_variable(template);
                !self.is_personal(root) && (is_checkout(root) || !may_be_users)
            })
        })
    }

    /// Whether the link is one of a dotfile manager's. Stow and its like link `~/PATH` to `FOLDER/PATH`.
    fn is_mirrored(&self, file: &Path, target: &Path) -> bool {
        file.strip_prefix(&self.home)
            .is_ok_and(|below| is_hidden_in(&self.home, file) && target.ends_with(below))
    }

    /// Whether some user config's template starts with a variable and ends in this project template. The user's
    /// `$GEMINI_CLI_HOME/.gemini/settings.json` looks like a project's `.gemini/settings.json` wherever it is.
    fn is_also_below_a_variable(&self, template: &str) -> bool {
        let mut users = self.rules.hosts.rows.iter().flat_map(|host| &host.user);
        users.any(|user| user.starts_with('$') && Path::new(user).ends_with(template))
    }

    /// Whether the folder is the home, in one of its hidden folders, or a repository of dotfiles.
    fn is_personal(&self, root: &Path) -> bool {
        let below_home = root.strip_prefix(&self.real_home).unwrap_or(root);
        root == self.real_home
            || is_hidden_in(&self.real_home, root)
            || readable_path(below_home).to_lowercase().contains("dotfiles")
            || HOME_FILES.iter().any(|name| root.join(name).exists())
    }
}

fn is_checkout(folder: &Path) -> bool {
    folder.join(".git").exists()
}

/// Whether the path is in a hidden folder of the home: one with a dot, or AppData on Windows.
fn is_hidden_in(home: &Path, path: &Path) -> bool {
    let path = paths::key(path);
    let Ok(below) = path.strip_prefix(paths::key(home)) else { return false };
    as_word(below).starts_with(b".") || (IS_WINDOWS && below.starts_with("appdata"))
}

/// The nearest folder below which `template` matches the file: `/a` for `/a/.cursor/mcp.json` and `.cursor/mcp.json`.
fn project_root<'a>(file: &'a Path, template: &str) -> Option<&'a Path> {
    // A glob's `*` also matches slashes, so `**/` is not needed.
    let globs = [Glob::new(&template.replace("**/", ""))];
    let matches = |root: &&Path| {
        file.strip_prefix(root).is_ok_and(|below| paths::matches_any(&globs, &readable_path(below)))
    };
    file.ancestors().skip(1).find(matches)
}
