//! mcpreap inspects MCP server process trees and ends the ones that have provably leaked.
//!
//! Each module uses only those that come after it here. The blank lines keep rustfmt from sorting them.
//! docs/architecture.md says what they do.

mod cli;

mod top;

mod report;

mod doctor;

#[cfg(native_backend)]
mod supervise;

mod watch;

mod stop;

mod plan;

mod verdict;

mod survey;

mod engines;

mod evidence;

mod hosts;

mod argv;

mod service;

mod config;

mod os;

mod files;

mod model;

#[cfg(test)]
#[path = "../tests/unit/mod.rs"]
mod tests;

fn main() {
    cli::main(std::env::args_os().collect()).now()
}
