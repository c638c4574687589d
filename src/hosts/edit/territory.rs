//! Tells a project's or a plugin's file from the user's own, when a user path, a link or a variable leads to it.

use std::path::{Path, PathBuf};

use crate::config::Rules;
use crate::hosts::origin::Origin;
use crate::model::Glob;
use crate::model::text::{as_word, readable_path};
use crate::os::users;

/// A folder that holds one of these mirrors a home.
const HOME_FILES: &[&str] = &[".bashrc", ".bash_profile", ".zshrc", ".profile", ".gitconfig", ".stowrc"];

pub struct Territory<'a> {
    home: PathBuf,
    /// This and the plugins' folders have their links followed.
    real_home: PathBuf,
    plugins: Vec<PathBuf>,
    rules: &'a Rules,
}

impl<'a> Territory<'a> {
    pub fn new(plugins: &[Origin], rules: &'a Rules) -> Self {
        let home = users::own_home().unwrap_or_default();
        let plugins =
            plugins.iter().filter_map(|origin| Some(real(&origin.plugin.as_ref()?.folder))).collect();
        Self { real_home: real(&home), home, plugins, rules }
    }

    /// What the file is, unless it is the user's own.
    pub fn why_foreign(&self, file: &Path) -> Option<&'static str> {
        let target = real(file);
        if self.plugins.iter().any(|folder| target.starts_with(folder)) {
            return Some("leads to a plugin's file");
        }
        if self.is_in_checkout(file) {
            return Some("is in a Git checkout");
        }
        self.is_projects(file, &target).then_some("leads to a project's file")
    }

    /// A home's hidden folders hold no project, even if they are under Git.
    fn is_in_checkout(&self, file: &Path) -> bool {
        let mut folders = file.ancestors().skip(1).take_while(|folder| !self.home.starts_with(folder));
        !is_hidden_in(&self.home, file) && folders.any(is_checkout)
    }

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

    /// Stow and its like link `~/PATH` to `FOLDER/PATH`.
    fn is_mirrored(&self, file: &Path, target: &Path) -> bool {
        file.strip_prefix(&self.home)
            .is_ok_and(|below| is_hidden_in(&self.home, file) && target.ends_with(below))
    }

    /// `$GEMINI_CLI_HOME/.gemini/settings.json` looks like a project's file wherever it is.
    fn is_also_below_a_variable(&self, template: &str) -> bool {
        let mut users = self.rules.hosts.rows.iter().flat_map(|host| &host.user);
        users.any(|user| user.starts_with('$') && Path::new(user).ends_with(template))
    }

    /// The home, its hidden folders, and a repository of dotfiles.
    fn is_personal(&self, root: &Path) -> bool {
        let own_part = root.strip_prefix(&self.real_home).unwrap_or(root);
        root == self.real_home
            || is_hidden_in(&self.real_home, root)
            || readable_path(own_part).to_lowercase().contains("dotfiles")
            || HOME_FILES.iter().any(|name| root.join(name).exists())
    }
}

/// With its links followed, if it exists.
pub fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

fn is_checkout(folder: &Path) -> bool {
    folder.join(".git").exists()
}

fn is_hidden_in(home: &Path, path: &Path) -> bool {
    path.strip_prefix(home).is_ok_and(|below| as_word(below).starts_with(b"."))
}

/// The folder below which `template` matches the file.
fn project_root<'a>(file: &'a Path, template: &str) -> Option<&'a Path> {
    // A glob's `*` crosses folders by itself.
    let glob = Glob::new(&template.replace("**/", ""));
    let matches =
        |root: &&Path| file.strip_prefix(root).is_ok_and(|below| glob.matches(&readable_path(below)));
    file.ancestors().skip(1).find(matches)
}
