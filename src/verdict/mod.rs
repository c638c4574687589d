//! Turns a snapshot into verdicts: each server's tree, wire, names and state. Nothing here does I/O.
//!
//! `assemble` finds each server's `chain`, `tree`, `wire` and `host`. `judge` then names the server, and has
//! `state::reason` find its state. `memory` and `recall` matter only to `watch`, and `containers` only where
//! containers run.

mod assemble;
mod browser;
mod chain;
mod containers;
mod host;
mod judge;
mod leftover;
mod listeners;
mod memory;
mod naming;
mod observation;
mod pipeline;
mod profiles;
mod prune;
mod reason;
mod recall;
mod relay;
pub mod remedy;
mod resources;
mod server;
mod state;
mod transport;
mod tree;
mod verdicts;
mod wire;

pub use self::chain::with_launched;
pub use self::containers::usage::{holds_protected, is_used};
pub use self::host::{Host, is_reparented, is_shared_host};
pub use self::leftover::LeftoverSign;
pub use self::memory::Memory;
pub use self::observation::{Observation, Relation};
pub use self::reason::{HttpSign, NoWire, Proof, PruneReason, Reason, State, SuspectReason};
pub use self::relay::{is_detached_backend, was_behind_relay};
pub use self::server::{Identity, Role, Server};
pub use self::tree::{PrunedSubtree, Tree, TreeWalk};
pub use self::verdicts::{CommandVerdict, Verdicts};
pub use self::wire::Wire;
