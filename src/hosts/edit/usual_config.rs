//! Checks that a wrapped server will get the caller's rules.
//!
//! A host may strip `MCPREAP_CONFIG` and `XDG_CONFIG_HOME` from a server's environment, and `setup` writes no
//! `--config`. So `wrap` is sure to find mcpreap's config only at the default paths.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use toml::de::DeTable;

use crate::config::system_file;
use crate::files::{self, real_or_given};
use crate::model::text::readable_path;
use crate::os::{IS_WINDOWS, USUAL_CONFIG_FOLDER, users};

/// Where every wrapped server finds the user's config, as a message spells it.
pub const USUAL_CONFIG: &str =
    if IS_WINDOWS { r"%APPDATA%\mcpreap\config.toml" } else { "~/.config/mcpreap/config.toml" };
const LIMIT_MIB: u64 = 1;

/// Fails if one of mcpreap's configs has rules and is at no usual path. `own_files` are the configs that this
/// process has read.
pub fn ensure_wrap_finds(own_files: &[PathBuf]) -> Result<()> {
    // Hosts drop XDG_CONFIG_HOME, and keep APPDATA, without which few Windows programs start.
    let folder = if IS_WINDOWS {
        users::own_config_folder()
    } else {
        users::own_home().map(|home| home.join(USUAL_CONFIG_FOLDER))
    };
    let users_file = folder.map(|folder| folder.join("mcpreap/config.toml"));
    let usual: Vec<PathBuf> =
        system_file().iter().chain(&users_file).map(|file| real_or_given(file)).collect();
    let Some(lost) =
        own_files.iter().find(|file| !usual.contains(&real_or_given(file)) && may_have_rules(file))
    else {
        return Ok(());
    };
    bail!(
        "{}: a wrapped server would lose this file's protect and [[server]] rules, because hosts strip the \
         environment and pass no --config; link the file at {USUAL_CONFIG}",
        readable_path(lost)
    )
}

/// Whether the config has `protect` or `[[server]]` rules, or cannot be read.
fn may_have_rules(file: &Path) -> bool {
    let Ok(text) = files::read_text(file, LIMIT_MIB) else { return true };
    let Ok(table) = DeTable::parse(&text) else { return true };
    let mut lists = ["protect", "server"].into_iter().filter_map(|key| table.get_ref().get(key));
    lists.any(|rows| rows.get_ref().as_array().is_none_or(|rows| !rows.is_empty()))
}
