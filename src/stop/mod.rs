//! Carries a plan out. This is the only code that signals a process other than a supervisor's own.

mod interrupt;
mod rounds;
mod schedule;
mod shutdown;
pub mod signal;
mod token;

pub use self::interrupt::Interrupt;
pub use self::rounds::{Ending, Progress, Sweep, Timing};
#[cfg(native_backend)]
pub use self::schedule::KILL_ALLOWANCE;
pub use self::shutdown::await_shutdowns;
