//! The supervisor under `wrap` and `run`: it waits for the moment to end what its command has started.

pub mod client;
pub mod job;
mod supervisor;

pub use self::supervisor::Supervisor;
