//! Finds a program's entry point, and reads what its files say about it.

use std::path::{Path, PathBuf};

use super::lines::Dialect;
use super::modules::{ImportWalk, SearchPath};
use super::own_files::OwnFiles;
use super::{compiled, manifest};
use crate::config::EntryScript;
use crate::files::Root;
use crate::model::text::{has, readable_path};
use crate::model::{Manifest, Source};

const MAX_PYTHON_FOLDERS: usize = 32;

/// Equal entry points have equal sources.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum EntryPoint {
    /// Only where it is, for a process that cannot be a stdio server.
    Unopened(PathBuf),
    Script {
        path: PathBuf,
        python: Option<Python>,
    },
    Module {
        name: String,
        cwd: PathBuf,
        python: Python,
    },
    Binary(PathBuf),
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Python {
    pub interpreter: PathBuf,
    /// From PYTHONPATH.
    pub folders: Vec<PathBuf>,
}

pub fn read(root: &Root, entry_point: &EntryPoint, rules: &EntryScript) -> Source {
    let files = &mut OwnFiles::new(root);
    let mut source = match entry_point {
        EntryPoint::Unopened(path) => Some(Source { path: entry_file(path, files), ..Source::default() }),
        EntryPoint::Script { path, python } => of_script(path, python.as_ref(), files, rules),
        EntryPoint::Module { name, cwd, python } => of_module(name, cwd, python, files, rules),
        EntryPoint::Binary(path) => of_binary(path, files, rules),
    }
    .unwrap_or_default();
    source.is_partly_unread = files.is_partly_unread;
    source.is_loose |= source.is_partly_unread && source.path.is_none();
    source
}

fn sdk_among(dependencies: &[String], rules: &EntryScript) -> Option<String> {
    dependencies.iter().find(|dependency| has(&rules.sdk_packages, dependency)).cloned()
}

fn of_binary(path: &Path, files: &mut OwnFiles<'_>, rules: &EntryScript) -> Option<Source> {
    let path = files.file(path)?;
    let built_from = compiled::dotnet_libraries(&path, files)
        .or_else(|| compiled::go_modules(files.open(&path).ok()?.file))?;
    Some(Source { sdk: sdk_among(&built_from, rules), ..Source::default() })
}

/// A package's other programs and loose scripts are built on all that it is built on, whatever they do.
fn with_manifest(manifest: Option<Manifest>, rules: &EntryScript) -> Source {
    let sdk = manifest
        .as_ref()
        .filter(|manifest| manifest.is_main_binary)
        .and_then(|manifest| sdk_among(&manifest.dependencies, rules));
    Source { manifest, sdk, ..Source::default() }
}

fn of_script(
    script: &Path,
    python: Option<&Python>,
    files: &mut OwnFiles<'_>,
    rules: &EntryScript,
) -> Option<Source> {
    let path = entry_file(script, files)?;
    if has_ending(&path, &["dll", "jar"]) {
        let sdk = compiled::dotnet_libraries(&path, files).and_then(|libraries| sdk_among(&libraries, rules));
        return Some(Source { path: Some(path), sdk, ..Source::default() });
    }
    let (mut source, search_path, dialect) = if let Some(module) = console_script_module(&path, files) {
        let (search_path, binary) =
            (search_path(Vec::new(), &path, &module, files), readable_path(path.file_name()?));
        let manifest =
            search_path.sites.iter().find_map(|site| manifest::of_wheel(site, Some(&binary), &module, files));
        (with_manifest(manifest, rules), search_path, Dialect::Python)
    } else if python.is_some() || has_ending(&path, &["py", "rb", "sh"]) {
        let projects = path
            .parent()
            .map(Path::to_owned)
            .into_iter()
            .chain(python.iter().flat_map(|python| python.folders.clone()));
        let search_path = search_path(
            projects.collect(),
            python.map_or(Path::new(""), |python| &python.interpreter),
            "",
            files,
        );
        (Source { is_loose: true, ..Source::default() }, search_path, Dialect::Python)
    } else {
        let source = with_manifest(manifest::of_node_script(&path, files), rules);
        let is_offered = source.manifest.as_ref().is_some_and(|manifest| !manifest.binaries.is_empty());
        let is_loose = !is_offered && !path.iter().any(|folder| folder == "node_modules");
        (Source { is_loose, ..source }, SearchPath::default(), Dialect::JavaScript)
    };
    source.imports = ImportWalk::new(dialect, &search_path, files, rules).follow(&path, source.sdk.is_some());
    Some(Source { path: Some(path), ..source })
}

