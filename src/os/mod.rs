//! Reads processes, wires and sockets. Knows nothing of MCP. Only `user_service` changes anything.
//!
//! A back end is one implementation of `System`, and a case of `Backend` below.

#[cfg(test)]
pub mod fake;
#[cfg(target_os = "linux")]
pub mod linux;
mod portable;
mod system;
pub mod user_service;
pub mod users;

use std::sync::Arc;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use self::portable::Portable;
#[cfg(target_os = "linux")]
pub use self::system::process_group;
pub use self::system::{System, own_pid};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Backend {
    Procfs,
    Portable,
}

impl Backend {
    pub const NATIVE: Self = if cfg!(target_os = "linux") { Self::Procfs } else { Self::Portable };

    #[cfg(target_os = "linux")]
    pub fn open(self) -> Result<Arc<dyn System>> {
        let procfs = linux::Procfs::open()?;
        Ok(match self {
            Self::Procfs => Arc::new(procfs),
            Self::Portable => Arc::new(Portable(procfs.vantage())),
        })
    }

    #[cfg(not(target_os = "linux"))]
    pub fn open(self) -> Result<Arc<dyn System>> {
        anyhow::ensure!(self == Self::Portable, "the procfs back end needs Linux");
        Ok(Arc::new(Portable(system::Vantage { own_pid: Some(own_pid()), foreign_table: false })))
    }
}
