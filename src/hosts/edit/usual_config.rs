//! A host strips the environment and `setup` writes no option, so `wrap` reads only the usual files.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use toml::de::DeTable;

use super::territory::real;
use crate::files;
use crate::model::text::readable_path;
use crate::os::users;

const SYSTEM_FILE: &str = "/etc/mcpreap/config.toml";
const USERS_FILE: &str = ".config/mcpreap/config.toml";
const LIMIT_MIB: u64 = 1;

/// `own_files` are mcpreap's configs, as this process found them.
pub fn ensure_wrap_finds(own_files: &[PathBuf]) -> Result<()> {
    let usual = [real(Path::new(SYSTEM_FILE)), real(&users::own_home().unwrap_or_default().join(USERS_FILE))];
    let Some(lost) = own_files.iter().find(|file| !usual.contains(&real(file)) && may_have_rules(file))
    else {
        return Ok(());
    };
    bail!(
        "{}: a wrapped server would lose this file's protect and [[server]] rules, because hosts strip the \
         environment and pass no --config; link the file at ~/{USERS_FILE}",
        readable_path(lost)
    )
}

fn may_have_rules(file: &Path) -> bool {
    let Ok(text) = files::read_text(file, LIMIT_MIB) else { return true };
    let Ok(table) = DeTable::parse(&text) else { return true };
    let mut lists = ["protect", "server"].into_iter().filter_map(|key| table.get_ref().get(key));
    lists.any(|rows| rows.get_ref().as_array().is_none_or(|rows| !rows.is_empty()))
}
