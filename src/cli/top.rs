//! The `top` command.
//!
//! It checks that there is a terminal and starts the live screen of `top/`, on which a person watches the servers and
//! chooses which to end. The screen's summary is printed after it closes.

use std::io::IsTerminal;

use anyhow::Result;

use super::args::{Global, TopArgs};
use super::context::OpenBackend;
use super::reply::Reply;
use crate::model::Exit;
use crate::os::terminal;
use crate::report::{Style, console};
use crate::top::{self, Scanner, Settings};

pub fn run(global: &Global, style: &Style, args: TopArgs, backends: OpenBackend<'_>) -> Result<Reply> {
    if global.json {
        return Ok(refusal("top has no JSON", " --json"));
    }
    if !has_terminal() {
        return Ok(refusal("top needs a terminal", ""));
    }
    let system = backends(global.backend())?;
    let settings = Settings {
        sources: global.sources()?,
        selection: args.selection.resolve(system.as_ref(), global.backend())?,
        timing: Box::new(move |config| args.timing.resolve(config)),
    };
    let summary = top::run(Scanner::new(system, settings)?, args.interval, style)?;
    let exit = if summary.is_complete { Exit::Done } else { Exit::Incomplete };
    Ok(Reply { exit, ..summary.text.into() })
}

/// Whether keys can be read and a screen can be drawn.
fn has_terminal() -> bool {
    let is_dumb = std::env::var_os("TERM").is_some_and(|term| term == "dumb");
    std::io::stdin().is_terminal()
        && std::io::stdout().is_terminal()
        && !is_dumb
        && terminal::enable_escape_sequences()
}

/// Returns an error that suggests `list` and `watch` instead, each with `options` appended.
fn refusal(why: &str, options: &str) -> Reply {
    let complaint =
        console::complaint(&format!("{why}. To see the servers once, or to follow their changes:"));
    let stderr = format!("{complaint}  mcpreap list{options}\n  mcpreap watch{options}\n");
    Reply { stderr, ..Exit::Refused.into() }
}
