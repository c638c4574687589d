//! Chooses and checks the wrapper: the path of mcpreap that `setup` writes into a config or a service.

use std::env::consts::EXE_SUFFIX;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::files::{find_on_path, is_same_file, real_or_given, short_name};
use crate::hosts::prefix::{PROGRAM, is_mcpreap};
use crate::model::text::as_word;
use crate::os::IS_WINDOWS;

/// The characters that a host, or the shell through which it starts a command, may interpret.
const EXPANDED: &str = if IS_WINDOWS { "\"`${}%&^!?" } else { "\"'`\\${}" };

/// Returns the path on PATH that leads to this binary, or else the binary's own path. An upgrade may move the binary,
/// but keeps a package manager's link to it.
pub fn stable_path() -> Result<String> {
    let own = std::env::current_exe().context("cannot find mcpreap's own path")?;
    let path = find_on_path(PROGRAM, |file| file.is_absolute() && is_same_file(file, &own)).unwrap_or(own);
    ensure!(
        is_mcpreap(&path),
        "{}: setup needs this binary to be called {PROGRAM}{EXE_SUFFIX}",
        path.display()
    );
    let path = without_spaces(path);
    let is_expanded = |character: char| character.is_control() || EXPANDED.contains(character);
    let text = path.to_str().filter(|text| !text.contains(is_expanded));
    text.map(str::to_owned).with_context(|| {
        format!("{}: a host could misread this path; install mcpreap in a plainer one", path.display())
    })
}

/// Spells the program's folder without spaces, where the system can.
fn without_spaces(program: PathBuf) -> PathBuf {
    let (Some(folder), Some(name)) = (program.parent(), program.file_name()) else { return program };
    if !as_word(folder).contains(&b' ') {
        return program;
    }
    short_name(folder).map_or_else(|| program.clone(), |short| short.join(name))
}

/// Whether a host may cut the path at a space. On Windows some hosts hand a command to cmd without quoting it.
pub fn has_risky_space(wrapper: &str) -> bool {
    IS_WINDOWS && wrapper.contains(' ')
}

/// Returns the path as it is written into a whole command line. A host that splits the line may take `\` for an escape.
pub fn in_line(wrapper: &str) -> String {
    wrapper.replace(std::path::MAIN_SEPARATOR, "/")
}

/// Whether the path is one that a build writes and `cargo clean` removes, or a link to one.
pub fn is_in_build_folder(program: &Path) -> bool {
    is_build_output(program) || is_build_output(&real_or_given(program))
}

/// Whether the wrapper `new` should replace `old` in an entry. It should if `old` no longer exists, or if `old` is in a
/// build folder and `new` is not.
pub fn supersedes(new: &str, old: &str) -> bool {
    if new == old {
        return false;
    }
    let (new, old) = (Path::new(new), Path::new(old));
    let leaves_build = |new: &Path, old: &Path| is_build_output(old) && !is_build_output(new);
    !old.exists() || leaves_build(new, old) || leaves_build(&real_or_given(new), &real_or_given(old))
}

/// Whether the program lies in a folder that Cargo builds into: `target/PROFILE`, `target/TRIPLE/PROFILE`, or any
/// with Cargo's lock file.
fn is_build_output(program: &Path) -> bool {
    let Some(folder) = program.parent() else { return false };
    let is_usual_profile = folder.ends_with("debug") || folder.ends_with("release");
    let is_below_target = folder.ancestors().skip(1).take(2).any(|above| above.ends_with("target"));
    (is_usual_profile && is_below_target) || folder.join(".cargo-lock").exists()
}
