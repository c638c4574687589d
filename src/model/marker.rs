//! The variables by which `wrap` leaves a server its name, in case both of its own processes are killed.
//!
//! Every descendant inherits them, so they say which one process, and which wire, they are about.

use super::identity::{Pid, ProcessId};
use super::process::Process;
use super::text::readable;
use super::wire::Handle;

pub const NAME: &str = "MCPREAP_WRAP_NAME";
pub const SCOPE: &str = "MCPREAP_WRAP_SCOPE";
/// `PID:START_TICKS:STDIN_HANDLE`. The handle is 0 where it could come to mean another wire.
pub const SUBJECT: &str = "MCPREAP_WRAP_SUBJECT";
/// The label that `wrap` gives its container. Its value is that one container's alone.
pub const LABEL: &str = "mcpreap.wrap";

pub struct Marker {
    pub name: Option<String>,
    pub scope: Option<String>,
    /// This is the very process that `wrap` started, and not one that shares its wire.
    pub is_subject: bool,
}

#[cfg_attr(not(native_backend), allow(dead_code, reason = "only a native back end has a use for it"))]
pub fn subject(process: ProcessId, stdin: Handle) -> String {
    format!("{}:{}:{stdin}", process.pid, process.start_ticks)
}

pub fn label_option(token: &str) -> String {
    format!("--label={LABEL}={token}")
}

pub fn token_in(option: &[u8]) -> Option<&[u8]> {
    option.strip_prefix(b"--label=")?.strip_prefix(LABEL.as_bytes())?.strip_prefix(b"=")
}

/// The name that it has inherited, where no handle can tell whether that is its own. Enough to spare it.
pub fn doubtful_name(process: &Process) -> Option<String> {
    process.variable(SUBJECT).filter(|subject| subject.ends_with(b":0"))?;
    process.variable(NAME).map(readable)
}

impl Marker {
    /// The marker in the process's environment, if it is about this process or its wire.
    pub fn on(process: &Process) -> Option<Self> {
        let subject = readable(process.variable(SUBJECT)?);
        let mut fields = subject.split(':');
        let pid: Pid = fields.next()?.parse().ok()?;
        let start_ticks: u64 = fields.next()?.parse().ok()?;
        let stdin: Handle = fields.next()?.parse().ok()?;
        let is_subject = process.status.inner_pid.unwrap_or(process.pid()) == pid
            && process.id().start_ticks == start_ticks;
        let is_on_wire = process.ends().any(|end| end.handle() == stdin);
        (is_subject || is_on_wire).then_some(Self {
            name: process.variable(NAME).map(readable),
            scope: process.variable(SCOPE).map(readable),
            is_subject,
        })
    }
}
