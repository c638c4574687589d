//! Implements `System` for macOS. It describes no descriptor unless it has passed the self-check.
//!
//! launchd is PID 1, and adopts each process that loses its parent. A serial is a number that macOS gives each process
//! and, unlike a PID, never reuses. A process also records its parent's, which shows whether launchd started the
//! process or only adopted it.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result, ensure};

use super::audit_token;
use super::kernel::{Kernel, Question};
use super::layout::{
    BootTime, CTL_HW, CTL_KERN, FolderInfo, HW_TB_FREQ, KERN_BOOTTIME, PROC_ALL_PIDS,
    PROC_PIDPATHINFO_MAXSIZE, PROC_PIDVNODEPATHINFO, UniqueInfo, UsageInfo,
};
use super::processes::{self, LAUNCHD, MICROS_PER_SECOND};
use super::record::until_nul;
use super::{arguments, descriptors, sockets, windows};
use crate::model::{
    Argv, Capabilities, Clock, Credentials, Descriptor, Descriptors, Environ, FdTarget, Handle, Liveness,
    Pid, ProcessId, RunState, Socket, Stat, Status, WindowSign, text,
};
use crate::os::control::{PinnedProcess, ProcessControl, Wait};
use crate::os::interrupt::Interrupt;
use crate::os::self_check::{self, SelfCheckIo};
use crate::os::system::{BasicInfo, PidView, Serials, System};
use crate::os::unix;

/// The macOS back end.
pub struct Libproc {
    kernel: Box<dyn Kernel>,
    own_pid: Pid,
    /// The frequency of the CPU time counters. A tick is a nanosecond on Intel, but not on Apple's chips.
    cpu_ticks_per_second: Option<u32>,
    /// The serials of launchd. `None` if they cannot be read or fail `has_true_serials`, and then no serials are used.
    launchd: Option<UniqueInfo>,
    /// What the self-check got wrong.
    fault: Option<String>,
}

impl Libproc {
    /// Opens the back end, and runs its self-check at once.
    pub fn open(kernel: impl Kernel + 'static, check_io: &mut dyn SelfCheckIo) -> Self {
        let kernel: Box<dyn Kernel> = Box::new(kernel);
        let cpu_ticks_per_second = kernel.record(Question::Sysctl(&[CTL_HW, HW_TB_FREQ])).ok();
        let mut launchd = processes::unique_info(kernel.as_ref(), LAUNCHD);
        if launchd.is_some() && !has_true_serials(kernel.as_ref(), check_io) {
            launchd = None;
        }
        let mut system = Self { kernel, own_pid: check_io.pid(), cpu_ticks_per_second, launchd, fault: None };
        system.fault = system.check(check_io).err().map(|error| format!("{error:#}"));
        system
    }

    /// Checks what the kernel reports about this process against the facts in `check_io`.
    ///
    /// The records are decoded by fixed offsets, so any misreading fails the check. On Linux only a live wire that
    /// reads as dead does.
    fn check(&self, check_io: &mut dyn SelfCheckIo) -> Result<()> {
        let parent = check_io.parent();
        let own = self.stat(self.own_pid).ok().flatten().context("it misread its own PID")?;
        // The parent may have died meanwhile.
        ensure!([parent, check_io.parent()].contains(&own.parent), "it misread its own parent");
        let strings = arguments::read(self.kernel.as_ref(), self.own_pid);
        ensure!(strings.is_some_and(|own| own.words == check_io.argv()), "it misread its own arguments");
        match self_check::misreadings(self, check_io)?.into_iter().next() {
            Some(misreading) => Err(misreading.into()),
            None => Ok(()),
        }
    }

    /// Returns the kernel, unless the self-check has failed.
    fn trusted_kernel(&self) -> Option<&dyn Kernel> {
        if self.fault.is_some() { None } else { Some(self.kernel.as_ref()) }
    }

    fn usage(&self, pid: Pid) -> Option<UsageInfo> {
        self.kernel.record(Question::Usage { pid }).ok()
    }

