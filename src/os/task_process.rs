//! Lets the process that a scheduled task has started notice the end of that task, and take its children along when it
//! exits.

use std::io;
use std::ptr::null;

use windows_sys::Win32::System::Console::GetConsoleCP;
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE,
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectExtendedLimitInformation, SetInformationJobObject,
};
use windows_sys::Win32::System::Threading::GetCurrentProcess;

/// This process, as one that a scheduled task has started through conhost.
pub struct TaskProcess {
    had_console: bool,
}

impl TaskProcess {
    /// Has Windows terminate this process's future children when it exits, for whatever reason.
    pub fn enter_job() -> io::Result<Self> {
        let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
        limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
        let size = size_of_val(&limits) as u32;
        // SAFETY: `limits` is the structure of this class, with its size. The job's handle stays open until the exit.
        #[allow(unsafe_code)]
        let is_in_job = unsafe {
            let job = CreateJobObjectW(null(), null());
            !job.is_null()
                && SetInformationJobObject(
                    job,
                    JobObjectExtendedLimitInformation,
                    (&raw const limits).cast(),
                    size,
                ) != 0
                && AssignProcessToJobObject(job, GetCurrentProcess()) != 0
        };
        if is_in_job { Ok(Self { had_console: has_console() }) } else { Err(io::Error::last_os_error()) }
    }

    /// Whether the task was ended in Task Scheduler. That terminates only conhost, which takes the console with it.
    pub fn was_ended(&self) -> bool {
        self.had_console && !has_console()
    }
}

fn has_console() -> bool {
    // SAFETY: the call takes no arguments.
    #[allow(unsafe_code)]
    let code_page = unsafe { GetConsoleCP() };
    code_page != 0
}
