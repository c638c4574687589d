//! A Mac in memory, for tests. It answers in the kernel's own records, with xnu's oddities: answers are cut
//! short in silence, other users are refused, handles are given out again, and exec makes a new version.

mod answers;
mod mac;
mod state;

pub use self::answers::procargs;
pub use self::mac::Mac;
pub use self::state::{Held, Tcp};
pub use crate::os::macos::processes::LAUNCHD;
