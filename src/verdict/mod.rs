//! From a snapshot to verdicts: trees, wires, names and states. Pure.

mod apart;
mod assemble;
mod attachment;
mod browser;
mod chain;
mod container;
mod host;
mod leftover;
mod listeners;
mod naming;
mod pairing;
mod pipeline;
mod profiles;
mod reason;
mod server;
mod state;
mod transport;
mod tree;
mod verdicts;
mod wire;

pub use self::apart::Apart;
pub use self::container::{holds_protected, is_used};
pub use self::host::is_reparented;
pub use self::leftover::LeftoverSign;
pub use self::reason::{Hesitation, HttpSign, NoWire, Proof, Reason, State};
pub use self::server::{Identity, Role, Server};
pub use self::tree::{Offshoot, Tree, TreeWalk};
pub use self::verdicts::{Imagined, Verdicts};
pub use self::wire::Wire;
