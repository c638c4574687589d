//! The Windows back end.
//!
//! All that decides is written against the `Kernel` trait in `kernel`, and is tested on every system against the model
//! in tests/unit/windows_model. Only `calls`, which implements that trait, needs Windows.
//!
//! `backend` implements `System`. It reads a process's identity and parent through `processes`, its pipes through
//! `descriptors`, their states through `pipes`, and its ports through `ports`. `check` is its self-check, and `control`
//! ends processes. `adoption` is only for the keeper of `wrap` and `run`.

mod adoption;
mod backend;
#[cfg(windows)]
pub mod calls;
mod check;
mod control;
mod descriptors;
pub mod kernel;
mod pipes;
mod ports;
mod processes;
mod tables;

#[cfg(windows)]
pub use self::adoption::Adoption;
pub use self::backend::Windows;
#[cfg(test)]
pub use self::pipes::MAX_WAITING;
