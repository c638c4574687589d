//! Arguments, man pages and completions, and a thin file for each command.

mod args;
mod classify;
mod completions;
mod config_manual;
mod configs;
mod context;
mod dispatch;
mod doctor;
mod list;
mod man;
mod manual;
mod parse;
mod question;
mod reply;
#[cfg(native_backend)]
mod run;
mod selection;
mod service;
mod setup;
mod snapshot;
mod snapshot_file;
mod sweep;
mod top;
mod values;
mod watch;
#[cfg(native_backend)]
mod wrap;

pub use self::dispatch::main;
#[cfg(test)]
pub use self::{dispatch::execute, parse::parse};
