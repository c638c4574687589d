//! Carries a plan out. This is the only code that stops a container, or signals a process that we did not start.

mod containers;
mod interrupt;
mod rounds;
mod schedule;
mod shutdown;
pub mod signal;
mod token;

pub use self::containers::Stopped;
pub use self::interrupt::Interrupt;
pub use self::rounds::{Ending, Progress, Sweep, Timing};
#[cfg(native_backend)]
pub use self::schedule::KILL_ALLOWANCE;
pub use self::shutdown::await_shutdowns;
