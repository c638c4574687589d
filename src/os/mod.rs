//! All that differs by operating system. It knows nothing of MCP.
//!
//! A back end implements `System`, which reads processes, and `ProcessControl`, which signals them. It is one case
//! of `Backend` below.

#[cfg(unix)]
mod bare_pid;
mod control;
#[cfg(all(native_backend, unix))]
pub mod event_queue;
mod interrupt;
#[cfg(target_os = "linux")]
mod linux;
pub mod lone_copy;
mod machine;
#[cfg(any(target_os = "macos", all(test, unix)))]
pub mod macos;
#[cfg(target_os = "linux")]
mod pidfd;
#[cfg(unix)]
mod poll;
#[cfg(all(feature = "portable", unix))]
mod portable;
pub mod scheduled_task;
#[cfg(all(native_backend, unix))]
pub mod self_check;
mod system;
pub mod task_folder;
#[cfg(windows)]
pub mod task_process;
pub mod terminal;
mod thread_pool;
mod timeout;
#[cfg(unix)]
pub mod unix;
mod unix_service;
pub mod user_service;
pub mod users;
#[cfg(any(windows, test))]
pub mod windows;

use std::sync::Arc;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

#[cfg(test)]
pub use self::control::{PinnedProcess, ProcessControl};
pub use self::control::{SendError, Signal, Wait};
pub use self::interrupt::Interrupt;
pub use self::machine::system_name;
#[cfg(unix)]
pub use self::poll::poll;
#[cfg(all(native_backend, unix))]
pub use self::system::process_group;
#[cfg(test)]
pub use self::system::{BasicInfo, PidView};
pub use self::system::{System, own_pid};
pub use self::thread_pool::ThreadPool;
pub use self::timeout::map_with_timeout;

/// A way of reading the machine's processes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Backend {
    Procfs,
    Portable,
    Libproc,
    Windows,
}

impl Backend {
    /// The best back end for the system that this was built for.
    pub const NATIVE: Self = if cfg!(target_os = "linux") {
        Self::Procfs
    } else if cfg!(target_os = "macos") {
        Self::Libproc
    } else if cfg!(windows) {
        Self::Windows
    } else {
        Self::Portable
    };

    /// Opens the back end. Fails if this system or this build lacks it.
    pub fn open(self) -> Result<Arc<dyn System>> {
        match self {
            #[cfg(target_os = "linux")]
            Self::Procfs => Ok(Arc::new(linux::Procfs::open()?)),
            #[cfg(not(target_os = "linux"))]
            Self::Procfs => bail!("the procfs back end needs Linux"),
            #[cfg(target_os = "macos")]
            Self::Libproc => {
                Ok(Arc::new(macos::Libproc::open(macos::calls::Xnu, &mut self_check::OwnProcess::default())))
            }
            #[cfg(not(target_os = "macos"))]
            Self::Libproc => bail!("the libproc back end needs macOS"),
            #[cfg(windows)]
            Self::Windows => Ok(Arc::new(windows::Windows::new(windows::calls::Nt::default()))),
            #[cfg(not(windows))]
            Self::Windows => bail!("the windows back end needs Windows"),
            #[cfg(windows)]
            Self::Portable => bail!("the portable back end needs Unix"),
            #[cfg(all(feature = "portable", target_os = "linux"))]
            Self::Portable => Ok(Arc::new(portable::Portable(linux::Procfs::open()?.pid_view()))),
            #[cfg(all(feature = "portable", unix, not(target_os = "linux")))]
            Self::Portable => {
                let pid_view = system::PidView { own_pid: Some(own_pid()), foreign_table: false };
                Ok(Arc::new(portable::Portable(pid_view)))
            }
            #[cfg(all(not(feature = "portable"), unix))]
            Self::Portable => bail!("this mcpreap was built without the portable back end"),
        }
    }
}

/// Whether this was built for Windows. It is for text and rules that differ there, and that compile on every system.
pub const IS_WINDOWS: bool = cfg!(windows);

/// The user's config folder below the home, unless a variable names another.
pub const USUAL_CONFIG_FOLDER: &str = if IS_WINDOWS { r"AppData\Roaming" } else { ".config" };

/// This system's name as Node gives it, which is how hosts' configs name it.
pub const NODE_PLATFORM: &str = if cfg!(target_os = "macos") {
    "darwin"
} else if cfg!(windows) {
    "win32"
} else {
    "linux"
};

/// Runs the internal task for which another mcpreap started this process. Returns `None` for an ordinary start.
///
/// The only such task is sending Ctrl+C on Windows.
pub fn run_internal_task() -> Option<std::io::Result<()>> {
    #[cfg(windows)]
    if windows::calls::ctrl_c::is_sender() {
        return Some(windows::calls::ctrl_c::run_sender());
    }
    None
}

/// Opens the native back end. `None` if that fails, or if its PIDs are those of another PID namespace.
#[cfg(native_backend)]
pub fn open_own() -> Option<Arc<dyn System>> {
    Backend::NATIVE.open().ok().filter(|system| !system.pid_view().foreign_table)
}
