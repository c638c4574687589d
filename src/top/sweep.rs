//! Plans a sweep of the marked servers, and carries it out once it is confirmed.

use std::time::Instant;

use anyhow::Result;

use super::scanner::{Scan, Scanner};
use crate::os::Interrupt;
use crate::plan::{MarkedPlan, Marks, Plan};
use crate::report::Style;
use crate::report::sweep::SweepReport;
use crate::stop::{Progress, Signaller, Sweep, SweepResult, await_shutdowns};

/// A plan that awaits the person's answer.
pub struct Proposal {
    marks: Marks,
    pub marked_plan: MarkedPlan,
    /// Whether it replaces a plan that the person had confirmed, and that has changed since.
    pub is_revised: bool,
}

/// A sweep that has been carried out.
pub struct FinishedSweep {
    pub plan: Plan,
    pub result: SweepResult,
}

impl FinishedSweep {
    pub fn report<'a>(&'a self, style: &'a Style) -> SweepReport<'a> {
        SweepReport { plan: &self.plan, sweep_result: Some(&self.result), style }
    }
}

/// What became of a confirmed plan.
pub enum Confirmation {
    CarriedOut(FinishedSweep),
    /// Nothing was signalled, because the same marks would end more than was shown, or nothing at all.
    Revised(Proposal),
}

/// Plans a sweep of the marked servers from a new scan. Nothing is signalled.
pub fn propose(scanner: &mut Scanner, marks: Marks) -> Result<Proposal> {
    let (marked_plan, _) = plan_afresh(scanner, &marks)?;
    Ok(Proposal { marks, marked_plan, is_revised: false })
}

/// Carries out a confirmed plan. The question may have been on the screen for hours, so the plan is made again first.
pub fn carry_out(
    scanner: &mut Scanner,
    shown: Proposal,
    interrupt: &Interrupt,
    progress: Progress<'_>,
) -> Result<Confirmation> {
    let started = Instant::now();
    let (marked_plan, scan) = plan_afresh(scanner, &shown.marks)?;
    if marked_plan.plan.target_trees.is_empty() || !marked_plan.is_within(&shown.marked_plan) {
        return Ok(Confirmation::Revised(Proposal { marks: shown.marks, marked_plan, is_revised: true }));
    }
    let mut plan = marked_plan.plan;
    let servers: Vec<_> =
        plan.target_trees.iter().filter_map(|target_tree| target_tree.server.clone()).collect();
    await_shutdowns(&servers, &scan.verdicts.snapshot, scanner.surveyor.system.as_ref());
    let timing = scanner.timing();
    let mut sweep = Sweep::new(&mut scanner.surveyor, timing, started);
    sweep.interrupt = Some(interrupt);
    sweep.progress = Some(progress);
    let result = sweep.carry_out(&mut plan)?;
    Ok(Confirmation::CarriedOut(FinishedSweep { plan, result }))
}

/// Plans from a new scan. Fails if the config is broken, since a protect rule may be lost, or if signals are unsafe.
fn plan_afresh(scanner: &mut Scanner, marks: &Marks) -> Result<(MarkedPlan, Scan)> {
    Signaller::new(scanner.surveyor.system.as_ref())?;
    scanner.reload_config()?;
    let scan = scanner.scan()?;
    Ok((MarkedPlan::new(marks, &scan.selected.servers, &scan.selection, &scan.verdicts), scan))
}
