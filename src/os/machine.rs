//! The system's name and this process's CPU time, which need no back end.

use std::time::Duration;

#[cfg(unix)]
use nix::time::ClockId;

#[cfg(windows)]
use super::windows::calls;

/// Returns the kernel's name and release, and the architecture.
#[cfg(unix)]
pub fn system_name() -> String {
    use crate::model::text::readable_path;
    match nix::sys::utsname::uname() {
        Ok(names) => [names.sysname(), names.release(), names.machine()].map(readable_path).join(" "),
        Err(_) => std::env::consts::OS.to_owned(),
    }
}

/// Returns the system's name and version, and the architecture.
#[cfg(windows)]
pub fn system_name() -> String {
    format!("Windows {} {}", calls::system_version(), std::env::consts::ARCH)
}

/// Returns the CPU time of all of this process's threads but the calling one.
pub fn others_cpu_time() -> Duration {
    #[cfg(unix)]
    {
        let read = |clock: ClockId| clock.now().map(Duration::from).unwrap_or_default();
        read(ClockId::CLOCK_PROCESS_CPUTIME_ID).saturating_sub(read(ClockId::CLOCK_THREAD_CPUTIME_ID))
    }
    #[cfg(windows)]
    calls::others_cpu_time()
}
