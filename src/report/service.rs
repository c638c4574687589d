//! The question and the output of `setup --service`.
//!
//! The user service is the background job that runs `watch --sweep`. `--undo` removes it.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::style::Style;
use crate::model::text::readable_path;
use crate::service::ServiceCommand;

pub const NO_CONFIG_IS_NOT_PASSED: &str =
    "--no-config does not apply to the service, which reads the configs so that protect rules hold";

/// The change that setup makes to the user service.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum ServiceStep {
    Install,
    Remove,
    Nothing,
}

/// A change to the user service, with what is needed to describe it.
pub struct ServiceChange<'a> {
    pub step: ServiceStep,
    /// The file that defines the service.
    pub file: &'a Path,
    /// The service's log file, if mcpreap writes that itself, as it does on Windows.
    pub log: Option<PathBuf>,
    /// The command that is installed, or `None` for an undo.
    pub command: Option<&'a ServiceCommand>,
    pub style: &'a Style,
}

impl ServiceChange<'_> {
    /// Returns the text that asks for confirmation.
    pub fn question(&self) -> String {
        let question = match self.step {
            ServiceStep::Install => "Install and start this service, which ends orphaned servers?",
            ServiceStep::Remove | ServiceStep::Nothing => "Stop and remove this service?",
        };
        self.description() + question
    }

    /// Returns the output of a dry run.
    pub fn planned(&self) -> String {
        match self.step {
            ServiceStep::Install => format!("Would install and start {}", self.description()),
            ServiceStep::Remove => format!("Would stop and remove {}", self.description()),
            ServiceStep::Nothing => self.done(),
        }
    }

    /// Returns the output after the change is made.
    pub fn done(&self) -> String {
        match self.step {
            ServiceStep::Install => format!(
                "Installed and started {}Before you uninstall mcpreap, run:\n  mcpreap setup --undo --service\n",
                self.description()
            ),
            ServiceStep::Remove => format!("Stopped and removed {}", self.description()),
            ServiceStep::Nothing => "Nothing to undo: setup has installed no service.\n".to_owned(),
        }
    }

    /// Returns a line for the service's file, one for each config that its command names, and one for its log.
    fn description(&self) -> String {
        let mut text = format!("{}\n", self.style.path(self.file).for_terminal());
        for file in self.command.iter().flat_map(|command| command.named_files()) {
            text += &format!("It reads {}\n", self.style.path(file).for_terminal());
        }
        if let (ServiceStep::Install, Some(log)) = (self.step, &self.log) {
            text += &format!("It logs to {}\n", self.style.path(log).for_terminal());
        }
        text
    }
}

/// Returns the warning that the service's program is a build's output.
pub fn build_folder_warning(program: &Path) -> String {
    format!(
        "{} is in a build folder, and the service cannot start once that is cleaned; \
         install mcpreap and run its setup --service",
        readable_path(program)
    )
}

/// Returns the warning that the new service will not read a config that the installed one names.
pub fn file_is_dropped(file: &Path) -> String {
    format!("the installed service reads {}, and its replacement will not", readable_path(file))
}
