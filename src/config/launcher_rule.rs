//! A `[[launcher]]` row: how to find the program among the arguments of a launcher or an interpreter.

use serde::Deserialize;

use super::rule_table::Rule;
use crate::model::{Glob, Runtime};

/// What a launcher's first operand is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Runs {
    /// A program on PATH, or its path.
    #[default]
    Command,
    Package,
    Script,
    Module,
    Image,
    /// The name of a script in a package.json, or the like.
    Task,
    /// A script if the word has a dot or a slash, and otherwise a task.
    TaskOrScript,
    /// A shell's command string.
    Line,
    /// No program: the launcher learns its command some other way.
    Nothing,
}

/// The syntax of one launcher or interpreter. A program with several syntaxes has several rows.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LauncherRule {
    pub programs: Vec<Glob>,
    /// The subcommands, such as `run`, of which one must come before the program. They are tried in order, and an empty
    /// string makes the subcommand optional.
    pub subcommands: Vec<String>,
    pub runs: Runs,
    /// The language, if the row is for an interpreter. An interpreter runs the program in its own process, whereas any
    /// other launcher is the program's parent.
    pub runtime: Option<Runtime>,
    /// Flags that take a value.
    pub value_flags: Vec<String>,
    /// Flags that take no value.
    pub switches: Vec<Glob>,
    /// Whether a flag that is in neither list is likelier to take a value.
    pub assumes_values: bool,
    /// Flags whose value is the package that the program comes from.
    pub package_flags: Vec<String>,
    /// Flags whose value is the folder that the program runs in.
    pub dir_flags: Vec<String>,
    /// Flags whose value is the project whose environment is used. They do not change the working directory.
    pub project_flags: Vec<String>,
    /// Flags that are followed by a script, such as `-jar`.
    pub script_flags: Vec<String>,
    /// Flags that are followed by a module, such as `-m`.
    pub module_flags: Vec<String>,
    /// Flags that are followed by a shell's command string.
    pub shell_flags: Vec<String>,
    /// Flags with which there is no program to find, such as `--eval`.
    pub inline_flags: Vec<String>,
    /// Whether short flags combine, as in `-it`.
    pub clusters: bool,
    /// Whether `NAME=value` words may come before the command.
    pub assignments: bool,
    /// Whether the command comes only after `--`.
    pub after_dashes: bool,
    /// How many operands come before the command, such as the duration of `timeout`.
    pub skipped_operands: usize,
    /// Whether the launcher is an HTTP server that runs the program as its application.
    pub serves_http: bool,
    /// Whether the row applies only on Windows, because its `programs` mean something else on Unix.
    pub windows_only: bool,
}

impl Rule for LauncherRule {
    fn programs(&self) -> &[Glob] {
        &self.programs
    }
}
