//! mcpreap inspects MCP server process trees and ends the ones that have provably leaked.
//! docs/architecture.md shows how the modules fit together.

mod catalog;
mod classify;
mod cli;
mod commands;
mod exit;
mod marker;
mod plan;
mod reap;
mod report;
mod snapshot;
#[cfg(target_os = "linux")]
mod supervise;
mod survey;
mod sweep;
mod system;
#[cfg(test)]
mod testing;
#[cfg(test)]
mod tests;
mod text;

use std::process::ExitCode;

use crate::exit::Failure;

fn main() -> ExitCode {
    let exit = match cli::parse(std::env::args_os().collect()) {
        Ok(invocation) => {
            let usual = invocation.command.exit_on_error();
            commands::run(invocation).unwrap_or_else(|error| {
                report::complain(&format!("{error:#}"));
                error.downcast_ref::<Failure>().map_or(usual, |failure| failure.exit)
            })
        }
        Err(exit) => exit,
    };
    ExitCode::from(exit.code())
}
