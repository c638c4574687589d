//! Turns values into text or JSON. Nothing here reads the machine or decides what to end.
//!
//! Foreign text is text that mcpreap did not write: names, command lines and paths from processes and configs. It
//! reaches the output only through `Style`, which hides its secrets and escapes it.

mod advice;
pub mod configs;
pub mod console;
mod containers;
pub mod doctor;
mod edits;
mod entry_words;
mod escape;
pub mod events;
mod evidence;
pub mod explain;
pub mod hosts;
pub mod json;
mod labels;
pub mod layout;
pub mod list;
pub mod meant_host;
pub mod notes;
#[cfg(native_backend)]
pub mod origins;
pub mod quoting;
mod redact;
pub mod rows;
pub mod service;
mod sessions;
pub mod setup;
pub mod skip;
mod style;
pub mod summary;
pub mod sweep;
pub mod tree;
pub mod words;
#[cfg(native_backend)]
pub mod wrap;

pub use self::style::{Style, paint};
