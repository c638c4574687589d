//! The proxy, which is the process that the caller started. It starts the keeper and the command, and exits with the
//! keeper's status.

use std::convert::Infallible;
use std::os::windows::io::AsHandle;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use anyhow::{Context, Result};
use windows_sys::Win32::System::Threading::{
    PROCESS_DUP_HANDLE, PROCESS_QUERY_LIMITED_INFORMATION, PROCESS_SYNCHRONIZE,
};

use super::channel::{Greeting, Interruption, Notice, Receiver, Sender, Setup, Started};
use super::command_line::CommandLine;
use super::console::{self, ConsoleEvent};
use super::handles::{ProcessHandle, Standard};
use super::job_object::JobObject;
use super::spawn;
use crate::model::{Exit, Failure, marker};
use crate::os::{self, own_pid};
use crate::supervise::supervisee::{Supervisee, Supervisor, Variable};

/// The command line of the starter, a process that starts the keeper and exits. It shields the keeper from a
/// `taskkill /T` of the proxy, which finds no descendant whose parent has exited.
pub const STARTER: &str = "mcpreap-keeper-starter";
/// How long the proxy waits for the keeper's `Greeting` before it gives up on supervising.
const KEEPER_TIMEOUT: Duration = Duration::from_secs(10);

/// A keeper that has been set up, as the proxy knows it.
struct KeeperLink {
    process: ProcessHandle,
    sender: Arc<Sender>,
    receiver: Receiver,
    /// Keeps the starter's PID from being given to a descendant, which would then look like the keeper's parent.
    _starter: ProcessHandle,
}

/// The whole life of the proxy. It returns only with an error, and then the command has not started.
pub fn serve(supervisee: Supervisee<'_>, supervisor: Supervisor) -> Result<Infallible> {
    let command = CommandLine::new(supervisee.command)
        .unwrap_or_else(|failure| supervisee.fail(&failure.to_string(), failure.exit));
    let job = JobObject::new().context("cannot make a job object")?;
    let mut keeper = KeeperLink::start(&job).context("cannot start the keeper")?;
    let mut variables = (supervisee.variables)();
    if supervisor == Supervisor::Wrap {
        variables.push((marker::KEEPER, keeper.identity()));
    }
    let child = match with_variables(variables, || spawn::command(&command, Some(&job))) {
        Ok(child) => Arc::new(child),
        Err(error) => match spawn::check_without_job(&command) {
            // The command itself can start. This process may be in a job object that allows no nested one.
            Ok(()) => return Err(error).context("cannot use a job object"),
            Err(error) => {
                let failure = Failure::of_exec(&command.name, &error);
                supervisee.fail(&failure.to_string(), failure.exit)
            }
        },
    };
    // This fails only if the keeper has died, which `await_exit` finds too.
    let _ = keeper.process.give(&child.0).and_then(|child| keeper.sender.send(&Started { child }));
    // Only `run` reacts to Ctrl+C. `wrap` leaves it to the server, as it does with an INT on Unix.
    let listener = if supervisor == Supervisor::Run { Some(keeper.sender.clone()) } else { None };
    outlive_console_events(child.clone(), listener);
    if let Some(status) = keeper.await_exit() {
        Exit::Command(status).now();
    }
    let pid = keeper.process.pid();
    (supervisee.complain)(&format!(
        "the keeper (PID {pid}) was killed, so the command may run on unsupervised"
    ));
    // A host takes the proxy's exit for the server's, and would drop a healthy one.
    match (child.wait(), supervisor) {
        (Some(status), Supervisor::Wrap) => Exit::Command(status).now(),
        _ => Exit::Supervisor.now(),
    }
}

/// Runs the command with no keeper, and exits with its status. It returns only if the command cannot be started.
pub fn run_unsupervised(supervisee: Supervisee<'_>) -> Failure {
    let command = match CommandLine::new(supervisee.command) {
        Ok(command) => command,
        Err(failure) => return failure,
    };
    let child = match with_variables((supervisee.variables)(), || spawn::command(&command, None)) {
        Ok(child) => Arc::new(child),
        Err(error) => return Failure::of_exec(&command.name, &error),
    };
    outlive_console_events(child.clone(), None);
    child.wait().map_or(Exit::Supervisor, Exit::Command).now()
}

