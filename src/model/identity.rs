//! The numbers that name a process or a user.

pub type Pid = i32;
/// A user's number, with 0 for root. Outside `os/` it is only compared and printed, so a back end may number users as
/// it likes.
pub type Uid = u32;

/// The identity of one process: its PID, which alone can be reused, and its start time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ProcessId {
    /// When the process started, in the unit of the back end's `Clock`. It comes first, so older processes sort
    /// first.
    pub start_ticks: u64,
    pub pid: Pid,
}
