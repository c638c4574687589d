//! Reads and writes files that other people control, often as root, and finds programs on PATH.
//!
//! On Windows, a file in windows/ replaces the module of the same name. mcpreap acts only for its own user there, so
//! another user's link cannot misuse its privileges, and it need not know who controls a path.

#[cfg(windows)]
#[path = "windows/access_list.rs"]
mod access_list;
mod comparable;
#[cfg(unix)]
mod control;
#[cfg_attr(windows, path = "windows/errors.rs")]
mod errors;
mod exec_failure;
mod path_search;
#[cfg_attr(windows, path = "windows/programs.rs")]
mod programs;
mod read;
mod refusal;
#[cfg_attr(windows, path = "windows/resolver.rs")]
mod resolver;
mod root;
#[cfg_attr(windows, path = "windows/safe_path.rs")]
mod safe_path;
#[cfg_attr(windows, path = "windows/status.rs")]
mod status;
mod syntax_hints;
mod version;
#[cfg(unix)]
mod walk;
#[cfg_attr(windows, path = "windows/write.rs")]
mod write;

pub use self::comparable::real_or_given;
#[cfg(unix)]
pub use self::control::is_only_controlled_by;
pub use self::errors::is_denied_to_this_program;
pub use self::exec_failure::find_executable;
pub use self::path_search::{find_in_folders, find_on_path};
pub use self::programs::{is_executable, short_name, system_folders};
pub use self::read::{MAX_NAMES, RegularFile, decode, line_at, list, read_text};
pub use self::refusal::Refusal;
pub use self::resolver::Resolver;
pub use self::root::Root;
pub use self::safe_path::{SafePath, real_path};
pub use self::status::{
    is_closed_folder, is_same_file, link_count, mode_forbids_reading, owner_of, owning_person,
};
pub use self::syntax_hints::hint_for_line;
pub use self::version::{FileVersion, Replaced};
#[cfg(native_backend)]
pub use self::write::check_writable;
pub use self::write::{may_replace, replace_if_unchanged, write_atomically};
