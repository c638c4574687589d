//! The command line of the user service, which is the background job that runs `watch --sweep`.
//!
//! The service inherits neither the options, the environment nor the working directory of `setup --service`. So `setup`
//! writes the configs' paths into the command, and the service obeys the same protect rules as the user's own sweeps.
//! `doctor` reads the command back to check that.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::config::ConfigSources;
use crate::model::text::readable_path;
use crate::os::{IS_WINDOWS, USUAL_CONFIG_FOLDER, users};

/// The only environment variable that `setup` writes into a service's file.
pub const FOLDER_VARIABLE: &str = "XDG_CONFIG_HOME";
const FILE_VARIABLE: &str = "MCPREAP_CONFIG";
/// The path of the user's config below the config folder.
const FILE_IN_FOLDER: &str = if IS_WINDOWS { r"mcpreap\config.toml" } else { "mcpreap/config.toml" };
const WATCH: [&str; 2] = ["watch", "--sweep"];

/// The service's program, and where it reads configs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ServiceCommand {
    pub program: PathBuf,
    /// The value of `--config`.
    pub config: Option<PathBuf>,
    /// The values of `--host-config`.
    pub host_configs: Vec<PathBuf>,
    /// The value of `XDG_CONFIG_HOME`, so that the service also finds a config that is created after `setup`.
    pub config_folder: Option<PathBuf>,
}

impl ServiceCommand {
    /// Returns the command that reads the same configs as this process. A path that is the default is left out.
    pub fn new(program: PathBuf, sources: &ConfigSources) -> Self {
        let config = users_config(sources).filter(|file| Some(file) != default_config().as_ref());
        // A scheduled task cannot be given a variable.
        let config_folder = users::own_config_folder()
            .filter(|folder| !IS_WINDOWS && Some(folder) != default_folder().as_ref());
        Self { program, config, host_configs: sources.host_files.clone(), config_folder }
    }

    /// Parses what `words` returns. `None` for any command that `setup` does not write.
    pub(super) fn from_words(words: &[String], config_folder: Option<PathBuf>) -> Option<Self> {
        let (program, args) = words.split_first()?;
        let options = args.strip_prefix(&WATCH.map(String::from))?;
        let mut command = Self { program: program.into(), config_folder, ..Self::default() };
        for option in options.chunks(2) {
            match option {
                [name, file] if name == "--config" => command.config = Some(file.into()),
                [name, file] if name == "--host-config" => command.host_configs.push(file.into()),
                _ => return None,
            }
        }
        Some(command)
    }

    /// The program and its arguments.
    pub fn words(&self) -> Result<Vec<&str>> {
        let mut words = vec![plain_text(&self.program)?];
        words.extend(WATCH);
        if let Some(file) = &self.config {
            words.extend(["--config", plain_text(file)?]);
        }
        for file in &self.host_configs {
            words.extend(["--host-config", plain_text(file)?]);
        }
        Ok(words)
    }

    /// The files that the options name.
    pub fn named_files(&self) -> impl Iterator<Item = &PathBuf> {
        self.config.iter().chain(&self.host_configs)
    }

    /// The files that this command names and `other` does not read.
    pub fn files_missing_from(&self, other: &Self) -> Vec<&PathBuf> {
        let others_config = other.config_path();
        let is_read =
            |file: &PathBuf| others_config.as_ref() == Some(file) || other.host_configs.contains(file);
        self.named_files().filter(|file| !is_read(file)).collect()
    }

    /// Where the service looks for the user's config. The file need not exist.
    pub fn config_path(&self) -> Option<PathBuf> {
        let in_folder = self.config_folder.as_ref().map(|folder| folder.join(FILE_IN_FOLDER));
        self.config.clone().or(in_folder).or_else(default_config)
    }
}

/// The absolute path of the user's config: the file that `--config` or `MCPREAP_CONFIG` names, or else the file in the
/// config folder if it exists. `None` with `--no-config`.
///
/// Links are not followed, so that the path still holds when a link is pointed at a newer file.
pub fn users_config(sources: &ConfigSources) -> Option<PathBuf> {
    if sources.disabled {
        return None;
    }
    let in_variable = std::env::var_os(FILE_VARIABLE).filter(|value| !value.is_empty()).map(PathBuf::from);
    if let Some(named) = sources.explicit.clone().or(in_variable) {
        return Some(std::path::absolute(&named).unwrap_or(named));
    }
    Some(users::own_config_folder()?.join(FILE_IN_FOLDER)).filter(|file| file.symlink_metadata().is_ok())
}

fn default_folder() -> Option<PathBuf> {
    Some(users::own_home()?.join(USUAL_CONFIG_FOLDER))
}

fn default_config() -> Option<PathBuf> {
    Some(default_folder()?.join(FILE_IN_FOLDER))
}

/// Returns the path as text that every format can hold. XML has no way to write a control character or a stray byte.
pub fn plain_text(path: &Path) -> Result<&str> {
    path.to_str().filter(|text| !text.contains(char::is_control)).with_context(|| {
        format!(
            "{}: a service cannot be given a path that is not UTF-8 or has a control character; \
             give the path of a link to it",
            readable_path(path)
        )
    })
}
