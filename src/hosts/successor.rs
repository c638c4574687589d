//! What an entry's command may turn into: a program of its package, of its installation or built from its project.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bstr::{BString, ByteSlice};
use itertools::Itertools;

use super::entry::Entry;
use super::pattern::Pattern;
use super::signature::{Signature, compared_arguments, normal};
use crate::config::{BuilderRule, Rules};
use crate::files;
use crate::model::text::{self, as_path, as_word, flag_values, readable_path};
use crate::model::{Position, Process, Program};

#[derive(Debug)]
pub struct Successor {
    pub entry: Arc<Entry>,
    home: Home,
    args: Vec<Pattern>,
}

#[derive(Debug)]
enum Home {
    /// An npm package, or the one that holds its binary for this platform.
    Package(String),
    /// With the text of the start script.
    Installation(PathBuf, String),
    /// The folder that is built into, and the program's name.
    Build(PathBuf, String),
}

impl Successor {
    /// Reads files.
    pub fn of(signature: &Signature, rules: &Rules) -> Option<Self> {
        let (entry, launch) = (signature.entry.clone(), &signature.launch);
        if let Some(built) = rules.builders.iter().find_map(|builder| built_by(builder, signature)) {
            return Some(built);
        }
        let home = match launch.position {
            Position::Package => Home::Package(launch.name.clone()),
            Position::Binary | Position::Script => installation(signature)?,
            _ => return None,
        };
        Some(Self { entry, home, args: signature.args.clone() })
    }

    pub fn home_name(&self) -> OsString {
        match &self.home {
            Home::Package(package) => package.into(),
            Home::Installation(folder, _) | Home::Build(folder, _) => folder_name(folder),
        }
    }

    /// The folder that its process must run in or below.
    pub fn project_required(&self) -> Option<&PathBuf> {
        self.entry.project.as_ref().filter(|_| matches!(self.home, Home::Package(_)))
    }

    /// Whether the program lies where this one would, whatever its arguments.
    pub fn is_home_of(&self, program: &Program) -> bool {
        files_of(program).iter().any(|file| self.holds(file, program))
    }

    pub fn fits(&self, process: &Process) -> bool {
        let program = &process.program;
        let given: Vec<&BString> = compared_arguments(&program.launch).collect();
        let is_in_project = self
            .project_required()
            .is_none_or(|root| program.cwd.as_ref().is_some_and(|cwd| cwd.starts_with(root)));
        self.entry.applies_to(process.status.uid)
            && !program.in_container
            && !program.argv.retitled
            && is_in_project
            && given.len() == self.args.len()
            && self.args.iter().zip(given).all(|(wanted, given)| wanted.matches(given))
            && self.is_home_of(program)
    }

    /// With no arguments to tell a server from its neighbours, it must be the very file that the command starts.
    fn holds(&self, file: &Path, program: &Program) -> bool {
        let is_telling = |arg: &Pattern| {
            !arg.is_wild() && (!arg.spelled().starts_with(b"-") || arg.spelled().contains_str("mcp"))
        };
        let has_telling_argument = self.args.iter().any(is_telling);
        let file_name = readable_path(file.file_name().unwrap_or_default());
        match &self.home {
            Home::Package(package) => {
                let is_another_command =
                    program.source.manifest.as_ref().is_some_and(|manifest| !manifest.binaries.is_empty());
                let is_native_twin = program.launch.position == Position::Binary
                    && normal(package).contains(&normal(&file_name));
                (has_telling_argument || is_native_twin)
                    && !is_another_command
                    && packages_of(file).any(|own| own == package.as_bytes())
            }
            Home::Installation(folder, script) => {
                let is_inside =
                    file.strip_prefix(folder).is_ok_and(|below| !as_word(below).contains_str("venv/"));
                is_inside && (has_telling_argument || starts(script, &file_name))
            }
            Home::Build(folder, name) => {
                file.starts_with(folder) && normal(file_name.trim_end_matches(".dll")) == *name
            }
        }
    }
}

/// Has the `home_name` of every successor that `is_home_of` it.
pub fn home_names(program: &Program) -> Vec<OsString> {
    let mut names = Vec::new();
    for file in files_of(program) {
        names.extend(packages_of(&file).map(|package| as_path(package).into()));
        names.extend(file.ancestors().map(folder_name));
    }
    names
}

/// One spelling for all paths that are equal.
fn folder_name(folder: &Path) -> OsString {
    PathBuf::from_iter(folder).into()
}

