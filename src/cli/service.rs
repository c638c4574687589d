//! `setup --service`.

use anyhow::{Context, Result, ensure};

use super::args::{Global, SetupArgs};
use super::question::confirm_setup;
use super::reply::Reply;
use crate::hosts::edit::lasting_path;
use crate::model::{Exit, Failure};
use crate::os::user_service::{Manager, UserService};
use crate::os::users;
use crate::report::Style;
use crate::report::json::{self, setup::SetupJson};
use crate::report::service::{ServiceStep, question, text};

const UNIT: &str = "mcpreap-watch.service";
const PACKAGED: &str = include_str!("../../packaging/mcpreap-watch.service");
const HEADER: &str = "# Written by `mcpreap setup --service`. Make changes with `systemctl --user edit`.\n";
const AGENT: &str = "mcpreap.watch";
const AGENT_TEMPLATE: &str = include_str!("../../packaging/mcpreap.watch.plist");

pub fn run(global: &Global, style: &Style, args: &SetupArgs) -> Result<Reply> {
    let unit = if args.undo { None } else { Some(service_text(&lasting_path()?)?) };
    let name = if Manager::NATIVE == Manager::Systemd { UNIT } else { AGENT };
    let service = UserService::open(Manager::NATIVE, name).map_err(incomplete)?;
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
    ensure!(
        installed.as_deref().is_none_or(is_ours),
        "{} was not written by setup, and is left as it is",
        service.file.display()
    );
    Ok(match (undo, installed) {
        (false, _) => ServiceStep::Install,
        (true, Some(_)) => ServiceStep::Remove,
        (true, None) => ServiceStep::Nothing,
    })
}

fn is_ours(text: &str) -> bool {
    text.starts_with(HEADER) || text == PACKAGED || text.lines().take(2).eq(AGENT_TEMPLATE.lines().take(2))
}

fn service_text(program: &str) -> Result<String> {
    if Manager::NATIVE == Manager::Systemd {
        return Ok(unit_text(program));
    }
    let log = users::own_home().context("there is no home folder")?.join("Library/Logs/mcpreap.log");
    Ok(agent_text(program, log.to_str().context("the home folder is not UTF-8")?))
}

fn agent_text(program: &str, log: &str) -> String {
    let escaped = |path: &str| {
        path.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('{', "&#123;")
    };
    AGENT_TEMPLATE.replace("{program}", &escaped(program)).replace("{log}", &escaped(log))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_agent_holds_any_path_as_text_and_is_known_as_ours() {
        let text = agent_text("/R&D/<{log}>/mcpreap", "/Users/me/log");
        assert!(text.contains("<string>/R&amp;D/&lt;&#123;log}&gt;/mcpreap</string>\n    <string>watch<"));
        assert!(text.contains(&format!("<string>{AGENT}</string>")) && text.contains(">/Users/me/log<"));
        assert!(is_ours(&text) && !is_ours(&text.replace("Written by", "After")));
    }
}
