//! Finds the file of a Python module, if the module is the program's own.
//!
//! Other installed packages are not searched: what a library imports does not show that the program is a server.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use itertools::Itertools;

use super::cache::FileFormat;
use super::own_files::OwnFiles;
use crate::model::Platform;

/// How many folders are taken from the script's place and from PYTHONPATH.
const MAX_PROJECT_FOLDERS: usize = 32;
const IMPORTED_ENDINGS: [&str; 2] = [".py", "/__init__.py"];
/// As `IMPORTED_ENDINGS`, for `python -m`, which prefers a package's `__main__.py`.
const RUN_ENDINGS: [&str; 3] = [".py", "/__main__.py", "/__init__.py"];

/// The part of `sys.path` that holds a program's own modules. All paths are real ones.
#[derive(Default)]
pub struct SearchPath {
    /// Every module in these folders is the program's own.
    projects: Vec<PathBuf>,
    /// The `site-packages` folders of its environment.
    pub sites: Vec<PathBuf>,
    /// The one package in `sites` that is the program's own.
    own_package: String,
    /// Each module that has been looked for, by its name and, in a relative import, the folder that it starts in.
    found: HashMap<(Option<PathBuf>, String), Rc<ModulePlaces>>,
}

/// Where one module was found. A namespace package has folders and no file.
struct ModulePlaces {
    file: Option<PathBuf>,
    /// The folders that may hold its submodules.
    packages: Vec<PathBuf>,
}

/// What `from a import b` means.
pub enum PythonTarget {
    /// The file of the module a.b.
    Submodule(PathBuf),
    /// The file of the module a, since there is no a.b.
    Module(PathBuf),
}

impl SearchPath {
    /// Builds the search path from `projects` and from the environment in whose `bin/` the interpreter or stub
    /// `program` lies. `own_module` is the installed module that is run, or empty.
    pub fn new(projects: &[PathBuf], program: &Path, own_module: &str, files: &mut OwnFiles<'_>) -> Self {
        files.is_partly_unread |= projects.len() > MAX_PROJECT_FOLDERS;
        let sites = site_folders(program, files).unwrap_or_default();
        let mut projects = projects.iter().take(MAX_PROJECT_FOLDERS).cloned().collect_vec();
        for location in &sites {
            projects.extend(editable_projects(location, files));
        }
        Self {
            projects: projects.iter().filter_map(|folder| files.resolve(folder)).unique().collect(),
            sites,
            own_package: top_package(own_module).to_owned(),
            found: HashMap::new(),
        }
    }

    /// The file that `python -m module` runs.
    pub fn file_to_run(&self, module: &str, files: &mut OwnFiles<'_>) -> Option<PathBuf> {
        self.folders_for(module)
            .into_iter()
            .find_map(|folder| module_file(folder, module, &RUN_ENDINGS, files))
    }

    /// What `from module import name` means in the file `importer`. `name` is empty for `import module`.
    pub fn find_import(
        &mut self,
        module: &str,
        name: &str,
        importer: &Path,
        files: &mut OwnFiles<'_>,
    ) -> Option<PythonTarget> {
        let without_dots = module.trim_start_matches('.');
        let start = match module.len() - without_dots.len() {
            0 => None,
            dots => Some(importer.ancestors().nth(dots)?.to_owned()),
        };
        let places = self.places(start, without_dots, files);
        if !name.is_empty()
            && let Some(file) = places
                .packages
                .iter()
                .find_map(|package| module_file(package, name, &IMPORTED_ENDINGS, files))
        {
            return Some(PythonTarget::Submodule(file));
        }
        places.file.clone().map(PythonTarget::Module)
    }

    /// Looks a module up, only once. `start` is the folder in which a relative import starts.
    fn places(&mut self, start: Option<PathBuf>, module: &str, files: &mut OwnFiles<'_>) -> Rc<ModulePlaces> {
        let key = (start, module.to_owned());
        if let Some(known) = self.found.get(&key) {
            return known.clone();
        }
        let folders = match &key.0 {
            Some(start) => vec![start],
            None => self.folders_for(module),
        };
        // `from . import name` has no module but the importer's own package.
        let file_name = if module.is_empty() { "__init__" } else { module };
        let file = folders.iter().find_map(|folder| module_file(folder, file_name, &IMPORTED_ENDINGS, files));
        let packages = folders.iter().filter_map(|folder| files.resolve_in(folder, module.replace('.', "/")));
        let places = Rc::new(ModulePlaces { file, packages: packages.collect() });
        self.found.insert(key, places.clone());
        places
    }

    fn folders_for(&self, module: &str) -> Vec<&PathBuf> {
        let mut folders = self.projects.iter().collect_vec();
        if top_package(module) == self.own_package {
            folders.extend(&self.sites);
        }
        folders
    }
}

fn top_package(module: &str) -> &str {
    module.split('.').next().unwrap_or_default()
}

fn module_file(
    real_folder: &Path,
    module: &str,
    endings: &[&str],
    files: &mut OwnFiles<'_>,
) -> Option<PathBuf> {
    let stem = module.trim_start_matches('.').replace('.', "/");
    endings.iter().find_map(|extension| files.file_in(real_folder, format!("{stem}{extension}")))
}

/// The `site-packages` folders of the environment in whose `bin/` `program` lies.
fn site_folders(program: &Path, files: &mut OwnFiles<'_>) -> Option<Vec<PathBuf>> {
    if Platform::NATIVE.is_windows() {
        return windows_site_folders(program.parent()?, files);
    }
    let lib = files.resolve(&program.parent()?.parent()?.join("lib"))?;
    let mut sites = Vec::new();
    for version in files.names_in(&lib).iter().filter(|name| name.starts_with("python")) {
        for location in ["site-packages", "dist-packages"] {
            sites.extend(files.resolve_in(&lib, Path::new(version).join(location)));
        }
    }
    Some(sites.into_iter().unique().collect())
}

/// As `site_folders`, on Windows. `folder` is `Scripts`, or the top of an installation, where its python.exe lies.
fn windows_site_folders(folder: &Path, files: &mut OwnFiles<'_>) -> Option<Vec<PathBuf>> {
    let top = if folder.file_name()?.eq_ignore_ascii_case("scripts") { folder.parent()? } else { folder };
    // `pip install --user` leaves out the `Lib`.
    Some(
        ["Lib/site-packages", "site-packages"]
            .iter()
            .filter_map(|site| files.resolve(&top.join(site)))
            .collect(),
    )
}

/// The projects that `pip install -e` has added. Each is the first line of a `.pth` file.
fn editable_projects(real_site: &Path, files: &mut OwnFiles<'_>) -> Vec<PathBuf> {
    let mut projects = Vec::new();
    for name in files.names_in(real_site).iter().filter(|name| name.ends_with(".pth")) {
        let Some(path) = files.resolve_in(real_site, name) else { continue };
        let project = files.parse_text(&path, FileFormat::PathFile, |text| {
            Ok(text.lines().next().filter(|line| Path::new(line).is_absolute()).map(PathBuf::from))
        });
        projects.extend(project.as_deref().cloned().flatten());
    }
    projects
}
