//! Answers for Linux from each process's folder in /proc.
//!
//! Files are opened relative to one /proc descriptor and read as bytes: the procfs
//! crate's `Process` costs a descriptor each and rejects argv that is not UTF-8.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::{Context, Result};
use bstr::ByteSlice;
use procfs::FromRead;

use super::proc_dir::{ProcDir, is_gone};
use super::{credentials, descriptors, sockets};
use crate::model::text::{self, readable};
use crate::model::{
    Argv, Capabilities, Cgroup, Clock, Credentials, Descriptor, Descriptors, Environ, Handle, Liveness,
    Opened, Pid, ProcessId, RunState, Socket, Stat, Status, Uid,
};
use crate::os::self_check::{self, Misreading, OwnProcess, Rig};
use crate::os::system::{Glance, System, Vantage, own_pid, process_group};

const PF_KTHREAD: u32 = 0x0020_0000;

pub struct Procfs {
    proc: ProcDir,
    vantage: Vantage,
    own_root: Option<(u64, u64)>,
    ticks_per_second: u64,
    fault: OnceLock<Option<String>>,
}

impl Procfs {
    pub fn open() -> Result<Self> {
        let proc = ProcDir::open().context("/proc is not mounted, so no process can be inspected")?;
        let listed_pid = proc.link("self").ok().and_then(|link| link.to_str()?.parse().ok());
        // The two numbers can agree by chance. NSpid has one entry for each level below the mount's.
        let is_nested =
            proc.read("self/status").is_ok_and(|status| parse_status(&status).inner_pid.is_some());
        let foreign_table = listed_pid != Some(own_pid()) || is_nested;
        Ok(Self {
            own_root: proc.identity("self/root"),
            proc,
            vantage: Vantage { own_pid: listed_pid, foreign_table },
            ticks_per_second: procfs::ticks_per_second().max(1),
            fault: OnceLock::new(),
        })
    }

    /// Only a live wire that reads as dead is a fault. Some kernels cannot tell about sockets, and that spares.
    fn passes_check_on(&self, rig: &mut dyn Rig) -> bool {
        let fault = self.fault.get_or_init(|| {
            // In a foreign table our number is another's, and nothing is signalled there.
            (!self.vantage.foreign_table).then_some(())?;
            let misreadings = self_check::misreadings(self, rig).ok()?;
            misreadings.into_iter().find(Misreading::is_false_death).map(|fault| fault.to_string())
        });
        fault.is_none()
    }

    /// Reads from the process's folder. Once its first thread has exited that folder
    /// is hollow, and the answer is under a thread that still runs.
    fn in_live_thread<T>(&self, pid: Pid, read: impl Fn(&str) -> Option<T>) -> Option<T> {
        read(&pid.to_string()).or_else(|| {
            let first_thread = self.raw_stat(pid).ok()?;
            (first_thread.state == 'Z' && first_thread.num_threads > 1).then_some(())?;
            let threads = self.proc.numbers(&format!("{pid}/task")).ok()?;
            threads.into_iter().filter(|&tid| tid != pid).find_map(|tid| read(&format!("{pid}/task/{tid}")))
        })
    }

    fn raw_stat(&self, pid: Pid) -> io::Result<procfs::process::Stat> {
        let bytes = self.proc.read(&format!("{pid}/stat"))?;
        procfs::process::Stat::from_read(bytes.as_slice()).map_err(io::Error::other)
    }

    fn glance_at(&self, pid: Pid, folder: &str) -> Option<Glance> {
        let (cmdline, uid) = self.proc.read_with_owner(&format!("{folder}/cmdline")).ok()?;
        let words = cmdline.strip_suffix(b"\0").unwrap_or(&cmdline).split(|&byte| byte == 0);
        let is_executable =
            |title: &Path| self.exe(pid).is_some_and(|exe| exe.file_name() == title.file_name());
        (!cmdline.is_empty()).then(|| Glance {
            argv: Argv::new(words.map(Into::into).collect(), is_executable),
            uid,
            cwd: self.proc.link(&format!("{folder}/cwd")).ok(),
        })
    }
}

impl System for Procfs {
    fn capabilities(&self) -> Capabilities {
        Capabilities { wires: true, cgroups: true, run_times: true, unique_handles: true }
    }

    fn vantage(&self) -> Vantage {
        self.vantage
    }

    fn clock(&self) -> Clock {
        let now = rustix::time::clock_gettime(rustix::time::ClockId::Boottime);
        let nanos_per_tick = 1_000_000_000 / self.ticks_per_second;
        Clock {
            now_ticks: now.tv_sec.unsigned_abs() * self.ticks_per_second
                + now.tv_nsec.unsigned_abs() / nanos_per_tick,
            ticks_per_second: self.ticks_per_second,
        }
    }

    fn epoch(&self) -> String {
        let boot = readable(self.proc.read("sys/kernel/random/boot_id").unwrap_or_default());
        format!("{} {}", boot.trim(), text::readable_path(self.proc.link("self/ns/pid").unwrap_or_default()))
    }

