//! The sentence for each finding of `doctor`, and the advice: a command that is printed for the user to run.
//!
//! An entry is wrapped if its command starts the server through `mcpreap wrap`. Otherwise it is bare. The user service
//! is the background job that runs `watch --sweep`.
//!
//! The sentences hold names from processes and configs, so the caller has to pass them through `Style`.

use itertools::Itertools;
use serde::Serialize;

use super::commands;
use super::home::without_home;
use crate::doctor::{
    BackendFinding, BrokenFile, ConfigFinding, EntryFinding, EntryGroup, Finding, HostConfigFinding,
    RestartFinding, ServiceFinding, StaleHost, TrialFailure, WireKind,
};
use crate::hosts::edit::USUAL_CONFIG;
use crate::model::text::readable_path;
use crate::os::IS_WINDOWS;
use crate::report::configs::broken_program;
use crate::report::layout::count;
use crate::report::style::Style;
use crate::report::{skip, words};
use crate::survey::ProgramFault;

/// The check that a finding comes from.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Topic {
    Config,
    HostConfigs,
    Entries,
    Restarts,
    Service,
    Backend,
}

/// The sentence about one finding, and the advice if there is any.
pub struct Wording {
    pub text: String,
    pub advice: Option<Advice>,
}

/// A command to run, and the reason to run it.
pub struct Advice {
    /// The words that introduce the command, ending in a colon.
    pub purpose: &'static str,
    /// The command line, quoted for a shell and safe for a terminal.
    pub command: String,
}

impl Topic {
    pub fn of(finding: &Finding) -> Self {
        match finding {
            Finding::Config(_) => Self::Config,
            Finding::HostConfigs(_) => Self::HostConfigs,
            Finding::Entries(_) => Self::Entries,
            Finding::Restarts(_) => Self::Restarts,
            Finding::Service(_) => Self::Service,
            Finding::Backend(_) => Self::Backend,
        }
    }

    pub fn heading(self) -> &'static str {
        match self {
            Self::Config => "mcpreap's config",
            Self::HostConfigs => "Hosts' configs",
            Self::Entries => "Wrapped entries",
            Self::Restarts => "Running servers",
            Self::Service => "Service",
            Self::Backend => "Test leak",
        }
    }
}

impl Wording {
    pub fn of(finding: &Finding, style: &Style) -> Self {
        let wording = match finding {
            Finding::Config(finding) => config(finding),
            Finding::HostConfigs(finding) => host_configs(finding),
            Finding::Entries(finding) => entries(finding, style),
            Finding::Restarts(finding) => restarts(finding),
            Finding::Service(finding) => service(finding),
            Finding::Backend(finding) => backend(finding),
        };
        Self { text: without_home(&wording.text), ..wording }
    }

    fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), advice: None }
    }

    fn advise(self, purpose: &'static str, command: impl Into<String>) -> Self {
        Self { advice: Some(Advice { purpose, command: command.into() }), ..self }
    }
}

fn config(finding: &ConfigFinding) -> Wording {
    match finding {
        ConfigFinding::Read(files) if files.is_empty() => {
            Wording::new("None was read, so the defaults apply.")
        }
        ConfigFinding::Read(files) => {
            Wording::new(format!("Read {}.", files.iter().map(readable_path).join(" and ")))
        }
        ConfigFinding::Broken(file) => broken_file(file, "No sweep ends anything until it is mended."),
        ConfigFinding::UnseenByWrap(file) => Wording::new(format!(
            "Wrapped servers may not get the rules in {}, because hosts strip the environment and pass no \
             --config. They get those in {USUAL_CONFIG}.",
            readable_path(file)
        )),
    }
}

fn host_configs(finding: &HostConfigFinding) -> Wording {
    match finding {
        HostConfigFinding::Read { files: 0, .. } => Wording::new("None was found."),
        HostConfigFinding::Read { files, servers } => {
            Wording::new(format!("Read {} with {}.", count(*files, "file"), count(*servers, "server")))
        }
        HostConfigFinding::Broken(file) => broken_file(file, "Its servers were not checked."),
        HostConfigFinding::NotRead { label, refusal } => {
            Wording::new(format!("{}.", refusal.describe(label)))
        }
    }
}

fn broken_file(file: &BrokenFile, consequence: &str) -> Wording {
    Wording::new(format!("{}. {consequence}", file.refusal.describe(&readable_path(&file.path))))
        .advise("To mend it:", commands::mend_file(file))
}

