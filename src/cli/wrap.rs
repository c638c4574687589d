//! `wrap`. The rules are loaded only when there is something to end, so that a start costs next to nothing.

use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, ensure};
use nix::sys::signal::Signal;

use super::args::{Global, WrapArgs};
use crate::config::{ConfigSources, OwnConfig};
use crate::model::{Exit, marker};
use crate::os::linux::{Procfs, tag};
use crate::os::{Backend, System};
use crate::plan::Plan;
use crate::report::sweep::Account;
use crate::report::{Style, console};
use crate::stop::signal::Signaller;
use crate::stop::{Ending, Sweep, Timing};
use crate::supervise::Supervisor;
use crate::supervise::client::{Cause, Client, stdin_end};
use crate::survey::{Extent, Surveyor};

/// Clients send KILL two seconds after their TERM, and a KILL of `wrap` would leave the tree behind.
const DEFAULT_GRACE: Duration = Duration::from_secs(1);

pub fn run(global: &Global, style: &Style, args: &WrapArgs) -> Result<Exit> {
    let sources = global.sources()?;
    let config = OwnConfig::load(&sources)?;
    let timing = Timing { grace: args.timing.grace.unwrap_or(DEFAULT_GRACE), ..args.timing.resolve(&config) };
    let parent = nix::unistd::getppid().as_raw();
    let mut supervisor = Supervisor::spawn(&args.command, |command| mark(command, args), console::complain)?;
    let cause = Client::find(parent).outlast(&mut supervisor, args.linger, timing.timeout);

    let started = Instant::now();
    if supervisor.collect() {
        // The client learns of the server's end from EOF, which our copy of its output would hold back.
        let _ = std::fs::File::options().write(true).open("/dev/null").map(rustix::stdio::dup2_stdout);
        match end_tree(&supervisor, config, sources, timing, started) {
            Ok((plan, _)) if plan.doomed.is_empty() => await_protected(&mut supervisor, cause),
            Ok((plan, ending)) => {
                let account = Account { plan: &plan, ending: Some(&ending), style };
                console::print_aside(&if style.verbose { account.doomed() } else { account.failures() });
                supervisor.collect();
            }
            Err(error) => {
                console::warn(&format!("{error:#}; only the server's own process can be ended"));
                supervisor.end_child(started + timing.grace, started + timing.timeout.max(2 * timing.grace));
            }
        }
    }
    supervisor.die_if_interrupted();
    supervisor.status().map(Exit::Command).context("the server could not be ended")
}

/// Runs in the child, just before it becomes the server.
fn mark(command: &mut Command, args: &WrapArgs) {
    command.env_remove(marker::NAME).env_remove(marker::SCOPE).env_remove(marker::SUBJECT);
    command.envs(args.name.as_ref().map(|name| (marker::NAME, name)));
    command.envs(args.scope.as_ref().map(|scope| (marker::SCOPE, scope)));
    command.envs(subject().map(|subject| (marker::SUBJECT, subject)));
    tag::set();
}

fn subject() -> Option<String> {
    let procfs = Procfs::open().ok()?;
    let own = procfs.stat(procfs.vantage().own_pid?).ok()??;
    Some(marker::subject(own.id, stdin_end(&procfs).map_or(0, |end| end.handle())))
}

fn end_tree(
    supervisor: &Supervisor,
    mut config: OwnConfig,
    mut sources: ConfigSources,
    timing: Timing,
    started: Instant,
) -> Result<(Plan, Ending)> {
    // The server may have run for days, and a protect rule may be newer than that.
    config.protect.extend(OwnConfig::load(&sources).map(|now| now.protect).unwrap_or_default());
    // Hosts' configs only matter here for the names in protect rules.
    sources.disabled |= config.protect.is_empty();
    let mut surveyor = Surveyor::new(Backend::NATIVE.open()?, config.rules()?, sources, timing.timeout);
    Signaller::new(surveyor.system.as_ref())?;
    let left = supervisor.look_below(&mut surveyor, Extent::Requested)?;
    let child = supervisor.child().and_then(|child| left.verdicts.snapshot.processes.get(&child));
    let mut plan = left.plan_after_wrap(child);
    ensure!(
        plan.doomed.is_empty() || child.is_some() || supervisor.child().is_none(),
        "/proc hides the server"
    );
    let ending = Sweep::new(&mut surveyor, timing, started).carry_out(&mut plan)?;
    Ok((plan, ending))
}

/// A protected server gets only the signals that its client sent.
fn await_protected(supervisor: &mut Supervisor, cause: Cause) {
    if cause == Cause::Terminated {
        supervisor.signal_child(Signal::SIGTERM);
    }
    supervisor.wait_for_child(None);
}