    fn pids(&self) -> Result<Vec<Pid>> {
        self.proc.numbers(".").context("cannot list /proc")
    }

    fn glance(&self, pid: Pid) -> Option<Glance> {
        self.in_live_thread(pid, |folder| self.glance_at(pid, folder)).or_else(|| {
            // A zombie or a kernel thread has no argv.
            let (cmdline, _) = self.proc.read_with_owner(&format!("{pid}/cmdline")).ok()?;
            cmdline.is_empty().then(Glance::default)
        })
    }

    fn stat(&self, pid: Pid) -> io::Result<Option<Stat>> {
        let stat = match self.raw_stat(pid) {
            Ok(stat) => stat,
            // With hidepid, a live process answers ENOENT too.
            Err(error) if is_gone(&error) && (self.vantage.foreign_table || self.group(pid).is_none()) => {
                return Ok(None);
            }
            Err(error) => return Err(error),
        };
        let cpu_ticks = stat.utime.saturating_add(stat.stime);
        Ok(Some(Stat {
            id: ProcessId { pid, start_ticks: stat.starttime },
            parent: stat.ppid,
            group: stat.pgrp,
            session: stat.session,
            terminal: (stat.tty_nr != 0).then_some(stat.tty_nr),
            run_state: match stat.state {
                'Z' | 'X' if stat.num_threads <= 1 => RunState::Zombie,
                'T' => RunState::Stopped,
                _ => RunState::Running,
            },
            threads: stat.num_threads.unsigned_abs(),
            cpu: Duration::from_millis(cpu_ticks.saturating_mul(1000) / self.ticks_per_second),
            kernel_thread: stat.flags & PF_KTHREAD != 0,
            comm: stat.comm,
        }))
    }

    fn status(&self, stat: &Stat) -> Option<Status> {
        let read = |folder: &str| Some(parse_status(&self.proc.read(&format!("{folder}/status")).ok()?));
        let own = read(&stat.id.pid.to_string())?;
        if own.memory_bytes > 0 || stat.threads <= 1 {
            return Some(own);
        }
        let with_memory =
            self.in_live_thread(stat.id.pid, |folder| read(folder).filter(|s| s.memory_bytes > 0));
        Some(Status { memory_bytes: with_memory.map_or(0, |status| status.memory_bytes), ..own })
    }

    fn group(&self, pid: Pid) -> Option<Pid> {
        if self.vantage.foreign_table {
            return self.raw_stat(pid).ok().map(|stat| stat.pgrp);
        }
        process_group(pid)
    }

    fn exe(&self, pid: Pid) -> Option<PathBuf> {
        let exe = self.in_live_thread(pid, |folder| self.proc.link(&format!("{folder}/exe")).ok())?;
        Some(text::undeleted(&exe).to_owned())
    }

    fn environ(&self, pid: Pid) -> Option<Environ> {
        let read = |folder: &str| {
            self.proc.read(&format!("{folder}/environ")).ok().filter(|bytes| !bytes.is_empty())
        };
        self.in_live_thread(pid, read).or_else(|| self.proc.read(&format!("{pid}/environ")).ok()).map(Environ)
    }

    /// `stat` counts in ticks, and `io` misses what is sent on sockets. This clock counts nanoseconds.
    fn run_time(&self, pid: Pid) -> Option<Duration> {
        let clock = nix::time::clock_getcpuclockid(nix::unistd::Pid::from_raw(pid)).ok()?;
        clock.now().ok().filter(|_| !self.vantage.foreign_table).map(Duration::from)
    }

    /// The kernel lists each child under the thread that forked it.
    fn children(&self, parent: &Stat) -> Option<Vec<Pid>> {
        let pid = parent.id.pid;
        let threads = match parent.threads {
            0 | 1 => vec![pid],
            _ => self.proc.numbers(&format!("{pid}/task")).ok()?,
        };
        let mut children = Vec::new();
        for tid in threads {
            // A thread that exits hands its children to one that may have been read already,
            // so any failure, like a kernel without the file, calls for a scan of parent PIDs.
            let listed = self.proc.read(&format!("{pid}/task/{tid}/children")).ok()?;
            children
                .extend(readable(listed).split_whitespace().filter_map(|child| child.parse::<Pid>().ok()));
        }
        Some(children)
    }

    fn foreign_root(&self, pid: Pid) -> Option<PathBuf> {
        let root = self.proc.identity(&format!("{pid}/root"))?;
        (Some(root) != self.own_root).then(|| format!("/proc/{pid}/root").into())
    }

    fn credentials(&self, pid: Pid) -> Option<Credentials> {
        credentials::read(&self.proc, pid)
    }

    fn is_confined(&self, pid: Pid) -> bool {
        credentials::is_confined(&self.proc, pid)
    }

    fn cgroups(&self, pid: Pid) -> Vec<Cgroup> {
        let table = self.proc.read(&format!("{pid}/cgroup")).unwrap_or_default();
        table.lines().filter_map(parse_cgroup).collect()
    }