fn entries(finding: &EntryFinding, style: &Style) -> Wording {
    match finding {
        EntryFinding::NoneWrapped { stdio: 0 } => Wording::new("No server is wrapped."),
        EntryFinding::NoneWrapped { .. } => Wording::new("No server is wrapped.")
            .advise("To keep your servers from leaking:", "mcpreap setup"),
        EntryFinding::Wrapped { wrapped, stdio } => {
            Wording::new(format!("Wrapped: {wrapped} of {}.", count(*stdio, "stdio server")))
        }
        EntryFinding::BrokenWrapper { entries, wrapper, fault } => {
            let message = Wording::new(format!(
                "{} cannot start: {}.",
                names(entries),
                broken_program(wrapper, *fault)
            ));
            match fault {
                ProgramFault::Missing => {
                    message.advise("To mend the path:", commands::wrap_again(entries, style))
                }
                // Windows has no execute permission to set: the file's name lacks `.exe`.
                ProgramFault::NotExecutable if IS_WINDOWS => message.advise("To mend it:", commands::edit(&entries.file)),
                ProgramFault::NotExecutable => {
                    message.advise("To mend it:", commands::make_executable(wrapper))
                }
            }
        }
        EntryFinding::SyncedWrapper { entries, wrapper } => Wording::new(format!(
            "{} cannot start: {} is not on this machine. The file is synced, so no one path may suit every machine.",
            names(entries),
            readable_path(wrapper)
        ))
        .advise("To take wrap out:", commands::unwrap(entries, style)),
        EntryFinding::ShouldBeBare { entries, reason } => {
            let verdict = if reason.can_be_overridden() {
                "would be skipped by a plain setup"
            } else {
                "must not be wrapped"
            };
            Wording::new(format!("{} {verdict}, because {}.", names(entries), skip::why(reason)))
                .advise("To take wrap out:", commands::unwrap(entries, style))
        }
        EntryFinding::CommandNotOnPath { entries, command } => Wording::new(format!(
            "{} cannot start: {command} is not on PATH, and the host does not search for it behind wrap.",
            names(entries)
        ))
        .advise("To take wrap out:", commands::unwrap(entries, style)),
        EntryFinding::MissingServer { entries } => Wording::new(format!(
            "{} may not start, with or without wrap: the server's own program is not there.",
            names(entries)
        )),
        EntryFinding::WrapperNotOnPath { entries } => Wording::new(format!(
            "{} may not start: mcpreap is named without its folder, and is not on this PATH.",
            names(entries)
        ))
        .advise("To write its full path:", commands::edit(&entries.file)),
    }
}

/// Returns the entries' names and their file, as the subject of a sentence.
fn names(entries: &EntryGroup) -> String {
    format!("{} in {}", entries.names.join(", "), readable_path(&entries.file))
}

fn restarts(finding: &RestartFinding) -> Wording {
    let runs =
        |host: &StaleHost| format!("{} ({}) still runs {}", host.name, host.pid, host.servers.join(", "));
    match finding {
        RestartFinding::NoneNeeded => Wording::new("None waits for its host's restart."),
        RestartFinding::NotChecked => Wording::new("Not checked: this shell's processes cannot be listed."),
        RestartFinding::StillWrapped(host) => Wording::new(format!(
            "{} under wrap, which its config does not have. A restart ends that.",
            runs(host)
        )),
        RestartFinding::BareUnderUnknownHost(host) => Wording::new(format!(
            "{} without wrap. It is no known host; if it reads a config that has wrap, restart it.",
            runs(host)
        )),
        RestartFinding::StillBare(host) => {
            let message =
                Wording::new(format!("{} without the wrap in its config, and needs a restart.", runs(host)));
            // An agent that runs each suggested command must not end its own host.
            if host.is_callers {
                message.advise(
                    "This command runs in that host. Quit it, start it again, and run:",
                    "mcpreap doctor",
                )
            } else {
                let purpose = "Quit it and start it again. If you cannot reach it, this tells it to exit:";
                message.advise(purpose, commands::ask_to_exit(host.pid))
            }
        }
    }
}

