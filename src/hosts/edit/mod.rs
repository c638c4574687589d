//! Puts `wrap` in front of the entries in a user's own configs, and takes it out again.
//!
//! No document is ever written out anew. Each syntax's parser says where the words stand, text is put in or cut out
//! there, and the result is read back before it replaces the file.
//!
//! `own` finds the entries, and `setup` plans the run. `change` gives one entry's new words, `draft` one file's new
//! text, and `original` replaces the file.

mod change;
mod draft;
mod elsewhere;
mod file_edit;
mod file_ownership;
mod filter;
mod original;
mod own;
mod read_back;
mod rewrite;
mod setup;
mod skip;
mod span_tree;
mod splice;
mod undoable;
mod usual_config;
mod windows_command;
mod wrapper;

pub use self::change::{EntryChange, Goal};
pub use self::elsewhere::entries_elsewhere;
pub use self::file_edit::{FileEdit, FileState};
pub use self::filter::{EntryFilter, selectable_names};
pub use self::own::OwnEntries;
pub use self::setup::{EntryWithSkipReason, Setup};
pub use self::skip::{SkipReason, skip_reason};
pub use self::undoable::undoable_entries;
pub use self::usual_config::{USUAL_CONFIG, ensure_wrap_finds};
pub use self::wrapper::{has_risky_space, is_in_build_folder, stable_path};
