//! Decides whether a live process is the one that an entry starts. Launchers rewrite the command line, so the entry
//! `npx notes` must also match `node /x/node_modules/.bin/notes`.
//!
//! A signature is an entry's command, parsed like a process's command line, with wildcards for the placeholders whose
//! values are not known. The result is a `Fit`. `Loose` only gives the entry's name to a server that is already
//! recognised. Any better fit makes the process a certain server.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::arguments::by_arguments;
use super::containers;
use super::fit::Fit;
use super::pattern::Pattern;
use super::signature::{Signature, key, normal};
use crate::config::Rules;
use crate::model::text::has;
use crate::model::{Platform, Process, Program, ProgramKind, paths};

/// How well the programs match, before their arguments are compared.
struct ProgramFit {
    fit: Fit,
    /// Whether a path matched, and not only a name. Such a match holds outside the entry's project too.
    is_placed: bool,
}

/// The weakest match of two programs.
const BY_NAME_ONLY: ProgramFit = ProgramFit { fit: Fit::Loose, is_placed: false };

/// Returns how well the entry matches the process, if at all. `host_cwd` is the working directory of the process's
/// host.
///
/// The entry is tried as it stands, and then with its placeholders filled from the variables of the process.
pub fn fit(signature: &Signature, process: &Process, host_cwd: Option<&Path>, rules: &Rules) -> Option<Fit> {
    if process.launch().kind == ProgramKind::Image
        && let Some(container) = process.container_as_init()
    {
        return containers::fit(signature, container, &process.program, rules);
    }
    if !signature.entry.applies_to(process.status.uid) {
        return None;
    }
    let as_it_stands = fit_once(signature, process, host_cwd, rules);
    if !signature.takes_variables {
        return as_it_stands;
    }
    let variables = |name: &str| match name {
        "PWD" => process.program.cwd.as_deref().map(Pattern::of_path),
        _ => process.variable(name).map(Pattern::literal),
    };
    let filled = signature.with_variables(&variables, rules);
    if as_it_stands == Some(Fit::Exact) {
        // The values may show that a wildcard has matched a word that chooses another job.
        let is_other_job = by_arguments(&filled, &process.program, rules) == Some(Fit::Loose);
        return Some(if is_other_job { Fit::Loose } else { Fit::Exact });
    }
    as_it_stands.max(fit_once(&filled, process, host_cwd, rules))
}

/// The places under which to index a signature, or none if it may match anywhere.
///
/// The signature matches only a process that has one of its `paths_compared` at or below one of these places.
pub fn places_required(signature: &Signature) -> Vec<PathBuf> {
    let places = if signature.launch.is_located() { &signature.paths } else { &signature.dirs };
    if signature.takes_variables
        || signature.launch.kind == ProgramKind::Image
        || places.iter().any(Pattern::is_wild)
    {
        return Vec::new();
    }
    // A match by name holds only inside the entry's project, unless a virtual environment's path confirms it.
    if places.is_empty() && venv_of(signature).is_none() {
        return Vec::from_iter(signature.entry.project.clone());
    }
    places.iter().filter_map(|place| place.path_for(b"")).collect()
}

/// Every path that `fit` compares with a signature's places.
pub fn paths_compared(process: &Process, host_cwd: Option<&Path>) -> Vec<PathBuf> {
    let program = &process.program;
    let files = [program.location(), program.source.path.clone(), process.exe.clone()];
    let folders = [program.project_or_folder(), program.cwd.clone(), host_cwd.map(Path::to_owned)];
    files.into_iter().chain(folders).flatten().collect()
}

/// Compares the program, the project and the arguments.
fn fit_once(signature: &Signature, process: &Process, host_cwd: Option<&Path>, rules: &Rules) -> Option<Fit> {
    let program = &process.program;
    let same_program = if signature.launch.is_located() {
        by_path(signature, process)?
    } else {
        by_name(signature, program, rules)?
    };
    if !same_program.is_placed
        && let Some(root) = &signature.entry.project
        && ![program.cwd.as_deref(), host_cwd].into_iter().flatten().any(|cwd| paths::is_within(cwd, root))
    {
        return None;
    }
    let fit = same_program.fit.min(by_arguments(signature, program, rules)?);
    // A path in a container is not the file that the config means.
    Some(if program.in_container { Fit::Loose } else { fit })
}

/// Compares the programs, for an entry that gives the path of its program.
fn by_path(signature: &Signature, process: &Process) -> Option<ProgramFit> {
    let Some(path) = signature.paths.first() else {
        // The entry's path is relative to an unknown folder, so only the words can be compared.
        let is_same_word =
            paths::comparable(&signature.launch.program) == paths::comparable(&process.launch().program);
        return is_same_word.then_some(BY_NAME_ONLY);
    };
    if !runs_file(process, &signature.paths) {
        return None;
    }
    if path.is_resolved() {
        return Some(ProgramFit { fit: Fit::Exact, is_placed: true });
    }
    has_literal_text(path, signature).then_some(BY_NAME_ONLY)
}

/// Whether the process runs a file at one of `paths`: the one on its command line, its script or its executable.
fn runs_file(process: &Process, paths: &[Pattern]) -> bool {
    let program = &process.program;
    let fits = |file: Option<&Path>| file.is_some_and(|file| any_fits(paths, file));
    (program.launch.is_located() && fits(program.location().as_deref()))
        || fits(program.source.path.as_deref())
        || (program.launch.kind == ProgramKind::Binary && fits(process.exe.as_deref()))
}

