//! The user and groups that a process runs as.

use bstr::ByteSlice;
use itertools::Itertools;
use rustix::fs::{Mode, OFlags};

use super::proc_dir::ProcDir;
use crate::model::{Credentials, Pid};

pub fn read(proc: &ProcDir, pid: Pid) -> Option<Credentials> {
    let credentials = parse(&proc.read(&format!("{pid}/status")).ok()?)?;
    // Read last, so that it is the program that had those rights, or a later one.
    let program = rustix::fs::fstat(proc.open_at(&format!("{pid}/exe"), OFlags::PATH).ok()?).ok()?;
    (!Mode::from_raw_mode(program.st_mode).intersects(Mode::SUID | Mode::SGID)).then_some(credentials)
}

fn parse(status: &[u8]) -> Option<Credentials> {
    let numbers = |label: &str| -> Option<Vec<u32>> {
        let values = status.lines().find_map(|line| line.strip_prefix(label.as_bytes()))?.to_str().ok()?;
        values.split_whitespace().map(|value| value.parse().ok()).collect()
    };
    let only = |label: &str| numbers(label)?.into_iter().all_equal_value().ok();
    Some(Credentials { uid: only("Uid:")?, gid: only("Gid:")?, groups: numbers("Groups:")? })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_process_with_two_users_has_no_credentials() {
        let status = |uids: &str| format!("Name:\tx\nUid:\t{uids}\nGid:\t7\t7\t7\t7\nGroups:\t8 9 \n");
        let plain = Credentials { uid: 5, gid: 7, groups: vec![8, 9] };
        assert_eq!(parse(status("5\t5\t5\t5").as_bytes()), Some(plain));
        assert_eq!(parse(status("5\t0\t0\t0").as_bytes()), None);
    }
}
