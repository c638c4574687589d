//! The arguments of `start`: the command to supervise, and whether `wrap` or `run` supervises it.

use std::ffi::OsString;

use crate::model::Exit;

/// The mcpreap subcommand that the keeper works for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Supervisor {
    Wrap,
    Run,
}

/// A change to an environment: a variable's name, and its new value or `None` to remove it.
pub type Variable = (&'static str, Option<String>);

/// A command that is to be supervised.
#[derive(Clone, Copy)]
pub struct Supervisee<'a> {
    pub command: &'a [OsString],
    /// Returns the changes to the command's environment. It runs just before the command starts: in the command's own
    /// process, or on Windows in the proxy.
    pub variables: &'a dyn Fn() -> Vec<Variable>,
    /// Prints a line on stderr.
    pub complain: fn(&str),
}

impl Supervisee<'_> {
    /// Prints the message, and exits this process.
    pub(super) fn fail(self, message: &str, exit: Exit) -> ! {
        (self.complain)(message);
        exit.now()
    }
}
