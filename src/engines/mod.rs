//! Docker and Podman: how their processes are recognised, and how their CLIs are run and understood.

mod answer;
#[cfg_attr(windows, path = "no_call.rs")]
mod call;
mod inquiry;
#[cfg(unix)]
mod program;
mod response;
mod signs;

pub use self::call::Call;
pub use self::inquiry::{InspectResult, WantedContainers, ask, parse_container_ids};
pub use self::response::Response;
pub use self::signs::{ContainerReference, Sign, index_after_run, is_engines_program, is_monitor};
