//! The user service that runs `watch --sweep`: its command, and that command as a systemd unit, a launchd agent or a
//! scheduled task.

mod command;
mod file;
mod launchd;
#[cfg(windows)]
mod log;
#[cfg(windows)]
mod runner;
mod systemd;
mod task_scheduler;
mod xml;

pub use self::command::{ServiceCommand, users_config};
pub use self::file::{command_in, file_text, is_overridden, is_written_by_setup, name};
#[cfg(windows)]
pub use self::runner::run_if_runner;

/// Returns `None`. Only Windows needs a runner, the process between Task Scheduler and `watch`.
#[cfg(not(windows))]
pub fn run_if_runner(_args: &[std::ffi::OsString]) -> Option<crate::model::Exit> {
    None
}
