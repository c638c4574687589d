//! Works out what a suggested sweep needs and would end, so that a report can state both.

use std::collections::HashSet;

use super::decide::SpareReason;
use super::planner::Plan;
use super::policy::{Include, Mode, Policy};
use super::selection::Selection;
use crate::verdict::Verdicts;

/// A sweep that is only suggested.
pub struct Proposal {
    /// The fewest `--include-*` options that end the selected servers. A service is never included, since it may
    /// have other clients than its host. Nor is a suspect, if that option would end suspect descendants too.
    pub include: Include,
    /// The plan of the sweep with those options.
    pub plan: Plan,
}

impl Proposal {
    pub fn new(selection: &Selection, verdicts: &Verdicts) -> Self {
        // Which servers will be idle cannot be known yet.
        let selection = &Selection { idle_for: None, ..selection.clone() };
        let servers = selection.apply(verdicts, &HashSet::new()).unwrap_or_default().servers;
        let plan_with = |include: Include| {
            Plan::new(verdicts, &servers, Policy::new(Mode::Sweep(include), selection, &verdicts.snapshot))
        };
        let mut include = Include::NOTHING;
        for spared in plan_with(Include::NOTHING).spared {
            if let SpareReason::Needs(needed) = spared.why
                && !needed.services
            {
                include = include.with(needed);
            }
        }
        // `--include-suspect` applies to the whole sweep. Given for one server, it would also end the daemons and the
        // user's commands below the other servers.
        let without_suspects = Include { suspect: false, ..include };
        let is_suspect = |why: SpareReason| matches!(why, SpareReason::Pruned(reason) if reason.is_suspect());
        if plan_with(without_suspects).spared_subtrees().any(|subtree| is_suspect(subtree.why)) {
            include = without_suspects;
        }
        Self { include, plan: plan_with(include) }
    }

    pub fn ends_nothing(&self) -> bool {
        self.plan.target_trees.is_empty()
    }
}
