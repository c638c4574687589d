//! From a command line to an exit status.

use std::ffi::OsString;

use anyhow::Result;

use super::args::{Command, CompletionsArgs, TimingArgs};
use super::context::{Context, OpenBackend};
use super::parse::{Invocation, parse};
use super::reply::Reply;
use super::{classify, completions, configs, list, man, service, setup, snapshot, sweep, watch};
use crate::model::{Exit, Failure};
use crate::os::Backend;
use crate::report::console;

pub fn main(args: Vec<OsString>) -> Exit {
    let invocation = match parse(args) {
        Ok(invocation) => invocation,
        Err(exit) => return exit,
    };
    console::set_color(invocation.global.color);
    let usual = if invocation.command.supervises() { Exit::Supervisor } else { Exit::Refused };
    execute(invocation, &Backend::open).and_then(Reply::deliver).unwrap_or_else(|error| {
        console::complain(&format!("{error:#}"));
        error.downcast_ref::<Failure>().map_or(usual, |failure| failure.exit)
    })
}

pub fn execute(
    Invocation { command, mut global, style }: Invocation,
    backends: OpenBackend<'_>,
) -> Result<Reply> {
    // What a supervisor ends must not rest on less than this machine can tell.
    global.backend = global.backend.filter(|_| !command.supervises());
    let open = |timing: &TimingArgs| Context::open(&global, &style, timing, backends);
    let untimed = &TimingArgs::default();
    match command {
        Command::List(args) => list::list(open(untimed)?, args),
        Command::Tree(args) => list::tree(open(untimed)?, args),
        Command::Classify(args) => classify::run(open(untimed)?, &args),
        Command::Snapshot(args) => snapshot::run(open(untimed)?, &args),
        Command::Sweep(args) => sweep::run(open(&args.timing)?, args),
        Command::Watch(args) => watch::run(open(&args.timing)?, args).map(Reply::from),
        Command::Setup(args) if args.service => service::run(&global, &style, &args),
        Command::Setup(args) => setup::run(&global, &style, args),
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
            anyhow::bail!("run needs Linux or macOS")
        }
    }
}

/// One config may serve several machines, so the server still has to start.
#[cfg(not(native_backend))]
fn run_unsupervised(command: &[OsString]) -> Result<Reply> {
    use std::os::unix::process::CommandExt;
    console::warn("wrap needs Linux or macOS, so the server runs unsupervised");
    let [program, args @ ..] = command else { anyhow::bail!("no command was given") };
    Err(Failure::of_exec(program, &std::process::Command::new(program).args(args).exec()).into())
}
