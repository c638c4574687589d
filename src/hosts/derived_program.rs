//! The programs that an entry's command may turn into, whose command lines do not resemble the entry's.
//!
//! `npx pkg` may run a native binary from that package, a start script may `exec` a program of its installation,
//! and `cargo run` runs what it has built. Such a process is matched by where its files lie, and by its arguments.
//!
//! A match makes it a certain server. A `Signature` is an entry's command, parsed like a process's command line.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bstr::{BString, ByteSlice};
use itertools::Itertools;

use super::batch_file;
use super::entry::Entry;
use super::pattern::Pattern;
use super::signature::{Signature, compared_arguments, normal};
use crate::config::{BuilderRule, Rules};
use crate::files;
use crate::model::text::{self, as_path, as_word, flag_values, readable_path};
use crate::model::{Platform, Process, Program, ProgramKind, paths, windows_path};

/// The longest path that Linux opens, and so that a running program can have.
const LONGEST_PATH: usize = 4096;

/// The programs that an entry's command may turn into, and the arguments that they would have.
#[derive(Debug)]
pub struct DerivedProgram {
    pub entry: Arc<Entry>,
    home: Home,
    args: Vec<Pattern>,
}

/// Where the files of a `DerivedProgram` are. Each `folders` holds the paths of one folder: see `spellings`.
#[derive(Debug)]
enum Home {
    /// The name of an npm package. Its package for one platform, such as `NAME-linux-x64`, counts too.
    Package(String),
    /// The folder that a start script is installed in, and the script's text.
    Installation { folders: Vec<PathBuf>, script: String },
    /// The folder that a project is built into, and the program's name.
    Build { folders: Vec<PathBuf>, name: String },
}

impl DerivedProgram {
    /// Returns what an entry's command may turn into, if anything. Reads files.
    pub fn of(signature: &Signature, rules: &Rules) -> Option<Self> {
        let launch = &signature.launch;
        if let Some(built) = rules.builders.iter().find_map(|builder| built_by(builder, signature)) {
            return Some(built);
        }
        let home = match launch.kind {
            ProgramKind::Package => Home::Package(launch.name.clone()),
            ProgramKind::Binary | ProgramKind::Script => installation(signature)?,
            _ => return None,
        };
        Some(Self { entry: signature.entry.clone(), home, args: signature.args.clone() })
    }

    /// The keys under which `Declarations` indexes this value. `home_names` gives those to look up for a program.
    pub fn index_keys(&self) -> Vec<OsString> {
        match &self.home {
            Home::Package(package) => vec![package.into()],
            Home::Installation { folders, .. } | Home::Build { folders, .. } => {
                folders.iter().map(|folder| folder_name(folder)).collect()
            }
        }
    }

    /// The project in or below which a matching process must run. A package is the same in every project, whereas an
    /// installation or a build is already identified by its folder.
    pub fn project_required(&self) -> Option<&PathBuf> {
        match self.home {
            Home::Package(_) => self.entry.project.as_ref(),
            Home::Installation { .. } | Home::Build { .. } => None,
        }
    }

    /// Whether the program lies in this value's `Home`, whatever its arguments.
    pub fn is_home_of(&self, program: &Program) -> bool {
        files_of(program).iter().any(|file| self.holds(file, program))
    }

    /// Whether the entry's command has turned into this process.
    pub fn fits(&self, process: &Process) -> bool {
        let program = &process.program;
        let given: Vec<&BString> = compared_arguments(&program.launch).collect();
        let is_in_project = self
            .project_required()
            .is_none_or(|root| program.cwd.as_ref().is_some_and(|cwd| paths::is_within(cwd, root)));
        self.entry.applies_to(process.status.uid)
            && !program.in_container
            && !program.argv.retitled
            && is_in_project
            && given.len() == self.args.len()
            && self.args.iter().zip(given).all(|(wanted, given)| wanted.matches(given))
            && self.is_home_of(program)
    }

