//! The numbers that name a process or a user.

pub type Pid = i32;
pub type Uid = u32;

/// A PID alone can be reused. With its start time it names one process.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ProcessId {
    pub start_ticks: u64,
    pub pid: Pid,
}
