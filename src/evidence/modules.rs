//! Follows an entry point's imports through modules of its own. Nothing is run.

use std::collections::{HashMap, VecDeque};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::imports::{self, Import, Module};
use super::lines::Dialect;
use super::own_files::OwnFiles;
use crate::config::EntryScript;
use crate::model::{Imports, Reach, any_matches};

/// A server is looked for in a few modules. Once something speaks for one, doubts are looked for in many.
const FEW_MODULES: usize = 32;
const MANY_MODULES: usize = 256;
const MAX_BYTES: usize = 8 << 20;
const MAX_IMPORTS: usize = 8192;
const SCRIPT_ENDINGS: [&str; 6] = ["js", "ts", "mjs", "mts", "cjs", "tsx"];
const PYTHON_ENDINGS: [&str; 2] = [".py", "/__init__.py"];
/// Only a bundler's or a compiler's config tells what these stand for.
const ALIAS_PREFIXES: [&str; 3] = ["@/", "~/", "#"];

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

pub struct ImportWalk<'a, 'f> {
    search_path: &'a SearchPath,
    files: &'a mut OwnFiles<'f>,
    rules: &'a EntryScript,
    dialect: Dialect,
    modules: HashMap<PathBuf, Rc<Module>>,
    /// How surely each module runs on the entry point's behalf. With `None` it can only raise doubts.
    reached: HashMap<PathBuf, Option<Reach>>,
    pending: VecDeque<PathBuf>,
    bytes: usize,
    is_built_on_sdk: bool,
    found: Imports,
}

impl<'a, 'f> ImportWalk<'a, 'f> {
    pub fn new(
        dialect: Dialect,
        search_path: &'a SearchPath,
        files: &'a mut OwnFiles<'f>,
        rules: &'a EntryScript,
    ) -> Self {
        let (modules, reached, pending, found) = Default::default();
        Self {
            search_path,
            files,
            rules,
            dialect,
            modules,
            reached,
            pending,
            bytes: 0,
            is_built_on_sdk: false,
            found,
        }
    }

    /// Nearer modules come first, so a bound leaves out only the farthest.
    pub fn follow(mut self, entry: &Path, is_built_on_sdk: bool) -> Imports {
        self.is_built_on_sdk = is_built_on_sdk;
        self.enqueue(entry.to_owned(), Some(Reach::Always));
        let mut imports_left = MAX_IMPORTS;
        while let Some(path) = self.pending.pop_front() {
            let Some(module) = self.module(&path) else { continue };
            self.found.is_cut_short |= module.imports.len() > imports_left;
            for import in module.imports.iter().take(imports_left) {
                let runs = import.reach == Reach::Always || (import.reach == Reach::IfMain && path == entry);
                let reach = self.reached[&path].min(Some(if runs { Reach::Always } else { Reach::InBranch }));
                self.take_in(import, &path, reach);
            }
            imports_left = imports_left.saturating_sub(module.imports.len());
            // A package's __init__.py runs too. It often imports the server, for every job of the package alike.
            if let Some(package) = self.files.file(&path.with_file_name("__init__.py")) {
                self.enqueue(package, None);
            }
        }
        self.found
    }

    fn take_in(&mut self, import: &Import, importer: &Path, reach: Option<Reach>) {
        let (own, name) = match import.specifier.split_once(':').filter(|_| self.dialect == Dialect::Python) {
            Some((module, name)) => self.python_module(module, name, importer),
            None => (self.script_file(&import.specifier, importer), ""),
        };
        let Some(own) = own else { return self.note(&import.specifier, reach) };
        // A module that starts its server only as a program may just be lending a function.
        let is_lent = |module: Rc<Module>| {
            module.main_uses.as_ref().is_some_and(|used| !used.iter().any(|word| word == name))
        };
        let is_borrowed = !name.is_empty() && self.module(&own).is_some_and(is_lent);
        let is_only_named =
            import.is_namespace && self.module(&own).is_some_and(|module| module.main_uses.is_some());
        self.enqueue(
            own,
            if is_borrowed || is_only_named { reach.min(Some(Reach::InBranch)) } else { reach },
        );
    }

