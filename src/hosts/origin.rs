//! A config, and what its place tells about the servers in it.

use std::path::{Path, PathBuf};

use super::pattern::Pattern;
use crate::model::{Uid, text};

#[derive(Clone, Debug, Default)]
pub struct Origin {
    /// A path, or where an inline config was seen.
    pub label: String,
    pub content: Content,
    /// Every host that reads it. Empty if it was named by the operator.
    pub hosts: Vec<String>,
    /// Whose processes it names. `None` is anyone's, if root wrote it.
    pub user: Option<Uid>,
    /// It lies in root's own home, so root wrote it for root alone.
    pub in_roots_home: bool,
    pub home: Option<PathBuf>,
    pub project: Option<PathBuf>,
    pub plugin: Option<Plugin>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Content {
    /// The search has not found it yet.
    #[default]
    Pending,
    File(PathBuf),
    /// A template that matches more paths than are searched.
    TooMany(PathBuf),
    /// A project's folder that the system keeps from us, as macOS does Documents.
    Denied(PathBuf),
    /// A search that blocked, for the user or for one project.
    Unanswered(Option<PathBuf>),
    Json(String),
    /// `key=value` overrides.
    Toml(Vec<String>),
    CommandLine(String),
}

#[derive(Clone, Debug)]
pub struct Plugin {
    pub name: String,
    pub folder: PathBuf,
    /// The folder with a wildcard for its version: older versions may still be running.
    pub any_version: Pattern,
}

impl Origin {
    pub fn found_at(&self, path: PathBuf) -> Self {
        Self { label: text::readable_path(&path), content: Content::File(path), ..self.clone() }
    }

    pub fn path(&self) -> Option<&Path> {
        if let Content::File(path) = &self.content { Some(path) } else { None }
    }
}
