//! An inheritable tag that one cheap system call can read from any process.
//!
//! A supervisor's marker is in the environment, and reading every environment would double
//! the cost of a census. The tag says which ones are worth reading. It is a huge soft value
//! of RLIMIT_LOCKS, a limit that no kernel since 2.4.25 enforces.

use nix::libc;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::model::Pid;

const TAG: u64 = 0x6d63_7072;

/// Tags this process and all that it starts.
pub fn set() {
    let limit = getrlimit(Resource::Locks);
    // Under a finite hard limit this can fail, and `may_carry` then answers yes anyway.
    let _ = setrlimit(Resource::Locks, Rlimit { current: Some(TAG), ..limit });
}

pub fn may_carry(pid: Pid) -> bool {
    let mut limit = libc::rlimit64 { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: a null new limit makes the call read-only, and `limit` is valid for writing.
    // Neither nix nor rustix can read another process's limit without setting it.
    #[allow(unsafe_code)]
    let failed = unsafe { libc::prlimit64(pid, libc::RLIMIT_LOCKS, std::ptr::null(), &raw mut limit) } != 0;
    failed || limit.rlim_cur == TAG || limit.rlim_max < TAG
}
