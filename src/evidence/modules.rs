//! Follows an entry point's imports through the program's own modules, to learn which parts of an SDK it loads.
//! Nothing is run.
//!
//! An imported server SDK becomes a witness. An imported client, or a limit that cut the walk short, becomes a doubt.
//! A `Reach` says how surely an import runs: `InBranch`, `IfMain` (when its file is the program) or `Always`. A main
//! block is code that runs only when its file is the program. In this file `entry` is the entry point's file, and not
//! an entry of a config.

use std::collections::{HashMap, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::cache::FileFormat;
use super::imports::{self, MAX_IMPORTS, Module};
use super::lines::Dialect;
use super::node_path::RelativeImports;
use super::own_files::OwnFiles;
use super::python_path::{PythonTarget, SearchPath};
use super::statements::Import;
use crate::config::EntryScript;
use crate::model::{Imports, Reach, any_matches};

/// How many modules are searched for a server.
const FEW_MODULES: usize = 32;
/// How many are searched for doubts, once a dependency or an import suggests a server.
const MANY_MODULES: usize = 256;
/// How much source code is read for one program.
const MAX_BYTES: usize = 8 << 20;
/// The starts of aliased imports, such as `@/server`. Resolving them would take a bundler's or a compiler's config.
const ALIAS_PREFIXES: [&str; 3] = ["@/", "~/", "#"];

/// A program's language, with the means to find its own modules.
pub enum Language {
    Python(SearchPath),
    JavaScript(RelativeImports),
}

/// A source file as the cache keeps it.
#[derive(Default)]
struct ScannedFile {
    module: Module,
    bytes: usize,
    /// The kind of each of its imports, cached on first use. Matching the globs would take most of a walk's time.
    kinds: Vec<OnceLock<ImportKind>>,
}

impl ScannedFile {
    fn of(code: &str, dialect: Dialect) -> Self {
        let module = imports::scan(code, dialect);
        Self { kinds: vec![OnceLock::new(); module.imports.len()], bytes: code.len(), module }
    }
}

/// Which of the rules' lists an import is on.
#[derive(Clone, Copy)]
struct ImportKind {
    is_server: bool,
    is_stdio: bool,
    is_http: bool,
    is_client: bool,
}

impl ImportKind {
    fn of(import: &Import, rules: &EntryScript) -> Self {
        let specifier = &import.specifier;
        let is_server = any_matches(&rules.server_imports, specifier);
        let is_stdio = |specifier: &str| any_matches(&rules.stdio_imports, specifier);
        let takes_stdio = || import.names.iter().any(|name| is_stdio(&format!("{specifier}:{name}")));
        Self {
            is_server,
            // Any package may have a `server/stdio`, so only an SDK's counts.
            is_stdio: is_server && (is_stdio(specifier) || takes_stdio()),
            is_http: any_matches(&rules.http_imports, specifier),
            is_client: any_matches(&rules.client_imports, specifier),
        }
    }
}

/// An import of one of the program's own modules.
struct OwnImport {
    path: PathBuf,
    /// How surely it runs when the entry point does. With `None` the module can only raise doubts.
    reach: Option<Reach>,
    /// What the importer uses of the module.
    used_names: Vec<String>,
}

impl OwnImport {
    /// Whether the importer may want only a function or a constant from the module, and not its server.
    ///
    /// A module with a main block starts its server there. So this is true if the importer uses no name from that
    /// block's last statement, constants aside.
    fn may_only_borrow_from(&self, module: &Module) -> bool {
        let Some(main_words) = &module.main_words else { return false };
        !self.used_names.iter().any(|name| main_words.contains(name) && !is_constant(name))
    }
}

/// Whether an import takes nothing but constants, which start no server.
fn takes_only_constants(import: &Import) -> bool {
    let are_constants = |names: &[String]| !names.is_empty() && names.iter().all(|name| is_constant(name));
    are_constants(&import.names) || are_constants(&import.members)
}

/// Whether a name is written as constants are, such as `DATA_FOLDER`. A minifier's single letter is not.
fn is_constant(name: &str) -> bool {
    name.len() > 2 && !name.contains(char::is_lowercase)
}

/// A breadth-first walk over a program's own modules. A limit therefore leaves out only the farthest.
pub struct ImportWalk<'a, 'f> {
    entry: &'a Path,
    language: Language,
    files: &'a mut OwnFiles<'f>,
    module_limit: usize,
    scanned: HashMap<PathBuf, Arc<ScannedFile>>,
    scanned_bytes: usize,
    imports_left: usize,
    /// The surest `OwnImport::reach` with which each module has been visited.
    reached: HashMap<PathBuf, Option<Reach>>,
    pending: VecDeque<OwnImport>,
    found: Imports,
    /// How surely the entry point's own file imports a server SDK.
    server_in_entry: Option<Reach>,
    /// How surely the program imports a stdio transport.
    stdio: Option<Reach>,
}

impl<'a, 'f> ImportWalk<'a, 'f> {
    /// `entry` is a real path. `sdk` is the one that the program's package depends on.
    pub fn new(entry: &'a Path, language: Language, sdk: Option<&str>, files: &'a mut OwnFiles<'f>) -> Self {
        Self {
            entry,
            language,
            files,
            module_limit: if sdk.is_some() { MANY_MODULES } else { FEW_MODULES },
            scanned: HashMap::new(),
            scanned_bytes: 0,
            imports_left: MAX_IMPORTS,
            reached: HashMap::new(),
            pending: VecDeque::new(),
            found: Imports::default(),
            server_in_entry: None,
            stdio: None,
        }
    }

    /// Uses this Python code in place of the entry point's file, which is a Windows `.exe` stub.
    pub fn set_entry_code(&mut self, code: &str) {
        self.scanned.insert(self.entry.to_owned(), Arc::new(ScannedFile::of(code, Dialect::Python)));
    }

    /// Walks the modules, and returns which parts of an SDK they import.
    pub fn run(mut self) -> Imports {
        self.visit_module(self.entry, Some(Reach::Always));
        while let Some(import) = self.pending.pop_front() {
            let Some(file) = self.scan(&import.path) else { continue };
            let mut reach = import.reach;
            if import.may_only_borrow_from(&file.module) {
                reach = reach.min(Some(Reach::InBranch));
            }
            self.visit_module(&import.path, reach);
        }
        // A job that wants one constant imports the server's module just as the program that serves does.
        // Only the program that serves needs the stdio transport, which in JavaScript is a separate import.
        self.found.may_only_borrow = matches!(self.language, Language::JavaScript(_))
            && self.found.server > self.server_in_entry
            && self.stdio != Some(Reach::Always);
        self.found
    }

    /// Goes through the imports of a module that runs with `reach`. A module that was first met in a branch
    /// is gone through again if it turns out to be always imported.
    fn visit_module(&mut self, path: &Path, reach: Option<Reach>) {
        if self.reached.get(path).is_some_and(|known| *known >= reach) {
            return;
        }
        self.reached.insert(path.to_owned(), reach);
        let Some(file) = self.scan(path) else { return };
        let (imports, is_entry) = (&file.module.imports, path == self.entry);
        self.found.is_cut_short |= imports.len() > self.imports_left;
        for (import, kind) in imports.iter().zip(&file.kinds).take(self.imports_left) {
            let runs_with_module =
                import.reach == Reach::Always || (import.reach == Reach::IfMain && is_entry);
            let reach = if runs_with_module { reach } else { reach.min(Some(Reach::InBranch)) };
            if let Some((path, used_names)) = self.own_module(import, path) {
                let reach =
                    if takes_only_constants(import) { reach.min(Some(Reach::InBranch)) } else { reach };
                self.pending.push_back(OwnImport { path, reach, used_names });
            } else {
                let kind = *kind.get_or_init(|| ImportKind::of(import, self.files.rules));
                self.record(import, kind, path, reach);
            }
        }
        self.imports_left = self.imports_left.saturating_sub(imports.len());
        self.enqueue_package_of(path);
    }

    /// The file of the imported module, if it is the program's own, and the names that the importer uses of it.
    fn own_module(&mut self, import: &Import, importer: &Path) -> Option<(PathBuf, Vec<String>)> {
        if self.files.is_exhausted() {
            return None;
        }
        match &mut self.language {
            Language::JavaScript(relative_imports) => {
                let path = relative_imports.find(&import.specifier, importer, self.files)?;
                Some((path, [&import.names[..], &import.members].concat()))
            }
            Language::Python(search_path) => {
                let (module, name) = import.specifier.split_once(':')?;
                Some(match search_path.find_import(module, name, importer, self.files)? {
                    PythonTarget::Submodule(path) => (path, import.members.clone()),
                    PythonTarget::Module(path) => (path, import.names.clone()),
                })
            }
        }
    }

    /// Records the import of a module that is not the program's own.
    fn record(&mut self, import: &Import, kind: ImportKind, importer: &Path, reach: Option<Reach>) {
        if kind.is_server && reach.is_some() {
            self.found.server = self.found.server.max(reach);
            self.module_limit = MANY_MODULES;
            if importer == self.entry {
                self.server_in_entry = self.server_in_entry.max(reach);
            }
        }
        if kind.is_stdio {
            self.found.stdio_transport = true;
            self.stdio = self.stdio.max(reach);
        }
        self.found.http_transport |= kind.is_http;
        self.found.client |= kind.is_client;
        self.found.is_cut_short |= ALIAS_PREFIXES.iter().any(|prefix| import.specifier.starts_with(prefix));
    }

    /// Queues the `__init__.py` beside a Python module, which runs too. That file often imports the server for every
    /// job of the package alike, so it can only raise doubts.
    fn enqueue_package_of(&mut self, module: &Path) {
        if matches!(self.language, Language::Python(_))
            && let Some(folder) = module.parent()
            && let Some(package) = self.files.file_in(folder, "__init__.py")
        {
            self.pending.push_back(OwnImport { path: package, reach: None, used_names: Vec::new() });
        }
    }

    /// Returns a module's imports, or `None` beyond the limits. A file that cannot be read counts as empty, and sets
    /// `OwnFiles::is_partly_unread`.
    fn scan(&mut self, path: &Path) -> Option<Arc<ScannedFile>> {
        if let Some(known) = self.scanned.get(path) {
            return Some(known.clone());
        }
        if self.scanned.len() >= self.module_limit || self.scanned_bytes >= MAX_BYTES {
            self.found.is_cut_short = true;
            return None;
        }
        let dialect = match self.language {
            Language::Python(_) => Dialect::Python,
            Language::JavaScript(_) => Dialect::JavaScript,
        };
        let file = self
            .files
            .parse_text(path, FileFormat::Source(dialect), |code| Ok(ScannedFile::of(code, dialect)));
        let file = file.unwrap_or_default();
        self.scanned_bytes += file.bytes;
        self.scanned.insert(path.to_owned(), file.clone());
        Some(file)
    }
}
