//! What a program is: the witnesses that it is a server, their weighing, and what else it may be.

mod arguments;
mod collect;
mod compiled;
mod imports;
mod kind;
mod known;
mod lines;
mod manifest;
mod modules;
mod names;
mod own_files;
pub mod source;
pub mod wiring;
mod witness;

pub use self::arguments::operands;
pub use self::collect::{evidence_of, has_sign_in_argv, may_gain_from_dependency};
pub use self::kind::{Kind, ProfileUse, identify, identify_process, is_kept, label, server_label};
pub use self::known::{matching_rules, runs_commands};
pub use self::witness::{Code, Confidence, Convention, Declaration, Doubt, Evidence, Hint, Witness};
