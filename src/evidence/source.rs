//! Reads what a program's files say about it: the package that it belongs to, and what its code imports.
//!
//! [`read`] starts from the file that the command line names, and takes one of five paths:
//!
//! | The command line runs | Its package | Its imports |
//! |---|---|---|
//! | a native binary, a `.dll` or a `.jar` | the SDK that it was built on, for Go and .NET | not read |
//! | a Python package's stub in `bin/` or `Scripts\` | the wheel's metadata | followed from the stub |
//! | a Python, Ruby or shell script | none | followed from the script |
//! | `python -m MODULE` | the wheel's metadata | followed from the module |
//! | any other script, taken for JavaScript | the nearest package.json | followed from the script |

use std::path::{Path, PathBuf};

use super::cache::FileCache;
use super::compiled;
use super::console_script::{self, Stub};
use super::manifest::{self, PackageJson};
use super::modules::{ImportWalk, Language};
use super::node_path::RelativeImports;
use super::own_files::OwnFiles;
use super::python_path::SearchPath;
use crate::config::EntryScript;
use crate::files::Root;
use crate::model::text::readable_path;
use crate::model::{Manifest, Source, paths};

/// Where a process's code starts. Processes with equal entry points under one root have equal sources.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum EntryPoint {
    /// A script whose path is resolved but whose code is not read, because its process cannot be a stdio server.
    Unopened(PathBuf),
    Script {
        path: PathBuf,
        /// Present if the command line shows that Python runs it.
        python: Option<Python>,
    },
    /// `python -m name`.
    Module {
        name: String,
        cwd: PathBuf,
        python: Python,
    },
    Binary(PathBuf),
}

/// What decides where a Python process finds its modules.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Python {
    pub interpreter: PathBuf,
    /// From PYTHONPATH.
    pub folders: Vec<PathBuf>,
}

/// Reads the program that starts at `entry_point`. If its files are missing, the result is empty.
pub fn read(root: &Root, entry_point: &EntryPoint, cache: &FileCache, rules: &EntryScript) -> Source {
    let files = &mut OwnFiles::new(root, cache, rules);
    let source = match entry_point {
        // The interpreter is not known here, so the file is looked up as Node would. It is not read.
        EntryPoint::Unopened(path) => {
            Some(Source { path: entry_file(path, false, files), ..Source::default() })
        }
        EntryPoint::Script { path, python } => read_script(path, python.as_ref(), files),
        EntryPoint::Module { name, cwd, python } => read_python_module(name, cwd, python, files),
        EntryPoint::Binary(path) => read_binary(path, files),
    };
    let mut source = source.unwrap_or_default();
    source.is_partly_unread = files.is_partly_unread;
    // A name such as `notes-mcp` makes a script a certain server only if the script is installed. A missing file in a
    // `bin/` counts as installed (`names::is_installed`), and an unreadable one must not pass for missing.
    if source.is_partly_unread && source.path.is_none() {
        source.is_outside_installation = true;
    }
    source
}

fn read_binary(path: &Path, files: &mut OwnFiles<'_>) -> Option<Source> {
    let path = files.resolve(path)?;
    if console_script::may_be_executable_stub(&path)
        && let Some(Some(stub)) = console_script::read(&path, files).as_deref()
    {
        return Some(Source { is_executable_stub: true, ..read_python_stub(path, stub, files)? });
    }
    let sdk = compiled::dotnet_sdk(&path, files).or_else(|| compiled::go_sdk(&path, files));
    Some(Source { sdk, ..Source::default() })
}

fn read_script(script: &Path, python: Option<&Python>, files: &mut OwnFiles<'_>) -> Option<Source> {
    let path = entry_file(script, python.is_some(), files)?;
    if has_extension(&path, &["dll", "jar"]) {
        return Some(Source {
            sdk: compiled::dotnet_sdk(&path, files),
            path: Some(path),
            ..Source::default()
        });
    }
    if let Some(Some(stub)) = console_script::read(&path, files).as_deref() {
        return read_python_stub(path, stub, files);
    }
    if python.is_some() || has_extension(&path, &["py", "rb", "sh", "bat", "cmd", "ps1"]) {
        return Some(read_python_script(path, python, files));
    }
    Some(read_node_script(path, files))
}

