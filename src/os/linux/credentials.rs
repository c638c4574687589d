//! The user and groups that a process runs as, and whether it has given any of their rights up.
//!
//! mcpreap runs Docker's or Podman's CLI with settings from another process. These checks keep that CLI from getting
//! more rights than the process has.

use bstr::ByteSlice;
use itertools::Itertools;
use rustix::fs::{Mode, OFlags};

use super::proc_dir::ProcDir;
use crate::model::{Credentials, Pid};

/// Returns the process's user and groups. `None` if its real, effective, saved and file system IDs differ, or it runs a
/// set-ID program.
pub fn read(proc: &ProcDir, pid: Pid) -> Option<Credentials> {
    let credentials = parse(&proc.read(&format!("{pid}/status")).ok()?)?;
    // The executable is read after the IDs, so that an exec of a set-ID program between the two reads is noticed.
    let program = rustix::fs::fstat(proc.open_at(&format!("{pid}/exe"), OFlags::PATH).ok()?).ok()?;
    if Mode::from_raw_mode(program.st_mode).intersects(Mode::SUID | Mode::SGID) {
        return None;
    }
    Some(credentials)
}

/// Whether the process has fewer rights than this one. True also if that cannot be read.
pub fn is_confined(proc: &ProcDir, pid: Pid) -> bool {
    let Ok(theirs) = proc.read(&format!("{pid}/status")) else { return true };
    let Ok(ours) = proc.read("self/status") else { return true };
    has_fewer_rights(&theirs, &ours)
}

/// Whether another process's /proc/PID/status, `theirs`, shows a restriction that this process's does not.
///
/// Landlock has no field there, but needs NoNewPrivs, which has one. A field that the kernel lacks counts as 0 for
/// both.
fn has_fewer_rights(theirs: &[u8], ours: &[u8]) -> bool {
    let field = |status: &[u8], label: &str| {
        let value = status.lines().find_map(|line| line.strip_prefix(label.as_bytes()));
        value.and_then(|value| u64::from_str_radix(value.to_str().ok()?.trim(), 16).ok()).unwrap_or(0)
    };
    let limits = ["NoNewPrivs:", "Seccomp:", "Seccomp_filters:"];
    let has_more_limits = limits.iter().any(|label| field(theirs, label) > field(ours, label));
    let lacks_a_capability = field(ours, "CapBnd:") & !field(theirs, "CapBnd:") != 0;
    has_more_limits || lacks_a_capability
}

/// Parses /proc/PID/status. `None` unless the real, effective, saved and file system IDs all agree.
fn parse(status: &[u8]) -> Option<Credentials> {
    let numbers = |label: &str| -> Option<Vec<u32>> {
        let values = status.lines().find_map(|line| line.strip_prefix(label.as_bytes()))?.to_str().ok()?;
        values.split_whitespace().map(|value| value.parse().ok()).collect()
    };
    let common_value = |label: &str| numbers(label)?.into_iter().all_equal_value().ok();
    Some(Credentials { uid: common_value("Uid:")?, gid: common_value("Gid:")?, groups: numbers("Groups:")? })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_limit_that_we_lack_counts_as_a_sandbox() {
        let ours = "CapBnd:\t0f\nNoNewPrivs:\t0\nSeccomp:\t2\nSeccomp_filters:\t1\n";
        let is_confined = |from, to| has_fewer_rights(ours.replace(from, to).as_bytes(), ours.as_bytes());
        assert!(!is_confined("0f", "ff") && !is_confined("\t2", "\t0"));
        assert!(is_confined("0f", "f7") && is_confined("\t0\n", "\t1\n") && is_confined("\t1\n", "\t2\n"));
    }

    #[test]
    fn a_process_with_two_users_has_no_credentials() {
        let status = |uids: &str| format!("Name:\tx\nUid:\t{uids}\nGid:\t7\t7\t7\t7\nGroups:\t8 9 \n");
        let plain = Credentials { uid: 5, gid: 7, groups: vec![8, 9] };
        assert_eq!(parse(status("5\t5\t5\t5").as_bytes()), Some(plain));
        assert_eq!(parse(status("5\t0\t0\t0").as_bytes()), None);
    }
}
