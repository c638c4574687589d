//! The two forks that make the keeper and the command.

use std::ffi::OsString;
use std::io::Read;
use std::os::unix::process::CommandExt;
use std::process::Command;

use anyhow::{Context, Result};
use nix::sys::signal::Signal;
use nix::unistd::{self, ForkResult};

use super::front::Front;
use super::keeper::Keeper;
use super::lineage::Lineage;
use super::link::Link;
use super::signals::Blocked;
use crate::model::{Failure, Pid};
use crate::stop::signal::forward_to_child;

const NO_SUBREAPER: &str =
    "warning: this system has no subreapers, so a process that soon loses its parent may be missed";

/// Must be called before any thread is started. It returns in the keeper; the front returns only with an error.
/// `prepare` runs in the command's process, which knows its own PID.
pub fn start(command: &[OsString], prepare: impl FnOnce(&mut Command), complain: fn(&str)) -> Result<Keeper> {
    let (program, args) = command.split_first().context("no command was given")?;
    // Blocked before the forks, so that none is lost.
    let blocked = Blocked::all()?;
    let (to_keeper, to_front) = Link::pair()?;
    if let Some(keeper) = fork()? {
        drop(to_front);
        std::process::exit(Front::new(keeper, to_keeper, blocked.listen()?).serve()?);
    }
    drop(to_keeper);

    let is_subreaper = become_subreaper();
    let (mut gate, gate_holder) = std::io::pipe()?;
    if let Some(child) = fork()? {
        let lineage = Lineage::new(is_subreaper);
        // A new group would not do. A parent elsewhere in the session keeps the caller's group from being
        // orphaned, and Ctrl-Z would then stop it even where no shell is there to continue it.
        let _ = unistd::setsid();
        #[cfg(target_os = "linux")]
        let _ = nix::sys::prctl::set_name(c"mcpreap-keeper");
        // Only now, so that the command inherits no handler. It must not start if nobody can listen.
        let signals = blocked.listen().inspect_err(|_| forward_to_child(child, Signal::SIGKILL))?;
        return Ok(Keeper::new(child, to_front, signals, lineage));
    }

    // Nothing may run while a KILL of the group would still hit the keeper.
    drop(gate_holder);
    let _ = gate.read(&mut [0]);
    let mut command = Command::new(program);
    prepare(command.args(args));
    blocked.unblock();
    // On macOS that is no news.
    if !is_subreaper && cfg!(target_os = "linux") {
        complain(NO_SUBREAPER);
    }
    let failure = Failure::of_exec(program, &command.exec());
    complain(&failure.to_string());
    std::process::exit(failure.exit.code().into())
}

fn become_subreaper() -> bool {
    #[cfg(target_os = "linux")]
    return nix::sys::prctl::set_child_subreaper(true).is_ok();
    #[cfg(not(target_os = "linux"))]
    false
}

/// `None` in the child.
fn fork() -> Result<Option<Pid>> {
    // SAFETY: this process has one thread, so the child may allocate and lock as usual.
    #[allow(unsafe_code)]
    match unsafe { unistd::fork() }.context("cannot start a process")? {
        ForkResult::Parent { child } => Ok(Some(child.as_raw())),
        ForkResult::Child => Ok(None),
    }
}
