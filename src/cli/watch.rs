//! The `watch` command: prints the events of each round until it is stopped.
//!
//! A round is one scan, and an event is a change since the round before, such as a server that has started. With
//! `--sweep`, a round also ends each server that has stayed an orphan for the `settle` time.

use anyhow::Result;

use super::args::{Global, WatchArgs};
use super::context::OpenBackend;
use crate::config::OwnConfig;
use crate::model::Exit;
use crate::os::Interrupt;
use crate::report::json::{self, event::EventJson};
use crate::report::{Style, console, events};
use crate::stop::Signaller;
use crate::watch::{Round, Settings, Watcher};

pub fn run(global: &Global, style: &Style, args: WatchArgs, backends: OpenBackend<'_>) -> Result<Exit> {
    let sources = global.unchecked_sources()?;
    let system = backends(global.backend())?;
    if args.sweep {
        // Refuses at once if this system cannot be signalled safely.
        Signaller::new(system.as_ref())?;
    } else {
        // A broken config is an error only without --sweep. With it, this may be the user service, which waits
        // until the config is mended. If it exited, launchd would restart it for ever.
        OwnConfig::load(&global.sources()?)?;
    }
    let settings = Settings {
        sources,
        selection: args.selection.resolve(system.as_ref(), global.backend())?,
        settle: args.sweep.then(|| args.settle.unwrap_or(2 * args.interval)),
        max_copies: args.max_copies,
        timing: Box::new(move |config| args.timing.resolve(config)),
    };
    let mut watcher = Watcher::new(system, settings)?;
    let interrupt = Interrupt::catch()?;
    while !interrupt.has_happened() {
        let round = watcher.round(&interrupt)?;
        let is_still_read = print(&round, global, style, &interrupt)?;
        if round.is_last || !is_still_read {
            break;
        }
        interrupt.sleep(args.interval);
    }
    Ok(Exit::Done)
}

/// Prints a round's warnings and events, and returns whether to go on. That is false if nobody reads stdout any more,
/// or an interrupt came while it was full.
fn print(round: &Round, global: &Global, style: &Style, interrupt: &Interrupt) -> Result<bool> {
    for warning in &round.new_warnings {
        console::warn(warning);
    }
    for event in round.events.iter().filter(|event| !global.quiet || events::is_trouble(event)) {
        let line =
            if global.json { json::line(&EventJson::new(event, style))? } else { events::text(event, style) };
        // A write to a full pipe would go on waiting after TERM.
        if !interrupt.await_room_in_stdout() || !console::print(&line)? {
            return Ok(false);
        }
    }
    Ok(true)
}
