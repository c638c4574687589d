//! Implements `System` and `ProcessControl` for Linux, from each process's folder in /proc.
//!
//! Files are opened relative to one /proc descriptor and read as bytes: the procfs
//! crate's `Process` costs a descriptor each and rejects argv that is not UTF-8.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use bstr::ByteSlice;
use procfs::FromRead;

use super::proc_dir::{ProcDir, is_gone};
use super::{credentials, descriptors, sockets};
use crate::model::text::{self, readable};
use crate::model::{
    Argv, Capabilities, Cgroup, Clock, Credentials, Descriptor, Descriptors, Environ, FdTarget, Handle,
    Liveness, Pid, ProcessId, RunState, Socket, Stat, Status, Uid,
};
use crate::os::control::{PinnedProcess, ProcessControl, Wait};
use crate::os::interrupt::Interrupt;
use crate::os::self_check::{self, Misreading, OwnProcess, SelfCheckIo};
use crate::os::system::{BasicInfo, PidView, System, own_pid, process_group};
use crate::os::unix;

/// The flag of a kernel thread in /proc/PID/stat.
const PF_KTHREAD: u32 = 0x0020_0000;
/// The flag of a process that has not called exec since it was forked.
const PF_FORKNOEXEC: u32 = 0x40;

/// The Linux back end.
pub struct Procfs {
    proc: ProcDir,
    pid_view: PidView,
    /// The device and inode of this process's root directory.
    own_root: Option<(u64, u64)>,
    ticks_per_second: u64,
    /// The result of the self-check, once that has run: what it got wrong, or `None`.
    fault: OnceLock<Option<String>>,
}

impl Procfs {
    pub fn open() -> Result<Self> {
        let proc = ProcDir::open().context("/proc is not mounted, so no process can be inspected")?;
        let listed_pid = proc.read_link("self").ok().and_then(|target| target.to_str()?.parse().ok());
        // A /proc of another PID namespace lists us under another number, but the two can agree by chance. NSpid
        // settles it: it has one PID for each namespace from the mount's down to ours, so two or more mean that /proc
        // is an outer namespace's.
        let is_nested =
            proc.read("self/status").is_ok_and(|status| parse_status(&status).inner_pid.is_some());
        let foreign_table = listed_pid != Some(own_pid()) || is_nested;
        Ok(Self {
            own_root: proc.identity("self/root"),
            proc,
            pid_view: PidView { own_pid: listed_pid, foreign_table },
            ticks_per_second: procfs::ticks_per_second().max(1),
            fault: OnceLock::new(),
        })
    }

    /// Runs the self-check once, and returns whether it passed.
    ///
    /// Only a live wire that reads as dead is a fault. Some kernels cannot describe sockets, but an unknown wire makes
    /// no orphan. A check that cannot run counts as passed.
    fn passes_check_on(&self, check_io: &mut dyn SelfCheckIo) -> bool {
        let fault = self.fault.get_or_init(|| {
            // If /proc is that of another PID namespace, our PID is another process's there, and nothing is signalled.
            if self.pid_view.foreign_table {
                return None;
            }
            let misreadings = self_check::misreadings(self, check_io).ok()?;
            misreadings.into_iter().find(Misreading::is_false_death).map(|fault| fault.to_string())
        });
        fault.is_none()
    }

    /// Calls `read` with the process's folder in /proc or, if need be, with a thread's.
    ///
    /// Once the first thread has exited, the process's folder is mostly empty, and its files must be read in the folder
    /// of a thread that still runs.
    fn in_live_thread<T>(&self, pid: Pid, read: impl Fn(&str) -> Option<T>) -> Option<T> {
        if let Some(answer) = read(&pid.to_string()) {
            return Some(answer);
        }
        let first_thread = self.raw_stat(pid).ok()?;
        if first_thread.state != 'Z' || first_thread.num_threads <= 1 {
            return None;
        }
        let threads = self.proc.numbered_entries(&format!("{pid}/task")).ok()?;
        threads.into_iter().filter(|&tid| tid != pid).find_map(|tid| read(&format!("{pid}/task/{tid}")))
    }

    fn raw_stat(&self, pid: Pid) -> io::Result<procfs::process::Stat> {
        let bytes = self.proc.read(&format!("{pid}/stat"))?;
        procfs::process::Stat::from_read(bytes.as_slice()).map_err(io::Error::other)
    }

