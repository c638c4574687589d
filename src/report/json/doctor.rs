//! The JSON of `doctor`.

use serde::Serialize;

use super::document::Head;
use crate::doctor::{Diagnosis, Finding, Platform, Severity};
use crate::hosts::Entry;
use crate::model::text::readable_path;
use crate::os::Backend;
use crate::report::doctor::{Topic, Wording, without_home};
use crate::report::style::{Redacted, Style};

/// The findings of every check.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct DoctorJson {
    #[serde(flatten)]
    head: Head<WrappedEntryJson, DoctorTotals>,
    /// The version of mcpreap.
    mcpreap: &'static str,
    /// The kernel's name and release, and the architecture.
    system: Redacted,
    backend: Backend,
    /// The findings, of which each check has at least one.
    findings: Vec<FindingJson>,
}

/// An entry that names `mcpreap wrap`.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct WrappedEntryJson {
    name: Redacted,
    path: Option<Redacted>,
    hosts: Vec<Redacted>,
}

/// The number of findings with each severity.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct DoctorTotals {
    ok: usize,
    notes: usize,
    problems: usize,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct FindingJson {
    check: Topic,
    severity: Severity,
    /// The finding as a sentence. For people; the wording may change.
    message: Redacted,
    /// The purpose of `command`, and what has to be done by hand.
    advice: Option<&'static str>,
    /// A line for a POSIX shell, or on Windows for cmd and PowerShell. Never null for a problem.
    command: Option<String>,
}

impl DoctorJson {
    pub fn new(diagnosis: &Diagnosis, platform: &Platform, style: &Style) -> Self {
        let servers = diagnosis.wrapped.iter().map(|entry| WrappedEntryJson::new(entry, style)).collect();
        let totals = DoctorTotals {
            ok: diagnosis.count(Severity::Ok),
            notes: diagnosis.count(Severity::Note),
            problems: diagnosis.count(Severity::Problem),
        };
        Self {
            head: Head::new(servers, totals),
            mcpreap: env!("CARGO_PKG_VERSION"),
            system: style.redact(&platform.system),
            backend: platform.backend,
            findings: diagnosis.findings.iter().map(|finding| FindingJson::new(finding, style)).collect(),
        }
    }
}

impl WrappedEntryJson {
    fn new(entry: &Entry, style: &Style) -> Self {
        Self {
            name: style.redact(&entry.name),
            path: entry
                .location
                .as_ref()
                .map(|location| style.path(without_home(&readable_path(&location.file)))),
            hosts: style.redact_all(&entry.hosts),
        }
    }
}

impl FindingJson {
    fn new(finding: &Finding, style: &Style) -> Self {
        let Wording { text, advice } = Wording::of(finding, style);
        let (advice, command) = advice.map(|advice| (advice.purpose, advice.command)).unzip();
        Self {
            check: Topic::of(finding),
            severity: finding.severity(),
            message: style.redact(&text),
            advice,
            command,
        }
    }
}
