//! Answers for macOS. It describes no descriptor until it has read its own rightly.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};

use super::kernel::{Kernel, Question};
use super::layout::{
    BootTime, CTL_HW, CTL_KERN, FolderInfo, HW_TB_FREQ, KERN_BOOTTIME, PROC_ALL_PIDS,
    PROC_PIDPATHINFO_MAXSIZE, PROC_PIDVNODEPATHINFO, UniqueInfo, UsageInfo,
};
use super::processes::{self, LAUNCHD, MICROS_PER_SECOND};
use super::record::until_nul;
use super::{arguments, descriptors, sockets, windows};
use crate::model::{
    Argv, Capabilities, Clock, Credentials, Descriptor, Descriptors, Environ, Handle, Liveness, Opened, Pid,
    RunState, Socket, Stat, Status, WindowSign, text,
};
use crate::os::self_check::{self, Rig};
use crate::os::system::{Glance, Serials, System, Vantage};

pub struct Libproc {
    kernel: Box<dyn Kernel>,
    own_pid: Pid,
    /// CPU time is counted in these: nanoseconds on Intel, and not on Apple's own chips.
    cpu_ticks_per_second: Option<u32>,
    /// `None` if serials are not to be believed.
    launchd: Option<UniqueInfo>,
    fault: Option<String>,
}

impl Libproc {
    pub fn open(kernel: impl Kernel + 'static, rig: &mut dyn Rig) -> Self {
        let kernel: Box<dyn Kernel> = Box::new(kernel);
        let cpu_ticks_per_second = kernel.record(Question::Sysctl(&[CTL_HW, HW_TB_FREQ])).ok();
        let launchd = processes::unique_info(kernel.as_ref(), LAUNCHD)
            .filter(|_| has_true_serials(kernel.as_ref(), rig));
        let mut system = Self { kernel, own_pid: rig.pid(), cpu_ticks_per_second, launchd, fault: None };
        system.fault = system.check(rig).err().map(|error| format!("{error:#}"));
        system
    }

    /// Nobody has vouched for this kernel, so any answer but the right one fails.
    fn check(&self, rig: &mut dyn Rig) -> Result<()> {
        let parent = rig.parent();
        let own = self.stat(self.own_pid).ok().flatten().context("it misread its own PID")?;
        // The parent may have died meanwhile.
        ensure!([parent, rig.parent()].contains(&own.parent), "it misread its own parent");
        let strings = arguments::read(self.kernel.as_ref(), self.own_pid);
        ensure!(strings.is_some_and(|own| own.words == rig.argv()), "it misread its own arguments");
        self_check::misreadings(self, rig)?.into_iter().next().map_or(Ok(()), |first| Err(first.into()))
    }

    fn trusted(&self) -> Option<&dyn Kernel> {
        self.fault.is_none().then_some(self.kernel.as_ref())
    }

    fn usage(&self, pid: Pid) -> Option<UsageInfo> {
        self.kernel.record(Question::Usage { pid }).ok()
    }

    fn cpu(&self, pid: Pid) -> Option<Duration> {
        let usage = self.usage(pid)?;
        let ticks = usage.user_ticks.saturating_add(usage.system_ticks);
        Duration::from_secs(ticks).checked_div(self.cpu_ticks_per_second?)
    }

    /// A sandboxed app's own folder is left out: to look into it makes macOS ask the user for consent.
    fn cwd(&self, pid: Pid) -> Option<PathBuf> {
        let question = Question::Process { pid, flavor: PROC_PIDVNODEPATHINFO, argument: 0 };
        let folder = absolute(&self.kernel.record::<FolderInfo>(question).ok()?.path)?;
        let is_an_apps = folder.ancestors().any(|above| above.ends_with("Library/Containers"));
        (!is_an_apps).then_some(folder)
    }

    /// A process whose command line cannot be read may be anything.
    fn window(&self, pid: Pid) -> Option<WindowSign> {
        let strings = arguments::read(self.kernel.as_ref(), pid)?;
        // The kernel has no path for a file that an upgrade has replaced.
        let executable = self.exe(pid).unwrap_or(strings.executable);
        Some(windows::sign(self.kernel.as_ref(), pid, &executable))
    }

