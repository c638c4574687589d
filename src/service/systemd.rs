//! The service as a systemd unit.
//!
//! The service runs `watch --sweep`. On Linux, `setup --service` installs it as the unit that is made here, and
//! `doctor` reads the command back to check it. The packaged unit is the one in packaging/, which serves as the
//! template.

use std::path::{Path, PathBuf};

use anyhow::Result;
use itertools::Itertools;

use super::command::{FOLDER_VARIABLE, ServiceCommand, plain_text};
use crate::files;

pub const NAME: &str = "mcpreap-watch.service";
const PACKAGED: &str = include_str!("../../packaging/mcpreap-watch.service");
/// The first line of a unit that `setup` wrote.
const HEADER: &str = "# Written by `mcpreap setup --service`. Make changes with `systemctl --user edit`.\n";
/// The largest drop-in that is read.
const LIMIT_MIB: u64 = 1;

/// Returns the text of the unit: the packaged one, with this command as its `ExecStart`. The command has the program's
/// path, so `ExecSearchPath` is dropped.
pub fn text(command: &ServiceCommand) -> Result<String> {
    let mut text = HEADER.to_owned();
    for line in PACKAGED.split_inclusive('\n') {
        if line.starts_with("ExecStart=") {
            if let Some(folder) = &command.config_folder {
                let assignment = format!("{FOLDER_VARIABLE}={}", plain_text(folder)?);
                text += &format!("Environment={}\n", quoted(&assignment));
            }
            text += &format!("ExecStart={}\n", command.words()?.into_iter().map(exec_word).join(" "));
        } else if !line.starts_with("ExecSearchPath=") {
            text += line;
        }
    }
    Ok(text)
}

/// Whether `setup` wrote the unit, or it is a copy of the packaged one. Comments are not compared, since the packaged
/// unit's differ between releases.
pub fn is_written_by_setup(text: &str) -> bool {
    let is_setting = |line: &&str| !line.starts_with('#');
    text.starts_with(HEADER) || text.lines().filter(is_setting).eq(PACKAGED.lines().filter(is_setting))
}

/// Reads the command back from a unit. `None` unless `setup` could have written it.
pub fn command_in(text: &str) -> Option<ServiceCommand> {
    let words = values(text, "ExecStart").iter().map(|word| word.replace("$$", "$")).collect_vec();
    let mut config_folder = None;
    for assignment in values(text, "Environment") {
        match assignment.split_once('=')? {
            (FOLDER_VARIABLE, folder) => config_folder = Some(PathBuf::from(folder)),
            _ => return None,
        }
    }
    ServiceCommand::from_words(&words, config_folder)
}

/// Whether a drop-in, such as `systemctl edit` writes, sets the unit's command or variables.
pub fn is_overridden(unit: &Path) -> bool {
    let folder = unit.with_file_name(format!("{NAME}.d"));
    let paths = files::list(&folder).unwrap_or_default().into_iter().map(|name| folder.join(name));
    let drop_ins = paths.filter(|path| path.extension().is_some_and(|extension| extension == "conf"));
    let overrides = |line: &str| ["ExecStart=", "Environment"].iter().any(|key| line.trim().starts_with(key));
    drop_ins
        .filter_map(|path| files::read_text(&path, LIMIT_MIB).ok())
        .any(|text| text.lines().any(overrides))
}

/// The words of every line that sets `key`, without their quoting.
fn values(text: &str, key: &str) -> Vec<String> {
    let lines = text.lines().filter_map(|line| line.strip_prefix(key)?.strip_prefix('='));
    lines.filter_map(shlex::split).flatten().map(|word| word.replace("%%", "%")).collect()
}

/// Returns a word as `ExecStart` needs it. Only paths are quoted. systemd expands `$` there, also within quotes.
fn exec_word(word: &str) -> String {
    if word.contains('/') { quoted(&word.replace('$', "$$")) } else { word.to_owned() }
}

/// Puts a word in double quotes, and escapes the `%` of systemd's specifiers.
fn quoted(word: &str) -> String {
    format!("\"{}\"", word.replace('\\', "\\\\").replace('"', "\\\"").replace('%', "%%"))
}
