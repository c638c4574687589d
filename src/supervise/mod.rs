//! The supervisor under `wrap` and `run`: it waits for the moment to end what its command has started.
//!
//! It is two processes, `front ─► keeper ─► command`. The caller started the front and may kill it, so the keeper
//! does the work. The front and the command are in the caller's process group, and the keeper is not.

#[cfg(any(target_os = "macos", test))]
mod caught;
pub mod client;
mod descendants;
mod front;
pub mod job;
mod keeper;
mod lineage;
mod link;
mod received;
mod roster;
#[cfg(target_os = "linux")]
mod signalfd;
mod signals;
mod start;

pub use self::keeper::{Keeper, Wakeup};
pub use self::start::start;
