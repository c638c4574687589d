//! Finds a program's entry point, and reads what its files say about it.

use std::path::{Path, PathBuf};

use super::modules::{self, SearchPath};
use super::own_files::OwnFiles;
use super::{compiled, manifest};
use crate::config::EntryScript;
use crate::files::Root;
use crate::model::Source;
use crate::model::text::{has, readable_path};

/// Equal origins have equal sources. An interpreter is given only for Python.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum EntryPoint {
    /// Only where it is, for a process that cannot be a stdio server.
    Unopened(PathBuf),
    Script {
        path: PathBuf,
        interpreter: Option<PathBuf>,
    },
    Module {
        name: String,
        cwd: PathBuf,
        interpreter: PathBuf,
    },
    Binary(PathBuf),
}

pub fn read(root: &Root, entry_point: &EntryPoint, rules: &EntryScript) -> Source {
    let files = &mut OwnFiles::new(root);
    let mut source = match entry_point {
        EntryPoint::Unopened(path) => Some(Source { path: entry_file(path, files), ..Source::default() }),
        EntryPoint::Script { path, interpreter } => of_script(path, interpreter.as_deref(), files, rules),
        EntryPoint::Module { name, cwd, interpreter } => of_module(name, cwd, interpreter, files, rules),
        EntryPoint::Binary(path) => of_binary(path, root, files, rules),
    }
    .unwrap_or_default();
    // A package's loose scripts are built on all that it is built on, whatever they do.
    if let Some(manifest) = source.manifest.as_ref().filter(|manifest| !manifest.binaries.is_empty()) {
        source.sdk = sdk_among(&manifest.dependencies, rules);
    }
    source.is_partly_unread = files.is_partly_unread;
    source.is_loose |= source.is_partly_unread && source.path.is_none();
    source
}

fn sdk_among(dependencies: &[String], rules: &EntryScript) -> Option<String> {
    dependencies.iter().find(|dependency| has(&rules.sdk_packages, dependency)).cloned()
}

fn of_binary(path: &Path, root: &Root, files: &mut OwnFiles<'_>, rules: &EntryScript) -> Option<Source> {
    let path = files.file(path)?;
    let built_from =
        compiled::dotnet_libraries(&path, files).or_else(|| compiled::go_modules(&root.locate(&path)))?;
    Some(Source { sdk: sdk_among(&built_from, rules), ..Source::default() })
}

fn of_script(
    script: &Path,
    interpreter: Option<&Path>,
    files: &mut OwnFiles<'_>,
    rules: &EntryScript,
) -> Option<Source> {
    let path = entry_file(script, files)?;
    let mut source = Source::default();
    if path.extension().is_some_and(|extension| extension == "dll" || extension == "jar") {
        source.sdk =
            compiled::dotnet_libraries(&path, files).and_then(|libraries| sdk_among(&libraries, rules));
    } else if let Some(module) = console_script_module(&path, files) {
        let search_path = search_path(None, &path, &module, files);
        let binary = readable_path(path.file_name()?);
        source.manifest =
            search_path.sites.iter().find_map(|site| manifest::of_wheel(site, Some(&binary), &module, files));
        source.imports = modules::follow(&path, &search_path, files, rules);
    } else {
        let search_path =
            interpreter.map(|python| search_path(path.parent(), python, "", files)).unwrap_or_default();
        source.imports = modules::follow(&path, &search_path, files, rules);
        source.manifest = interpreter.is_none().then(|| manifest::of_node_script(&path, files)).flatten();
        let is_offered = source.manifest.as_ref().is_some_and(|manifest| !manifest.binaries.is_empty());
        source.is_loose = !is_offered && !path.iter().any(|folder| folder == "node_modules");
    }
    Some(Source { path: Some(path), ..source })
}

fn of_module(
    name: &str,
    cwd: &Path,
    interpreter: &Path,
    files: &mut OwnFiles<'_>,
    rules: &EntryScript,
) -> Option<Source> {
    let search_path = search_path(Some(cwd), interpreter, name, files);
    let path = search_path.find(name, &[".py", "/__main__.py", "/__init__.py"], files)?;
    let is_installed = path.iter().any(|folder| folder == "site-packages" || folder == "dist-packages");
    let is_entry_of_package = path.file_stem().is_some_and(|stem| stem == "__main__" || stem == "server");
    Some(Source {
        manifest: search_path
            .sites
            .iter()
            .filter(|_| is_installed)
            .find_map(|site| manifest::of_wheel(site, None, name, files)),
        imports: modules::follow(&path, &search_path, files, rules),
        is_loose: !is_installed && !is_entry_of_package,
        path: Some(path),
        ..Source::default()
    })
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
    (path.parent()?.ends_with("bin") && path.extension().is_none_or(|extension| extension != "js"))
        .then_some(())?;
    let code = files.text(path).filter(|code| code.len() < LONGEST_STUB)?;
    let (module, function) =
        code.lines().find_map(|line| line.strip_prefix("from ")?.split_once(" import "))?;
    code.contains(&format!("{}(", function.trim())).then(|| module.to_owned())
}

/// `program` lies in the `bin/` of its environment. An editable install leaves its project's folder in a `.pth` file.
fn search_path(project: Option<&Path>, program: &Path, module: &str, files: &mut OwnFiles<'_>) -> SearchPath {
    let installed = module.split('.').next().unwrap_or_default().to_owned();
    let mut path =
        SearchPath { projects: Vec::from_iter(project.map(Path::to_owned)), sites: Vec::new(), installed };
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
