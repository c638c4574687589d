//! Renders what it is given, as text or as JSON. It reads and decides nothing.
//!
//! Foreign text reaches the output only through `Style`.

pub mod configs;
pub mod console;
pub mod events;
mod evidence;
pub mod explain;
mod hosts;
pub mod json;
pub mod layout;
pub mod list;
pub mod notes;
mod redact;
pub mod rows;
pub mod service;
pub mod setup;
mod style;
pub mod summary;
pub mod sweep;
pub mod tree;
pub mod words;

pub use self::style::Style;
