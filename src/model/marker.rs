//! The environment variables that identify a server of `wrap`, even after the proxy and the keeper have been killed.
//!
//! Every descendant inherits them, so they say which one process, and which wire, they are about.
//!
//! Together they are called a marker. `wrap` sets them in the server's environment, and a later scan reads them to
//! recognise and name the server. The subject is the process that `wrap` started, and a handle is the kernel's number
//! for an endpoint, here that of the subject's stdin. On Windows a process's environment is fixed before its PID is
//! known, so the subject there is `wrap` itself, and the variables can spare a process but never make it a server.

use super::identity::ProcessId;
use super::process::Process;
use super::text::readable;
use super::wire::Handle;

/// The variable that holds the value of `wrap --name`.
pub const NAME: &str = "MCPREAP_WRAP_NAME";
/// The variable that holds the value of `wrap --scope`.
pub const SCOPE: &str = "MCPREAP_WRAP_SCOPE";
/// The variable that says which process and wire the others are about: `PID:START_TICKS:STDIN_HANDLE`. The handle is
/// 0 on a system that may soon reuse it for another wire.
pub const SUBJECT: &str = "MCPREAP_WRAP_SUBJECT";
/// The variable that names the keeper on Windows, where that is not the server's parent: `PID:START_TICKS`.
pub const KEEPER: &str = "MCPREAP_WRAP_KEEPER";
/// The label that `wrap` gives its container. Its value is unique to that container.
pub const LABEL: &str = "mcpreap.wrap";

/// The variables that `wrap` has left on one process.
pub struct Marker {
    pub name: Option<String>,
    pub scope: Option<String>,
    /// The process is the very one that `wrap` started, and not one that shares its wire.
    pub is_subject: bool,
}

/// Returns the value of `SUBJECT`.
#[cfg_attr(not(native_backend), allow(dead_code, reason = "only a native back end has a use for it"))]
pub fn subject(process: ProcessId, stdin: Handle) -> String {
    format!("{}:{}:{stdin}", process.pid, process.start_ticks)
}

/// Returns the process that `SUBJECT` or `KEEPER` names in this one's environment.
pub fn process_named_by(variable: &str, process: &Process) -> Option<ProcessId> {
    let value = readable(process.variable(variable)?);
    let mut fields = value.split(':');
    Some(ProcessId { pid: fields.next()?.parse().ok()?, start_ticks: fields.next()?.parse().ok()? })
}

/// Returns the option that gives a container the `LABEL` with this value.
pub fn label_option(value: &str) -> String {
    format!("--label={LABEL}={value}")
}

/// Returns the label's value, if `option` is one that `label_option` makes.
pub fn label_value_in(option: &[u8]) -> Option<&[u8]> {
    option.strip_prefix(b"--label=")?.strip_prefix(LABEL.as_bytes())?.strip_prefix(b"=")
}

/// Returns the `NAME` in a process's environment, if the handle in `SUBJECT` is 0. Nothing then shows whether the name
/// is this process's or an ancestor's, so it is used only to spare the process.
pub fn inherited_name(process: &Process) -> Option<String> {
    if !process.variable(SUBJECT)?.ends_with(b":0") {
        return None;
    }
    process.variable(NAME).map(readable)
}

impl Marker {
    /// The marker in the process's environment, if it is about this process or its wire.
    pub fn on(process: &Process) -> Option<Self> {
        let subject = process_named_by(SUBJECT, process)?;
        let stdin: Handle = readable(process.variable(SUBJECT)?).split(':').nth(2)?.parse().ok()?;
        let is_subject = process.status.inner_pid.unwrap_or(process.pid()) == subject.pid
            && process.id().start_ticks == subject.start_ticks;
        let is_on_wire = process.endpoints().any(|endpoint| endpoint.handle() == stdin);
        if !is_subject && !is_on_wire {
            return None;
        }
        Some(Self {
            name: process.variable(NAME).map(readable),
            scope: process.variable(SCOPE).map(readable),
            is_subject,
        })
    }
}
