//! The `setup --service` command: installs or removes the user service that runs `watch --sweep`.

use anyhow::{Result, ensure};

use super::args::{Global, SetupArgs};
use super::question::confirm_setup;
use super::reply::Reply;
use crate::config::{ConfigSources, OwnConfig};
use crate::hosts::edit::{is_in_build_folder, stable_path};
use crate::model::{Exit, Failure};
use crate::os::user_service::{Manager, UserService};
use crate::report::json::{self, setup::SetupJson};
use crate::report::service::{self as words, ServiceChange, ServiceStep};
use crate::report::{Style, console};
use crate::service::{self, ServiceCommand};

const MANAGER: Manager = Manager::NATIVE;

pub fn run(global: &Global, style: &Style, args: &SetupArgs) -> Result<Reply> {
    // The undo reads no config, so that a broken one cannot stand in its way.
    let command = if args.undo { None } else { Some(new_command(global)?) };
    let new_text = command.as_ref().map(|command| service::file_text(MANAGER, command)).transpose()?;
    let user_service = UserService::open(MANAGER, service::name(MANAGER)).map_err(incomplete)?;
    let old_text = replaceable_text(&user_service).map_err(incomplete)?;
    let step = match (&new_text, &old_text) {
        (Some(_), _) => ServiceStep::Install,
        (None, Some(_)) => ServiceStep::Remove,
        (None, None) => ServiceStep::Nothing,
    };
    if let Some(command) = &command {
        if global.no_config {
            console::warn(words::NO_CONFIG_IS_NOT_PASSED);
        }
        if is_in_build_folder(&command.program) {
            console::warn(&words::build_folder_warning(&command.program));
        }
        let old_command = old_text.and_then(|text| service::command_in(MANAGER, &text));
        for file in old_command.iter().flat_map(|old| old.files_missing_from(command)) {
            console::warn(&words::file_is_dropped(file));
        }
    }

    let change = ServiceChange {
        step,
        file: user_service.file(),
        log: user_service.log(),
        command: command.as_ref(),
        style,
    };
    if !args.dry_run && step != ServiceStep::Nothing {
        if !args.yes {
            confirm_setup(&change.question())?;
        }
        match &new_text {
            Some(text) => user_service.install(text).map_err(incomplete)?,
            None => user_service.remove().map_err(incomplete)?,
        }
    }
    Ok(Reply::from(if global.json {
        json::pretty(&SetupJson::of_service(step, user_service.file(), args.dry_run, style))?
    } else if global.quiet {
        String::new()
    } else if args.dry_run {
        change.planned()
    } else {
        change.done()
    }))
}

/// The command to install. Fails if its config is missing or broken, since the service would then end nothing.
fn new_command(global: &Global) -> Result<ServiceCommand> {
    // A service that ends processes for months must not lose the protect rules to `--no-config`.
    let sources = ConfigSources { disabled: false, ..global.sources()? };
    OwnConfig::load(&sources)?;
    Ok(ServiceCommand::new(stable_path()?.into(), &sources))
}

/// The text of the installed file, if there is one. Fails if that file is the user's own work.
fn replaceable_text(user_service: &UserService) -> Result<Option<String>> {
    let installed = user_service.installed()?;
    ensure!(
        installed.as_deref().is_none_or(|text| service::is_written_by_setup(MANAGER, text)),
        "{} was not written by setup, and is left as it is",
        user_service.file().display()
    );
    Ok(installed)
}

/// Gives an error the exit status 1.
fn incomplete(error: anyhow::Error) -> Failure {
    Failure::new(Exit::Incomplete, format!("{error:#}"))
}