    fn cpu(&self, pid: Pid) -> Option<Duration> {
        let usage = self.usage(pid)?;
        let ticks = usage.user_ticks.saturating_add(usage.system_ticks);
        Duration::from_secs(ticks).checked_div(self.cpu_ticks_per_second?)
    }

    /// Returns the working directory, unless it is in an app's sandbox: to look into that makes macOS ask the user
    /// for consent.
    fn cwd(&self, pid: Pid) -> Option<PathBuf> {
        let question = Question::Process { pid, flavor: PROC_PIDVNODEPATHINFO, argument: 0 };
        let folder = absolute_path_in(&self.kernel.record::<FolderInfo>(question).ok()?.path)?;
        let is_sandbox = |above: &Path| {
            above.ends_with("Library/Containers") || above.ends_with("Library/Group Containers")
        };
        if folder.ancestors().any(is_sandbox) {
            return None;
        }
        Some(folder)
    }

    /// Returns whether the process seems to have a window. `None` if its command line cannot be read, since it may
    /// then be anything.
    fn window(&self, pid: Pid) -> Option<WindowSign> {
        let strings = arguments::read(self.kernel.as_ref(), pid)?;
        // The kernel has no path for a file that an upgrade has replaced.
        let executable = self.exe(pid).unwrap_or(strings.executable);
        Some(windows::sign(self.kernel.as_ref(), pid, &executable))
    }

    /// Whether launchd may have started the process, and not only adopted it. An adopted process that has called exec
    /// since looks the same.
    fn may_be_started_by_launchd(&self, stat: &Stat) -> bool {
        if stat.parent != LAUNCHD {
            return false;
        }
        let Some(launchd) = &self.launchd else { return true };
        self.serials(stat.id.pid).is_none_or(|serials| serials.parent == launchd.own)
    }
}

/// Whether the kernel's serials are right for this process and its parent. The SDK does not declare their record, so
/// its layout is checked at run time.
fn has_true_serials(kernel: &dyn Kernel, check_io: &dyn SelfCheckIo) -> bool {
    let Some(own) = processes::unique_info(kernel, check_io.pid()) else { return false };
    let Some(parent) = processes::unique_info(kernel, check_io.parent()) else { return false };
    // A process that launchd has adopted has no original parent to compare with.
    own.parent == parent.own || check_io.parent() == LAUNCHD
}

/// Returns the path in a `char` array, if it is absolute.
fn absolute_path_in(field: &[u8]) -> Option<PathBuf> {
    Some(text::as_path(until_nul(field)).to_owned()).filter(|path| path.is_absolute())
}

impl ProcessControl for Libproc {
    fn pin(&self, pid: Pid) -> Option<Box<dyn PinnedProcess + '_>> {
        Some(audit_token::pin(self, pid, audit_token::find_sender()))
    }

    fn wait_for_exit(&self, process: ProcessId, deadline: Instant, interrupt: Option<&Interrupt>) -> Wait {
        unix::wait_for_exit(self, process, deadline, interrupt)
    }
}

impl System for Libproc {
    fn capabilities(&self) -> Capabilities {
        // A handle is a hashed address, and the kernel hands a freed address out again at once.
        Capabilities { wires: true, unique_handles: false, ..Capabilities::default() }
    }

    fn pid_view(&self) -> PidView {
        PidView { own_pid: Some(self.own_pid), foreign_table: false }
    }

    /// Returns the wall clock in microseconds, as start times have it.
    fn clock(&self) -> Clock {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        Clock {
            now_ticks: now.as_micros().try_into().unwrap_or(u64::MAX),
            ticks_per_second: MICROS_PER_SECOND,
        }
    }

    /// Returns the time of the boot. Setting the clock moves that too, and so begins another epoch.
    fn epoch(&self) -> String {
        let boot = self.kernel.record::<BootTime>(Question::Sysctl(&[CTL_KERN, KERN_BOOTTIME]));
        format!("boot at {}", boot.map_or(0, |boot| boot.seconds))
    }

