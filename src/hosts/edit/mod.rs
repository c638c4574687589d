//! Puts `wrap` in front of the entries in a user's own configs, and takes it out again.
//!
//! No document is ever written out anew. Each syntax's parser says where the words stand, text is put in or cut out
//! there, and the result is read back before it replaces the file.

mod change;
mod original;
mod outline;
mod own;
mod read_back;
mod revision;
mod rewrite;
mod splice;
mod territory;
mod usual_config;
mod wrapper;

pub use self::change::{EntryChange, Goal};
pub use self::own::{EntryFilter, OwnEntries};
pub use self::revision::{FileState, Revision, Setup};
pub use self::usual_config::ensure_wrap_finds;
pub use self::wrapper::lasting_path;
