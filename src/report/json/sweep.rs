//! The JSON of `sweep`. The report of `run` shares most of its fields.

use std::sync::Arc;

use itertools::Itertools;
use serde::Serialize;

use super::document::{Head, Totals};
use super::parts::{ContainerJson, Json, ProcessJson, ServerJson};
use crate::model::{Container, Outcome, Pid};
use crate::plan::{Spared, TargetTree};
use crate::report::rows::Footprint;
use crate::report::style::Redacted;
use crate::report::sweep::SweepReport;
use crate::report::words;
use crate::stop::SweepResult;
use crate::verdict::Server;

/// The plan of a sweep, and what became of each target.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct SweepJson {
    #[serde(flatten)]
    report: SweepReportJson<SweepTotals>,
    /// Sentences on why a selection found nothing, and what could not be inspected. For people.
    notes: Vec<Redacted>,
}

/// The fields that `sweep` and `run` share.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(super) struct SweepReportJson<T> {
    #[serde(flatten)]
    head: Head<DecidedJson, T>,
    /// The processes that run --all ended, and that are in no server's tree.
    other_targets: Vec<TargetJson>,
    /// The containers that are stopped through their engines. Their processes are among the targets, and get no
    /// signal.
    containers: Vec<StopJson>,
    dry_run: bool,
    /// Whether every target is dead, and a last scan found nothing new.
    complete: bool,
    interrupted: bool,
}

/// A server, and the decision about it.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct DecidedJson {
    #[serde(flatten)]
    server: ServerJson,
    action: Action,
    why: Redacted,
    /// A process group of the server's that also holds the caller or the server's host.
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

/// A process that is to be ended.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct TargetJson {
    #[serde(flatten)]
    process: ProcessJson,
    /// The result of signalling the process. Null in a dry run.
    outcome: Option<Outcome>,
    /// The way to stop the container of a container client that survived.
    advice: Option<Redacted>,
}

/// A container that is to be stopped.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct StopJson {
    #[serde(flatten)]
    container: ContainerJson,
    /// The result of stopping the container. Null in a dry run. Never "killed", since an engine does not tell.
    outcome: Option<Outcome>,
    /// The reason why the container was not stopped. For people.
    complaint: Option<Redacted>,
}

/// The totals of the servers, the targets and each outcome.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(super) struct SweepReportTotals {
    #[serde(flatten)]
    common: Totals,
    targets: usize,
    target_memory_bytes: u64,
    /// The memory of the targets that were terminated or killed. Zero in a dry run.
    freed_memory_bytes: u64,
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
    report: SweepReportTotals,
    /// The number of other users' servers that were left out.
    uninspected: usize,
}

impl Json<'_> {
    pub fn sweep(&self, report: &SweepReport<'_>, uninspected: usize, notes: Vec<Redacted>) -> SweepJson {
        SweepJson {
            report: self.common_fields(report, SweepTotals { report: totals(report), uninspected }),
            notes,
        }
    }

    pub(super) fn common_fields<T>(&self, report: &SweepReport<'_>, totals: T) -> SweepReportJson<T> {
        let mut servers = Vec::new();
        let mut other_targets = Vec::new();
        for tree in &report.plan.target_trees {
            match &tree.server {
                Some(server) => servers.push(self.ended(server, tree, report)),
                None => other_targets.extend(self.targets(tree, report)),
            }
        }
        servers.extend(report.plan.spared.iter().map(|spared| self.spared(spared)));
        SweepReportJson {
            head: Head::new(servers, totals),
            other_targets,
            containers: report.plan.containers().map(|target| self.stop(&target.container, report)).collect(),
            dry_run: report.sweep_result.is_none(),
            complete: report.sweep_result.is_none_or(SweepResult::is_complete),
            interrupted: report.sweep_result.is_some_and(|result| result.interrupted),
        }
    }

    fn stop(&self, container: &Container, report: &SweepReport<'_>) -> StopJson {
        let stopped = report.stopped(container);
        StopJson {
            container: self.container(container),
            outcome: stopped.map(|stopped| stopped.outcome),
            complaint: stopped
                .and_then(|stopped| stopped.complaint.as_ref())
                .map(|text| self.style.redact(text)),
        }
    }

    /// Returns a server that the plan ends. Its `pruned` field lists every descendant that the plan spares, including
    /// those that `--exclude` names.
    fn ended(&self, server: &Arc<Server>, tree: &TargetTree, report: &SweepReport<'_>) -> DecidedJson {
        let why = self.style.redact(&words::why_ended(tree.reason, server));
        let mut server = self.server(server);
        server.pruned =
            tree.spared_subtrees.iter().flat_map(|subtree| self.pruned(subtree, subtree.why)).collect();
        let shared_group = tree.shared_group.map(|(group, _)| group);
        DecidedJson { server, action: Action::End, why, shared_group, targets: self.targets(tree, report) }
    }

    fn spared(&self, spared: &Spared) -> DecidedJson {
        let server = self.server(&spared.server);
        let why = self.style.redact(&words::spared(spared));
        DecidedJson { server, action: Action::Spare, why, shared_group: None, targets: Vec::new() }
    }

    fn targets(&self, tree: &TargetTree, report: &SweepReport<'_>) -> Vec<TargetJson> {
        let mut targets = Vec::new();
        for target in tree.processes() {
            let advice = report.advice(target).map(|advice| self.style.redact(&advice));
            targets.push(TargetJson {
                process: self.process(target),
                outcome: report.outcome(target),
                advice,
            });
        }
        targets
    }
}

pub(super) fn totals(report: &SweepReport<'_>) -> SweepReportTotals {
    let plan = report.plan;
    let footprint = Footprint::of(plan.targets());
    let servers = plan.target_trees.iter().filter_map(|tree| tree.server.as_ref());
    let count =
        |outcome: Outcome| plan.targets().filter(|target| report.outcome(target) == Some(outcome)).count();
    SweepReportTotals {
        common: Totals::of(&servers.chain(plan.spared.iter().map(|spared| &spared.server)).collect_vec()),
        targets: footprint.processes,
        target_memory_bytes: footprint.memory,
        freed_memory_bytes: report.sweep_result.map_or(0, |result| result.freed_memory(plan.targets())),
        terminated: count(Outcome::Terminated),
        killed: count(Outcome::Killed),
        already_gone: count(Outcome::AlreadyGone),
        denied: count(Outcome::Denied),
        survived: count(Outcome::Survived),
    }
}
