//! Runs the command that the arguments name, prints its reply or its error, and gives the exit status.

use std::ffi::OsString;

use anyhow::Result;

use super::args::{Command, CompletionsArgs, TimingArgs};
use super::context::{Context, OpenBackend};
use super::parse::{Invocation, parse};
use super::reply::Reply;
use super::{classify, completions, configs, doctor, list, man, service, setup, snapshot, sweep, watch};
use crate::doctor::{is_test_server, run_test_server};
use crate::model::{Exit, Failure};
use crate::os::Backend;
use crate::report::console;

/// Runs mcpreap with these arguments, of which the first is the program's name.
pub fn main(args: Vec<OsString>) -> Exit {
    // mcpreap also runs as its own helper: `doctor`'s test server and, on Windows, the Ctrl+C sender and the service.
    if is_test_server() {
        return run_test_server().map_or(Exit::Incomplete, |()| Exit::Done);
    }
    if let Some(result) = crate::os::run_internal_task() {
        return result.map_or(Exit::Incomplete, |()| Exit::Done);
    }
    if let Some(exit) = crate::service::run_if_runner(&args) {
        return exit;
    }
    #[cfg(native_backend)]
    let args = crate::supervise::arguments(args);
    let invocation = match parse(args) {
        Ok(invocation) => invocation,
        Err(exit) => return exit,
    };
    console::set_color(invocation.global.color);
    let default_exit = if invocation.command.supervises() { Exit::Supervisor } else { Exit::Refused };
    execute(invocation, &Backend::open).and_then(Reply::deliver).unwrap_or_else(|error| {
        console::complain(&format!("{error:#}"));
        error.downcast_ref::<Failure>().map_or(default_exit, |failure| failure.exit)
    })
}

/// Runs one command, and returns what it has to print.
pub fn execute(
    Invocation { command, mut global, style }: Invocation,
    backends: OpenBackend<'_>,
) -> Result<Reply> {
    // `wrap` and `run` always use the native back end, since the portable one sees less.
    if command.supervises() {
        global.backend = None;
    }
    let open = |timing: &TimingArgs| Context::open(&global, &style, timing, backends);
    let untimed = &TimingArgs::default();
    match command {
        Command::List(args) => list::list(open(untimed)?, args),
        Command::Tree(args) => list::tree(open(untimed)?, args),
        Command::Top(args) => super::top::run(&global, &style, args, backends),
        Command::Classify(args) => classify::run(open(untimed)?, &args),
        Command::Snapshot(args) => snapshot::run(open(untimed)?, &args),
        Command::Sweep(args) => sweep::run(open(&args.timing)?, args),
        Command::Watch(args) => watch::run(&global, &style, args, backends).map(Reply::from),
        Command::Setup(args) if args.service => service::run(&global, &style, &args),
        Command::Setup(args) => setup::run(&global, &style, args, backends),
        Command::Doctor => doctor::run(&global, &style, backends),
        Command::Configs => configs::run(open(untimed)?),
        Command::Completions(CompletionsArgs { shell: Some(shell), .. }) => {
            Ok(completions::script(shell).into())
        }
        Command::Completions(_) => completions::names(open(untimed)?).map(Reply::from),
        Command::Man(args) => man::run(&args),
        #[cfg(native_backend)]
        Command::Wrap(args) => super::wrap::run(&global, &style, &args).map(Reply::from),
        #[cfg(native_backend)]
        Command::Run(args) => super::run::run(open(&args.timing)?, &args).map(Reply::from),
        #[cfg(not(native_backend))]
        Command::Wrap(args) => run_unsupervised(&args.command),
        #[cfg(not(native_backend))]
        Command::Run(_) => {
            anyhow::bail!("run needs Linux, macOS or Windows")
        }
    }
}

/// Replaces this process with the server, where `wrap` cannot supervise. One config may serve several machines, so
/// the server still has to start.
#[cfg(not(native_backend))]
fn run_unsupervised(command: &[OsString]) -> Result<Reply> {
    use std::os::unix::process::CommandExt;
    console::warn("wrap needs Linux, macOS or Windows, so the server runs unsupervised");
    let [program, args @ ..] = command else { anyhow::bail!("no command was given") };
    Err(Failure::of_exec(program, &std::process::Command::new(program).args(args).exec()).into())
}