    fn stdin(&self, pid: Pid) -> Option<Opened> {
        descriptors::stdin(&self.proc, pid)
    }

    fn descriptors(&self, pid: Pid) -> Option<Descriptors> {
        self.fault().is_none().then_some(())?;
        self.in_live_thread(pid, |folder| descriptors::read(&self.proc, folder))
    }

    fn probe_pipe(&self, pid: Pid, descriptor: &Descriptor) -> Liveness {
        self.in_live_thread(pid, |folder| descriptors::probe_pipe(&self.proc, folder, descriptor))
            .unwrap_or(Liveness::Unknown)
    }

    fn sockets(&self, holders: &HashMap<Handle, (Pid, i32)>) -> HashMap<Handle, Socket> {
        sockets::describe(&self.proc, holders)
    }

    fn passes_check(&self) -> bool {
        self.passes_check_on(&mut OwnProcess::default())
    }

    fn fault(&self) -> Option<&str> {
        self.fault.get()?.as_deref()
    }

    fn hides_processes(&self) -> bool {
        self.proc.read("1/stat").is_err()
    }
}

fn parse_cgroup(line: &[u8]) -> Option<Cgroup> {
    let (controllers, path) = line.split_once_str(":")?.1.split_once_str(":")?;
    Some(Cgroup { controllers: controllers.into(), path: text::as_path(path).to_owned() })
}

fn parse_status(bytes: &[u8]) -> Status {
    let mut status = Status::default();
    // gVisor, and Linux before 4.5, do not tell a process's own pages from those of its files.
    let resident: &[u8] = if bytes.contains_str("\nRssAnon:") { b"RssAnon:" } else { b"VmRSS:" };
    for line in bytes.split(|&byte| byte == b'\n') {
        let numbers = |label: &[u8]| -> Option<Vec<u64>> {
            let values = std::str::from_utf8(line.strip_prefix(label)?).ok()?;
            Some(values.split_whitespace().map_while(|value| value.parse().ok()).collect())
        };
        if let Some([real, ..]) = numbers(b"Uid:").as_deref() {
            status.uid = Uid::try_from(*real).unwrap_or(Uid::MAX);
        } else if let Some([_, .., innermost]) = numbers(b"NSpid:").as_deref() {
            status.inner_pid = Pid::try_from(*innermost).ok();
        } else if let Some([kibibytes]) = numbers(resident).or_else(|| numbers(b"VmSwap:")).as_deref() {
            status.memory_bytes += kibibytes * 1024;
        }
    }
    status
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whatever it is told, it half-closes every socket pair, so the kernel calls dead what should be live.
    #[derive(Default)]
    struct Crooked(OwnProcess);

    impl Rig for Crooked {
        fn pid(&self) -> Pid {
            self.0.pid()
        }
        fn parent(&self) -> Pid {
            self.0.parent()
        }
        fn argv(&self) -> Vec<bstr::BString> {
            self.0.argv()
        }
        fn pipe(&mut self) -> io::Result<[i32; 2]> {
            self.0.pipe()
        }
        fn socket_pair(&mut self) -> io::Result<[i32; 2]> {
            let pair = self.0.socket_pair()?;
            self.0.finish_sending(pair[1]).map(|()| pair)
        }
        fn finish_sending(&mut self, socket: i32) -> io::Result<()> {
            self.0.finish_sending(socket)
        }
        fn close(&mut self, number: i32) {
            self.0.close(number);
        }
    }

    #[test]
    fn after_a_false_death_no_descriptor_is_described() {
        let (sound, faulty) = (Procfs::open().unwrap(), Procfs::open().unwrap());
        assert!(sound.passes_check() && sound.descriptors(own_pid()).is_some());
        assert!(!faulty.passes_check_on(&mut Crooked::default()) && faulty.descriptors(own_pid()).is_none());
        assert_eq!(faulty.fault(), Some("it read the input from a held socket as dead"));
    }

    #[test]
    fn resident_memory_stands_in_only_where_anonymous_memory_is_not_told() {
        assert_eq!(parse_status(b"VmRSS:\t 9 kB\nVmSwap:\t 2 kB\n").memory_bytes, 11 * 1024);
        assert_eq!(parse_status(b"VmRSS:\t 9 kB\nRssAnon:\t 3 kB\n").memory_bytes, 3 * 1024);
    }

    #[test]
    fn status_gives_real_uid_memory_and_innermost_pid() {
        let status = parse_status(
            b"Name:\tUid: 7\xff\nUid:\t1000\t0\t0\t0\nNSpid:\t812\t40\t1\nRssAnon:\t 3 kB\nVmSwap:\t 2 kB\n",
        );
        assert_eq!((status.uid, status.memory_bytes, status.inner_pid), (1000, 5120, Some(1)));
        assert_eq!(parse_status(b"NSpid:\t812\n").inner_pid, None);
    }
}
