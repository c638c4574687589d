//! Docker and Podman: their signs among the processes, and what their CLIs say when asked.

mod answer;
mod call;
mod inquiry;
mod program;
mod signs;

pub use self::call::{Call, Response};
pub use self::inquiry::{Testimony, Wanted, ask, ids_in};
pub use self::signs::{Claim, Sign, is_engines_program, is_monitor, subcommand_end};
