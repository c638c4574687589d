//! Finds the host that `--host-pid self` means, and refuses if that host's servers could be another session's.
//!
//! A session here is one conversation with an agent. A command that runs inside it uses `self` to select that session's
//! servers and no others.

use anyhow::{Result, bail};
use itertools::Itertools;

use crate::config::{Rules, Runs};
use crate::model::{Exit, Failure, Process, ProcessId, Runtime};
use crate::verdict::{Verdicts, is_shared_host};

/// Returns the nearest host above this mcpreap process, or an error if its servers may not all be this session's.
pub fn own_host(verdicts: &Verdicts) -> Result<ProcessId> {
    let snapshot = &verdicts.snapshot;
    let refusal =
        |why: String| Failure::new(Exit::Refused, format!("--host-pid self: {why}; give a PID instead"));
    let ancestors =
        snapshot.caller.ancestors.iter().filter_map(|pid| snapshot.processes.get(pid)).collect_vec();
    let Some(distance) = ancestors.iter().position(|ancestor| verdicts.is_host(ancestor)) else {
        bail!(Failure::new(Exit::Incomplete, "--host-pid self: no ancestor is an MCP host"));
    };
    let host = ancestors[distance];
    if let Some(agent) =
        ancestors[..distance].iter().find(|ancestor| !only_passes_on(ancestor, &snapshot.rules))
    {
        bail!(refusal(format!(
            "PID {} is nearer than the host, and may be an agent of its own",
            agent.pid()
        )));
    }
    if serves_several_sessions(host, verdicts) {
        bail!(refusal(format!("the host, PID {}, may serve several sessions", host.pid())));
    }
    Ok(host.id())
}

/// Whether the process only runs commands for others: a shell, or a launcher such as `timeout`. A launcher such
/// as `bun` may be running an agent itself.
fn only_passes_on(process: &Process, rules: &Rules) -> bool {
    let Some(launcher) = process.launch().through.first() else { return false };
    let runs_commands = rules.launchers.named(launcher).all(|rule| rule.runs == Runs::Command);
    runs_commands || process.launch().runtime == Some(Runtime::Shell)
}

/// Whether the host holds two copies of a server, or has an argument by which the rules know that it is shared.
fn serves_several_sessions(host: &Process, verdicts: &Verdicts) -> bool {
    let held = verdicts.servers.iter().filter(|server| server.host_pid() == Some(host.pid()));
    if !held.filter(|server| server.may_be_in_use()).map(|server| server.copy_key()).all_unique() {
        return true;
    }
    is_shared_host(host, &verdicts.snapshot)
}
