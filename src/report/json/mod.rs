//! The JSON that programs read. Fields are only ever added.
//!
//! docs/schemas is generated from these structs, so a doc comment on a field is its public description.

pub mod configs;
pub mod doctor;
mod document;
pub mod event;
pub mod explain;
pub mod list;
mod parts;
#[cfg(native_backend)]
mod run;
#[cfg(all(test, native_backend))]
mod schemas;
pub mod setup;
pub mod snapshot;
pub mod sweep;

pub use self::document::{VERSION, Warned, line, pretty};
pub use self::parts::Json;
