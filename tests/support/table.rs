//! What a scene has to know of a process, asked of the kernel and never of mcpreap.

pub use self::native::{cwd, pids, vitals};

pub struct Vitals {
    pub is_alive: bool,
    pub is_stopped: bool,
    pub parent: i32,
    pub group: i32,
    pub session: i32,
}

pub fn is_alive(pid: i32) -> bool {
    vitals(pid).is_some_and(|vitals| vitals.is_alive)
}

pub fn living() -> Vec<i32> {
    pids().into_iter().filter(|&pid| is_alive(pid)).collect()
}

/// The fields of /proc/PID/stat from the state on. Only Linux has them.
pub fn stat(pid: i32) -> Option<Vec<String>> {
    let text = String::from_utf8_lossy(&std::fs::read(format!("/proc/{pid}/stat")).ok()?).into_owned();
    Some(text.rsplit_once(") ")?.1.split(' ').map(str::to_owned).collect())
}

/// Linux counts start times in hundredths of a second. After this, a new process is younger than `pid`.
pub fn await_tick_after(pid: i32) {
    let born: u64 = stat(pid).unwrap()[19].parse().unwrap();
    let now =
        || std::fs::read_to_string("/proc/uptime").ok()?.split(' ').next()?.replace('.', "").parse().ok();
    super::until("the clock has ticked", || now().filter(|now: &u64| *now > born));
}

#[cfg(target_os = "linux")]
mod native {
    use std::path::PathBuf;

    use super::{Vitals, stat};

    pub fn vitals(pid: i32) -> Option<Vitals> {
        let fields = stat(pid)?;
        let number = |index: usize| fields[index].parse::<i32>().unwrap();
        // The state is that of the first thread.
        let is_alive = !["Z", "X"].contains(&fields[0].as_str()) || number(17) > 1;
        Some(Vitals {
            is_alive,
            is_stopped: fields[0] == "T",
            parent: number(1),
            group: number(2),
            session: number(3),
        })
    }

    pub fn pids() -> Vec<i32> {
        let names = std::fs::read_dir("/proc").unwrap().flatten();
        names.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
    }

    pub fn cwd(pid: i32) -> Option<PathBuf> {
        std::fs::read_link(format!("/proc/{pid}/cwd")).ok()
    }
}

#[cfg(target_os = "macos")]
mod native {
    use std::ffi::OsString;
    use std::mem::MaybeUninit;
    use std::os::unix::ffi::OsStringExt;
    use std::path::PathBuf;

    use nix::libc;
    use nix::unistd::{Pid, getsid};

    use super::Vitals;
    use crate::support::until;

    const PID_MAX: usize = 99_999;
    const PROC_FLAG_INEXIT: u32 = 4;
    const WITH_ZOMBIES: u64 = 1;

    /// `Record` has to be the C struct of that flavor.
    fn ask<Record>(pid: i32, flavor: i32) -> Option<Record> {
        let (mut record, size) = (MaybeUninit::<Record>::uninit(), size_of::<Record>() as i32);
        // SAFETY: it writes at most `size` bytes, and the record is used only if it wrote them all.
        unsafe {
            let written = libc::proc_pidinfo(pid, flavor, WITH_ZOMBIES, record.as_mut_ptr().cast(), size);
            (written == size).then(|| record.assume_init())
        }
    }

    /// `None` for another user's process too.
    pub fn vitals(pid: i32) -> Option<Vitals> {
        // Its exit is announced before it is a zombie, and begins before its descriptors are closed.
        let info = until(&format!("process {pid} has finished exiting"), || {
            match ask::<libc::proc_bsdinfo>(pid, libc::PROC_PIDTBSDINFO) {
                Some(info) if info.pbi_flags & PROC_FLAG_INEXIT != 0 && info.pbi_status != libc::SZOMB => {
                    None
                }
                settled => Some(settled),
            }
        })?;
        Some(Vitals {
            is_alive: info.pbi_status != libc::SZOMB,
            is_stopped: info.pbi_status == libc::SSTOP,
            parent: info.pbi_ppid.cast_signed(),
            group: info.pbi_pgid.cast_signed(),
            session: getsid(Some(Pid::from_raw(pid))).map_or(0, Pid::as_raw),
        })
    }

    pub fn pids() -> Vec<i32> {
        let mut pids = vec![0; PID_MAX];
        // SAFETY: it writes at most that many bytes.
        let count =
            unsafe { libc::proc_listallpids(pids.as_mut_ptr().cast(), size_of_val(&pids[..]) as i32) };
        pids.truncate(count.try_into().unwrap());
        pids
    }

    pub fn cwd(pid: i32) -> Option<PathBuf> {
        let info: libc::proc_vnodepathinfo = ask(pid, libc::PROC_PIDVNODEPATHINFO)?;
        let bytes = info.pvi_cdir.vip_path.as_flattened().iter().map(|byte| byte.cast_unsigned());
        Some(OsString::from_vec(bytes.take_while(|&byte| byte != 0).collect()).into())
    }
}
