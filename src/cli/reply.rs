//! What a command has to say once it is done. Nothing is printed before, so a full output cannot stop a sweep halfway.

use anyhow::Result;

use crate::model::Exit;
use crate::report::console;

pub struct Reply {
    pub warnings: Vec<String>,
    pub output: String,
    /// For stderr, after the output.
    pub aside: String,
    pub exit: Exit,
}

impl Reply {
    pub fn fail(&mut self, complaint: &str) {
        self.aside += &console::complaint(complaint);
        self.exit = Exit::Incomplete;
    }

    pub fn deliver(self) -> Result<Exit> {
        for warning in &self.warnings {
            console::warn(warning);
        }
        console::print(&self.output)?;
        console::print_aside(&self.aside);
        Ok(self.exit)
    }
}

impl From<Exit> for Reply {
    fn from(exit: Exit) -> Self {
        Self { warnings: Vec::new(), output: String::new(), aside: String::new(), exit }
    }
}

impl From<String> for Reply {
    fn from(output: String) -> Self {
        Self { output, ..Exit::Done.into() }
    }
}
