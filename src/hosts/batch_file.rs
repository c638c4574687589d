//! Finds the script behind a Windows `.cmd` shim, so that an entry that names the shim matches the script's process.

use std::path::{Path, PathBuf};

use crate::files;
use crate::model::text;

/// What a batch file writes to pass its own arguments on.
pub const ALL_ARGUMENTS: &str = "%*";

/// Returns the file that a shim runs. npm, pnpm and Yarn write such a batch file where Unix would have a symbolic link.
pub fn shim_target(shim: &Path) -> Option<PathBuf> {
    if !shim.extension()?.eq_ignore_ascii_case("cmd") {
        return None;
    }
    let script = files::read_text(shim, 1).ok()?;
    text::absolute(shim.parent(), Path::new(relative_target(&script)?))
}

/// Returns the `a.js` of a line that ends in `"%~dp0\a.js" %*`, where `%~dp0` is the batch file's folder.
fn relative_target(script: &str) -> Option<&str> {
    let command = script.lines().rev().find_map(|line| line.trim_end().strip_suffix(ALL_ARGUMENTS))?;
    let (_, last_word) = command.trim_end().strip_suffix('"')?.rsplit_once('"')?;
    Some(last_word.strip_prefix("%~dp0").or(last_word.strip_prefix("%dp0%"))?.trim_start_matches('\\'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shim_names_its_target_before_the_arguments() {
        for (script, target) in [
            ("endLocal & \"%_prog%\"  \"%dp0%\\node_modules\\a\\b.js\" %*\r\n", Some(r"node_modules\a\b.js")),
            ("(\r\n  node  \"%~dp0\\..\\a\\b.js\" %*\r\n)\r\n", Some(r"..\a\b.js")),
            ("node \"%~dp0\\b.js\" serve %*", None),
            ("node \"%SCRIPT%\" %*", None),
        ] {
            assert_eq!(relative_target(script), target, "{script}");
        }
    }
}
