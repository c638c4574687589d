//! Carries a plan out. This is the only code that stops a container, or signals a process that mcpreap did not start.
//!
//! Start at `Sweep::carry_out` in `rounds`. It drives a `schedule` of signals, and has `rescan` find new targets.
//! Every signal goes through `signal`.

mod awaited;
mod containers;
mod earlier_term;
mod rescan;
mod rounds;
mod schedule;
mod shutdown;
mod signal;

pub use self::containers::ContainerResult;
#[cfg(native_backend)]
pub use self::earlier_term::EarlierTerm;
pub use self::rounds::{Progress, Sweep, SweepResult, Timing};
#[cfg(native_backend)]
pub use self::schedule::KILL_ALLOWANCE;
pub use self::shutdown::await_shutdowns;
pub use self::signal::Signaller;
