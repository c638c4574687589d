//! `setup --service`.

use anyhow::{Result, ensure};

use super::args::{Global, SetupArgs};
use super::question::confirm_setup;
use super::reply::Reply;
use crate::hosts::edit::lasting_path;
use crate::model::{Exit, Failure};
use crate::os::user_service::UserService;
use crate::report::Style;
use crate::report::json::{self, setup::SetupJson};
use crate::report::service::{ServiceStep, question, text};

const NAME: &str = "mcpreap-watch.service";
const PACKAGED: &str = include_str!("../../packaging/mcpreap-watch.service");
const HEADER: &str = "# Written by `mcpreap setup --service`. Make changes with `systemctl --user edit`.\n";

pub fn run(global: &Global, style: &Style, args: &SetupArgs) -> Result<Reply> {
    let unit = if args.undo { None } else { Some(unit_text(&lasting_path()?)) };
    let service = UserService::open(NAME).map_err(incomplete)?;
    let step = step(&service, args.undo).map_err(incomplete)?;
    if !args.dry_run && step != ServiceStep::Nothing {
        if !args.yes {
            confirm_setup(&question(step, &service.file, style))?;
        }
        unit.map_or_else(|| service.remove(), |unit| service.install(&unit)).map_err(incomplete)?;
    }
    Ok(Reply::from(if global.json {
        json::pretty(&SetupJson::of_service(step, &service.file, args.dry_run, style))?
    } else if global.quiet {
        String::new()
    } else {
        text(step, &service.file, args.dry_run, style)
    }))
}

fn step(service: &UserService, undo: bool) -> Result<ServiceStep> {
    let installed = service.installed()?;
    let is_ours = installed.as_ref().is_none_or(|text| text.starts_with(HEADER) || text == PACKAGED);
    ensure!(is_ours, "{} was not written by setup, and is left as it is", service.file.display());
    Ok(match (undo, installed) {
        (false, _) => ServiceStep::Install,
        (true, Some(_)) => ServiceStep::Remove,
        (true, None) => ServiceStep::Nothing,
    })
}

/// The packaged unit, with the program's path in place of a search for it.
fn unit_text(program: &str) -> String {
    let lines = PACKAGED.split_inclusive('\n').filter(|line| !line.starts_with("ExecSearchPath="));
    let start = format!("ExecStart=\"{}\"", program.replace('%', "%%"));
    HEADER.to_owned() + &lines.collect::<String>().replace("ExecStart=mcpreap", &start)
}

fn incomplete(error: anyhow::Error) -> Failure {
    Failure::new(Exit::Incomplete, format!("{error:#}"))
}
