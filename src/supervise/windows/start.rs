//! Determines whether this process is the proxy, the keeper, or the starter, which only starts the keeper and exits.
//! All three are mcpreap.exe.
//!
//! Windows has no fork. So the keeper is a new process, which gets the proxy's arguments, runs the same code in
//! `cli/`, and returns from `start` as a forked one would.

use std::ffi::OsString;
use std::sync::{Mutex, PoisonError};

use anyhow::Result;
use windows_sys::Win32::System::Threading::{
    PROCESS_QUERY_LIMITED_INFORMATION, PROCESS_SYNCHRONIZE, PROCESS_TERMINATE,
};

use super::channel::{Greeting, Receiver, Sender, Setup, Started};
use super::handles::{GivenHandle, ProcessHandle, Standard};
use super::job_object::JobObject;
use super::keeper::{Handover, Keeper};
use super::proxy::{self, STARTER};
use super::spawn;
use crate::model::Exit;
use crate::os::own_pid;
use crate::supervise::supervisee::{Supervisee, Supervisor};

/// The keeper's whole command line. It names no server, so no scan takes the keeper for one.
const KEEPER: &str = "mcpreap-keeper";

/// In the keeper, what `arguments` has received and `start` will need.
static HANDOVER: Mutex<Option<Handover>> = Mutex::new(None);

/// Returns the arguments that this process is to parse: its own, or in the keeper the proxy's. In the starter it does
/// not return.
pub fn arguments(own: Vec<OsString>) -> Vec<OsString> {
    if own == [STARTER] {
        let pipes = Standard::Input.get().zip(Standard::Output.get());
        let keeper = pipes.and_then(|(input, output)| spawn::detached_copy(KEEPER, input, output).ok());
        keeper.map_or(Exit::Supervisor, |_| Exit::Done).now();
    }
    if own != [KEEPER] {
        return own;
    }
    // The proxy learns of a failure from the closed pipe, and reports it.
    let Some(handover) = receive_handover() else { Exit::Supervisor.now() };
    let args = handover.args.clone();
    *HANDOVER.lock().unwrap_or_else(PoisonError::into_inner) = Some(handover);
    args
}

/// Starts the command and a keeper, and returns in the keeper.
///
/// An error is returned in the calling process, and means that the command has not started.
pub fn start(supervisee: Supervisee<'_>, supervisor: Supervisor) -> Result<Keeper> {
    let Some(handover) = HANDOVER.lock().unwrap_or_else(PoisonError::into_inner).take() else {
        match proxy::serve(supervisee, supervisor)? {}
    };
    // The command is running, so an error must not be returned: the caller would start it again.
    Ok(Keeper::new(supervisor, handover).unwrap_or_else(|_| Exit::Supervisor.now()))
}

/// Greets the proxy over stdin and stdout, and puts the proxy's stdin and stdout in their place.
fn receive_handover() -> Option<Handover> {
    let mut receiver = Receiver::new(Standard::Input.duplicate()?);
    let sender = Sender::new(Standard::Output.duplicate()?);
    sender.send(&Greeting { keeper: own_pid() }).ok()?;
    let setup: Setup = receiver.receive()?;
    let [stdin, stdout, stderr] = setup.standard_handles.map(|handle| handle.map(GivenHandle::receive));
    Standard::Input.replace(stdin);
    Standard::Output.replace(stdout);
    if let Some(columns) = setup.columns {
        proxy::set_variables(vec![("COLUMNS", Some(columns.to_string()))]);
    }
    let job = JobObject(setup.job.receive());
    let child = match receiver.receive() {
        Some(Started { child }) => ProcessHandle(child.receive()),
        // The command could not be started, or the proxy was killed just after it had been.
        None => first_member(&job)?,
    };
    Some(Handover {
        args: setup.args,
        proxy: setup.proxy,
        proxy_handle: ProcessHandle(setup.proxy_handle.receive()),
        sender,
        receiver,
        job,
        child,
        stderr,
        stderr_is_console: setup.stderr_is_console,
    })
}

/// Opens the job object's first member, which is taken for the command. `None` if the job is empty.
fn first_member(job: &JobObject) -> Option<ProcessHandle> {
    let pid = *job.members().ok()?.first()?;
    let rights = PROCESS_QUERY_LIMITED_INFORMATION | PROCESS_SYNCHRONIZE | PROCESS_TERMINATE;
    let process = ProcessHandle::open(pid, rights).ok()?;
    // The PID may have been reused before the handle was opened. It cannot be now, so membership is checked again.
    if job.members().ok()?.contains(&pid) { Some(process) } else { None }
}
