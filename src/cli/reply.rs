//! A command's output, which is held back until its work is done, so that a full pipe cannot stop a sweep halfway.

use anyhow::Result;

use crate::model::Exit;
use crate::report::console;

/// The text that a command prints, and its exit status.
pub struct Reply {
    /// The warnings for stderr, printed before the output.
    pub warnings: Vec<String>,
    /// The text for stdout.
    pub output: String,
    /// The text for stderr, printed after the output.
    pub stderr: String,
    pub exit: Exit,
}

impl Reply {
    /// Adds an error message, and makes the exit status 1.
    pub fn fail(&mut self, complaint: &str) {
        self.stderr += &console::complaint(complaint);
        self.exit = Exit::Incomplete;
    }

    /// Prints everything, and returns the exit status.
    pub fn deliver(self) -> Result<Exit> {
        for warning in &self.warnings {
            console::warn(warning);
        }
        console::print(&self.output)?;
        console::print_stderr(&self.stderr);
        Ok(self.exit)
    }
}

impl From<Exit> for Reply {
    fn from(exit: Exit) -> Self {
        Self { warnings: Vec::new(), output: String::new(), stderr: String::new(), exit }
    }
}

impl From<String> for Reply {
    fn from(output: String) -> Self {
        Self { output, ..Exit::Done.into() }
    }
}
