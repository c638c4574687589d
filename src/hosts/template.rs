//! Interprets the first component of a path template from the rules, such as `$APPDATA/Zed/settings.json`.

use std::path::{Path, PathBuf};

use crate::model::Platform;

/// The variables that hold Windows's usual folders. A host in WSL may have them too, but reads no config there.
const WINDOWS_VARIABLES: [&str; 4] = ["APPDATA", "LOCALAPPDATA", "PROGRAMDATA", "PROGRAMFILES"];

/// Whether the template is meant for this platform. Windows skips `/etc/...`, since any user could create `\etc` there.
pub fn applies_here(template: &str) -> bool {
    match Platform::NATIVE {
        Platform::Unix => split_variable(template).is_none_or(|(name, _)| !WINDOWS_VARIABLES.contains(&name)),
        Platform::Windows => {
            let is_unc_path = template.starts_with("//");
            is_unc_path || !(template.starts_with('/') || template.starts_with("~/Library/"))
        }
    }
}

/// Splits the template `$NAME/REST` into the name and the rest.
pub fn split_variable(template: &str) -> Option<(&str, &str)> {
    let rest = template.strip_prefix('$')?;
    Some(rest.split_once('/').unwrap_or((rest, "")))
}

/// Splits a template that is a plain path into its root, such as `/` or `C:/`, and the rest.
pub fn split_root(template: &str) -> (PathBuf, &str) {
    let root = Path::new(template).ancestors().last().and_then(Path::to_str).unwrap_or_default();
    (if root.is_empty() { "/" } else { root }.into(), &template[root.len()..])
}
