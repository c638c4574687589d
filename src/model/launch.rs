//! What a command line runs, behind all of its launchers and interpreters. `argv/` works it out.

use bstr::{BString, ByteSlice};
use serde::Deserialize;

use super::platform::Platform;
use super::text::has;
use super::windows_path;

const SCRIPT_EXTENSIONS: &str = "js mjs cjs ts mts cts tsx py pyz rb php pl sh bash jar dll go csproj";

/// Whether a file with this extension is run by an interpreter.
pub fn is_script_extension(extension: &str) -> bool {
    SCRIPT_EXTENSIONS.split(' ').any(|known| known == extension)
}

/// What kind of thing the program is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ProgramKind {
    Binary,
    Script,
    /// A module that an interpreter finds by name, as in `python -m NAME`.
    Module,
    /// A package that a launcher finds or fetches, as in `npx NAME`.
    Package,
    /// A container's image.
    Image,
    /// A script name from a package.json.
    Task,
    /// An interactive interpreter, inline code, or no argv at all.
    #[default]
    Nothing,
}

/// The kind of launcher that a process is, while it waits for the program that it started.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LauncherKind {
    /// A program that exists to run another, such as npx, uv or env.
    Tool,
    /// `sh -c` or `cmd /c` with one command.
    Shell,
    /// `sh -c` or `cmd /c` with several commands, or PowerShell with any number. The program is the last command.
    ShellList,
    /// A shell script or a batch file, which may be doing anything.
    Script,
}

/// The kind of interpreter that a process is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Runtime {
    Python,
    Shell,
    Other,
}

/// One command line, taken apart.
#[derive(Clone, Debug, Default)]
pub struct Launch {
    pub kind: ProgramKind,
    /// The program's word, as it was written. A Windows path is normalized, and has forward slashes.
    pub program: BString,
    /// The program without its folder, version or tag. Output uses `printable_name`.
    pub name: String,
    /// The package that a launcher's flag says the program comes from.
    pub package: Option<String>,
    /// The program's arguments.
    pub args: Vec<BString>,
    /// The names of the launchers and interpreters that come before the program, outermost first.
    pub through: Vec<String>,
    /// The kind of launcher that this very process is, if it is one.
    pub launcher_kind: Option<LauncherKind>,
    /// The interpreter that this very process is.
    pub runtime: Option<Runtime>,
    /// The folder in which a launcher was told to run the program.
    pub dir: Option<BString>,
    /// The project whose environment a launcher was told to use, as by `uv run --project`.
    pub project: Option<BString>,
    /// The options that came before the program, such as those of `docker run`.
    pub options: Vec<BString>,
    /// One of the launchers is an HTTP server, which runs the program as its application.
    pub serves_http: bool,
    /// A launcher was given an option that the rules do not know, before a word that could be its value.
    pub has_unknown_option: bool,
    /// Another word would be the program if an unknown option of a launcher took a value, or took none.
    pub is_ambiguous: bool,
}

impl Launch {
    /// Returns the name in lower case, which is the form that the rules use.
    pub fn key(&self) -> String {
        self.name.to_ascii_lowercase()
    }

    /// The name without its extension, if that is a script's.
    pub fn script_stem(&self) -> Option<&str> {
        let (stem, extension) = self.name.rsplit_once('.')?;
        let is_windows_script = Platform::NATIVE.is_windows()
            && self.kind == ProgramKind::Script
            && windows_path::is_shell_script(&self.name);
        (is_windows_script || is_script_extension(extension)).then_some(stem)
    }

    /// Whether the program is given by its path.
    pub fn is_located(&self) -> bool {
        self.kind == ProgramKind::Script || (self.kind == ProgramKind::Binary && self.program.contains(&b'/'))
    }

    /// The npm package in whose folder the program lies.
    pub fn installed_package(&self) -> Option<&str> {
        let below = self.program.rsplit_once_str("node_modules/")?.1.to_str().ok()?;
        // A scoped name, such as `@acme/notes`, has a slash in it.
        let slashes_in_name = usize::from(below.starts_with('@'));
        let (name_length, _) = below.match_indices('/').nth(slashes_in_name)?;
        Some(&below[..name_length]).filter(|package| *package != ".bin")
    }

    /// Whether the command is `mcpreap wrap`.
    pub fn is_wrap(&self) -> bool {
        self.launcher_kind == Some(LauncherKind::Tool) && self.has_outermost_launcher(&["mcpreap"])
    }

    /// Whether the first launcher of the command line is one of these.
    pub(super) fn has_outermost_launcher(&self, launchers: &[&str]) -> bool {
        self.through.first().is_some_and(|first| has(launchers, first))
    }
}
