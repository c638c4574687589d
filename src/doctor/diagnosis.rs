//! Runs every check.
//!
//! The checks cover mcpreap's config, the hosts' configs, the entries that use `mcpreap wrap`, hosts that need a
//! restart, the user service, and a trial in which a test server is leaked and ended. `doctor` prints the findings, and
//! exits with 1 if any is a problem.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;

use super::finding::{BackendFinding, ConfigFinding, Finding, RestartFinding, Severity};
use super::host_configs::CallersConfigs;
use super::{entries, own_config, restarts, service_check, trial};
use crate::config::{ConfigSources, OwnConfig, Rules};
use crate::hosts::Entry;
use crate::os::System;
use crate::survey::{BrokenWrappers, Request, Surveyor};
use crate::verdict::Verdicts;

const SCAN_TIMEOUT: Duration = Duration::from_secs(15);

/// The result of all checks.
pub struct Diagnosis {
    pub findings: Vec<Finding>,
    /// The caller's entries that name `mcpreap wrap`.
    pub wrapped: Vec<Arc<Entry>>,
}

impl Diagnosis {
    /// Checks all that can be checked. Neither a broken config nor a back end that did not open stops the rest.
    pub fn make(sources: &ConfigSources, backend: Result<Arc<dyn System>>) -> Result<Self> {
        let (config, config_finding) = match own_config::load(sources)? {
            Ok(config) => (Some(config.clone()), ConfigFinding::Read(config.files)),
            Err(broken) => (None, ConfigFinding::Broken(broken)),
        };
        let rules = Arc::new(config.as_ref().map_or_else(Rules::built_in, OwnConfig::rules)?);
        let surveyed = backend.and_then(|system| {
            let mut surveyor = Surveyor::new(system.clone(), rules.clone(), sources.clone(), SCAN_TIMEOUT);
            Ok((system, Verdicts::new(surveyor.scan(&Request::default())?)))
        });
        let verdicts = surveyed.as_ref().ok().map(|(_, verdicts)| verdicts);
        let configs = CallersConfigs::find(sources, verdicts, &rules);
        let wrappers = BrokenWrappers::among(configs.entries.iter().map(|found| &found.entry));
        let wrapped: Vec<Arc<Entry>> = configs.wrapped().map(|found| found.entry.clone()).collect();

        let mut findings = vec![Finding::Config(config_finding)];
        if !wrapped.is_empty() {
            findings.extend(config.iter().flat_map(own_config::unseen_by_wrap).map(Finding::Config));
        }
        findings.extend(configs.check().into_iter().map(Finding::HostConfigs));
        findings
            .extend(entries::check(&configs, &wrappers, verdicts, &rules)?.into_iter().map(Finding::Entries));
        let restarts = match &surveyed {
            Ok((system, verdicts)) if !system.pid_view().foreign_table => {
                restarts::check(verdicts, &wrappers)
            }
            _ => vec![RestartFinding::NotChecked],
        };
        findings.extend(restarts.into_iter().map(Finding::Restarts));
        findings.extend(service_check::check(sources, config.as_ref())?.into_iter().map(Finding::Service));
        let backend = match &surveyed {
            Ok((system, _)) => trial::check(system)?,
            Err(error) => vec![BackendFinding::Unavailable { error: format!("{error:#}") }],
        };
        findings.extend(backend.into_iter().map(Finding::Backend));
        Ok(Self { findings, wrapped })
    }

    pub fn count(&self, severity: Severity) -> usize {
        self.findings.iter().filter(|finding| finding.severity() == severity).count()
    }
}
