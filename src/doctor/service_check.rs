//! Checks that the user service runs, and that it reads the caller's config.
//!
//! The user service is the background job that runs `watch --sweep`. The caller is the user who runs
//! `doctor`. A service that reads another config may end what the caller's protect rules spare. A finding's `options`
//! go into the `setup --service` command that `doctor` suggests.

use std::path::PathBuf;

use anyhow::Result;

use super::finding::{BrokenFile, ServiceFinding, ServiceOptions};
use super::own_config;
use crate::config::{ConfigSources, OwnConfig};
use crate::files::real_or_given;
use crate::os::user_service::{Manager, UserService};
use crate::service::{self, ServiceCommand};
use crate::survey::program_fault;

const MANAGER: Manager = Manager::NATIVE;

/// Returns the findings about the user service. `config` is what the caller has read from `sources`, unless that is
/// broken.
pub fn check(sources: &ConfigSources, config: Option<&OwnConfig>) -> Result<Vec<ServiceFinding>> {
    let Ok(user_service) = UserService::locate(MANAGER, service::name(MANAGER)) else {
        return Ok(vec![ServiceFinding::NotInstalled]);
    };
    let is_running = user_service.is_running();
    let text = match user_service.installed() {
        Ok(Some(text)) => text,
        // The service runs without a file from `setup`, as it does from a unit that a package has installed.
        Ok(None) if is_running == Some(true) => return Ok(vec![ServiceFinding::Customised { is_running }]),
        Ok(None) => return Ok(vec![ServiceFinding::NotInstalled]),
        Err(error) => {
            let refusal = error.downcast::<std::io::Error>()?.into();
            return Ok(vec![ServiceFinding::Unreadable(BrokenFile::new(
                user_service.file().to_owned(),
                refusal,
            ))]);
        }
    };
    let is_setups =
        service::is_written_by_setup(MANAGER, &text) && !service::is_overridden(MANAGER, user_service.file());
    let command = match service::command_in(MANAGER, &text) {
        Some(command) if is_setups => command,
        _ => return Ok(vec![ServiceFinding::Customised { is_running }]),
    };

    let check = ServiceCheck::new(&command, sources, config)?;
    let mut findings = check.faults();
    match is_running {
        None => findings.push(ServiceFinding::ManagerIsSilent),
        Some(false) => findings.push(ServiceFinding::Stopped { options: check.options() }),
        Some(true) if findings.is_empty() => {
            findings.push(ServiceFinding::Running { config: check.services_file });
        }
        Some(true) => {}
    }
    Ok(findings)
}

/// A comparison of the config that the service reads with the caller's.
struct ServiceCheck<'a> {
    command: &'a ServiceCommand,
    /// The user's config that the service reads, if that is there.
    services_file: Option<PathBuf>,
    /// The caller's config, if the service reads another or none.
    callers_other_file: Option<PathBuf>,
    /// The fault in `services_file`, if it has one.
    broken: Option<BrokenFile>,
    /// Whether `services_file` has every protect rule of the caller's. `None` if one of the two is not known.
    has_callers_rules: Option<bool>,
}

impl<'a> ServiceCheck<'a> {
    fn new(command: &'a ServiceCommand, sources: &ConfigSources, config: Option<&OwnConfig>) -> Result<Self> {
        let services_file = command.config_path().filter(|file| file.symlink_metadata().is_ok());
        let callers_file = service::users_config(sources);
        let mut check =
            Self { command, services_file, callers_other_file: None, broken: None, has_callers_rules: None };
        if callers_file.as_deref().map(real_or_given) == check.services_file.as_deref().map(real_or_given) {
            // The caller's config has a check of its own.
            return Ok(check);
        }
        check.callers_other_file = callers_file.filter(|file| file.exists());
        if let Some(file) = &check.services_file {
            match own_config::load(&ConfigSources {
                explicit: Some(file.clone()),
                ..ConfigSources::default()
            })? {
                Ok(services) => {
                    let has_all = |callers: &OwnConfig| {
                        callers.protect.iter().all(|rule| services.protect.contains(rule))
                    };
                    check.has_callers_rules = config.map(has_all);
                }
                Err(broken) => check.broken = Some(broken),
            }
        }
        Ok(check)
    }

    /// Returns the findings about the service's program and the files that it reads.
    fn faults(&self) -> Vec<ServiceFinding> {
        let mut findings = Vec::new();
        // The packaged unit has systemd search for the program.
        if self.command.program.is_absolute()
            && let Some(fault) = program_fault(&self.command.program)
        {
            let program = self.command.program.clone();
            findings.push(ServiceFinding::BrokenProgram { program, fault, options: self.options() });
        }
        for file in self.command.named_files().filter(|file| file.symlink_metadata().is_err()) {
            findings.push(ServiceFinding::MissingFile { file: file.clone(), options: self.options() });
        }
        findings.extend(self.broken.clone().map(ServiceFinding::BrokenConfig));
        if let Some(config) = self.config_to_give() {
            findings.push(ServiceFinding::LacksConfig { config, options: self.options() });
        } else if self.callers_other_file.is_some() && self.has_callers_rules == Some(true) {
            findings.extend(self.services_file.clone().map(|config| ServiceFinding::OtherConfig { config }));
        }
        findings
    }

    /// The caller's config, unless the service reads it, or was given another that protects as much.
    fn config_to_give(&self) -> Option<PathBuf> {
        let was_given_another = self.command.config.is_some() && self.services_file.is_some();
        if was_given_another && self.has_callers_rules != Some(false) {
            return None;
        }
        self.callers_other_file.clone()
    }

    /// The options that mend every fault at once, and keep each file of the command that is still there.
    fn options(&self) -> ServiceOptions {
        let was_given = self.command.config.is_some() || self.command.config_folder.is_some();
        let current = if was_given { self.services_file.clone() } else { None };
        let host_configs = self.command.host_configs.iter().filter(|file| file.symlink_metadata().is_ok());
        ServiceOptions {
            config: self.config_to_give().or(current),
            host_configs: host_configs.cloned().collect(),
        }
    }
}
