//! Takes the snapshot: a cheap read of every process, then details of a shortlist and its relatives.
//!
//! `Surveyor::scan` lists the stages of one scan. Within a scan, every read that could block goes through `Reader`.
//! Two modules serve reports and are no part of a scan: `host_input` reads whether a host still gets input, and
//! `wrappers` checks that the mcpreap of a wrapped entry exists.

mod configs;
mod containers;
mod details;
mod host_input;
mod reader;
mod relatives;
mod request;
mod scan;
mod snapshot;
mod surveyor;
mod wires;
mod wrappers;

pub use self::host_input::{HostInput, read_host_inputs};
pub use self::request::{Extent, Extras, Request};
pub use self::snapshot::{Caller, Snapshot};
pub use self::surveyor::Surveyor;
pub use self::wrappers::{BrokenWrappers, ProgramFault, program_fault};
