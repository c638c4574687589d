//! The live screen of `top`.
//!
//! The main thread takes one event after another, changes the `State`, and draws it. Other threads read keys, catch
//! signals, and scan and sweep, so a key never waits for a scan.

mod activity;
mod draw;
mod draw_table;
mod event_loop;
mod events;
mod keys;
mod pages;
mod scanner;
mod state;
mod sweep;
mod table;
mod terminal;
mod text;
mod worker;

pub use self::event_loop::run;
pub use self::scanner::{Scanner, Settings};