/// The packages that a file may belong to.
fn packages_of(file: &Path) -> impl Iterator<Item = &[u8]> {
    let below = as_word(file).rsplit_once_str("node_modules/").map_or(&[][..], |(_, below)| below);
    let ends_a_name =
        |rest: &[u8]| ["/", "-linux-", "-darwin-"].iter().any(|next| rest.starts_with(next.as_bytes()));
    (0..below.len()).filter(move |&end| ends_a_name(&below[end..])).map(|end| &below[..end])
}

/// A script names its program on the line with `exec`. It may build a class path before that.
fn starts(script: &str, file_name: &str) -> bool {
    let mut lines = script.lines().map(str::trim).filter(|line| !line.starts_with('#'));
    lines.any(|line| {
        (line.starts_with("exec ") || file_name.ends_with(".jar"))
            && line.split([' ', '/', ':', '"', '\'', '=']).contains(&file_name)
    })
}

/// The program itself, or for a JVM its class path.
fn files_of(program: &Program) -> Vec<PathBuf> {
    let launch = &program.launch;
    let class_paths =
        ["-cp", "-classpath", "--class-path"].into_iter().flat_map(|flag| flag_values(&launch.options, flag));
    let jars = class_paths
        .flat_map(|paths| paths.split_str(":"))
        .filter_map(|jar| text::absolute(program.cwd.as_deref(), as_path(jar)));
    launch
        .is_located()
        .then(|| program.location())
        .flatten()
        .into_iter()
        .chain(program.source.path.clone())
        .chain(jars)
        .collect()
}

/// Only a folder that is named after the command is its own. A prefix such as /usr is not, and a venv holds others.
fn installation(signature: &Signature) -> Option<Home> {
    let launch = &signature.launch;
    let on_path = || {
        std::env::split_paths(&std::env::var_os("PATH")?)
            .map(|folder| folder.join(&launch.name))
            .find(|file| file.is_file())
    };
    let command = if launch.is_located() { signature.paths.last()?.path_for(b"")? } else { on_path()? };
    let script = files::read_text(&command, 1)
        .ok()
        .filter(|script| script.starts_with("#!") && script.contains("exec "))?;
    // Not before it is read, which must see whose links lead to it.
    let command = command.canonicalize().ok()?;
    let name = normal(&readable_path(command.file_stem()?));
    let folder = command
        .parent()
        .and_then(|folder| if folder.ends_with("bin") { folder.parent() } else { Some(folder) })?;
    let is_named = normal(&readable_path(folder.file_name()?))
        .strip_prefix(&name)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with(['-', '.']));
    let is_shared = ["pyvenv.cfg", "conda-meta"].iter().any(|sign| folder.join(sign).exists())
        || signature.entry.origin.home.as_ref().is_some_and(|home| home.starts_with(folder));
    (is_named && !is_shared).then(|| Home::Installation(folder.to_owned(), script))
}

/// The program's own arguments come after `--`.
fn built_by(builder: &BuilderRule, signature: &Signature) -> Option<Successor> {
    let entry = &signature.entry;
    let words: Vec<BString> =
        signature.words.iter().map(|word| entry.resolve(word, &|_| None).spelled()).collect();
    let mut parts = words.splitn(2, |word| word == "--");
    let [tool, verb, options @ ..] = parts.next()? else { return None };
    (as_path(tool).ends_with(&builder.program) && verb == "run").then_some(())?;
    let cwd = signature.dirs.first().cloned().or(entry.project.as_deref().map(Pattern::of_path));
    let given = flag_values(options, &builder.project_flag)
        .next()
        .map_or(cwd.clone(), |path| Pattern::from_spelled(path).below(cwd.as_ref()));
    let given = given?.path_for(b"")?.canonicalize().ok()?;
    let project = if given.is_dir() { &given } else { given.parent()? };
    let by_flag =
        builder.name_flag.as_ref().and_then(|flag| flag_values(options, flag).next()).map(text::readable);
    let by_file = given
        .extension()
        .is_some_and(|ending| as_word(ending).ends_with(b"proj"))
        .then(|| given.file_stem())
        .flatten();
    let name = by_flag.or(by_file.or(project.file_name()).map(readable_path))?;
    let args = parts.next().unwrap_or_default().iter().map(|arg| Pattern::from_spelled(arg)).collect();
    Some(Successor {
        entry: entry.clone(),
        home: Home::Build(project.join(&builder.output), normal(&name)),
        args,
    })
}
