//! The supervisor under `wrap` and `run`: it waits for the moment to end what its command has started.
//!
//! It is two processes. The proxy is the one that the caller, such as a host or a shell, has started. The caller may
//! kill it, so a second process, the keeper, does the work. `start` makes the keeper, differently on Unix and on
//! Windows. The modules `wrap` and `job` (for `run`) then run in the keeper, and decide when to sweep.

mod containers;
pub mod job;
pub mod origins;
mod supervisee;
#[cfg(unix)]
mod unix;
mod wakeup;
#[cfg(windows)]
mod windows;
pub mod wrap;

pub use self::supervisee::{Supervisee, Supervisor};
#[cfg(unix)]
pub use self::unix::{Keeper, arguments, start};
#[cfg(windows)]
pub use self::windows::{Keeper, arguments, start};
