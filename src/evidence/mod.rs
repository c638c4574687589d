//! Decides whether a program is an MCP server, and if not, whether it is a host, a browser or a helper.
//!
//! `source` reads the program's files. `collect` finds witnesses and doubts in those and in the command line, `witness`
//! weighs them, and `kind` gives the result.

mod arguments;
mod cache;
mod collect;
mod compiled;
mod console_script;
mod imports;
mod kind;
mod known;
mod lines;
mod manifest;
mod modules;
mod names;
mod node_path;
mod own_files;
mod python_path;
pub mod source;
mod statements;
pub mod wiring;
mod witness;

pub use self::arguments::operands;
pub use self::cache::FileCache;
pub use self::collect::{evidence_of, has_sign_in_argv, may_gain_from_dependency};
pub use self::console_script::may_be_executable_stub;
pub use self::kind::{Kind, ProfileUse, identify, identify_process, is_kept, label, server_label};
pub use self::known::{is_own_socket, matching_rules, runs_commands};
pub use self::witness::{Code, Confidence, Convention, Declaration, Doubt, Evidence, Hint, Witness};