    /// An orphan that has called exec since looks the same.
    fn may_be_started_by_launchd(&self, stat: &Stat) -> bool {
        let parents = self.serials(stat.id.pid).zip(self.launchd.as_ref());
        stat.parent == LAUNCHD && parents.is_none_or(|(serials, launchd)| serials.parent == launchd.own)
    }
}

/// No header of the SDK vouches for their record. An orphan has no parent to compare with.
fn has_true_serials(kernel: &dyn Kernel, rig: &dyn Rig) -> bool {
    let [own, parents] = [rig.pid(), rig.parent()].map(|pid| processes::unique_info(kernel, pid));
    own.zip(parents).is_some_and(|(own, parents)| own.parent == parents.own || rig.parent() == LAUNCHD)
}

fn absolute(field: &[u8]) -> Option<PathBuf> {
    Some(text::as_path(until_nul(field)).to_owned()).filter(|path| path.is_absolute())
}

impl System for Libproc {
    fn capabilities(&self) -> Capabilities {
        // A handle is a hashed address, and the kernel hands a freed address out again at once.
        Capabilities { wires: true, cgroups: false, run_times: false, unique_handles: false }
    }

    fn vantage(&self) -> Vantage {
        Vantage { own_pid: Some(self.own_pid), foreign_table: false }
    }

    /// Start times are those of the wall clock.
    fn clock(&self) -> Clock {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        Clock {
            now_ticks: now.as_micros().try_into().unwrap_or(u64::MAX),
            ticks_per_second: MICROS_PER_SECOND,
        }
    }

    /// Setting the clock moves the time of the boot too, and so begins another epoch.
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

    fn glance(&self, pid: Pid) -> Option<Glance> {
        let Some(strings) = arguments::read(self.kernel.as_ref(), pid) else {
            // Another user's process is passed over before the slow call for its record.
            self.kernel.session(pid).err()?;
            return (self.stat(pid).ok()??.run_state == RunState::Zombie).then(Glance::default);
        };
        let executable = strings.executable.clone();
        let is_executable = |title: &Path| title.file_name() == executable.file_name();
        Some(Glance {
            argv: Argv::new(strings.words_as_given(), is_executable),
            uid: processes::vitals(self.kernel.as_ref(), pid).ok()??.effective_uid,
            cwd: self.cwd(pid),
        })
    }

    fn stat(&self, pid: Pid) -> io::Result<Option<Stat>> {
        let stat = processes::stat(self.kernel.as_ref(), pid)?;
        Ok(stat.map(|stat| Stat { cpu: self.cpu(pid).unwrap_or_default(), ..stat }))
    }

    fn status(&self, stat: &Stat) -> Option<Status> {
        let pid = stat.id.pid;
        let usage = self.usage(pid).filter(|_| stat.run_state != RunState::Zombie);
        Some(Status {
            uid: processes::vitals(self.kernel.as_ref(), pid).ok()??.real_uid,
            memory_bytes: usage.map_or(0, |usage| usage.footprint),
            inner_pid: None,
            may_be_started_by_init: self.may_be_started_by_launchd(stat),
            window: self.window(pid).unwrap_or(WindowSign::Unreadable),
        })
    }

    fn group(&self, pid: Pid) -> Option<Pid> {
        Some(processes::vitals(self.kernel.as_ref(), pid).ok()??.group)
    }

    fn exe(&self, pid: Pid) -> Option<PathBuf> {
        absolute(&self.kernel.bytes(Question::Executable { pid }, PROC_PIDPATHINFO_MAXSIZE).ok()?)
    }

    fn environ(&self, pid: Pid) -> Option<Environ> {
        arguments::read(self.kernel.as_ref(), pid)?.environ
    }

    fn serials(&self, pid: Pid) -> Option<Serials> {
        let launchd = self.launchd.as_ref()?;
        Some(processes::serials(&processes::unique_info(self.kernel.as_ref(), pid)?, launchd))
    }

    fn credentials(&self, pid: Pid) -> Option<Credentials> {
        processes::credentials(self.trusted()?, pid)
    }

    fn is_confined(&self, pid: Pid) -> bool {
        self.kernel.is_sandboxed(pid)
    }

    fn stdin(&self, pid: Pid) -> Option<Opened> {
        descriptors::stdin(self.trusted()?, pid)
    }

    fn descriptors(&self, pid: Pid) -> Option<Descriptors> {
        descriptors::read(self.trusted()?, pid)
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
