//! Finds the entries of a file whose `wrap` was written by `setup`, and not by hand. `doctor` uses that to choose
//! between suggesting `setup` and an editor.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;

use super::change::{Goal, Need, need};
use super::own::OwnEntries;
use crate::config::{ConfigSources, Rules};
use crate::hosts::location::KeyPath;

/// The entries that `setup --undo --no-config --host-config FILE` would change: the name of each, by its key path.
pub fn undoable_entries(file: &Path) -> Result<HashMap<KeyPath, String>> {
    let rules = Rules::built_in()?;
    let sources = ConfigSources { explicit: None, host_files: vec![file.to_owned()], disabled: true };
    let mut names = HashMap::new();
    for (location, entry) in OwnEntries::find(&sources, &rules).all {
        let is_stdio_entry_of_file = entry.url.is_none() && location.file == file;
        if is_stdio_entry_of_file && matches!(need(&entry, &location, &Goal::Undo, &rules), Need::Change(_)) {
            names.insert(location.entry, entry.name.clone());
        }
    }
    Ok(names)
}