    /// Whether `file`, which is one of the program's files, belongs to this value's `Home`.
    ///
    /// A package or an installation may hold other programs too. So unless the entry has a distinctive argument, `file`
    /// must be the one that the command starts. A distinctive argument has no wildcard, and is either no flag or
    /// mentions `mcp`.
    fn holds(&self, file: &Path, program: &Program) -> bool {
        let is_distinctive = |arg: &Pattern| {
            !arg.is_wild() && (!arg.spelled().starts_with(b"-") || arg.spelled().contains_str("mcp"))
        };
        let has_distinctive_argument = self.args.iter().any(is_distinctive);
        let file = paths::key(file);
        let file_name = readable_path(file.file_name().unwrap_or_default());
        let file_name = paths::without_program_extension(&file_name);
        match &self.home {
            Home::Package(package) => {
                // A script in the package's `bin` is a command of its own. `matching` handles the main one.
                let is_another_command =
                    program.source.manifest.as_ref().is_some_and(|manifest| !manifest.binaries.is_empty());
                let is_native_binary = program.launch.kind == ProgramKind::Binary
                    && normal(package).contains(&normal(file_name));
                (has_distinctive_argument || is_native_binary)
                    && !is_another_command
                    && packages_of(&file).any(|name| *name == *paths::comparable(package.as_bytes()))
            }
            Home::Installation { folders, script } => {
                let mut paths_below =
                    folders.iter().filter_map(|folder| file.strip_prefix(paths::key(folder)).ok());
                let is_inside = paths_below.any(|below| !as_word(below).contains_str("venv/"));
                is_inside && (has_distinctive_argument || starts(script, file_name))
            }
            Home::Build { folders, name } => {
                folders.iter().any(|folder| file.starts_with(paths::key(folder)))
                    && normal(file_name.trim_end_matches(".dll")) == *name
            }
        }
    }
}

/// The index keys to look up for a program: the npm packages and all the folders that its files are in.
/// If `DerivedProgram::is_home_of` holds for the program, one of these is among that value's `index_keys`.
pub fn home_names(program: &Program) -> Vec<OsString> {
    let mut names = Vec::new();
    for file in files_of(program) {
        let file = paths::key(&file);
        names.extend(packages_of(&file).map(|package| as_path(package).into()));
        names.extend(file.ancestors().map(folder_name));
    }
    names
}

/// The folder's path without doubled or trailing slashes, so that equal paths are equal keys.
fn folder_name(folder: &Path) -> OsString {
    PathBuf::from_iter(paths::key(folder).iter()).into()
}

/// The npm packages that a file may belong to. One in `node_modules/tool-linux-x64/` may be the binary of `tool`.
fn packages_of(file: &Path) -> impl Iterator<Item = &[u8]> {
    let below = as_word(file).rsplit_once_str("node_modules/").map_or(&[][..], |(_, below)| below);
    let ends_a_name = |rest: &[u8]| {
        ["/", "-linux-", "-darwin-", "-win32-", "-windows-"]
            .iter()
            .any(|next| rest.starts_with(next.as_bytes()))
    };
    (0..below.len()).filter(move |&length| ends_a_name(&below[length..])).map(|length| &below[..length])
}

/// Whether the start script runs this file. Such a script names its program on the line with `exec`, and may build
/// a class path before that. A batch file names it on the line that passes its arguments on.
fn starts(script: &str, file_name: &str) -> bool {
    if Platform::NATIVE.is_windows() {
        return script.lines().any(|line| {
            let line = windows_path::folded(line).replace("%~dp0", "/");
            let mut names =
                line.split([' ', '/', ';', '"', '=']).map(windows_path::without_program_extension);
            (line.contains(batch_file::ALL_ARGUMENTS) || file_name.ends_with(".jar"))
                && names.contains(&file_name)
        });
    }
    let mut lines = script.lines().map(str::trim).filter(|line| !line.starts_with('#'));
    lines.any(|line| {
        (line.starts_with("exec ") || file_name.ends_with(".jar"))
            && line.split([' ', '/', ':', '"', '\'', '=']).contains(&file_name)
    })
}

/// The program's file, and for a JVM those on its class path. Only `source.path` has its links followed.
fn files_of(program: &Program) -> Vec<PathBuf> {
    let launch = &program.launch;
    let mut files = Vec::new();
    if launch.is_located() {
        files.extend(program.location());
    }
    files.extend(program.source.path.clone());
    for flag in ["-cp", "-classpath", "--class-path"] {
        let jars = flag_values(&launch.options, flag).flat_map(|list| list.split_str(paths::LIST_SEPARATOR));
        files.extend(jars.filter_map(|jar| text::absolute(program.cwd.as_deref(), as_path(jar))));
    }
    files.retain(|file| file.as_os_str().len() <= LONGEST_PATH);
    files
}