/// Compares the programs, for an entry that gives only the name of a binary, a package, a module or the like.
fn by_name(signature: &Signature, program: &Program, rules: &Rules) -> Option<ProgramFit> {
    let declared = &signature.launch;
    let actual = &program.launch;
    let is_other_package =
        declared.package.is_some() && actual.package.is_some() && declared.package != actual.package;
    if family(declared.kind) != family(actual.kind)
        || is_other_package
        || !runs_in_its_dir(signature, program)
    {
        return None;
    }
    let package = if declared.kind == ProgramKind::Module { None } else { package_run_by(program) };
    let is_named = [actual.name.as_str()]
        .into_iter()
        .chain(package)
        .chain(command_names(program).iter().map(String::as_str))
        .any(|name| signature.name.matches(normal(name).as_bytes()));
    if signature.name.is_wild() {
        return (is_named && has_literal_text(&signature.name, signature)).then_some(BY_NAME_ONLY);
    }
    if !is_named {
        // `npx @acme/notes` runs a binary called `notes`, and only a manifest would show its package.
        let may_have_lost_its_scope = declared.kind == ProgramKind::Package
            && actual.kind != ProgramKind::Package
            && program.source.manifest.is_none();
        return (may_have_lost_its_scope && key(&declared.name) == key(&actual.name)).then_some(BY_NAME_ONLY);
    }
    let is_placed = is_placed(signature, program);
    let is_vague = !is_placed && depends_on_its_folder(signature, program, rules);
    Some(ProgramFit { fit: if is_vague { Fit::Loose } else { Fit::Exact }, is_placed })
}

/// The names that the `bin` of a package.json gives to the program's script, on Windows only. A shim there runs the
/// script by its own path. On Unix the command line already shows the name, as that of a symbolic link.
pub fn command_names(program: &Program) -> &[String] {
    match &program.source.manifest {
        Some(manifest) if Platform::NATIVE.is_windows() && program.launch.kind == ProgramKind::Script => {
            &manifest.binaries
        }
        _ => &[],
    }
}

/// The name of the package, if this program is its main one.
fn package_run_by(program: &Program) -> Option<&str> {
    if let Some(manifest) = &program.source.manifest {
        return manifest.is_main_binary.then_some(manifest.package.as_str());
    }
    // If the script's file is gone, only its path shows the package. A script that exists and that no manifest offers
    // is just another file of the package.
    if program.launch.kind == ProgramKind::Script && program.source.path.is_none() {
        return program.launch.installed_package();
    }
    None
}

/// The kind as which a program is compared. A package turns into a binary or a script when it is run.
fn family(kind: ProgramKind) -> ProgramKind {
    if matches!(kind, ProgramKind::Script | ProgramKind::Package) { ProgramKind::Binary } else { kind }
}

/// Whether the program has some literal text, or an argument has no wildcard. An entry that is all placeholders would
/// match every process.
fn has_literal_text(program: &Pattern, signature: &Signature) -> bool {
    program.has_text() || signature.args.iter().any(|arg| !arg.is_wild())
}

fn any_fits(patterns: &[Pattern], path: &Path) -> bool {
    patterns.iter().any(|pattern| pattern.matches_path(path))
}

/// Whether the program runs in the folder that the entry gives, or from that folder's `.venv`. True if the entry
/// gives none.
fn runs_in_its_dir(signature: &Signature, program: &Program) -> bool {
    let venv =
        program.source.path.iter().flat_map(|path| path.ancestors()).find(|folder| folder.ends_with(".venv"));
    signature.dirs.is_empty()
        || program.project_or_folder().is_some_and(|folder| any_fits(&signature.dirs, &folder))
        || venv.and_then(Path::parent).is_some_and(|owner| any_fits(&signature.dirs, owner))
}

/// Whether a program with the right name is also tied to the entry by a folder: its working directory, or its
/// virtual environment.
fn is_placed(signature: &Signature, program: &Program) -> bool {
    let in_its_folder = match signature.dirs.first() {
        Some(dir) => dir.is_resolved(),
        None => {
            let both = signature.entry.project.as_ref().zip(program.cwd.as_ref());
            both.is_some_and(|(project, cwd)| paths::are_equal(project, cwd))
        }
    };
    in_its_folder
        || venv_of(signature).is_some_and(|venv| {
            program
                .argv
                .words
                .first()
                .is_some_and(|first| paths::comparable(first) == paths::comparable(venv.as_bytes()))
        })
}

/// The entry's command, if that lies in a Python virtual environment.
fn venv_of(signature: &Signature) -> Option<&String> {
    signature.words.first().filter(|word| paths::has_fragment(word.as_bytes(), "venv/"))
}

/// Whether the name means a different program in each folder, as with `npm start`, `python -m server` or `make`.
fn depends_on_its_folder(signature: &Signature, program: &Program, rules: &Rules) -> bool {
    let launch = &signature.launch;
    let words = &rules.words;
    if launch.name.split('.').all(|part| has(&words.entry_names, part) || part == "src") {
        return true;
    }
    match launch.kind {
        ProgramKind::Task => true,
        ProgramKind::Binary => {
            [&launch.name].into_iter().chain(&launch.through).any(|name| has(&words.folder_bound, name))
        }
        ProgramKind::Module => {
            program.source.path.as_ref().is_some_and(|path| !path.iter().contains(&"site-packages".as_ref()))
        }
        _ => false,
    }
}
