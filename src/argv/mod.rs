//! From a command line to the program that it runs. Pure. A launcher is a row of `config/rules.toml`.

mod launch;
mod launcher_args;
mod shell;
mod specifier;

pub use self::launch::{parse, program_of};
pub use self::specifier::{package_name, program_name};
