//! mcpreap inspects MCP server process trees and ends the ones that have provably leaked.
//!
//! Each module uses only those that come after it here. docs/architecture.md says what they do.

mod cli;

mod report;

#[cfg(native_backend)]
mod supervise;

mod stop;

mod plan;

mod verdict;

mod survey;

mod engines;

mod evidence;

mod hosts;

mod argv;

mod config;

mod os;

mod files;

mod model;

#[cfg(test)]
mod tests;

fn main() -> std::process::ExitCode {
    cli::main(std::env::args_os().collect()).code().into()
}