fn of_module(
    name: &str,
    cwd: &Path,
    python: &Python,
    files: &mut OwnFiles<'_>,
    rules: &EntryScript,
) -> Option<Source> {
    let search_path =
        search_path([&[cwd.to_owned()], &python.folders[..]].concat(), &python.interpreter, name, files);
    let path = search_path.find(name, &[".py", "/__main__.py", "/__init__.py"], files)?;
    let manifest = search_path.sites.iter().find_map(|site| manifest::of_wheel(site, None, name, files));
    let is_loose = manifest.is_none()
        && !path.iter().any(|folder| folder == "site-packages" || folder == "dist-packages");
    let source = with_manifest(manifest, rules);
    let imports =
        ImportWalk::new(Dialect::Python, &search_path, files, rules).follow(&path, source.sdk.is_some());
    Some(Source { path: Some(path), imports, is_loose, ..source })
}

fn has_ending(path: &Path, endings: &[&str]) -> bool {
    path.extension().is_some_and(|own| endings.iter().any(|ending| own == *ending))
}

/// Node adds `.js`, and both Node and Python run a folder.
fn entry_file(script: &Path, files: &mut OwnFiles<'_>) -> Option<PathBuf> {
    let path = files.resolve(script).or_else(|| files.resolve(&script.with_extension("js")))?;
    files.file(&path).or_else(|| {
        let manifest = files.json(&path.join("package.json")).unwrap_or_default();
        let names = [manifest["main"].as_str().unwrap_or("index.js"), "__main__.py"];
        names.iter().find_map(|name| files.file(&path.join(name))).or(Some(path))
    })
}

/// The module that an installer's stub in `bin/` calls.
fn console_script_module(path: &Path, files: &mut OwnFiles<'_>) -> Option<String> {
    const LONGEST_STUB: usize = 1024;
    (path.parent()?.ends_with("bin") && !has_ending(path, &["js", "py"])).then_some(())?;
    let code = files.text(path).filter(|code| code.len() < LONGEST_STUB)?;
    let (module, function) =
        code.lines().find_map(|line| line.strip_prefix("from ")?.split_once(" import "))?;
    code.contains(&format!("{}(", function.trim())).then(|| module.to_owned())
}

/// `program` lies in the `bin/` of its environment. An editable install leaves its project's folder in a `.pth` file.
fn search_path(
    mut projects: Vec<PathBuf>,
    program: &Path,
    module: &str,
    files: &mut OwnFiles<'_>,
) -> SearchPath {
    files.is_partly_unread |= projects.len() > MAX_PYTHON_FOLDERS;
    projects.truncate(MAX_PYTHON_FOLDERS);
    let installed = module.split('.').next().unwrap_or_default().to_owned();
    let mut path = SearchPath { projects, sites: Vec::new(), installed };
    let Some(lib) = program.ancestors().nth(2).map(|prefix| prefix.join("lib")) else { return path };
    for version in files.names_in(&lib).iter().filter(|name| name.starts_with("python")) {
        path.sites.extend(["site-packages", "dist-packages"].map(|site| lib.join(version).join(site)));
    }
    for site in &path.sites {
        for name in files.names_in(site).iter().filter(|name| name.ends_with(".pth")) {
            let folders = files.text(&site.join(name)).unwrap_or_default();
            path.projects
                .extend(folders.lines().take(1).filter(|line| line.starts_with('/')).map(PathBuf::from));
        }
    }
    path
}
