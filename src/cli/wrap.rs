//! `wrap`. The rules are loaded only when there is something to end, so that a start costs next to nothing.

use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use nix::sys::signal::Signal;

use super::args::{Global, WrapArgs};
use super::labelled::Labelled;
use crate::config::{ConfigSources, OwnConfig};
use crate::model::{Exit, marker};
use crate::os::Backend;
use crate::plan::Plan;
use crate::report::sweep::Account;
use crate::report::{Style, console};
use crate::stop::signal::Signaller;
use crate::stop::{Ending, Sweep, Timing};
use crate::supervise::client::{Cause, Client, stdin_end};
use crate::supervise::{self, Keeper, Wakeup};
use crate::survey::{Extent, Request, Surveyor};

/// Short enough to pass the server's status on before the official clients send their KILL.
const DEFAULT_GRACE: Duration = Duration::from_secs(1);

pub fn run(global: &Global, style: &Style, args: &WrapArgs) -> Result<Exit> {
    let sources = global.sources()?;
    let config = OwnConfig::load(&sources)?;
    let timing = Timing { grace: args.timing.grace.unwrap_or(DEFAULT_GRACE), ..args.timing.resolve(&config) };
    let parent = nix::unistd::getppid().as_raw();
    let labelled = Labelled::new(&args.command);
    let command = labelled.as_ref().map_or_else(|| args.command.clone(), Labelled::command);
    let mut keeper = supervise::start(&command, |command| mark(command, args), console::complain)?;
    let cause = Client::find(parent).outlast(&mut keeper, args.linger, timing.timeout);

    let (started, mut text) = (Instant::now(), String::new());
    if keeper.collect() || labelled.is_some() {
        // The client learns of the server's end from EOF, which our copies of its output would hold back.
        keeper.release_output();
        match end_tree(&keeper, labelled.as_ref(), config, sources, timing, started) {
            Ok((plan, ending, warnings)) => {
                let account = Account { plan: &plan, ending: Some(&ending), style };
                text = warnings + &if style.verbose { account.doomed() } else { account.failures() };
                if !plan.targets().any(|target| Some(target.pid()) == keeper.child()) {
                    await_protected(&mut keeper, cause);
                }
                keeper.collect();
            }
            Err(error) => {
                text = console::warning(&format!("{error:#}; only the server's own process can be ended"));
                end_server_alone(&mut keeper, timing, started);
            }
        }
    }
    if keeper.status().is_none() {
        text += &console::complaint("the server could not be ended");
    }
    let exit = keeper.status().map_or(Exit::Supervisor, Exit::Command);
    if !text.is_empty() {
        keeper.exit_if_held_up(exit);
        console::print_aside(&text);
    }
    Ok(exit)
}

/// Runs in the child, just before it becomes the server.
fn mark(command: &mut Command, args: &WrapArgs) {
    command.env_remove(marker::NAME).env_remove(marker::SCOPE).env_remove(marker::SUBJECT);
    command.envs(args.name.as_ref().map(|name| (marker::NAME, name)));
    command.envs(args.scope.as_ref().map(|scope| (marker::SCOPE, scope)));
    command.envs(subject().map(|subject| (marker::SUBJECT, subject)));
}

fn subject() -> Option<String> {
    let system = Backend::NATIVE.open().ok()?;
    let own = system.stat(system.vantage().own_pid?).ok()??;
    let stdin = stdin_end(system.as_ref()).filter(|_| system.capabilities().unique_handles);
    Some(marker::subject(own.id, stdin.map_or(0, |end| end.handle())))
}

fn end_tree(
    keeper: &Keeper,
    labelled: Option<&Labelled>,
    mut config: OwnConfig,
    mut sources: ConfigSources,
    timing: Timing,
    started: Instant,
) -> Result<(Plan, Ending, String)> {
    // The server may have run for days, and a protect rule may be newer than that.
    config.protect.extend(OwnConfig::load(&sources).map(|now| now.protect).unwrap_or_default());
    // Hosts' configs only matter here for the names in protect rules.
    sources.disabled |= config.protect.is_empty();
    let mut surveyor = Surveyor::new(Backend::NATIVE.open()?, config.rules()?, sources, timing.timeout);
    Signaller::new(surveyor.system.as_ref())?;
    let own_client = labelled.map(|own| own.words.clone());
    let left = keeper
        .look_below(&mut surveyor, Request { extent: Extent::Requested, own_client, ..Request::default() })?;
    let child = keeper.child().and_then(|child| left.verdicts.snapshot.processes.get(&child));
    let mut plan = left.plan_after_wrap(child, labelled.map(|own| own.token.as_str()));
    ensure!(plan.doomed.is_empty() || child.is_some() || keeper.child().is_none(), "the server is hidden");
    let faults = surveyor.fault().into_iter().chain(left.verdicts.snapshot.engine_faults.iter().cloned());
    let warnings = faults.map(|fault| console::warning(&fault)).collect();
    let ending = Sweep::new(&mut surveyor, timing, started).carry_out(&mut plan)?;
    Ok((plan, ending, warnings))
}

/// A protected server gets only the signals that its client sent.
fn await_protected(keeper: &mut Keeper, cause: Cause) {
    if cause == Cause::Terminated {
        keeper.signal_child(Signal::SIGTERM);
    }
    await_server(keeper, None);
}

fn end_server_alone(keeper: &mut Keeper, Timing { grace, timeout }: Timing, started: Instant) {
    keeper.terminate_child();
    await_server(keeper, Some(started + grace));
    keeper.signal_child(Signal::SIGKILL);
    await_server(keeper, Some(started + timeout.max(2 * grace)));
}

fn await_server(keeper: &mut Keeper, until: Option<Instant>) {
    while keeper.wait_for_child(until) == Wakeup::Interrupted {}
}
