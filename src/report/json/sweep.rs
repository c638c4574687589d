//! `sweep`, and the report of `run`.

use std::sync::Arc;

use itertools::Itertools;
use serde::Serialize;

use super::document::{Head, Totals};
use super::explain::ExplanationJson;
use super::parts::{ContainerJson, Json, ProcessJson, ServerJson};
use crate::model::{Container, Outcome, Pid};
use crate::plan::{Doomed, Spared};
use crate::report::explain::Explanation;
use crate::report::rows::Footprint;
use crate::report::style::Redacted;
use crate::report::sweep::Account;
use crate::report::words;
use crate::stop::Ending;
use crate::verdict::Server;

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct SweepJson {
    #[serde(flatten)]
    account: AccountJson<SweepTotals>,
    /// Why a selection found nothing, and what could not be inspected. For people.
    notes: Vec<Redacted>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct RunJson {
    #[serde(flatten)]
    account: AccountJson<AccountTotals>,
    /// Null if the command could not be ended.
    command_status: Option<u8>,
    /// Something had to be ended.
    leaked: bool,
    /// Still running.
    leftovers: Vec<ExplanationJson>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct AccountJson<T> {
    #[serde(flatten)]
    head: Head<DecidedJson, T>,
    /// Ended by run --all, and in no server's tree.
    other_targets: Vec<TargetJson>,
    /// Stopped through their engines. Their processes are among the targets, and get no signal.
    containers: Vec<StopJson>,
    dry_run: bool,
    /// Every target is dead, and a last look found nothing new.
    complete: bool,
    interrupted: bool,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct DecidedJson {
    #[serde(flatten)]
    server: ServerJson,
    action: Action,
    why: Redacted,
    /// A group of its that also holds the caller or its host.
    shared_group: Option<Pid>,
    targets: Vec<TargetJson>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
enum Action {
    End,
    Spare,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct TargetJson {
    #[serde(flatten)]
    process: ProcessJson,
    /// Null in a dry run.
    outcome: Option<Outcome>,
    /// How to stop the container of a client that survived.
    advice: Option<Redacted>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct StopJson {
    #[serde(flatten)]
    container: ContainerJson,
    /// Null in a dry run. Never "killed", since an engine does not tell.
    outcome: Option<Outcome>,
    /// Why it was not stopped. For people.
    complaint: Option<Redacted>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct AccountTotals {
    #[serde(flatten)]
    common: Totals,
    targets: usize,
    target_memory_bytes: u64,
    terminated: usize,
    killed: usize,
    already_gone: usize,
    denied: usize,
    survived: usize,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct SweepTotals {
    #[serde(flatten)]
    account: AccountTotals,
    /// Other users' servers that were left out.
    uninspected: usize,
}

impl Json<'_> {
    pub fn sweep(&self, account: &Account<'_>, uninspected: usize, notes: Vec<Redacted>) -> SweepJson {
        SweepJson {
            account: self.account(account, SweepTotals { account: totals(account), uninspected }),
            notes,
        }
    }

    #[cfg_attr(not(native_backend), allow(dead_code, reason = "only a native back end has a use for it"))]
    pub fn run(&self, account: &Account<'_>, command_status: Option<u8>, left: &[Explanation]) -> RunJson {
        RunJson {
            account: self.account(account, totals(account)),
            command_status,
            leaked: account.plan.targets().next().is_some(),
            leftovers: left.iter().map(|leftover| self.explanation(leftover)).collect(),
        }
    }

    fn account<T>(&self, account: &Account<'_>, totals: T) -> AccountJson<T> {
        let (mut servers, mut other_targets) = (Vec::new(), Vec::new());
        for doomed in &account.plan.doomed {
            match &doomed.server {
                Some(server) => servers.push(self.ended(server, doomed, account)),
                None => other_targets.extend(self.targets(doomed, account)),
            }
        }
        servers.extend(account.plan.spared.iter().map(|spared| self.spared(spared)));
        AccountJson {
            head: Head::new(servers, totals),
            other_targets,
            containers: account
                .plan
                .containers()
                .map(|target| self.stop(&target.container, account))
                .collect(),
            dry_run: account.ending.is_none(),
            complete: account.ending.is_none_or(Ending::is_complete),
            interrupted: account.ending.is_some_and(|ending| ending.interrupted),
        }
    }

    fn stop(&self, container: &Container, account: &Account<'_>) -> StopJson {
        let stopped = account.stopped(container);
        StopJson {
            container: self.container(container),
            outcome: stopped.map(|stopped| stopped.outcome),
            complaint: stopped
                .and_then(|stopped| stopped.complaint.as_ref())
                .map(|text| self.style.redact(text)),
        }
    }

    fn ended(&self, server: &Arc<Server>, doomed: &Doomed, account: &Account<'_>) -> DecidedJson {
        let why = self.style.redact(&words::why_ended(doomed.reason, server));
        let mut server = self.server(server);
        server.pruned = doomed.kept.iter().flat_map(|kept| self.pruned(kept, kept.why)).collect();
        let shared_group = doomed.shared_group.map(|(group, _)| group);
        DecidedJson { server, action: Action::End, why, shared_group, targets: self.targets(doomed, account) }
    }

    fn spared(&self, spared: &Spared) -> DecidedJson {
        let (server, why) = (self.server(&spared.server), self.style.redact(&words::spared(spared)));
        DecidedJson { server, action: Action::Spare, why, shared_group: None, targets: Vec::new() }
    }

    fn targets(&self, doomed: &Doomed, account: &Account<'_>) -> Vec<TargetJson> {
        let mut targets = Vec::new();
        for target in doomed.processes() {
            let advice = account.advice(target).map(|advice| self.style.redact(&advice));
            targets.push(TargetJson {
                process: self.process(target),
                outcome: account.outcome(target),
                advice,
            });
        }
        targets
    }
}

fn totals(account: &Account<'_>) -> AccountTotals {
    let (plan, footprint) = (account.plan, Footprint::of(account.plan.targets()));
    let servers = plan.doomed.iter().filter_map(|doomed| doomed.server.as_ref());
    let with =
        |outcome: Outcome| plan.targets().filter(|target| account.outcome(target) == Some(outcome)).count();
    AccountTotals {
        common: Totals::of(&servers.chain(plan.spared.iter().map(|spared| &spared.server)).collect_vec()),
        targets: footprint.processes,
        target_memory_bytes: footprint.memory,
        terminated: with(Outcome::Terminated),
        killed: with(Outcome::Killed),
        already_gone: with(Outcome::AlreadyGone),
        denied: with(Outcome::Denied),
        survived: with(Outcome::Survived),
    }
}
