//! What differs between a Unix terminal and a Windows console, beyond what crossterm covers.

mod notice;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

pub use self::notice::{Notice, StopScope};
#[cfg(unix)]
pub use self::unix::*;
#[cfg(windows)]
pub use self::windows::*;
