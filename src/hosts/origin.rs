//! Where a config was found. That decides whose processes its entries may match, and where their paths start.

use std::path::{Path, PathBuf};

use super::pattern::Pattern;
use crate::model::{Platform, Uid, text};
use crate::os::users;

/// A config that has been found, and not read yet.
#[derive(Clone, Debug, Default)]
pub struct Origin {
    /// The config's name in output: its path, or the flag or variable in which it was seen.
    pub label: String,
    pub content: Content,
    /// Every host that reads the config. Empty for a file that `--host-config` names.
    pub hosts: Vec<String>,
    /// The user for whom the config was found. `None` for a system's file, and for one that `--host-config` names.
    pub user: Option<Uid>,
    /// Whether the config is in root's home. Unlike root's other files, it then says nothing about other users.
    pub in_roots_home: bool,
    /// The folder that `~` stands for in its entries.
    pub home: Option<PathBuf>,
    /// The root of the project that the config is part of.
    pub project: Option<PathBuf>,
    pub plugin: Option<Plugin>,
}

/// Where a config's text is, or why the search for it failed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Content {
    /// No content yet: the origin only holds the fields that a search copies into its results.
    #[default]
    Pending,
    File(PathBuf),
    /// A path template that matches more than `MAX_NAMES` paths.
    TooMany(PathBuf),
    /// A project's folder to which the system denies access, as macOS does for Documents.
    Denied(PathBuf),
    /// A search that timed out, with the project's root if it was a project's search.
    Unanswered(Option<PathBuf>),
    /// JSON in a host's argument or variable.
    Json(String),
    /// `key=value` overrides in a host's arguments.
    Toml(Vec<String>),
    /// One server's command line in a host's argument.
    CommandLine(String),
}

/// The plugin that a config is part of.
#[derive(Clone, Debug)]
pub struct Plugin {
    pub name: String,
    pub folder: PathBuf,
    /// `folder` with a wildcard in place of its version, if it has one. Older versions may still be running.
    pub any_version: Pattern,
}

/// The users whose processes a config's entries may match.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Audience {
    Everyone,
    User(Uid),
}

impl Audience {
    /// The one user, in the form of `Entry::user`.
    pub fn user(self) -> Option<Uid> {
        match self {
            Self::Everyone => None,
            Self::User(user) => Some(user),
        }
    }
}

impl Origin {
    /// Returns the users whose processes the config may match, or `None` if it must be ignored. `author` is the owner
    /// of its file, if it is one.
    ///
    /// A file that one user can write must not get another user's process ended. Root is trusted, since it can write
    /// any file anyway.
    pub fn audience(&self, author: Option<Uid>) -> Option<Audience> {
        let Some(author) = author else { return Some(self.user.map_or(Audience::Everyone, Audience::User)) };
        if let Some(user) = self.user {
            let is_trusted = author == user || (author == 0 && !self.in_roots_home);
            return is_trusted.then_some(Audience::User(user));
        }
        if author == 0 || author == users::own_uid() {
            return Some(Audience::Everyone);
        }
        Some(Audience::User(author))
    }

    /// Whether the config lies in ProgramData or in the root of a drive, where Windows lets any user create one.
    pub fn is_in_shared_folder(&self) -> bool {
        let is_systems = self.user.is_none() && !self.hosts.is_empty();
        let is_at_root = self.project.as_ref().is_some_and(|root| root.parent().is_none());
        Platform::NATIVE.is_windows() && (is_systems || is_at_root)
    }

    /// Returns a copy of this origin for the file at `path`.
    pub fn found_at(&self, path: PathBuf) -> Self {
        Self { label: text::readable_path(&path), content: Content::File(path), ..self.clone() }
    }

    pub fn path(&self) -> Option<&Path> {
        if let Content::File(path) = &self.content { Some(path) } else { None }
    }
}

/// The name of the profile whose home is `home`. A home outside `profiles_folder` is the default profile's.
/// A profile is one of a host's several setups, each with a home folder and a config of its own.
pub fn profile_at(home: &Path, profiles_folder: &str) -> String {
    match (home.parent(), home.file_name()) {
        (Some(parent), Some(name)) if parent.ends_with(profiles_folder) => text::readable_path(name),
        _ => "default".to_owned(),
    }
}
