//! A model of Windows, behind the back end's `Kernel` trait.
//!
//! It has what Wine lacks: a question about a pipe blocks behind a pending read, PIDs are reused, terminating a dead
//! process fails, and some processes are elevated, 32-bit or another user's.

mod answers;
mod machine;

pub use self::machine::{Machine, Object, State};