impl KeeperLink {
    /// Starts the keeper, and gives it all that it needs but the command's process.
    fn start(job: &JobObject) -> Result<Self> {
        let (keepers_input, sender) = std::io::pipe()?;
        let (receiver, keepers_output) = std::io::pipe()?;
        let starter = spawn::detached_copy(STARTER, keepers_input.as_handle(), keepers_output.as_handle())?;
        // The command must not inherit these.
        drop((keepers_input, keepers_output));

        // A read from a pipe has no timeout of its own.
        let (greeted, await_greeting) = mpsc::channel();
        std::thread::Builder::new().spawn(move || {
            starter.wait();
            let mut receiver = Receiver::new(receiver);
            let greeting = receiver.receive::<Greeting>()?;
            greeted.send((greeting, receiver, starter)).ok()
        })?;
        let (greeting, receiver, starter) =
            await_greeting.recv_timeout(KEEPER_TIMEOUT).ok().context("it does not answer")?;

        let rights = PROCESS_DUP_HANDLE | PROCESS_QUERY_LIMITED_INFORMATION | PROCESS_SYNCHRONIZE;
        let process = ProcessHandle::open(greeting.keeper, rights)?;
        let sender = Arc::new(Sender::new(sender));
        sender.send(&setup_for(&process, job)?)?;
        Ok(Self { process, sender, receiver, _starter: starter })
    }

    /// Returns the value of `marker::KEEPER`.
    fn identity(&self) -> Option<String> {
        let id = os::open_own()?.stat(self.process.pid()).ok()??.id;
        Some(format!("{}:{}", id.pid, id.start_ticks))
    }

    /// Handles the keeper's notices until it exits. Returns its exit code, or `None` if it died before it had finished.
    fn await_exit(&mut self) -> Option<u32> {
        while let Notice::Release = self.receiver.receive()? {
            if !console::is_console(Standard::Output) {
                Standard::Output.replace(None);
            }
            // A sweep sends Ctrl+C only to a console whose every process is a target, so the proxy leaves. It stays if
            // stderr is the console, which the keeper joins by the proxy's PID to print its messages.
            if !console::is_console(Standard::Error) {
                console::leave();
            }
        }
        self.process.wait()
    }
}

/// Duplicates the handles that the keeper needs into its process, and returns the message that names them.
fn setup_for(keeper: &ProcessHandle, job: &JobObject) -> Result<Setup> {
    // A handle to a console is of no use to a process that is not on it.
    let give = |standard: Standard| {
        if console::is_console(standard) { None } else { keeper.give(standard.get()?).ok() }
    };
    let size = if console::is_console(Standard::Output) { crossterm::terminal::size().ok() } else { None };
    Ok(Setup {
        args: std::env::args_os().collect(),
        proxy: own_pid(),
        proxy_handle: keeper.give(ProcessHandle::open(own_pid(), PROCESS_SYNCHRONIZE)?.0)?,
        job: keeper.give(&job.0)?,
        standard_handles: Standard::ALL.map(give),
        stderr_is_console: console::is_console(Standard::Error),
        columns: size.map(|(columns, _)| columns),
    })
}

/// Calls `start` while this process has the command's variables, so that the command inherits all others untouched.
fn with_variables<Started>(variables: Vec<Variable>, start: impl FnOnce() -> Started) -> Started {
    let earlier: Vec<Variable> =
        variables.iter().map(|(name, _)| (*name, std::env::var(name).ok())).collect();
    set_variables(variables);
    let started = start();
    set_variables(earlier);
    started
}

/// Changes this process's environment.
#[allow(unsafe_code)]
pub fn set_variables(variables: Vec<Variable>) {
    for (name, value) in variables {
        // SAFETY: on Windows both calls are always safe, since the system locks the environment.
        unsafe {
            match value {
                Some(value) => std::env::set_var(name, value),
                None => std::env::remove_var(name),
            }
        }
    }
}

/// Keeps the proxy alive through the console's events, since its death would be taken for a KILL of the command.
/// `listener` is told of each Ctrl+C and Ctrl+Break.
fn outlive_console_events(child: Arc<ProcessHandle>, listener: Option<Arc<Sender>>) {
    // Windows does not tell who has sent the event. A CI runner gives its steps no keyboard.
    let has_keyboard = console::is_console(Standard::Input);
    console::catch_events(move |event| {
        let interruption = match event {
            ConsoleEvent::Closing => {
                // The command has a few seconds for its own handler.
                child.wait();
                return;
            }
            _ if has_keyboard => Interruption::FromTerminal,
            ConsoleEvent::CtrlC => Interruption::Interrupt,
            ConsoleEvent::CtrlBreak => Interruption::Terminate,
        };
        if let Some(listener) = &listener {
            let _ = listener.send(&interruption);
        }
    });
}