/// Reads the installed Python program whose stub is at `path`.
fn read_python_stub(path: PathBuf, stub: &Stub, files: &mut OwnFiles<'_>) -> Option<Source> {
    let module = &stub.module;
    let search_path = SearchPath::new(&[], stub.interpreter.as_ref().unwrap_or(&path), module, files);
    let file_name = readable_path(path.file_name()?);
    let binary = paths::without_program_extension(&file_name);
    let manifest = search_path
        .sites
        .iter()
        .find_map(|location| manifest::of_wheel(location, Some(binary), module, files));
    Some(follow_imports(path, stub.embedded_code.as_deref(), manifest, Language::Python(search_path), files))
}

/// Reads a Python script that belongs to no package. Ruby and shell scripts are read in the same way, since their
/// comments and strings are much like Python's.
fn read_python_script(path: PathBuf, python: Option<&Python>, files: &mut OwnFiles<'_>) -> Source {
    let mut projects = Vec::from_iter(path.parent().map(Path::to_owned));
    let mut interpreter = Path::new("");
    if let Some(python) = python {
        projects.extend_from_slice(&python.folders);
        interpreter = &python.interpreter;
    }
    let search_path = SearchPath::new(&projects, interpreter, "", files);
    Source {
        is_outside_installation: true,
        ..follow_imports(path, None, None, Language::Python(search_path), files)
    }
}

fn read_python_module(name: &str, cwd: &Path, python: &Python, files: &mut OwnFiles<'_>) -> Option<Source> {
    let projects = [&[cwd.to_owned()], &python.folders[..]].concat();
    let search_path = SearchPath::new(&projects, &python.interpreter, name, files);
    let path = search_path.file_to_run(name, files)?;
    let manifest =
        search_path.sites.iter().find_map(|location| manifest::of_wheel(location, None, name, files));
    let is_installed = manifest.is_some()
        || path.iter().any(|folder| folder == "site-packages" || folder == "dist-packages");
    Some(Source {
        is_outside_installation: !is_installed,
        ..follow_imports(path, None, manifest, Language::Python(search_path), files)
    })
}

fn read_node_script(path: PathBuf, files: &mut OwnFiles<'_>) -> Source {
    let manifest = manifest::of_node_script(&path, files);
    let is_offered = manifest.as_ref().is_some_and(|manifest| !manifest.binaries.is_empty());
    let is_installed = is_offered || path.iter().any(|folder| folder == "node_modules");
    let language = Language::JavaScript(RelativeImports::default());
    Source { is_outside_installation: !is_installed, ..follow_imports(path, None, manifest, language, files) }
}

/// The source of the program that starts in the file at `path`, or in the code that is embedded in that file.
fn follow_imports(
    path: PathBuf,
    embedded_code: Option<&str>,
    manifest: Option<Manifest>,
    language: Language,
    files: &mut OwnFiles<'_>,
) -> Source {
    // Every script of a package has the package's dependencies, so they count only for its main program.
    let sdk = manifest.as_ref().filter(|manifest| manifest.is_main_binary).and_then(|main| main.sdk.clone());
    let mut walk = ImportWalk::new(&path, language, sdk.as_deref(), files);
    if let Some(code) = embedded_code {
        walk.set_entry_code(code);
    }
    let imports = walk.run();
    Source { path: Some(path), manifest, imports, sdk, ..Source::default() }
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| extensions.iter().any(|extension| own == *extension))
}

