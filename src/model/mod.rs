//! Plain data, which every other folder may use.

mod exit;
mod glob;
mod launch;
pub mod marker;
mod outcome;
mod process;
mod program;
mod source;
#[cfg(test)]
pub mod testing;
pub mod text;
mod wire;

pub use self::exit::{Exit, Failure};
pub use self::glob::{Glob, any_matches};
pub use self::launch::{Launch, Position, Runtime, Waits};
pub use self::outcome::Outcome;
pub use self::process::{
    Capabilities, Cgroup, Clock, Pid, Process, ProcessId, RunState, Stat, Status, Uid, WindowSign,
};
pub use self::program::{Argv, Environ, Program};
pub use self::source::{Imports, Manifest, Reach, Source};
pub use self::wire::{
    Address, Descriptor, Descriptors, Direction, End, Handle, Liveness, Opened, Socket, Wires,
};
