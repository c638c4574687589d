//! The stage of a scan that finds containers. No engine is asked unless the scan sees one of its processes.
//!
//! `stage` runs the steps: `processes` finds the engines' processes, `engine` works out how to reach each one's
//! engine, `ask` calls the engines, and `inspect` ties each container to its processes. In this folder, "client"
//! always means a container client: a command such as `docker run -i`.
//!
//! `conmon` finds the socket that ties a Podman client to its container. `lookup` is for after the scan: it maps a
//! container to its processes in a `Snapshot`, and back.

mod ask;
mod conmon;
mod engine;
mod inspect;
mod lookup;
mod processes;
pub mod stage;