/// The real path of the file that an interpreter runs for `script`. Node tries `script`, then that with `.js`, and
/// then a folder of that name. Python can run a folder too.
fn entry_file(script: &Path, is_python: bool, files: &mut OwnFiles<'_>) -> Option<PathBuf> {
    let as_given = files.resolve(script);
    if as_given.as_ref().is_some_and(|path| !files.is_folder(path)) {
        return as_given;
    }
    if !is_python && let Some(with_extension) = files.resolve(&script.with_added_extension("js")) {
        return Some(with_extension);
    }
    let path = as_given?;
    let package = PackageJson::in_folder(&path, files);
    let main = package.as_ref().and_then(|package| package.main.as_deref()).unwrap_or("index.js");
    files.file_in(&path, main).or_else(|| files.file_in(&path, "__main__.py")).or(Some(path))
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::Ordering;

    use itertools::Itertools;

    use super::*;
    use crate::model::Reach;

    const PYTHON_SERVER: &str = "from mcp.server.fastmcp import FastMCP\n";
    const NODE_SERVER: &str = "require('@modelcontextprotocol/sdk/server/stdio.js');\n";

    /// A folder of files, read through one cache.
    struct Project {
        folder: tempfile::TempDir,
        cache: FileCache,
    }

    impl Project {
        fn new(files: &[(&str, &str)]) -> Self {
            let project = Self { folder: tempfile::tempdir().unwrap(), cache: FileCache::default() };
            for (name, content) in files {
                project.write(name, content);
            }
            project
        }

        fn write(&self, name: &str, content: &str) {
            let path = self.folder.path().join(crate::tests::in_native_layout(name));
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, content).unwrap();
        }

        fn read(&self, script: &str) -> Source {
            let interpreter = self.folder.path().join(crate::tests::in_native_layout("venv/bin/python"));
            let python = script.ends_with(".py").then(|| Python { interpreter, folders: Vec::new() });
            let entry_point = EntryPoint::Script { path: self.folder.path().join(script), python };
            read(&Root(None), &entry_point, &self.cache, &crate::config::for_tests().entry_script)
        }

        fn parses(&self) -> usize {
            self.cache.parses.load(Ordering::Relaxed)
        }
    }

    #[test]
    fn a_very_long_main_line_is_understood() {
        let (blanks, body) = (" ".repeat(1_000_000), " a\n".repeat(300_000));
        let code = format!("if __name__{blanks}== '__main__':\n{body} {PYTHON_SERVER}");
        assert_eq!(Project::new(&[("a.py", &code)]).read("a.py").imports.server, Some(Reach::Always));
    }

    #[test]
    fn each_of_many_names_is_looked_for_in_a_huge_main_block() {
        let names = (0..8000).map(|number| format!("n{number}")).join(", ");
        let body = " a(b, c)\n".repeat(200_000);
        let project = Project::new(&[
            ("job.py", &format!("from app import {names}")),
            ("cli.py", &format!("from app import {names}, main")),
            ("app.py", &format!("{PYTHON_SERVER}if __name__ == '__main__':\n{body} main()")),
        ]);
        assert_eq!(project.read("job.py").imports.server, Some(Reach::InBranch));
        assert_eq!(project.read("cli.py").imports.server, Some(Reach::Always));
        assert_eq!(project.parses(), 3);
    }

    #[test]
    fn a_manifest_that_many_imports_and_programs_reach_is_parsed_once() {
        let binaries = (0..50_000).map(|number| format!(r#""b{number}": "main.js""#)).join(",");
        let manifest = format!(r#"{{"name": "lib", "main": "main.js", "bin": {{{binaries}}}}}"#);
        let project = Project::new(&[("lib/package.json", &manifest), ("lib/main.js", NODE_SERVER)]);
        for number in 0..500 {
            project.write(&format!("m{number}/a.js"), "require('../lib');");
        }
        let spellings = (0..500).map(|number| format!("require('./m{number}/../lib');\n")).join("");
        project.write("all.js", &spellings);
        for script in (0..500).map(|number| format!("m{number}/a.js")).chain(["all.js".into()]) {
            assert_eq!(project.read(&script).imports.server, Some(Reach::Always), "{script}");
        }
        let manifest = project.read("lib/main.js").manifest.unwrap();
        assert!(manifest.is_main_binary && manifest.binaries.len() == 16);
        assert_eq!(project.parses(), 503);
    }

    #[test]
    fn an_import_is_found_after_long_runs_of_blanks() {
        for start in [
            format!("import {{{}}} from 'x';\n", "\n".repeat(1_000_000)),
            format!("x ={}{}1;\n", " ".repeat(1_000_000), "/a/".repeat(300_000)),
        ] {
            let project = Project::new(&[("a.js", &(start + NODE_SERVER))]);
            assert_eq!(project.read("a.js").imports.server, Some(Reach::Always));
        }
    }

    #[test]
    fn too_many_lookups_leave_a_program_partly_unread() {
        let imports = |count: usize| (0..count).map(|number| format!("import m{number}\n")).join("");
        let project = Project::new(&[("few.py", &imports(50)), ("many.py", &imports(8000))]);
        for number in 0..100 {
            project.write(&format!("p{number}/README"), "");
            let folder = project.folder.path().join(format!("p{number}"));
            project
                .write(&format!("venv/lib/python3.12/site-packages/{number}.pth"), folder.to_str().unwrap());
        }
        assert!(!project.read("few.py").is_partly_unread);
        assert!(project.read("many.py").is_partly_unread);
    }
}
