//! The supervisor under `wrap` and `run`: it waits for the moment to end what its command has started.
//!
//! It is two processes, `front ─► keeper ─► command`. The caller started the front and may kill it, so the keeper
//! does the work. The front and the command are in the caller's process group, and the keeper is not.

pub mod client;
mod front;
pub mod job;
mod keeper;
mod lineage;
mod link;
mod signals;
mod start;

pub use self::keeper::{Keeper, Wakeup};
pub use self::start::start;
