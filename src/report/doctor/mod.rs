//! What `doctor` prints: each finding as a sentence, and each problem with the command that mends it.

mod commands;
mod home;
mod messages;
mod page;
mod windows_shells;

pub use self::home::without_home;
pub use self::messages::{Topic, Wording};
pub use self::page::{problems, text};
