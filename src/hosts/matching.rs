//! Matches an entry's signature to one live process, through whatever their launchers rewrote.
//!
//! An entry may *name* a server that is already recognised on looser evidence than it needs to
//! *make* a server of an unknown program.

use std::path::{Path, PathBuf};

use bstr::{BString, ByteSlice};
use itertools::Itertools;

use super::pattern::{Pattern, Piece};
use super::retold;
use super::signature::{Signature, compared_arguments, key, normal};
use crate::config::Rules;
use crate::model::text::{as_word, has};
use crate::model::{Container, Position, Process, Program};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    /// Enough to name a server.
    Loose,
    /// Its title may have hidden arguments that differ.
    ByTitle,
    Exact,
}

struct ProgramFit {
    fit: Fit,
    /// The match rests on the very file or folder, and so holds outside the entry's project too.
    is_placed: bool,
}

const BY_NAME_ONLY: ProgramFit = ProgramFit { fit: Fit::Loose, is_placed: false };

/// Tries the entry as it stands, and then with the variables that the process itself has.
pub fn fit(signature: &Signature, process: &Process, host_cwd: Option<&Path>, rules: &Rules) -> Option<Fit> {
    if let Some(container) = process.own_container().filter(|_| process.launch().position == Position::Image)
    {
        return fit_container(signature, container, &process.program, rules);
    }
    signature.entry.applies_to(process.status.uid).then_some(())?;
    let as_it_stands = fit_once(signature, process, host_cwd, rules);
    if as_it_stands == Some(Fit::Exact) || !signature.takes_variables {
        return as_it_stands;
    }
    let variables = |name: &str| match name {
        "PWD" => process.program.cwd.as_deref().map(Pattern::of_path),
        _ => process.variable(name).map(Pattern::literal),
    };
    as_it_stands.max(fit_once(&signature.with_variables(&variables, rules), process, host_cwd, rules))
}

/// The entry of a user who cannot have started it may still give a name to spare.
fn fit_container(
    signature: &Signature,
    container: &Container,
    program: &Program,
    rules: &Rules,
) -> Option<Fit> {
    let is_same_image = signature.launch.position == Position::Image
        && !signature.name.is_wild()
        && signature.name.matches(normal(&program.launch.name).as_bytes());
    is_same_image.then_some(())?;
    let fit = match &container.retold {
        Some(own) if !retold::has_all_of(signature, &program.launch, own) => return None,
        Some(own) if retold::has_no_more_than(signature, &program.launch, own) => Fit::Exact,
        Some(_) => Fit::Loose,
        None => by_arguments(signature, program, rules)?,
    };
    let mut users = container.guests.iter().chain([&container.engine.owner]);
    let is_users = users.any(|user| signature.entry.applies_to(*user));
    Some(if is_users && retold::is_in_its_project(signature, container) { fit } else { Fit::Loose })
}

/// It fits only a process that has one of its `paths_compared` at or below one of these. Empty if it may fit anywhere.
pub fn places_required(signature: &Signature) -> Vec<PathBuf> {
    let own = if signature.launch.is_located() { &signature.paths } else { &signature.dirs };
    if signature.takes_variables
        || signature.launch.position == Position::Image
        || own.iter().any(Pattern::is_wild)
    {
        return Vec::new();
    }
    if own.is_empty() && venv_of(signature).is_none() {
        return Vec::from_iter(signature.entry.project.clone());
    }
    own.iter().filter_map(|place| place.path_for(b"")).collect()
}

/// Every path that `fit` compares with a signature's places.
pub fn paths_compared(process: &Process, host_cwd: Option<&Path>) -> Vec<PathBuf> {
    let program = &process.program;
    let files = [program.location(), program.source.path.clone(), process.exe.clone()];
    let folders = [program.folder(), program.cwd.clone(), host_cwd.map(Path::to_owned)];
    files.into_iter().chain(folders).flatten().collect()
}

fn fit_once(signature: &Signature, process: &Process, host_cwd: Option<&Path>, rules: &Rules) -> Option<Fit> {
    let program = &process.program;
    let same_program = if signature.launch.is_located() {
        by_path(signature, process)?
    } else {
        by_name(signature, program, rules)?
    };
    if let Some(root) = signature.entry.project.as_ref().filter(|_| !same_program.is_placed) {
        [program.cwd.as_deref(), host_cwd].into_iter().flatten().find(|cwd| cwd.starts_with(root))?;
    }
    let fit = same_program.fit.min(by_arguments(signature, program, rules)?);
    // A path in a container is not the file that the config means.
    Some(if program.in_container { Fit::Loose } else { fit })
}

fn by_path(signature: &Signature, process: &Process) -> Option<ProgramFit> {
    let (program, launch) = (&process.program, process.launch());
    let Some(path) = signature.paths.first() else {
        return (signature.launch.program == launch.program).then_some(BY_NAME_ONLY);
    };
    let given = program.location().filter(|_| launch.is_located());
    let exe = process.exe.as_ref().filter(|_| launch.position == Position::Binary);
    given.iter().chain(&program.source.path).chain(exe).find(|file| any_fits(&signature.paths, file))?;
    if path.is_resolved() {
        return Some(ProgramFit { fit: Fit::Exact, is_placed: true });
    }
    says_something(path, signature).then_some(BY_NAME_ONLY)
}

