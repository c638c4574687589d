//! The JSON report of `run`.

use serde::Serialize;

use super::explain::ExplanationJson;
use super::parts::Json;
use super::sweep::{SweepReportJson, SweepReportTotals, totals};
use crate::model::Pid;
use crate::report::explain::Explanation;
use crate::report::style::Redacted;
use crate::report::sweep::SweepReport;
use crate::supervise::origins::LeakOrigin;

/// The report of `run`: what its command leaked, and what became of that.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct RunJson {
    #[serde(flatten)]
    report: SweepReportJson<SweepReportTotals>,
    /// The command's exit status. Null if the command could not be ended.
    command_status: Option<u32>,
    /// Whether something had to be ended.
    leaked: bool,
    /// The command's descendants that are still running.
    leftovers: Vec<ExplanationJson>,
    /// Where each leak came from, oldest first.
    origins: Vec<OriginJson>,
}

/// Where one leak came from.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct OriginJson {
    /// The topmost process of the leak.
    pid: Pid,
    /// How long the job had run when that process started.
    started_after_seconds: f64,
    /// The value of PYTEST_CURRENT_TEST or NEXTEST_TEST_NAME, for that process or an ancestor.
    test: Option<Redacted>,
    /// The process that started it. Null if run did not see that.
    started_by: Option<StarterJson>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct StarterJson {
    pid: Pid,
    command: Vec<Redacted>,
}

impl Json<'_> {
    pub fn run(
        &self,
        report: &SweepReport<'_>,
        command_status: Option<u32>,
        left: &[Explanation],
        origins: &[LeakOrigin],
    ) -> RunJson {
        RunJson {
            report: self.common_fields(report, totals(report)),
            command_status,
            leaked: report.plan.targets().next().is_some(),
            leftovers: left.iter().map(|leftover| self.explanation(leftover)).collect(),
            origins: origins.iter().map(|origin| self.origin(origin)).collect(),
        }
    }

    fn origin(&self, origin: &LeakOrigin) -> OriginJson {
        let starter = origin.starter.as_ref();
        OriginJson {
            pid: origin.process.pid(),
            started_after_seconds: origin.started_after.as_secs_f64(),
            test: origin.test.as_ref().map(|test| self.style.test_name(test)),
            started_by: starter
                .map(|starter| StarterJson { pid: starter.pid, command: self.style.argv(&starter.argv) }),
        }
    }
}
