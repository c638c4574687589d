//! Plain data, which every other folder may use.

pub mod command_line;
mod container;
mod container_client;
mod exit;
mod glob;
mod identity;
mod launch;
pub mod marker;
mod outcome;
pub mod paths;
mod platform;
mod printable_name;
mod process;
mod program;
pub mod secret;
mod source;
pub mod text;
pub mod url;
pub mod windows_path;
mod wire;

pub use self::container::{
    Container, ContainerId, ContainerProcesses, Credentials, Engine, EngineKind, Persistence,
    ReconstructedCommand,
};
pub use self::exit::{Exit, Failure};
pub use self::glob::{Glob, any_matches};
pub use self::identity::{Pid, ProcessId, Uid};
pub use self::launch::{Launch, LauncherKind, ProgramKind, Runtime, is_script_extension};
pub use self::outcome::Outcome;
pub use self::platform::Platform;
pub use self::process::{Capabilities, Cgroup, Clock, Process, RunState, Stat, Status, WindowSign};
pub use self::program::{Argv, Environ, Program};
pub use self::source::{Imports, Manifest, Reach, Source};
pub use self::wire::{
    Address, Descriptor, Descriptors, Direction, Endpoint, FdTarget, Handle, Liveness, Socket, Wires,
};