fn by_name(signature: &Signature, program: &Program, rules: &Rules) -> Option<ProgramFit> {
    let (mine, theirs, source) = (&signature.launch, &program.launch, &program.source);
    let is_other_package =
        mine.package.is_some() && theirs.package.is_some() && mine.package != theirs.package;
    if family(mine.position) != family(theirs.position)
        || is_other_package
        || !runs_in_its_dir(signature, program)
    {
        return None;
    }
    let package = match &source.manifest {
        _ if mine.position == Position::Module => None,
        Some(manifest) => manifest.is_main_binary.then_some(manifest.package.as_str()),
        // With its files gone, only its path tells. Otherwise it is just one more file of that package.
        None => theirs
            .installed_package()
            .filter(|_| theirs.position == Position::Script && source.path.is_none()),
    };
    let is_named = [theirs.name.as_str()]
        .into_iter()
        .chain(package)
        .any(|name| signature.name.matches(normal(name).as_bytes()));
    if signature.name.is_wild() {
        return (is_named && says_something(&signature.name, signature)).then_some(BY_NAME_ONLY);
    }
    if !is_named {
        let may_have_lost_its_scope = mine.position == Position::Package
            && theirs.position != Position::Package
            && source.manifest.is_none();
        return (may_have_lost_its_scope && key(&mine.name) == key(&theirs.name)).then_some(BY_NAME_ONLY);
    }
    let is_placed = is_placed(signature, program);
    let is_vague = !is_placed && depends_on_its_folder(signature, program, rules);
    Some(ProgramFit { fit: if is_vague { Fit::Loose } else { Fit::Exact }, is_placed })
}

/// A package turns into a binary or a script when it is run.
fn family(position: Position) -> Position {
    if matches!(position, Position::Script | Position::Package) { Position::Binary } else { position }
}

/// An entry that is all placeholders would fit every process.
fn says_something(program: &Pattern, signature: &Signature) -> bool {
    program.has_text() || signature.args.iter().any(|arg| !arg.is_wild())
}

fn any_fits(patterns: &[Pattern], path: &Path) -> bool {
    patterns.iter().any(|pattern| pattern.matches(as_word(path)))
}

fn runs_in_its_dir(signature: &Signature, program: &Program) -> bool {
    let venv =
        program.source.path.iter().flat_map(|path| path.ancestors()).find(|folder| folder.ends_with(".venv"));
    signature.dirs.is_empty()
        || program.folder().is_some_and(|folder| any_fits(&signature.dirs, &folder))
        || venv.and_then(Path::parent).is_some_and(|owner| any_fits(&signature.dirs, owner))
}

fn is_placed(signature: &Signature, program: &Program) -> bool {
    let in_its_folder = match signature.dirs.first() {
        Some(dir) => dir.is_resolved(),
        None => signature.entry.project.is_some() && signature.entry.project == program.cwd,
    };
    in_its_folder
        || venv_of(signature)
            .is_some_and(|venv| program.argv.words.first().is_some_and(|first| first == venv))
}

fn venv_of(signature: &Signature) -> Option<&String> {
    signature.words.first().filter(|word| word.contains("venv/"))
}

/// A task, a local module or a build tool is another program in every folder.
fn depends_on_its_folder(signature: &Signature, program: &Program, rules: &Rules) -> bool {
    let (launch, words) = (&signature.launch, &rules.words);
    if launch.name.split('.').all(|part| has(&words.entry_names, part) || part == "src") {
        return true;
    }
    match launch.position {
        Position::Task => true,
        Position::Binary => {
            [&launch.name].into_iter().chain(&launch.through).any(|name| has(&words.folder_bound, name))
        }
        Position::Module => {
            program.source.path.as_ref().is_some_and(|path| !path.iter().contains(&"site-packages".as_ref()))
        }
        _ => false,
    }
}

fn by_arguments(signature: &Signature, program: &Program, rules: &Rules) -> Option<Fit> {
    let (wanted, given) = (&signature.args, compared_arguments(&program.launch).collect_vec());
    if wanted.len() == given.len()
        && wanted.iter().zip(&given).all(|(wanted, given)| same_argument(wanted, given))
    {
        // A placeholder where a tool takes its command, or a program its subcommand, would fit any use of it.
        let is_any_command = has(&rules.words.ordinary_tools, &program.launch.name)
            && wanted.last().is_some_and(Pattern::is_wild);
        let subcommand = signature.launch.args.first().filter(|first| first.chars().all(char::is_alphabetic));
        let is_other_subcommand =
            subcommand.zip(given.first()).is_some_and(|(own, given)| !own.eq_ignore_ascii_case(given));
        return Some(if is_any_command || is_other_subcommand { Fit::Loose } else { Fit::Exact });
    }
    let wanted = Pattern::from_spelled(&bstr::join(" ", wanted.iter().map(Pattern::spelled)));
    let given = bstr::join(" ", given);
    if !program.argv.retitled {
        // One placeholder can expand to several arguments.
        return (wanted.is_wild() && wanted.matches(&given)).then_some(Fit::Loose);
    }
    if wanted.matches(&given) || unmasked(&given).matches(&wanted.spelled()) {
        return Some(Fit::ByTitle);
    }
    // A server's own title may drop every argument.
    (given.is_empty() && program.launch.waits.is_none()).then_some(Fit::Loose)
}

/// npm's title masks what looks secret.
fn unmasked(title: &[u8]) -> Pattern {
    let shown = title.split_str("***").map(|text| Piece::Text(Pattern::literal(text).spelled()));
    Itertools::intersperse(shown, Piece::Anything).collect()
}

/// A parser keeps a number's value and not its spelling, and hosts differ on `true` and `True`.
fn same_argument(wanted: &Pattern, given: &BString) -> bool {
    let decimal = |word: &BString| {
        word.to_str().ok().filter(|text| text.contains('.') && text.len() < 16)?.parse::<f64>().ok()
    };
    let spelled = wanted.spelled();
    wanted.matches(given)
        || decimal(&spelled).is_some_and(|number| Some(number) == decimal(given))
        || (has(&["true", "false"], &spelled) && spelled.eq_ignore_ascii_case(given))
}