/// The ways in which a command line may spell `real_folder`: as it is, and through the links in `given`.
///
/// A start script or a build tool passes on either the path that it was given or the real one.
/// On macOS they differ for everything under /tmp and /var.
fn spellings(real_folder: &Path, given: &Path) -> Vec<PathBuf> {
    let as_given =
        given.ancestors().find(|folder| folder.canonicalize().is_ok_and(|real| real == real_folder));
    [real_folder].into_iter().chain(as_given).unique().map(Path::to_owned).collect()
}

/// Returns the installation of the entry's command, if that is a start script in a folder of its own. The installation
/// of `/opt/rig-1.2/bin/rig` is `/opt/rig-1.2`, and `/usr/bin/rig` has none.
fn installation(signature: &Signature) -> Option<Home> {
    let launch = &signature.launch;
    // The first path has its links unresolved, so that `read_text` can check who owns each link.
    let command = if launch.is_located() {
        signature.paths.first()?.path_for(b"")?
    } else {
        files::find_on_path(&launch.name, Path::is_file)?
    };
    let script = files::read_text(&command, 1).ok()?;
    let is_start_script = match Platform::NATIVE {
        Platform::Unix => script.starts_with("#!") && script.contains("exec "),
        Platform::Windows => {
            windows_path::is_shell_script(&readable_path(&command))
                && script.contains(batch_file::ALL_ARGUMENTS)
        }
    };
    if !is_start_script {
        return None;
    }
    let real_command = command.canonicalize().ok()?;
    let mut folder = real_command.parent()?;
    if folder.ends_with("bin") {
        folder = folder.parent()?;
    }
    if !is_named_after(folder, &real_command) || holds_other_programs(folder, &signature.entry) {
        return None;
    }
    Some(Home::Installation { folders: spellings(folder, &command), script })
}

/// Whether the folder is named after the command, as `rig` and `rig-1.2` are for `rig`. This rules out a shared prefix
/// such as /usr.
fn is_named_after(folder: &Path, command: &Path) -> bool {
    let (Some(folder), Some(command)) = (folder.file_name(), command.file_stem()) else { return false };
    normal(&readable_path(folder))
        .strip_prefix(&normal(&readable_path(command)))
        .is_some_and(|rest| rest.is_empty() || rest.starts_with(['-', '.']))
}

/// Whether the folder is a Python environment, or holds the user's home.
fn holds_other_programs(real_folder: &Path, entry: &Entry) -> bool {
    let holds = |home: &PathBuf| {
        paths::is_within(home, real_folder)
            || home.canonicalize().is_ok_and(|real| real.starts_with(real_folder))
    };
    ["pyvenv.cfg", "conda-meta"].iter().any(|sign| real_folder.join(sign).exists())
        || entry.origin.home.as_ref().is_some_and(holds)
}

/// Returns the program that a command such as `cargo run OPTIONS -- ARGUMENTS` builds.
fn built_by(builder: &BuilderRule, signature: &Signature) -> Option<DerivedProgram> {
    let entry = &signature.entry;
    let words: Vec<BString> =
        signature.words.iter().map(|word| entry.resolve(word, &|_| None).spelled()).collect();
    let mut halves = words.splitn(2, |word| word == "--");
    let [tool, verb, options @ ..] = halves.next()? else { return None };
    if !paths::names_program(tool, &builder.program) || verb != "run" {
        return None;
    }
    let given = project_path(builder, options, signature)?;
    let real = given.canonicalize().ok()?;
    let project = if real.is_dir() { &real } else { real.parent()? };
    let name = match builder.name_flag.as_ref().and_then(|flag| flag_values(options, flag).next()) {
        Some(name) => text::readable(name),
        None if real.extension().is_some_and(|extension| as_word(extension).ends_with(b"proj")) => {
            readable_path(real.file_stem()?)
        }
        None => readable_path(project.file_name()?),
    };
    let folders = spellings(project, &given).iter().map(|project| project.join(&builder.output)).collect();
    let args = halves.next().unwrap_or_default().iter().map(|arg| Pattern::from_spelled(arg)).collect();
    Some(DerivedProgram { entry: entry.clone(), home: Home::Build { folders, name: normal(&name) }, args })
}

/// The folder or the project file that the build tool is told to run, as the entry spells it.
fn project_path(builder: &BuilderRule, options: &[BString], signature: &Signature) -> Option<PathBuf> {
    let cwd = signature.dirs.first().cloned().or(signature.entry.project.as_deref().map(Pattern::of_path));
    let path = match flag_values(options, &builder.project_flag).next() {
        Some(path) => Pattern::from_spelled(path).below(cwd.as_ref()),
        None => cwd,
    };
    path?.path_for(b"")
}
