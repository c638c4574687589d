//! From verdicts to a plan: what is ended, what is spared, and why. Pure.
//!
//! `decide` holds every reason, for every command. The dry run and the live run share one plan.

mod decide;
mod doomed;
mod history;
mod idle;
mod leaks;
mod own_host;
mod parts;
mod planner;
mod policy;
mod selection;
mod supervised;
mod target;
mod thinning;

pub use self::decide::{Decision, EndReason, SpareReason};
pub use self::doomed::{Doomed, SharedWith};
pub use self::history::{Change, History, WatchEvent};
pub use self::idle::Idleness;
pub use self::leaks::{PILE_ABOVE, has_leak, piles};
pub use self::planner::{Fate, Plan, Spared};
pub use self::policy::{Include, Mandate, Policy};
pub use self::selection::{CgroupChoice, HostPid, Selected, Selection, is_hosted_by};
#[cfg(native_backend)]
pub use self::supervised::Supervised;
pub use self::target::{ContainerTarget, Means, ProcessTarget, Target};
pub use self::thinning::all_but_newest;