fn service(finding: &ServiceFinding) -> Wording {
    let reinstall = |text: String, options| {
        Wording::new(text).advise("To install it again:", commands::install_service(options))
    };
    match finding {
        ServiceFinding::NotInstalled => Wording::new("It is not installed.")
            .advise("To have orphans ended as they appear:", "mcpreap setup --service"),
        ServiceFinding::Running { config: None } => Wording::new("It is running."),
        ServiceFinding::Running { config: Some(file) } => {
            Wording::new(format!("It is running, and reads {}.", readable_path(file)))
        }
        ServiceFinding::ManagerIsSilent => {
            Wording::new("It is installed, but no service manager answers here to tell whether it runs.")
        }
        ServiceFinding::Stopped { options } => {
            reinstall("It is installed, but not running.".to_owned(), options)
        }
        ServiceFinding::Customised { is_running: Some(false) } => {
            Wording::new("It is installed with a command of your own, but not running.")
                .advise("To start it:", commands::start_service())
        }
        ServiceFinding::Customised { is_running } => Wording::new(format!(
            "It is {}. Its command is not one that setup wrote, so its binary and config were not checked.",
            if is_running.is_some() { "running" } else { "installed" }
        )),
        ServiceFinding::Unreadable(file) => broken_file(file, "The service was not checked."),
        ServiceFinding::BrokenProgram { program, fault, options } => {
            reinstall(format!("It cannot start: {}.", broken_program(program, *fault)), options)
        }
        ServiceFinding::BrokenConfig(file) => {
            broken_file(file, "The service reads this file, and ends nothing until it is mended.")
        }
        ServiceFinding::MissingFile { file, options } => Wording::new(format!(
            "It needs {}, which is gone.",
            readable_path(file)
        ))
        .advise("Put the file back, or install the service without it:", commands::install_service(options)),
        ServiceFinding::LacksConfig { config, options } => reinstall(
            format!("It does not read {}, so it can end what that file protects.", readable_path(config)),
            options,
        ),
        ServiceFinding::OtherConfig { config } => Wording::new(format!(
            "It reads another config, {}, which has every protect rule of yours.",
            readable_path(config)
        )),
    }
}

fn backend(finding: &BackendFinding) -> Wording {
    let report = |text: String| {
        Wording::new(text).advise("Please report this as a bug, with the output of:", "mcpreap doctor --json")
    };
    match finding {
        BackendFinding::Unavailable { error } if crate::os::Backend::NATIVE == crate::os::Backend::Procfs => {
            Wording::new(format!("No process can be read: {error}."))
                .advise("To mount /proc, as root:", "mount -t proc proc /proc")
        }
        BackendFinding::Unavailable { error } => report(format!("No process can be read: {error}.")),
        BackendFinding::ForeignProcessTable => Wording::new(
            "/proc belongs to another PID namespace, so mcpreap refuses to end anything here. No leak was started.",
        )
        .advise("To get a shell with this namespace's /proc, as root:", "unshare --mount-proc"),
        BackendFinding::FailedSelfCheck { fault } => {
            report(format!("The back end failed its self-check ({fault}), so it can prove no leak."))
        }
        BackendFinding::Confirmed(kind) => Wording::new(format!(
            "A server on {} was spared while held, then proved an orphan, and ended.",
            wire(*kind)
        )),
        BackendFinding::SeesNoWires => Wording::new(
            "This back end sees no wires, so it can prove no leak. A sweep would have spared the test server \
             both while it was held and afterwards, and doctor ended it itself.",
        ),
        BackendFinding::Failed(kind, failure @ (TrialFailure::HeldButPlanned | TrialFailure::WrongPlan)) => {
            Wording::new(format!("A server on {} {}.", wire(*kind), trial_failure(failure))).advise(
                "Do not sweep on this machine, and please report this as a bug. To stop the service:",
                "mcpreap setup --undo --service",
            )
        }
        BackendFinding::Failed(kind, failure) => {
            report(format!("A server on {} {}.", wire(*kind), trial_failure(failure)))
        }
    }
}

fn wire(kind: WireKind) -> &'static str {
    match kind {
        WireKind::Pipes => "pipes",
        WireKind::Sockets => "sockets",
    }
}

/// Says what went wrong with the test server, as the rest of a sentence about it.
fn trial_failure(failure: &TrialFailure) -> String {
    match failure {
        TrialFailure::Error(error) => format!("could not be tried: {error}"),
        TrialFailure::NotSeen => "was not seen".to_owned(),
        TrialFailure::HeldButPlanned => "would have been ended while it was held".to_owned(),
        TrialFailure::HeldButNotActive(state) => {
            format!("was spared while held, but its state was {} and not active", words::state(*state))
        }
        TrialFailure::NotProved(state) => {
            format!("was not proved an orphan once it had leaked: its state was {}", words::state(*state))
        }
        TrialFailure::WrongPlan => {
            "got a plan that went beyond the proof, which was not carried out".to_owned()
        }
        TrialFailure::NotEnded(outcome) => format!(
            "was proved an orphan, but the sweep did not confirm its end (outcome: {})",
            outcome.map_or("none", words::outcome)
        ),
    }
}
