//! The job that holds this process and all that it starts, and handles to its members.

use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle, RawHandle};
use std::process::Child;
use std::ptr::{null, null_mut};
use std::sync::LazyLock;

use windows_sys::Win32::Foundation::{INVALID_HANDLE_VALUE, WAIT_TIMEOUT};
use windows_sys::Win32::System::Diagnostics::ToolHelp::*;
use windows_sys::Win32::System::JobObjects::*;
use windows_sys::Win32::System::Threading::*;

use super::until;

/// Nothing can break away from it, and its members end with this process.
static OWN_JOB: LazyLock<Job> = LazyLock::new(|| {
    let job = Job::new(JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE);
    // SAFETY: the call has no preconditions.
    job.assign(unsafe { GetCurrentProcess() });
    job
});

pub struct Job(OwnedHandle);

impl Job {
    pub fn new(flags: JOB_OBJECT_LIMIT) -> Self {
        let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
        limits.BasicLimitInformation.LimitFlags = flags;
        let (class, size) = (JobObjectExtendedLimitInformation, size_of_val(&limits) as u32);
        // SAFETY: the new handle is checked and ours alone, and `size` is that of `limits`.
        unsafe {
            let job = CreateJobObjectW(null(), null());
            assert!(!job.is_null());
            assert_ne!(SetInformationJobObject(job, class, (&raw const limits).cast(), size), 0);
            Self(OwnedHandle::from_raw_handle(job))
        }
    }

    pub fn assign(&self, process: RawHandle) {
        // SAFETY: the call only fails on a wrong handle.
        let is_assigned = unsafe { AssignProcessToJobObject(self.0.as_raw_handle(), process) } != 0;
        assert!(is_assigned, "{}", std::io::Error::last_os_error());
    }
}

/// A process that the tests have started, directly or not. The handle keeps its PID from being reused.
pub struct Member {
    pub pid: u32,
    handle: OwnedHandle,
}

impl Member {
    /// Returns `None` if the process is gone, or is not one of the tests'.
    pub fn open(pid: u32) -> Option<Self> {
        let access = PROCESS_QUERY_INFORMATION | PROCESS_SYNCHRONIZE | PROCESS_TERMINATE;
        let mut is_member = 0;
        // SAFETY: the new handle is checked and ours alone.
        unsafe {
            let raw = OpenProcess(access, 0, pid);
            if raw.is_null() {
                return None;
            }
            let handle = OwnedHandle::from_raw_handle(raw);
            IsProcessInJob(raw, OWN_JOB.0.as_raw_handle(), &raw mut is_member);
            (is_member != 0).then_some(Self { pid, handle })
        }
    }

    pub fn of_child(child: Child) -> Self {
        Self { pid: child.id(), handle: child.into() }
    }

    pub fn is_alive(&self) -> bool {
        // SAFETY: the handle is open.
        unsafe { WaitForSingleObject(self.handle.as_raw_handle(), 0) == WAIT_TIMEOUT }
    }

    /// Terminates this one process, and does not wait for that.
    pub fn terminate(&self) {
        // SAFETY: the handle is open.
        unsafe { TerminateProcess(self.handle.as_raw_handle(), 1) };
    }

    /// Waits until the process is dead, and returns its exit status.
    #[track_caller]
    pub fn await_exit(&self) -> i32 {
        until(&format!("process {} is dead", self.pid), || (!self.is_alive()).then_some(()));
        let mut status = 0;
        // SAFETY: the handle is open.
        assert_ne!(unsafe { GetExitCodeProcess(self.handle.as_raw_handle(), &raw mut status) }, 0);
        status.cast_signed()
    }
}

/// Puts this process into its job. That must come before it starts anything.
pub(super) fn enter_own_job() {
    LazyLock::force(&OWN_JOB);
}

/// Returns every living process of the scene, among them keepers and each console's conhost.exe.
pub fn members() -> Vec<Member> {
    #[repr(C)]
    struct List {
        assigned: u32,
        listed: u32,
        pids: [usize; 4096],
    }
    let mut list = List { assigned: 0, listed: 0, pids: [0; _] };
    let (job, size) = (OWN_JOB.0.as_raw_handle(), size_of::<List>() as u32);
    // SAFETY: `List` is a JOBOBJECT_BASIC_PROCESS_ID_LIST with more room, and `size` is its size.
    let is_listed = unsafe {
        QueryInformationJobObject(job, JobObjectBasicProcessIdList, (&raw mut list).cast(), size, null_mut())
    };
    assert_ne!(is_listed, 0);
    let pids = list.pids[..list.listed as usize].iter().map(|&pid| pid as u32);
    pids.filter(|&pid| pid != std::process::id()).filter_map(Member::open).filter(Member::is_alive).collect()
}

/// One row of the machine's table of processes.
pub struct Listed {
    pub pid: u32,
    /// The PID of the process that started it, which may be dead.
    pub parent: u32,
    /// The name of its program, such as "cmd.exe".
    pub name: String,
}

/// Returns the row of a living process.
pub fn listed(pid: u32) -> Option<Listed> {
    let mut entry = PROCESSENTRY32W { dwSize: size_of::<PROCESSENTRY32W>() as u32, ..Default::default() };
    // SAFETY: the new handle is checked and ours alone, and `entry` states its size.
    unsafe {
        let table = CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS, 0);
        assert_ne!(table, INVALID_HANDLE_VALUE);
        let _table = OwnedHandle::from_raw_handle(table);
        let mut has_entry = Process32FirstW(table, &raw mut entry) != 0;
        while has_entry && entry.th32ProcessID != pid {
            has_entry = Process32NextW(table, &raw mut entry) != 0;
        }
        if !has_entry {
            return None;
        }
    }
    let name = String::from_utf16_lossy(entry.szExeFile.split(|&unit| unit == 0).next()?);
    Some(Listed { pid, parent: entry.th32ParentProcessID, name })
}
