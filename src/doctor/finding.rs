//! Everything that `doctor` can find, and how much each finding matters.
//!
//! No finding holds an argument, a variable or a URL of a server, so none can reach a bug report.
//!
//! An entry is wrapped if its command starts the server through `mcpreap wrap`. The user service is the background job
//! that runs `watch --sweep`. A `Refusal` says why a file was not used.

use std::path::PathBuf;

use serde::Serialize;

use crate::files::{self, Refusal};
use crate::hosts::edit::SkipReason;
use crate::model::{Outcome, Pid};
use crate::survey::ProgramFault;
use crate::verdict::State;

/// The weight of a finding. Only a problem makes doctor fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Ok,
    Note,
    Problem,
}

/// One result of one check.
pub enum Finding {
    Config(ConfigFinding),
    HostConfigs(HostConfigFinding),
    Entries(EntryFinding),
    Restarts(RestartFinding),
    Service(ServiceFinding),
    Backend(BackendFinding),
}

/// A finding about mcpreap's own config.
pub enum ConfigFinding {
    /// The files that were read, which may be none.
    Read(Vec<PathBuf>),
    Broken(BrokenFile),
    /// A file with rules, in a place where a `wrap` that a host starts does not search for them.
    UnseenByWrap(PathBuf),
}

/// A finding about reading the hosts' configs.
pub enum HostConfigFinding {
    Read {
        files: usize,
        servers: usize,
    },
    Broken(BrokenFile),
    /// A source other than a file was not read: a config in a host's arguments, or a search that was refused.
    NotRead {
        label: String,
        refusal: Refusal,
    },
}

/// A finding about the wrapped entries. `stdio` counts all entries that have a command.
pub enum EntryFinding {
    NoneWrapped {
        stdio: usize,
    },
    Wrapped {
        wrapped: usize,
        stdio: usize,
    },
    /// The mcpreap that the entries name, their wrapper, is gone or not executable.
    BrokenWrapper {
        entries: EntryGroup,
        wrapper: PathBuf,
        fault: ProgramFault,
    },
    /// The wrapper is missing here, and the file is synced to machines on which its path may be right.
    SyncedWrapper {
        entries: EntryGroup,
        wrapper: PathBuf,
    },
    /// The entries are wrapped, though `setup` skips such entries unless `--server` names them, or always if they run
    /// on another machine.
    ShouldBeBare {
        entries: EntryGroup,
        reason: SkipReason,
    },
    /// Only the host knows where the command is, and behind `wrap` the host does not look for it.
    CommandNotOnPath {
        entries: EntryGroup,
        command: String,
    },
    /// The server's own program is gone, so it would not start without `wrap` either.
    MissingServer {
        entries: EntryGroup,
    },
    /// The entries name mcpreap without a folder, and the caller's PATH does not have it.
    WrapperNotOnPath {
        entries: EntryGroup,
    },
}

/// A finding about servers that were started before their entries were wrapped, or unwrapped. A bare server is one
/// without `wrap`.
pub enum RestartFinding {
    NoneNeeded,
    /// The processes cannot be listed, or their PIDs are another namespace's.
    NotChecked,
    /// The entries are wrapped, and the host still runs their servers without `wrap`.
    StillBare(StaleHost),
    /// As `StillBare`, under a program that is no known host and may not read that config.
    BareUnderUnknownHost(StaleHost),
    /// The entries are not wrapped, and the host still runs their servers under `wrap`.
    StillWrapped(StaleHost),
}

/// A finding about the user service. `options` are those with which to install it again.
pub enum ServiceFinding {
    NotInstalled,
    Running {
        config: Option<PathBuf>,
    },
    /// No service manager answers, so nothing tells whether the service runs.
    ManagerIsSilent,
    Stopped {
        options: ServiceOptions,
    },
    /// The user wrote or changed the service's command, which is therefore not checked. `is_running` is `None` if no
    /// service manager answers.
    Customised {
        is_running: Option<bool>,
    },
    /// The service's own file cannot be read.
    Unreadable(BrokenFile),
    /// The mcpreap that the service runs is gone or not executable.
    BrokenProgram {
        program: PathBuf,
        fault: ProgramFault,
        options: ServiceOptions,
    },
    /// The config that the service reads is broken.
    BrokenConfig(BrokenFile),
    /// A file that its command names is gone.
    MissingFile {
        file: PathBuf,
        options: ServiceOptions,
    },
    /// The service does not read the caller's config, and so lacks its protect rules.
    LacksConfig {
        config: PathBuf,
        options: ServiceOptions,
    },
    /// The service was given another config, which has all of the caller's protect rules.
    OtherConfig {
        config: PathBuf,
    },
}

/// A finding about the back end, which is tried on a test server.
pub enum BackendFinding {
    /// The back end did not open, or could not scan.
    Unavailable {
        error: String,
    },
    /// /proc belongs to another PID namespace.
    ForeignProcessTable,
    FailedSelfCheck {
        fault: String,
    },
    /// The test server was spared while it was held, was then proved an orphan, and was ended.
    Confirmed(WireKind),
    /// The test server was spared throughout, as it must be by a back end that sees no wires.
    SeesNoWires,
    Failed(WireKind, TrialFailure),
}

