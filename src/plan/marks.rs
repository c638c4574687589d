//! The plan for servers that a person has marked one by one in `top`.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use super::decide::{EndReason, SpareReason};
use super::planner::Plan;
use super::policy::{Include, Mode, Policy};
use super::selection::Selection;
use crate::model::ProcessId;
use crate::verdict::{Server, State, Verdicts};

/// The marked servers by identity, each as it was shown when it was marked.
pub type Marks = BTreeMap<ProcessId, Arc<Server>>;

/// What a sweep of the marked servers would do.
pub struct MarkedPlan {
    pub plan: Plan,
    /// The `--include-*` options that the marks stand for.
    pub include: Include,
    pub stale_marks: Vec<StaleMark>,
    /// When the scan began, in the unit of start ticks.
    scanned_at: u64,
}

/// A mark that counts for nothing, because its server is not as it was when it was marked.
pub struct StaleMark {
    pub marked: Arc<Server>,
    /// The server's present state, or `None` if it is not among the selected servers.
    pub state: Option<State>,
}

impl MarkedPlan {
    /// Plans for those of the `selected` servers that are marked.
    ///
    /// A mark is consent to end a server in the state in which it was marked, or as an orphan. If a marked orphan
    /// has become active, its mark is dropped, so the `--include-*` option that another mark needs cannot end it.
    pub fn new(marks: &Marks, selected: &[Arc<Server>], selection: &Selection, verdicts: &Verdicts) -> Self {
        let mut servers = Vec::new();
        let mut unmatched = marks.clone();
        let mut stale_marks = Vec::new();
        for server in selected {
            let Some(marked) = unmatched.remove(&server.id()) else { continue };
            if server.state() == marked.state() || server.state() == State::Orphaned {
                servers.push(server.clone());
            } else {
                stale_marks.push(StaleMark { marked, state: Some(server.state()) });
            }
        }
        stale_marks.extend(unmatched.into_values().map(|marked| StaleMark { marked, state: None }));

        let plan_with = |include: Include| {
            Plan::new(verdicts, &servers, Policy::new(Mode::Sweep(include), selection, &verdicts.snapshot))
        };
        let mut include = Include::NOTHING;
        for spared in plan_with(Include::NOTHING).spared {
            if let SpareReason::Needs(needed) = spared.why {
                include = include.with(needed);
            }
        }
        Self { plan: plan_with(include), include, stale_marks, scanned_at: verdicts.snapshot.clock.now_ticks }
    }

    /// Whether this plan ends only what the earlier plan `shown` ends, and for the same reasons.
    /// As in any sweep, that includes what the same trees have forked since.
    pub fn is_within(&self, shown: &Self) -> bool {
        let shown_reasons: HashMap<ProcessId, EndReason> = reasons_by_server(&shown.plan).collect();
        let adds_no_tree = reasons_by_server(&self.plan).all(|(server, reason)| {
            shown_reasons.get(&server).is_some_and(|shown| reason == *shown || reason == EndReason::Orphan)
        });
        let shown_containers: HashSet<_> =
            shown.plan.containers().map(|target| &target.container.id).collect();
        let adds_no_container =
            self.plan.containers().all(|target| shown_containers.contains(&target.container.id));
        let mut signalled = self.plan.target_trees.iter().flat_map(|target_tree| target_tree.signalled());
        let adds_no_process = signalled.all(|target| {
            let is_new_fork = target.process.id().start_ticks >= shown.scanned_at;
            shown.plan.ends(&target.process) || (is_new_fork && target.reason == EndReason::PartOfTree)
        });
        adds_no_tree && adds_no_container && adds_no_process
    }
}

fn reasons_by_server(plan: &Plan) -> impl Iterator<Item = (ProcessId, EndReason)> {
    plan.target_trees
        .iter()
        .filter_map(|target_tree| Some((target_tree.server.as_ref()?.id(), target_tree.reason)))
}
