//! What a program is: the witnesses that it is a server, their weighing, and what else it may be.

mod collect;
mod imports;
mod kind;
mod known;
mod names;
pub mod source;
pub mod wiring;
mod witness;

pub use self::kind::{Kind, ProfileUse, identify, identify_process, is_kept, label};
pub use self::known::{matching_rules, operands};
pub use self::witness::{Code, Confidence, Convention, Declaration, Evidence, Hint, Witness};
