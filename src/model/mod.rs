//! Plain data, which every other folder may use.

mod container;
mod exit;
mod glob;
mod identity;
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

pub use self::container::{
    Container, ContainerId, Credentials, Engine, EngineKind, Lasting, Retold, Whereabouts,
};
pub use self::exit::{Exit, Failure};
pub use self::glob::{Glob, any_matches};
pub use self::identity::{Pid, ProcessId, Uid};
pub use self::launch::{Launch, Position, Runtime, Waits};
pub use self::outcome::Outcome;
pub use self::process::{Capabilities, Cgroup, Clock, Process, RunState, Stat, Status, WindowSign};
pub use self::program::{Argv, Environ, Program};
pub use self::source::{Imports, Manifest, Reach, Source};
pub use self::wire::{
    Address, Descriptor, Descriptors, Direction, End, Handle, Liveness, Opened, Socket, Wires,
};