/// The kind of a test server's stdin and stdout. The kernel is asked about each kind in another way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WireKind {
    Pipes,
    Sockets,
}

/// The way in which the trial on a test server failed.
#[derive(Debug, PartialEq, Eq)]
pub enum TrialFailure {
    /// The test could not be carried out.
    Error(String),
    /// The scan did not find the test server.
    NotSeen,
    /// A sweep would have ended the server while its wire was held.
    HeldButPlanned,
    /// The server had this state, and not `Active`, while its wire was held.
    HeldButNotActive(State),
    /// The server had this state, and was not planned to be ended, after its wire was closed.
    NotProved(State),
    /// A sweep would have ended more than the test server, or would have ended it without proof.
    WrongPlan,
    /// The sweep did not confirm the server's end, and had this outcome.
    NotEnded(Option<Outcome>),
}

/// A file that could not be read or parsed.
#[derive(Clone)]
pub struct BrokenFile {
    pub path: PathBuf,
    pub refusal: Refusal,
    /// Whether the file is the caller's, and its mode keeps the caller from reading it.
    pub needs_read_permission: bool,
}

/// Entries of one file that have the same finding.
pub struct EntryGroup {
    pub file: PathBuf,
    pub names: Vec<String>,
    /// The names by which `setup --undo --host-config` knows them. `None` if it cannot unwrap them.
    pub setup_names: Option<Vec<String>>,
}

/// A host whose running servers were started before their entries changed.
pub struct StaleHost {
    pub name: String,
    pub pid: Pid,
    pub servers: Vec<String>,
    /// Whether `doctor` itself runs below this host.
    pub is_callers: bool,
}

/// The options with which `setup --service` installs the service as it should be.
#[derive(Clone, Default)]
pub struct ServiceOptions {
    pub config: Option<PathBuf>,
    pub host_configs: Vec<PathBuf>,
}

impl BrokenFile {
    pub fn new(path: PathBuf, refusal: Refusal) -> Self {
        let needs_read_permission = files::mode_forbids_reading(&path);
        Self { path, refusal, needs_read_permission }
    }
}

impl Finding {
    pub fn severity(&self) -> Severity {
        match self {
            Self::Config(finding) => finding.severity(),
            Self::HostConfigs(finding) => finding.severity(),
            Self::Entries(finding) => finding.severity(),
            Self::Restarts(finding) => finding.severity(),
            Self::Service(finding) => finding.severity(),
            Self::Backend(finding) => finding.severity(),
        }
    }
}

impl ConfigFinding {
    fn severity(&self) -> Severity {
        match self {
            Self::Read(_) => Severity::Ok,
            Self::UnseenByWrap(_) => Severity::Note,
            Self::Broken(_) => Severity::Problem,
        }
    }
}

impl HostConfigFinding {
    fn severity(&self) -> Severity {
        match self {
            Self::Read { .. } => Severity::Ok,
            Self::NotRead { .. } => Severity::Note,
            Self::Broken(_) => Severity::Problem,
        }
    }
}

impl EntryFinding {
    pub(super) fn severity(&self) -> Severity {
        match self {
            Self::Wrapped { .. } => Severity::Ok,
            // The user may have wrapped it on purpose with `setup --server`, of which no record is kept.
            Self::ShouldBeBare { reason, .. } if reason.can_be_overridden() => Severity::Note,
            Self::NoneWrapped { .. } | Self::MissingServer { .. } | Self::WrapperNotOnPath { .. } => {
                Severity::Note
            }
            Self::BrokenWrapper { .. }
            | Self::SyncedWrapper { .. }
            | Self::ShouldBeBare { .. }
            | Self::CommandNotOnPath { .. } => Severity::Problem,
        }
    }
}

impl RestartFinding {
    fn severity(&self) -> Severity {
        match self {
            Self::NoneNeeded => Severity::Ok,
            Self::NotChecked | Self::BareUnderUnknownHost(_) | Self::StillWrapped(_) => Severity::Note,
            Self::StillBare(_) => Severity::Problem,
        }
    }
}

impl ServiceFinding {
    fn severity(&self) -> Severity {
        match self {
            Self::Running { .. } => Severity::Ok,
            Self::NotInstalled | Self::ManagerIsSilent | Self::OtherConfig { .. } => Severity::Note,
            Self::Customised { is_running: Some(true) | None } => Severity::Note,
            Self::Customised { is_running: Some(false) }
            | Self::Stopped { .. }
            | Self::Unreadable(_)
            | Self::BrokenProgram { .. }
            | Self::BrokenConfig(_)
            | Self::MissingFile { .. }
            | Self::LacksConfig { .. } => Severity::Problem,
        }
    }
}

impl BackendFinding {
    fn severity(&self) -> Severity {
        match self {
            Self::Confirmed(_) => Severity::Ok,
            Self::SeesNoWires => Severity::Note,
            Self::Unavailable { .. }
            | Self::ForeignProcessTable
            | Self::FailedSelfCheck { .. }
            | Self::Failed(..) => Severity::Problem,
        }
    }
}
