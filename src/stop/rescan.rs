//! The scans during a sweep, which find the processes that the targets have forked or left behind.
//!
//! What they find is added to the plan if `decide` agrees, and `rounds` ends it too. A sweep is confirmed complete only
//! by a scan that finds nothing. A supervisor is the keeper of `wrap` or `run`.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use super::schedule::Schedule;
use crate::model::{Pid, Process, ProcessId};
use crate::os::System;
use crate::plan::{Plan, TargetTree};
use crate::survey::{Extent, Extras, Request, Snapshot, Surveyor};
use crate::verdict::Verdicts;

/// How many times a supervisor's sweep scans again for a process that it could not read.
const MAX_REREADS: usize = 5;
const REREAD_DELAY: Duration = Duration::from_millis(10);

/// What one scan found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Found {
    /// No new target, and no sign of one.
    Nothing,
    /// No new target, but the scan failed or may have missed one. Another scan is needed.
    Inconclusive,
    /// New targets, which have been added to the plan.
    NewTargets,
}

/// What the earlier scans of one sweep have missed, so that a process that can never be read does not cause endless
/// scans.
#[derive(Default)]
pub struct Rescanner {
    /// The supervisor's children that a scan has missed. Each counts once, since /proc may hide one for good.
    unseen_children: HashSet<Pid>,
    /// How many scans have failed to read each process.
    failed_reads: HashMap<ProcessId, usize>,
}

impl Rescanner {
    /// Scans the targets' trees, groups and wires again, and adds the new targets to the plan.
    pub fn rescan(&mut self, surveyor: &mut Surveyor, schedule: &mut Schedule<'_>, plan: &mut Plan) -> Found {
        schedule.record_deaths();
        let system = surveyor.system.clone();
        let system = system.as_ref();
        let populated_groups = system.populated_groups(&target_groups(plan));
        // Under a supervisor, the engines' CLIs are among its children, and must not become targets.
        let engine_clis: Vec<ProcessId> =
            schedule.engine_cli_pids().filter_map(|pid| Some(system.stat(pid).ok()??.id)).collect();
        for tree in &mut plan.target_trees {
            tree.retain_groups(&populated_groups);
            tree.ignore(engine_clis.iter().copied());
        }

        let request = request_for(plan, schedule, populated_groups, system);
        let Ok(snapshot) = surveyor.scan(&request) else { return Found::Inconclusive };
        let verdicts = Verdicts::new(snapshot);
        let known_targets = plan.targets().count();
        plan.grow(&verdicts);
        let has_unseen_child = self.note_unseen_children(plan, &verdicts.snapshot, system);

        if plan.targets().count() > known_targets {
            return Found::NewTargets;
        }
        if has_unseen_child || has_missed_group_member(plan, &verdicts.snapshot, system) {
            return Found::Inconclusive;
        }
        if self.note_failed_reads(plan) {
            std::thread::sleep(REREAD_DELAY);
            return Found::Inconclusive;
        }
        Found::Nothing
    }

    /// Notes the supervisor's children that the scan did not see, and returns whether there is a new one.
    ///
    /// A supervisor collects no zombie during a sweep. So a process that forks and exits before it can be read stays
    /// as the supervisor's zombie child, which shows that its fork may have been missed too.
    fn note_unseen_children(&mut self, plan: &Plan, snapshot: &Snapshot, system: &dyn System) -> bool {
        let known = self.unseen_children.len();
        for pid in supervisors(plan) {
            let Ok(Some(supervisor)) = system.stat(pid) else { continue };
            let children = system.children(&supervisor).unwrap_or_default();
            self.unseen_children
                .extend(children.into_iter().filter(|child| !snapshot.processes.contains_key(child)));
        }
        self.unseen_children.len() > known
    }

    /// Counts a failure for each process that the scan could not read, and returns whether any has tries left.
    ///
    /// A process cannot be read while it exits or moves its stdio, and that hides its children too.
    fn note_failed_reads(&mut self, plan: &Plan) -> bool {
        let mut has_tries_left = false;
        for process in plan.target_trees.iter().flat_map(TargetTree::unreadable) {
            let failures = self.failed_reads.entry(process).or_default();
            *failures += 1;
            has_tries_left |= *failures <= MAX_REREADS;
        }
        has_tries_left
    }
}

/// Returns the request for every place in which a new target can appear.
fn request_for(plan: &Plan, schedule: &Schedule<'_>, groups: HashSet<Pid>, system: &dyn System) -> Request {
    let mut trees: Vec<Pid> = schedule.awaited_processes().map(|process| process.pid()).collect();
    trees.extend(supervisors(plan));
    // A spared server becomes an orphan if only targets held its wire.
    for spared in plan.spared.iter().filter(|spared| spared.awaits_targets) {
        let living = spared.server.chain.iter().filter(|process| system.is_alive(process.id()));
        trees.extend(living.map(|process| process.pid()));
    }
    let has_supervisor = supervisors(plan).next().is_some();
    Request {
        extent: Extent::Again,
        trees,
        groups: Vec::from_iter(groups),
        wire_endpoints: plan.target_trees.iter().flat_map(TargetTree::wire).copied().collect(),
        extras: Extras { environments: has_supervisor, ..Extras::default() },
        ..Request::default()
    }
}

/// Whether one of the targets' groups may have a member that forks and exits faster than it can be read.
///
/// Such a process leaves new zombies, or no trace in a group that the kernel says is not empty.
fn has_missed_group_member(plan: &Plan, snapshot: &Snapshot, system: &dyn System) -> bool {
    let is_new_zombie =
        |member: &Arc<Process>| member.is_zombie() && snapshot.newcomers.contains(&member.pid());
    let mut groups = target_groups(plan);
    groups.retain(|group| {
        let members = snapshot.group(*group);
        members.is_empty() || members.iter().any(is_new_zombie)
    });
    !system.populated_groups(&groups).is_empty()
}

/// Returns the process groups that a target leads or has led.
fn target_groups(plan: &Plan) -> HashSet<Pid> {
    plan.target_trees.iter().flat_map(TargetTree::groups).collect()
}

/// Returns the PID of each keeper whose descendants the plan ends. Only `wrap` and `run` have one.
fn supervisors(plan: &Plan) -> impl Iterator<Item = Pid> {
    plan.target_trees.iter().filter_map(|tree| tree.supervisor)
}
