//! Follows an entry point's imports through a few modules of its own. Nothing is run.

use std::collections::{HashMap, VecDeque};
use std::path::{Path, PathBuf};

use super::imports::{self, Import};
use super::own_files::OwnFiles;
use crate::config::EntryScript;
use crate::model::{Imports, Reach, any_matches};

const MAX_MODULES: usize = 64;
const MAX_DEPTH: usize = 5;
/// No further module is read once this much has been.
const MAX_BYTES: usize = 4 << 20;
const SCRIPT_ENDINGS: [&str; 6] = ["js", "ts", "mjs", "mts", "cjs", "tsx"];

/// Where Python finds a program's own modules.
#[derive(Default)]
pub struct SearchPath {
    /// All that is in these is the program's own.
    pub projects: Vec<PathBuf>,
    pub sites: Vec<PathBuf>,
    /// The one package in `sites` that is its own.
    pub installed: String,
}

impl SearchPath {
    pub fn find(&self, module: &str, endings: &[&str], files: &mut OwnFiles<'_>) -> Option<PathBuf> {
        let is_own = module.split('.').next() == Some(&self.installed);
        let mut folders = self.projects.iter().chain(self.sites.iter().filter(|_| is_own));
        folders.find_map(|folder| python_file(folder, module, endings, files))
    }
}

/// Nearer modules come first, so a bound leaves out only the farthest.
pub fn follow(
    entry: &Path,
    search_path: &SearchPath,
    files: &mut OwnFiles<'_>,
    rules: &EntryScript,
) -> Imports {
    let (mut found, mut bytes) = (Imports::default(), 0);
    let mut reached = HashMap::from([(entry.to_owned(), Reach::Always)]);
    let mut pending = VecDeque::from([(entry.to_owned(), 0)]);
    while let Some((path, depth)) = pending.pop_front().filter(|_| bytes < MAX_BYTES) {
        let code = files.text(&path).unwrap_or_default();
        bytes += code.len();
        for import in imports::scan(&code) {
            let runs = import.reach == Reach::Always || (import.reach == Reach::IfMain && depth == 0);
            let reach = if runs { reached[&path] } else { Reach::InBranch };
            let may_go_on = depth < MAX_DEPTH && reached.len() < MAX_MODULES;
            let is_of_interest = note(&mut Imports::default(), &import, reach, rules);
            match (may_go_on || is_of_interest)
                .then(|| own_module(&import, &path, search_path, files))
                .flatten()
            {
                None => _ = note(&mut found, &import, reach, rules),
                // A module that was met in a branch is read again if it turns out to be always imported.
                Some(module) if may_go_on && reached.get(&module).is_none_or(|known| *known < reach) => {
                    reached.insert(module.clone(), reach);
                    pending.push_back((module, depth + 1));
                }
                Some(_) => {}
            }
        }
    }
    found
}

/// Returns whether the rules know the import.
fn note(found: &mut Imports, import: &Import, reach: Reach, rules: &EntryScript) -> bool {
    let lists = [&rules.server_imports, &rules.stdio_imports, &rules.http_imports, &rules.client_imports];
    let [server, stdio, http, client] = lists.map(|globs| any_matches(globs, &import.specifier));
    found.server = found.server.max(server.then_some(reach));
    found.stdio_transport |= stdio;
    found.http_transport |= http;
    found.client |= client;
    server || stdio || http || client
}

fn own_module(
    import: &Import,
    importer: &Path,
    search_path: &SearchPath,
    files: &mut OwnFiles<'_>,
) -> Option<PathBuf> {
    if !import.is_python {
        return script_file(
            &importer.parent()?.join(Some(&import.specifier).filter(|path| path.starts_with('.'))?),
            files,
        );
    }
    // `from a import b` means the module a.b if there is one. A package's __init__.py is not followed on the way
    // to its modules: it often imports the server, and every job of the package would count as one.
    let (module, name) = import.specifier.split_once(':')?;
    let bare = module.trim_start_matches('.');
    let endings = &[".py", "/__init__.py"];
    let mut find = |module_name: &str| match module.len() - bare.len() {
        0 => search_path.find(module_name, endings, files),
        dots => python_file(importer.ancestors().nth(dots)?, module_name, endings, files),
    };
    let submodule =
        if name.is_empty() { None } else { find(format!("{bare}.{name}").trim_start_matches('.')) };
    submodule.or_else(|| find(if bare.is_empty() { "__init__" } else { bare }))
}

fn python_file(folder: &Path, module: &str, endings: &[&str], files: &mut OwnFiles<'_>) -> Option<PathBuf> {
    let stem = module.replace('.', "/");
    endings.iter().find_map(|ending| files.file(&folder.join(format!("{stem}{ending}"))))
}

/// TypeScript imports `./a.js` and means `./a.ts`.
fn script_file(path: &Path, files: &mut OwnFiles<'_>) -> Option<PathBuf> {
    if path.extension().is_some_and(|given| SCRIPT_ENDINGS.iter().any(|ending| given == *ending)) {
        return [path.to_owned(), path.with_extension("ts"), path.with_extension("mts")]
            .iter()
            .find_map(|file| files.file(file));
    }
    let stems = [path.to_owned(), path.join("index")];
    stems
        .iter()
        .flat_map(|stem| SCRIPT_ENDINGS.map(|ending| stem.with_added_extension(ending)))
        .find_map(|file| files.file(&file))
}
