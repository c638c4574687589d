//! The proxy and the keeper on Windows.
//!
//! The proxy starts the command itself, in a job object. So the command has the console, the handles and the
//! environment that it would have had unsupervised, and `taskkill /T` reaches it as it would have. The keeper stands
//! apart: it has no console, and its parent has exited, so whatever ends the proxy does not reach it.
//!
//! ```text
//! caller ─► proxy ─► command      in the job object, with all that it starts
//!             └────► (starter) ─► keeper
//! ```
//!
//! The starter only starts the keeper and exits. In the keeper, the back end presents the job object's members as the
//! keeper's descendants, as they are on Linux: see os/windows/adoption.rs.

mod channel;
mod client;
mod command_line;
mod console;
mod handles;
mod job_object;
mod keeper;
mod proxy;
mod spawn;
mod start;

pub use self::client::{Client, stdin_handle};
pub use self::keeper::Keeper;
pub use self::proxy::run_unsupervised;
pub use self::start::{arguments, start};
