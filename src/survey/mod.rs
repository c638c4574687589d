//! Takes the snapshot: a cheap census of every process, then details of the shortlist and its relatives.

mod census;
mod configs;
mod containers;
mod crew;
mod details;
mod engines;
mod gather;
mod look;
mod relatives;
mod request;
mod snapshot;
mod surveyor;
mod wires;

pub use self::request::{Extent, Extras, Request};
pub use self::snapshot::{Caller, Snapshot};
pub use self::surveyor::Surveyor;
