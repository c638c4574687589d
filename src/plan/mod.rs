//! Turns verdicts into a plan: what is ended, what is spared, and why. Nothing here does I/O.
//!
//! `decide` holds every reason, for every command. `facts` and `containers` gather what it has to know,
//! `planner` and `target_tree` ask it, and `record` holds its answers. The dry run and the live run share one plan.

mod containers;
mod decide;
mod facts;
mod idle;
mod leaks;
mod marks;
mod own_host;
mod planner;
mod policy;
mod proposal;
mod record;
mod selection;
mod supervised;
mod target;
mod target_tree;
mod thinning;

pub use self::decide::{Decision, EndReason, SpareReason};
pub use self::idle::{BusyServer, Idleness};
pub use self::leaks::{DEFAULT_MAX_COPIES, duplicate_groups, has_leak};
pub use self::marks::{MarkedPlan, Marks, StaleMark};
pub use self::planner::{Plan, Spared};
pub use self::policy::{Include, Mode, Policy};
pub use self::proposal::Proposal;
pub use self::record::ProcessDecision;
pub use self::selection::{CgroupChoice, HostPid, Selected, Selection, is_hosted_by};
#[cfg(native_backend)]
pub use self::supervised::{CommandOrigin, Supervised};
pub use self::target::{ContainerTarget, EndMethod, ProcessTarget, Target};
pub use self::target_tree::{SharedWith, TargetTree};
pub use self::thinning::all_but_newest;
