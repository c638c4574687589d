//! The proxy and the keeper on Linux and macOS.
//!
//! They are `proxy ─► keeper ─► command`. The proxy and the command are in the caller's process group, and the keeper
//! is not. Under `wrap` the keeper has a second, idle child: see `group_probe`.

#[cfg(any(target_os = "macos", test))]
mod caught;
mod channel;
mod client;
mod descendants;
mod group_probe;
mod keeper;
mod proxy;
mod received;
#[cfg(target_os = "linux")]
mod signalfd;
mod signals;
mod start;
mod tracker;

pub use self::client::{Client, stdin_handle};
pub use self::keeper::Keeper;
pub use self::start::{arguments, run_unsupervised, start};
