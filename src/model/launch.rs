//! What a command line runs, behind all of its launchers and interpreters. `argv/` works it out.

use bstr::{BString, ByteSlice};
use serde::Deserialize;

use super::text::{has, readable};

const SCRIPT_EXTENSIONS: &str = "js mjs cjs ts mts cts tsx py pyz rb php pl sh bash jar dll go csproj";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Position {
    Binary,
    Script,
    Module,
    Package,
    Image,
    /// A script name from a package.json.
    Task,
    /// An interactive interpreter, inline code, or no argv at all.
    #[default]
    Nothing,
}

/// How a process would stand above the program that it starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Waits {
    /// npx, uv, env: it exists to run that program.
    Tool,
    /// `sh -c` with one command.
    Shell,
    /// `sh -c` with several, of which the program is the last.
    ShellList,
    /// A shell script, which may be doing anything.
    Script,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Runtime {
    Python,
    Shell,
    Other,
}

#[derive(Clone, Debug, Default)]
pub struct Launch {
    pub position: Position,
    /// As written.
    pub program: BString,
    /// Without its folder, version or tag.
    pub name: String,
    /// The package that a launcher's flag says the program comes from.
    pub package: Option<String>,
    pub args: Vec<BString>,
    /// The launchers and interpreters seen through, outermost first.
    pub through: Vec<String>,
    pub waits: Option<Waits>,
    /// The interpreter that this very process is.
    pub runtime: Option<Runtime>,
    pub dir: Option<BString>,
    /// The options that came before the program, such as those of `docker run`.
    pub options: Vec<BString>,
    pub serves_http: bool,
    /// It would be another program if an unknown option of a launcher took a value, or took none.
    pub is_ambiguous: bool,
}

impl Launch {
    /// The name in the form that the rules use.
    pub fn key(&self) -> String {
        self.name.to_ascii_lowercase()
    }

    /// The name without its extension, if that is a script's.
    pub fn script_stem(&self) -> Option<&str> {
        let (stem, extension) = self.name.rsplit_once('.')?;
        SCRIPT_EXTENSIONS.split(' ').any(|known| known == extension).then_some(stem)
    }

    /// Whether the program is given by its path.
    pub fn is_located(&self) -> bool {
        self.position == Position::Script
            || (self.position == Position::Binary && self.program.contains(&b'/'))
    }

    /// The npm package in whose folder the program lies.
    pub fn installed_package(&self) -> Option<&str> {
        let below = self.program.rsplit_once_str("node_modules/")?.1.to_str().ok()?;
        let (end, _) = below.match_indices('/').nth(usize::from(below.starts_with('@')))?;
        Some(&below[..end]).filter(|package| *package != ".bin")
    }

    pub fn is_container_client(&self) -> bool {
        self.position == Position::Image && self.starts_with(&["docker", "podman", "nerdctl"])
    }

    /// Whether a container's client was given a switch, alone or in a cluster such as `-it`.
    pub fn has_switch(&self, letter: char, long: &str) -> bool {
        self.options.iter().map(readable).any(|option| match option.strip_prefix("--") {
            Some(flag) => flag.split('=').next() == Some(long) && !flag.ends_with("=false"),
            None => {
                option.starts_with('-')
                    && option.trim_start_matches(|c| "-ditqP".contains(c) && c != letter).starts_with(letter)
            }
        })
    }

    /// Whether it is a container's client that stays, and passes its stdin on.
    pub fn is_attached_client(&self) -> bool {
        self.is_container_client() && self.has_switch('i', "interactive") && !self.has_switch('d', "detach")
    }

    pub fn is_wrap(&self) -> bool {
        self.waits == Some(Waits::Tool) && self.starts_with(&["mcpreap"])
    }

    fn starts_with(&self, launchers: &[&str]) -> bool {
        self.through.first().is_some_and(|first| has(launchers, first))
    }
}
