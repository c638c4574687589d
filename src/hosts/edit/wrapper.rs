//! The path by which a config or a service starts this program.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::hosts::prefix::PROGRAM;

/// The entry on PATH that leads to this binary, or else its own path. An upgrade may move the binary, but not that entry.
pub fn lasting_path() -> Result<String> {
    let own = std::env::current_exe().context("cannot find mcpreap's own path")?;
    let path = entry_on_path(&own).unwrap_or(own);
    ensure!(path.ends_with(PROGRAM), "{}: setup needs this binary to be called {PROGRAM}", path.display());
    let is_expanded = |character: char| character.is_control() || "\"'`\\${}".contains(character);
    let text = path.to_str().filter(|text| !text.contains(is_expanded));
    text.map(str::to_owned).with_context(|| {
        format!("{}: a host could misread this path; install mcpreap in a plainer one", path.display())
    })
}

fn entry_on_path(own: &Path) -> Option<PathBuf> {
    let identity = |path: &Path| path.metadata().ok().map(|file| (file.dev(), file.ino()));
    let (wanted, folders) = (identity(own)?, std::env::var_os("PATH")?);
    let mut entries = std::env::split_paths(&folders).map(|folder| folder.join(PROGRAM));
    entries.find(|entry| entry.is_absolute() && identity(entry) == Some(wanted))
}
