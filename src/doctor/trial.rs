//! Tries the back end on a real leak, through the same survey, verdicts, plan and signals as `sweep`.
//!
//! The user's config plays no part, so no protect rule and no mistake in it can change the result.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::finding::{BackendFinding, TrialFailure, WireKind};
use super::test_server::{self, TestServer};
use crate::config::{ConfigSources, Rules, ServerRule};
use crate::model::{Exit, Failure, Glob, Outcome, Pid, text};
use crate::os::{Interrupt, System, lone_copy};
use crate::plan::{Include, Mode, Plan, Policy, Selection};
use crate::stop::{Sweep, Timing};
use crate::survey::{Extent, Request, Surveyor};
use crate::verdict::{State, Verdicts};

const TIMING: Timing = Timing { grace: Duration::from_secs(2), timeout: Duration::from_secs(15) };

/// Runs a trial for each kind of wire. Fails only if a signal interrupts it, and has then left no process.
pub fn check(system: &Arc<dyn System>) -> Result<Vec<BackendFinding>> {
    if system.pid_view().foreign_table {
        return Ok(vec![BackendFinding::ForeignProcessTable]);
    }
    if !system.passes_check() {
        let fault = system.fault().unwrap_or_default().to_owned();
        return Ok(vec![BackendFinding::FailedSelfCheck { fault }]);
    }
    let interrupt = Interrupt::catch()?;
    let has_sockets = system.capabilities().wires && lone_copy::HAS_SOCKET_PAIRS;
    let kinds: &[WireKind] =
        if has_sockets { &[WireKind::Pipes, WireKind::Sockets] } else { &[WireKind::Pipes] };
    let mut findings = Vec::new();
    for &kind in kinds {
        let result = try_on(kind, system, &interrupt);
        findings.push(result.unwrap_or_else(|failure| BackendFinding::Failed(kind, failure)));
    }
    interrupt.release();
    ensure!(!interrupt.has_happened(), Failure::new(Exit::Incomplete, "interrupted; nothing was changed"));
    Ok(findings)
}

/// Starts a test server, checks that a sweep would spare it, closes its wire, and checks that a sweep ends it.
fn try_on(
    kind: WireKind,
    system: &Arc<dyn System>,
    interrupt: &Interrupt,
) -> Result<BackendFinding, TrialFailure> {
    let sees_wires = system.capabilities().wires;
    let mut surveyor = surveyor(system)?;
    let mut server = TestServer::start(kind, interrupt)?;

    let (state, plan) = plan_sweep(&mut surveyor, server.pid())?;
    if !plan.target_trees.is_empty() {
        return Err(TrialFailure::HeldButPlanned);
    }
    if sees_wires && state != State::Active {
        return Err(TrialFailure::HeldButNotActive(state));
    }

    server.abandon();
    let (state, mut plan) = plan_sweep(&mut surveyor, server.pid())?;
    if plan.target_trees.is_empty() {
        return if sees_wires {
            Err(TrialFailure::NotProved(state))
        } else {
            Ok(BackendFinding::SeesNoWires)
        };
    }
    // The back end is what is being tested here, so its plan is checked before anything is signalled.
    // A back end that cannot see wires has no proof, and must plan nothing.
    let is_only_the_server = plan.targets().map(|target| target.pid()).eq([server.pid()]);
    let stops_container = plan.containers().next().is_some();
    if !sees_wires || !is_only_the_server || stops_container {
        return Err(TrialFailure::WrongPlan);
    }

    let mut sweep = Sweep::new(&mut surveyor, TIMING, Instant::now());
    sweep.interrupt = Some(interrupt);
    let result = sweep.carry_out(&mut plan)?;
    let outcome = result.outcomes.values().max().copied();
    if !result.is_complete() || !matches!(outcome, Some(Outcome::Terminated | Outcome::Killed)) {
        return Err(TrialFailure::NotEnded(outcome));
    }
    if server.has_survived() {
        return Err(TrialFailure::NotEnded(Some(Outcome::Survived)));
    }
    Ok(BackendFinding::Confirmed(kind))
}

/// A surveyor that reads no config, and has a rule that recognises the test server as an MCP server.
fn surveyor(system: &Arc<dyn System>) -> Result<Surveyor> {
    let mut rules = Rules::built_in()?;
    let rule = |program: &str| ServerRule {
        programs: vec![Glob::exactly(program)],
        is_users: true,
        ..ServerRule::default()
    };
    // On Windows the test server runs as `<this program> <test_server::NAME>`.
    let own_name = std::env::current_exe()?.file_stem().map(text::readable_path).unwrap_or_default();
    let by_subcommand =
        ServerRule { subcommands: vec![test_server::NAME.to_owned()], ..rule(&own_name.to_lowercase()) };
    rules.servers.prepend(vec![rule(test_server::NAME), by_subcommand]);
    let sources = ConfigSources { disabled: true, ..ConfigSources::default() };
    Ok(Surveyor::new(system.clone(), rules, sources, TIMING.timeout))
}

/// The state of the server with this PID, and the plan of `sweep --pid` for it.
fn plan_sweep(surveyor: &mut Surveyor, pid: Pid) -> Result<(State, Plan), TrialFailure> {
    let request = Request { extent: Extent::Requested, trees: vec![pid], ..Request::default() };
    let verdicts = Verdicts::new(surveyor.scan(&request)?);
    let server = verdicts.server_of(pid).filter(|server| server.pid() == pid).ok_or(TrialFailure::NotSeen)?;
    let selection = Selection { pids: vec![pid], ..Selection::default() };
    let selected = selection.apply(&verdicts, &HashSet::new())?;
    let policy = Policy::new(Mode::Sweep(Include::NOTHING), &selection, &verdicts.snapshot);
    Ok((server.state(), Plan::new(&verdicts, &selected.servers, policy)))
}

impl From<anyhow::Error> for TrialFailure {
    fn from(error: anyhow::Error) -> Self {
        Self::Error(format!("{error:#}"))
    }
}