    fn pids(&self) -> Result<Vec<Pid>> {
        let mut pids: Vec<Pid> =
            self.kernel.list(Question::Pids { kind: PROC_ALL_PIDS }).context("cannot list processes")?;
        pids.retain(|&pid| pid > 0);
        pids.sort_unstable();
        pids.dedup();
        ensure!(!pids.is_empty(), "cannot list processes");
        Ok(pids)
    }

    fn basic_info(&self, pid: Pid) -> Option<BasicInfo> {
        let Some(strings) = arguments::read(self.kernel.as_ref(), pid) else {
            // A zombie has no arguments and no session. With a session, the process is another user's, and is
            // passed over before the slow call for its record.
            if self.kernel.session(pid).is_ok() {
                return None;
            }
            let is_zombie = self.stat(pid).ok()??.run_state == RunState::Zombie;
            return if is_zombie { Some(BasicInfo::default()) } else { None };
        };
        let executable = strings.executable.clone();
        let is_executable = |title: &Path| title.file_name() == executable.file_name();
        Some(BasicInfo {
            argv: Argv::new(strings.words_as_given(), is_executable),
            uid: processes::summary(self.kernel.as_ref(), pid).ok()??.effective_uid,
            cwd: self.cwd(pid),
        })
    }

    fn stat(&self, pid: Pid) -> io::Result<Option<Stat>> {
        let stat = processes::stat(self.kernel.as_ref(), pid)?;
        Ok(stat.map(|stat| Stat { cpu: self.cpu(pid).unwrap_or_default(), ..stat }))
    }

    fn status(&self, stat: &Stat) -> Option<Status> {
        let pid = stat.id.pid;
        let usage = if stat.run_state == RunState::Zombie { None } else { self.usage(pid) };
        Some(Status {
            uid: Some(processes::summary(self.kernel.as_ref(), pid).ok()??.real_uid),
            memory_bytes: usage.map_or(0, |usage| usage.footprint),
            inner_pid: None,
            may_be_started_by_init: self.may_be_started_by_launchd(stat),
            window: self.window(pid).unwrap_or(WindowSign::Unreadable),
        })
    }

    fn group(&self, pid: Pid) -> Option<Pid> {
        Some(processes::summary(self.kernel.as_ref(), pid).ok()??.group)
    }

    fn exe(&self, pid: Pid) -> Option<PathBuf> {
        absolute_path_in(&self.kernel.bytes(Question::Executable { pid }, PROC_PIDPATHINFO_MAXSIZE).ok()?)
    }

    fn environ(&self, pid: Pid) -> Option<Environ> {
        arguments::read(self.kernel.as_ref(), pid)?.environ
    }

    fn serials(&self, pid: Pid) -> Option<Serials> {
        let launchd = self.launchd.as_ref()?;
        Some(processes::serials(&processes::unique_info(self.kernel.as_ref(), pid)?, launchd))
    }

    fn credentials(&self, pid: Pid) -> Option<Credentials> {
        processes::credentials(self.trusted_kernel()?, pid)
    }

    fn is_confined(&self, pid: Pid) -> bool {
        self.kernel.is_sandboxed(pid)
    }

    fn stdin(&self, pid: Pid) -> Option<FdTarget> {
        descriptors::stdin(self.trusted_kernel()?, pid)
    }

    fn terminal_idle_time(&self, _pid: Pid, descriptor: &Descriptor) -> Option<Duration> {
        let FdTarget::Terminal(path) = &descriptor.fd_target else { return None };
        crate::os::unix::time_since_input(path)
    }

    fn descriptors(&self, pid: Pid) -> Option<Descriptors> {
        descriptors::read(self.trusted_kernel()?, pid)
    }

    fn probe_pipe(&self, pid: Pid, descriptor: &Descriptor) -> Liveness {
        descriptors::probe_pipe(self.kernel.as_ref(), pid, descriptor).unwrap_or(Liveness::Unknown)
    }

    fn sockets(&self, holders: &HashMap<Handle, (Pid, i32)>) -> HashMap<Handle, Socket> {
        sockets::describe(self.kernel.as_ref(), holders)
    }

    fn fault(&self) -> Option<&str> {
        self.fault.as_deref()
    }
}
