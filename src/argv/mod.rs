//! Works out which program a command line runs, behind launchers such as `npx` and interpreters such as `node`.
//!
//! Nothing here reads a file. Each launcher and interpreter is a `[[launcher]]` row of `config/rules.toml`, except
//! cmd and PowerShell, whose options have a syntax of their own.

mod cmd;
mod electron;
mod launch;
mod launcher_args;
mod powershell;
mod shell;
mod specifier;
mod windows;

pub use self::cmd::all_words as words_in_cmd_string;
pub use self::electron::{RUN_AS_NODE, parse_as_node};
pub use self::launch::{parse, program_of};
pub use self::specifier::{package_name, program_name};
pub use self::windows::{is_executable_shim, normal_word as normal_windows_word};