    /// Reads `BasicInfo` from one folder. `None` if the command line there is empty.
    fn basic_info_at(&self, pid: Pid, folder: &str) -> Option<BasicInfo> {
        let (cmdline, uid) = self.proc.read_with_owner(&format!("{folder}/cmdline")).ok()?;
        if cmdline.is_empty() {
            return None;
        }
        let words = cmdline.strip_suffix(b"\0").unwrap_or(&cmdline).split(|&byte| byte == 0);
        let is_executable =
            |title: &Path| self.exe(pid).is_some_and(|exe| exe.file_name() == title.file_name());
        Some(BasicInfo {
            argv: Argv::new(words.map(Into::into).collect(), is_executable),
            uid,
            cwd: self.proc.read_link(&format!("{folder}/cwd")).ok(),
        })
    }
}

impl ProcessControl for Procfs {
    fn pin(&self, pid: Pid) -> Option<Box<dyn PinnedProcess + '_>> {
        unix::pin(pid)
    }

    fn wait_for_exit(&self, process: ProcessId, deadline: Instant, interrupt: Option<&Interrupt>) -> Wait {
        unix::wait_for_exit(self, process, deadline, interrupt)
    }
}

impl System for Procfs {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            wires: true,
            cgroups: true,
            run_times: true,
            unique_handles: true,
            handle_tables: false,
        }
    }

    fn pid_view(&self) -> PidView {
        self.pid_view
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
        format!(
            "{} {}",
            boot.trim(),
            text::readable_path(self.proc.read_link("self/ns/pid").unwrap_or_default())
        )
    }

    fn pids(&self) -> Result<Vec<Pid>> {
        self.proc.numbered_entries(".").context("cannot list /proc")
    }

    fn basic_info(&self, pid: Pid) -> Option<BasicInfo> {
        if let Some(info) = self.in_live_thread(pid, |folder| self.basic_info_at(pid, folder)) {
            return Some(info);
        }
        // A zombie or a kernel thread has no argv.
        let (cmdline, _) = self.proc.read_with_owner(&format!("{pid}/cmdline")).ok()?;
        if cmdline.is_empty() { Some(BasicInfo::default()) } else { None }
    }

    fn stat(&self, pid: Pid) -> io::Result<Option<Stat>> {
        let stat = match self.raw_stat(pid) {
            Ok(stat) => stat,
            // With hidepid, a live process gives ENOENT too, so `getpgid` has to confirm that it is gone.
            Err(error) if is_gone(&error) && (self.pid_view.foreign_table || self.group(pid).is_none()) => {
                return Ok(None);
            }
            Err(error) => return Err(error),
        };
        let cpu_ticks = stat.utime.saturating_add(stat.stime);
        Ok(Some(Stat {
            id: ProcessId { pid, start_ticks: stat.starttime },
            parent: stat.ppid,
            has_lost_parent: Some(stat.ppid == 1),
            group: Some(stat.pgrp),
            session: Some(stat.session),
            terminal: (stat.tty_nr != 0).then_some(stat.tty_nr),
            run_state: match stat.state {
                'Z' | 'X' if stat.num_threads <= 1 => RunState::Zombie,
                'T' => RunState::Stopped,
                _ => RunState::Running,
            },
            threads: stat.num_threads.unsigned_abs(),
            cpu: Duration::from_millis(cpu_ticks.saturating_mul(1000) / self.ticks_per_second),
            is_part_of_system: stat.flags & PF_KTHREAD != 0,
            is_fork: stat.flags & PF_FORKNOEXEC != 0,
            comm: stat.comm,
        }))
    }

    fn status(&self, stat: &Stat) -> Option<Status> {
        let read = |folder: &str| Some(parse_status(&self.proc.read(&format!("{folder}/status")).ok()?));
        let first_thread = read(&stat.id.pid.to_string())?;
        if first_thread.memory_bytes > 0 || stat.threads <= 1 {
            return Some(first_thread);
        }
        // A first thread that has exited shows no memory.
        let with_memory =
            self.in_live_thread(stat.id.pid, |folder| read(folder).filter(|s| s.memory_bytes > 0));
        Some(Status { memory_bytes: with_memory.map_or(0, |status| status.memory_bytes), ..first_thread })
    }

    fn group(&self, pid: Pid) -> Option<Pid> {
        if self.pid_view.foreign_table {
            return self.raw_stat(pid).ok().map(|stat| stat.pgrp);
        }
        process_group(pid)
    }

    fn exe(&self, pid: Pid) -> Option<PathBuf> {
        let exe = self.in_live_thread(pid, |folder| self.proc.read_link(&format!("{folder}/exe")).ok())?;
        Some(text::undeleted(&exe).to_owned())
    }

    fn environ(&self, pid: Pid) -> Option<Environ> {
        let read = |folder: &str| {
            self.proc.read(&format!("{folder}/environ")).ok().filter(|bytes| !bytes.is_empty())
        };
        self.in_live_thread(pid, read).or_else(|| self.proc.read(&format!("{pid}/environ")).ok()).map(Environ)
    }

    /// Reads the process's CPU clock, which counts nanoseconds. `stat` counts in ticks, and `io` misses what is sent
    /// on sockets.
    fn run_time(&self, pid: Pid) -> Option<Duration> {
        // The call takes a PID of our own namespace.
        if self.pid_view.foreign_table {
            return None;
        }
        let clock = nix::time::clock_getcpuclockid(nix::unistd::Pid::from_raw(pid)).ok()?;
        clock.now().ok().map(Duration::from)
    }

    /// Reads every thread's `children` file. The kernel lists each child under the thread that forked it.
    fn children(&self, parent: &Stat) -> Option<Vec<Pid>> {
        let pid = parent.id.pid;
        let threads = match parent.threads {
            0 | 1 => vec![pid],
            _ => self.proc.numbered_entries(&format!("{pid}/task")).ok()?,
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
        if Some(root) == self.own_root {
            return None;
        }
        Some(format!("/proc/{pid}/root").into())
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

    fn stdin(&self, pid: Pid) -> Option<FdTarget> {
        descriptors::stdin(&self.proc, pid)
    }

    /// Follows the descriptor itself, since a terminal's path means another device in a container.
    fn terminal_idle_time(&self, pid: Pid, descriptor: &Descriptor) -> Option<Duration> {
        crate::os::unix::time_since_input(format!("/proc/{pid}/fd/{}", descriptor.number).as_ref())
    }

    fn descriptors(&self, pid: Pid) -> Option<Descriptors> {
        if self.fault().is_some() {
            return None;
        }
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

    /// Detects the mount option hidepid: PID 1 always exists, so its `stat` is unreadable only if it is hidden.
    fn hides_processes(&self) -> bool {
        self.proc.read("1/stat").is_err()
    }
}

/// Parses a line of /proc/PID/cgroup, which is `ID:CONTROLLERS:PATH`.
fn parse_cgroup(line: &[u8]) -> Option<Cgroup> {
    let (controllers, path) = line.split_once_str(":")?.1.split_once_str(":")?;
    Some(Cgroup { controllers: controllers.into(), path: text::as_path(path).to_owned() })
}

/// Parses /proc/PID/status.
fn parse_status(bytes: &[u8]) -> Status {
    let mut status = Status::default();
    // gVisor, and Linux before 4.5, have no RssAnon. VmRSS stands in, although it also counts mapped files.
    let resident: &[u8] = if bytes.contains_str("\nRssAnon:") { b"RssAnon:" } else { b"VmRSS:" };
    for line in bytes.split(|&byte| byte == b'\n') {
        let numbers = |label: &[u8]| -> Option<Vec<u64>> {
            let values = std::str::from_utf8(line.strip_prefix(label)?).ok()?;
            Some(values.split_whitespace().map_while(|value| value.parse().ok()).collect())
        };
        if let Some([real, ..]) = numbers(b"Uid:").as_deref() {
            status.uid = Uid::try_from(*real).ok();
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

    /// A process that half-closes every socket pair, so the kernel calls dead what should be live.
    #[derive(Default)]
    struct HalfClosingIo(OwnProcess);

    impl SelfCheckIo for HalfClosingIo {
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
        assert!(
            !faulty.passes_check_on(&mut HalfClosingIo::default()) && faulty.descriptors(own_pid()).is_none()
        );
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
        assert_eq!((status.uid, status.memory_bytes, status.inner_pid), (Some(1000), 5120, Some(1)));
        assert_eq!(parse_status(b"NSpid:\t812\n").inner_pid, None);
    }
}
