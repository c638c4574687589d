//! The forks that make the keeper, the command and `wrap`'s group probe.

use std::ffi::OsString;
use std::io::{PipeReader, PipeWriter, Read, Write};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::Command;

use anyhow::{Context, Result};
use nix::unistd::{self, ForkResult};

use super::channel::Channel;
use super::group_probe::{self, GroupProbe};
use super::keeper::Keeper;
use super::proxy::SignalProxy;
use super::signals::{BlockedSignals, Signals};
use super::tracker::{Adoption, DescendantTracker};
use crate::model::{Exit, Failure, Pid};
use crate::supervise::supervisee::{Supervisee, Supervisor, Variable};

const NO_SUBREAPER: &str =
    "warning: this system has no subreapers, so a process that soon loses its parent may be missed";

/// Returns the arguments that this process is to parse. The keeper is a fork here, so they are always its own.
pub fn arguments(own: Vec<OsString>) -> Vec<OsString> {
    own
}

/// Replaces this process with the command. It returns only if that fails.
pub fn run_unsupervised(supervisee: Supervisee<'_>) -> Failure {
    exec(supervisee.command, (supervisee.variables)())
}

/// Replaces this process with the command, under these changes to its environment. It returns only if that fails.
fn exec(command: &[OsString], variables: Vec<Variable>) -> Failure {
    let [program, args @ ..] = command else {
        return Failure::new(Exit::Supervisor, "no command was given");
    };
    let mut command = Command::new(program);
    for (name, value) in variables {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
    Failure::of_exec(program, &command.args(args).exec())
}

/// Starts the command below a keeper, and returns in the keeper. It must be called before any thread is started.
///
/// An error is returned in the calling process, and means that the command has not started.
pub fn start(supervisee: Supervisee<'_>, supervisor: Supervisor) -> Result<Keeper> {
    // Signals are blocked before the forks, so that none is lost.
    let blocked = BlockedSignals::all()?;
    let keeper = fork_keeper(supervisee, supervisor, blocked);
    if keeper.is_err() {
        blocked.unblock();
    }
    keeper
}

/// Forks the keeper, which forks the probe and the command. The calling process becomes the proxy.
///
/// `Ok` is returned in the keeper, and `Err` in the calling process. The `drop` after each fork closes inherited
/// descriptors that would otherwise keep another process from seeing EOF.
fn fork_keeper(
    supervisee: Supervisee<'_>,
    supervisor: Supervisor,
    blocked: BlockedSignals,
) -> Result<Keeper> {
    let caller = unistd::getppid().as_raw();
    let (to_keeper, to_proxy) = Channel::pair()?;
    // The keeper writes a byte to the first pipe when it is ready. The proxy then writes one to the second, and the
    // command starts.
    let (ready_reader, ready_writer) = std::io::pipe()?;
    let (start_reader, start_writer) = std::io::pipe()?;
    if let Some(keeper) = fork()? {
        // This is the proxy.
        drop((to_proxy, ready_writer, start_reader));
        let proxy = match release_command(ready_reader, start_writer, blocked) {
            Ok(signals) => SignalProxy::new(keeper, to_keeper, signals),
            Err(error) => {
                let _ = nix::sys::wait::waitpid(unistd::Pid::from_raw(keeper), None);
                return Err(error);
            }
        };
        run_proxy(proxy, supervisee)
    }
    // This is the keeper.
    drop((to_keeper, ready_reader, start_writer));

    // From here on, the proxy learns of a failure from the closed pipe, and reports it.
    let adoption = become_subreaper();
    let mut probe = None;
    if supervisor == Supervisor::Wrap {
        let (keeper_socket, probe_socket) = UnixStream::pair().unwrap_or_else(|_| exit_silently());
        // The probe is forked before the command, so that a client that signals a whole tree in order reaches it first.
        let Some(pid) = fork().unwrap_or_else(|_| exit_silently()) else {
            // This is the probe.
            drop((keeper_socket, ready_writer, to_proxy));
            std::process::exit(group_probe::serve(probe_socket, blocked).is_err().into());
        };
        probe = Some(GroupProbe::new(pid, keeper_socket));
    }
    let Ok(child) = fork() else {
        if let Some(probe) = &mut probe {
            probe.end();
        }
        exit_silently()
    };
    let Some(child) = child else {
        // This is the command's process.
        drop((ready_writer, to_proxy, probe));
        run_command(supervisee, start_reader, blocked, adoption)
    };
    let tracker = DescendantTracker::new(adoption);
    // The keeper leaves the caller's group for a session of its own. A new group would not do. A parent elsewhere in
    // the session keeps the caller's group from being orphaned, and Ctrl-Z would then stop that group even where no
    // shell is there to continue it.
    let _ = unistd::setsid();
    #[cfg(target_os = "linux")]
    let _ = nix::sys::prctl::set_name(c"mcpreap-keeper");
    // Listening installs handlers on macOS. It comes after the forks, so that the command inherits none.
    let signals = blocked.listen().unwrap_or_else(|_| exit_silently());
    let _ = (&ready_writer).write_all(&[0]);
    Ok(Keeper::new(supervisor, caller, child, to_proxy, probe, signals, tracker))
}

/// The rest of the proxy's life: it relays signals until the keeper exits, and then exits with the same status.
fn run_proxy(proxy: SignalProxy, supervisee: Supervisee<'_>) -> ! {
    match proxy.serve() {
        Ok(status) => std::process::exit(status),
        Err(error) => supervisee.fail(&format!("{error:#}"), Exit::Supervisor),
    }
}

/// Lets the command start, once both the keeper and the proxy can take signals.
fn release_command(
    mut ready_reader: PipeReader,
    mut start_writer: PipeWriter,
    blocked: BlockedSignals,
) -> Result<Signals> {
    ready_reader.read_exact(&mut [0]).ok().context("cannot start the keeper")?;
    let signals = blocked.listen()?;
    // The command may have been killed meanwhile, which the keeper reports.
    let _ = start_writer.write_all(&[0]);
    Ok(signals)
}

/// Exits with no message. The proxy notices the failure and reports it.
fn exit_silently() -> ! {
    Exit::Supervisor.now()
}

/// Waits for the proxy's go-ahead, and replaces this process with the command.
fn run_command(
    supervisee: Supervisee<'_>,
    mut start_reader: PipeReader,
    blocked: BlockedSignals,
    adoption: Adoption,
) -> ! {
    // This reads /proc, and so is done while the keeper gets ready.
    let variables = (supervisee.variables)();
    // The command must not start until the keeper has left the caller's group, where a KILL of the group would hit it.
    if start_reader.read_exact(&mut [0]).is_err() {
        exit_silently();
    }
    blocked.unblock();
    // macOS never has subreapers, so a warning there would be no news.
    if adoption == Adoption::Unavailable && cfg!(target_os = "linux") {
        (supervisee.complain)(NO_SUBREAPER);
    }
    let failure = exec(supervisee.command, variables);
    supervisee.fail(&failure.to_string(), failure.exit)
}

/// Asks the kernel to make this process the parent of every descendant that loses its own.
fn become_subreaper() -> Adoption {
    #[cfg(target_os = "linux")]
    if nix::sys::prctl::set_child_subreaper(true).is_ok() {
        return Adoption::Subreaper;
    }
    Adoption::Unavailable
}

/// Returns the child's PID in the parent, and `None` in the child.
fn fork() -> Result<Option<Pid>> {
    // SAFETY: this process has one thread, so the child may allocate and lock as usual.
    #[allow(unsafe_code)]
    match unsafe { unistd::fork() }.context("cannot start a process")? {
        ForkResult::Parent { child } => Ok(Some(child.as_raw())),
        ForkResult::Child => Ok(None),
    }
}
