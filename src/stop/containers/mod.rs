//! The part of a sweep that concerns containers. A sweep of plain processes needs none of it.
//!
//! A container's processes are never signalled: its engine is told to stop it (`stops`). The container client, such
//! as `docker run`, is a process target that normally exits with its container (`clients`).

mod clients;
mod stops;

pub use self::clients::{UNKNOWN_CONTAINER_GRACE, schedule_clients_of_stopped};
pub use self::stops::{ContainerResult, ContainerStops, ENGINE_CHECK_INTERVAL};