    fn note(&mut self, specifier: &str, reach: Option<Reach>) {
        let (found, rules) = (&mut self.found, self.rules);
        let is_among = |globs: &[crate::model::Glob]| specifier.len() < 512 && any_matches(globs, specifier);
        found.server = found.server.max(reach.filter(|_| is_among(&rules.server_imports)));
        found.stdio_transport |= is_among(&rules.stdio_imports);
        found.http_transport |= is_among(&rules.http_imports);
        found.client |= is_among(&rules.client_imports);
        found.is_cut_short |= ALIAS_PREFIXES.iter().any(|prefix| specifier.starts_with(prefix));
    }

    /// A module that was met in a branch is gone through again if it turns out to be always imported.
    fn enqueue(&mut self, path: PathBuf, reach: Option<Reach>) {
        if self.reached.get(&path).is_none_or(|known| *known < reach) {
            self.reached.insert(path.clone(), reach);
            self.pending.push_back(path);
        }
    }

    fn module(&mut self, path: &Path) -> Option<Rc<Module>> {
        if !self.modules.contains_key(path) {
            let limit =
                if self.is_built_on_sdk || self.found.server.is_some() { MANY_MODULES } else { FEW_MODULES };
            if self.modules.len() >= limit || self.bytes >= MAX_BYTES {
                self.found.is_cut_short = true;
                return None;
            }
            let code = self.files.text(path).unwrap_or_default();
            self.bytes += code.len();
            self.modules.insert(path.to_owned(), Rc::new(imports::scan(&code, self.dialect)));
        }
        self.modules.get(path).cloned()
    }

    /// `from a import b` means the module a.b if there is one, and otherwise the name b in a.
    fn python_module<'n>(
        &mut self,
        module: &str,
        name: &'n str,
        importer: &Path,
    ) -> (Option<PathBuf>, &'n str) {
        let bare = module.trim_start_matches('.');
        let mut find = |wanted: &str| match module.len() - bare.len() {
            0 => self.search_path.find(wanted, &PYTHON_ENDINGS, self.files),
            dots => python_file(importer.ancestors().nth(dots)?, wanted, &PYTHON_ENDINGS, self.files),
        };
        let submodule =
            if name.is_empty() { None } else { find(format!("{bare}.{name}").trim_start_matches('.')) };
        if submodule.is_some() {
            (submodule, "")
        } else {
            (find(if bare.is_empty() { "__init__" } else { bare }), name)
        }
    }

    /// TypeScript imports `./a.js` and means `./a.ts`.
    fn script_file(&mut self, specifier: &str, importer: &Path) -> Option<PathBuf> {
        let path = importer.parent().filter(|_| specifier.starts_with('.'))?.join(specifier);
        if path.extension().is_some_and(|given| SCRIPT_ENDINGS.iter().any(|ending| given == *ending)) {
            return [path.clone(), path.with_extension("ts"), path.with_extension("mts")]
                .iter()
                .find_map(|file| self.files.file(file));
        }
        let manifest = self.files.json(&path.join("package.json")).unwrap_or_default();
        let main = manifest["main"].as_str().map(|main| path.join(main));
        let stems = [path.clone(), path.join("index")];
        let files =
            stems.iter().flat_map(|stem| SCRIPT_ENDINGS.map(|ending| stem.with_added_extension(ending)));
        main.into_iter().chain(files).find_map(|file| self.files.file(&file))
    }
}

fn python_file(folder: &Path, module: &str, endings: &[&str], files: &mut OwnFiles<'_>) -> Option<PathBuf> {
    let stem = module.replace('.', "/");
    endings.iter().find_map(|ending| files.file(&folder.join(format!("{stem}{ending}"))))
}
