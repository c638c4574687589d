//! Reads processes, wires and sockets. Knows nothing of MCP. Only `user_service` changes anything.
//!
//! A back end is one implementation of `System`, and a case of `Backend` below.

#[cfg(native_backend)]
pub mod event_queue;
#[cfg(test)]
pub mod fake;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(any(target_os = "macos", test))]
pub mod macos;
mod poll;
#[cfg(feature = "portable")]
mod portable;
#[cfg(native_backend)]
mod self_check;
mod system;
pub mod user_service;
pub mod users;

use std::sync::Arc;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

pub use self::poll::poll;
#[cfg(native_backend)]
pub use self::system::process_group;
pub use self::system::{System, own_pid};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Backend {
    Procfs,
    Portable,
    Libproc,
}

impl Backend {
    pub const NATIVE: Self = if cfg!(target_os = "linux") {
        Self::Procfs
    } else if cfg!(target_os = "macos") {
        Self::Libproc
    } else {
        Self::Portable
    };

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
            #[cfg(all(feature = "portable", target_os = "linux"))]
            Self::Portable => Ok(Arc::new(portable::Portable(linux::Procfs::open()?.vantage()))),
            #[cfg(all(feature = "portable", not(target_os = "linux")))]
            Self::Portable => {
                let vantage = system::Vantage { own_pid: Some(own_pid()), foreign_table: false };
                Ok(Arc::new(portable::Portable(vantage)))
            }
            #[cfg(not(feature = "portable"))]
            Self::Portable => bail!("this mcpreap was built without the portable back end"),
        }
    }
}

/// The native back end, unless its numbers are those of another PID namespace.
#[cfg(native_backend)]
pub fn open_own() -> Option<Arc<dyn System>> {
    Backend::NATIVE.open().ok().filter(|system| !system.vantage().foreign_table)
}
