//! What `setup --service` would do or has done.

use std::path::Path;

use serde::Serialize;

use super::style::Style;

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum ServiceStep {
    Install,
    Remove,
    Nothing,
}

pub fn question(step: ServiceStep, file: &Path, style: &Style) -> String {
    let file = style.path(file).for_terminal();
    match step {
        ServiceStep::Install => {
            format!("{file}\nInstall and start this service, which ends orphaned servers?")
        }
        _ => format!("{file}\nStop and remove this service?"),
    }
}

pub fn text(step: ServiceStep, file: &Path, is_dry_run: bool, style: &Style) -> String {
    let file = style.path(file).for_terminal();
    match (step, is_dry_run) {
        (ServiceStep::Nothing, _) => "Nothing to undo: setup has installed no service.\n".to_owned(),
        (ServiceStep::Install, true) => format!("Would install and start {file}\n"),
        (ServiceStep::Remove, true) => format!("Would stop and remove {file}\n"),
        (ServiceStep::Remove, false) => format!("Stopped and removed {file}\n"),
        (ServiceStep::Install, false) => format!(
            "Installed and started {file}\nBefore you uninstall mcpreap, run:\n  mcpreap setup --undo --service\n"
        ),
    }
}
