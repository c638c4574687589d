//! Starts processes. `std::process::Command` cannot start one inside a job object, choose the handles that it
//! inherits, or pass a command line on as it came.

#![allow(unsafe_code, reason = "std has no safe form of these calls")]

use std::ffi::{OsStr, c_void};
use std::io;
use std::os::windows::ffi::OsStrExt;
use std::os::windows::io::{AsRawHandle, BorrowedHandle, FromRawHandle, OwnedHandle};
use std::path::Path;
use std::ptr;

use windows_sys::Win32::Foundation::HANDLE;
use windows_sys::Win32::System::Threading::{
    CREATE_BREAKAWAY_FROM_JOB, CREATE_SUSPENDED, CreateProcessW, DETACHED_PROCESS,
    DeleteProcThreadAttributeList, EXTENDED_STARTUPINFO_PRESENT, GetStartupInfoW,
    InitializeProcThreadAttributeList, PROC_THREAD_ATTRIBUTE_HANDLE_LIST, PROC_THREAD_ATTRIBUTE_JOB_LIST,
    PROCESS_INFORMATION, STARTF_USESHOWWINDOW, STARTF_USESTDHANDLES, STARTUPINFOEXW, STARTUPINFOW,
    UpdateProcThreadAttribute,
};

use super::command_line::CommandLine;
use super::console;
use super::handles::{ProcessHandle, Standard, allow_inheriting, check};
use super::job_object::JobObject;

/// Starts the command with this process's handles, console, environment and working directory. The command is in `job`
/// from its first instruction.
pub fn command(command: &CommandLine, job: Option<&JobObject>) -> io::Result<ProcessHandle> {
    let mut own = STARTUPINFOW::default();
    // SAFETY: the call fills the structure in.
    unsafe { GetStartupInfoW(&mut own) };
    let mut startup = STARTUPINFOW {
        dwFlags: own.dwFlags & STARTF_USESHOWWINDOW,
        wShowWindow: own.wShowWindow,
        // The C runtime's table of inherited descriptors, by which Node passes those above 2.
        cbReserved2: own.cbReserved2,
        lpReserved2: own.lpReserved2,
        ..STARTUPINFOW::default()
    };
    let handles = Standard::ALL.map(Standard::get);
    for handle in handles.into_iter().flatten() {
        // This fails for an invalid handle. The command then gets the same invalid value as this process did.
        let _ = allow_inheriting(handle);
        startup.dwFlags |= STARTF_USESTDHANDLES;
    }
    [startup.hStdInput, startup.hStdOutput, startup.hStdError] =
        handles.map(|handle| handle.map_or(ptr::null_mut(), |handle| handle.as_raw_handle()));
    // The child of a process with no console would get a new one, with a window.
    let flags = if console::is_attached() { 0 } else { DETACHED_PROCESS };
    let jobs = Vec::from_iter(job.map(|job| job.0.as_raw_handle()));
    create(&command.program, &command.line, startup, flags, (PROC_THREAD_ATTRIBUTE_JOB_LIST, &jobs))
}

/// Checks that the command could be started outside a job object. It is created suspended and terminated, so none of
/// its code runs.
pub fn check_without_job(command: &CommandLine) -> io::Result<()> {
    let (startup, flags) = (STARTUPINFOW::default(), CREATE_SUSPENDED | DETACHED_PROCESS);
    create(&command.program, &command.line, startup, flags, (PROC_THREAD_ATTRIBUTE_JOB_LIST, &[]))?
        .terminate();
    Ok(())
}

/// Starts a copy of mcpreap that has `name` as its whole command line, no console, and no handle of ours but these
/// two. It leaves the job objects of this process, as far as they allow that.
pub fn detached_copy(
    name: &str,
    stdin: BorrowedHandle<'_>,
    stdout: BorrowedHandle<'_>,
) -> io::Result<ProcessHandle> {
    allow_inheriting(stdin)?;
    allow_inheriting(stdout)?;
    let handles = [stdin.as_raw_handle(), stdout.as_raw_handle()];
    let startup = STARTUPINFOW {
        dwFlags: STARTF_USESTDHANDLES,
        hStdInput: handles[0],
        hStdOutput: handles[1],
        ..STARTUPINFOW::default()
    };
    let program = std::env::current_exe()?;
    let start = |flags| {
        create(&program, name.as_ref(), startup, flags, (PROC_THREAD_ATTRIBUTE_HANDLE_LIST, &handles))
    };
    // In a job that forbids leaving, as the Python SDK's does, asking for it makes the whole call fail.
    start(DETACHED_PROCESS | CREATE_BREAKAWAY_FROM_JOB).or_else(|_| start(DETACHED_PROCESS))
}

/// Calls `CreateProcessW` with one attribute whose value is a list of handles, or with none if that list is empty.
fn create(
    program: &Path,
    line: &OsStr,
    startup: STARTUPINFOW,
    flags: u32,
    (attribute, handles): (u32, &[HANDLE]),
) -> io::Result<ProcessHandle> {
    let with_nul = |text: &OsStr| text.encode_wide().chain([0]).collect::<Vec<u16>>();
    let (program, mut line) = (with_nul(program.as_os_str()), with_nul(line));
    let mut attributes = AttributeList::new()?;
    if !handles.is_empty() {
        let (list, value, size) = (attributes.as_ptr(), handles.as_ptr().cast(), size_of_val(handles));
        // SAFETY: the list has room for one attribute, and `handles` outlives it.
        check(unsafe {
            UpdateProcThreadAttribute(list, 0, attribute as usize, value, size, ptr::null_mut(), ptr::null())
        })?;
    }
    let startup = STARTUPINFOEXW {
        StartupInfo: STARTUPINFOW { cb: size_of::<STARTUPINFOEXW>() as u32, ..startup },
        lpAttributeList: if handles.is_empty() { ptr::null_mut() } else { attributes.as_ptr() },
    };
    let mut created = PROCESS_INFORMATION::default();
    // SAFETY: both strings end in NUL, and `line` may be written to. The null pointers ask for the default security,
    // and for this process's environment and working directory.
    check(unsafe {
        CreateProcessW(
            program.as_ptr(),
            line.as_mut_ptr(),
            ptr::null(),
            ptr::null(),
            1,
            flags | EXTENDED_STARTUPINFO_PRESENT,
            ptr::null(),
            ptr::null(),
            (&raw const startup).cast(),
            &mut created,
        )
    })?;
    // SAFETY: both handles are new, and ours alone.
    let [process, _thread] =
        [created.hProcess, created.hThread].map(|handle| unsafe { OwnedHandle::from_raw_handle(handle) });
    Ok(ProcessHandle(process))
}

/// A list with room for one attribute of a new process.
struct AttributeList(Vec<usize>);

impl AttributeList {
    fn new() -> io::Result<Self> {
        let mut size = 0;
        // SAFETY: without a list, the call only writes the size that one needs.
        unsafe { InitializeProcThreadAttributeList(ptr::null_mut(), 1, 0, &mut size) };
        let mut buffer = vec![0_usize; size.div_ceil(size_of::<usize>())];
        // SAFETY: the buffer has that size.
        check(unsafe { InitializeProcThreadAttributeList(buffer.as_mut_ptr().cast(), 1, 0, &mut size) })?;
        Ok(Self(buffer))
    }

    fn as_ptr(&mut self) -> *mut c_void {
        self.0.as_mut_ptr().cast()
    }
}

impl Drop for AttributeList {
    fn drop(&mut self) {
        // SAFETY: `new` has initialised the list.
        unsafe { DeleteProcThreadAttributeList(self.as_ptr()) };
    }
}
