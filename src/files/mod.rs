//! Files that other people control, read and written, often as root.

mod read;
mod refusal;
mod root;
mod route;
mod slips;
mod write;

pub use self::read::{MAX_NAMES, RegularFile, decode, line_at, list, read_text};
pub use self::refusal::Refusal;
pub use self::root::Root;
pub use self::route::Route;
pub use self::slips::slip_on_line;
#[cfg(native_backend)]
pub use self::write::check_writable;
pub use self::write::{Replacement, write_atomically};
