//! The benchmark's own calls to Windows. They share no code with the back end that is measured.

#![allow(unsafe_code)]

use std::ffi::c_void;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::ptr::{null, null_mut};

use windows_sys::Wdk::System::Threading::{NtQueryInformationProcess, ProcessBasicInformation};
use windows_sys::Win32::System::Diagnostics::Debug::ReadProcessMemory;
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE,
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectExtendedLimitInformation, SetInformationJobObject,
};
use windows_sys::Win32::System::ProcessStatus::K32EnumProcesses;
use windows_sys::Win32::System::Threading::{
    GetCurrentProcess, OpenProcess, PEB, PROCESS_BASIC_INFORMATION, PROCESS_QUERY_INFORMATION,
    PROCESS_VM_READ, RTL_USER_PROCESS_PARAMETERS,
};

/// Makes Windows end all of this process's descendants when it exits, for whatever reason.
pub fn end_descendants_at_exit() {
    let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
    limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
    let (class, size) = (JobObjectExtendedLimitInformation, size_of_val(&limits) as u32);
    // SAFETY: `limits` is the structure of that class and size. The job's handle stays open until the exit.
    unsafe {
        let job = CreateJobObjectW(null(), null());
        assert_ne!(SetInformationJobObject(job, class, (&raw const limits).cast(), size), 0);
        assert_ne!(AssignProcessToJobObject(job, GetCurrentProcess()), 0);
    }
}

pub fn pids() -> Vec<u32> {
    let mut pids = vec![0; 16_384];
    let mut bytes = 0;
    // SAFETY: the size is that of the buffer.
    let status = unsafe { K32EnumProcesses(pids.as_mut_ptr(), size_of_val(&pids[..]) as u32, &mut bytes) };
    assert_ne!(status, 0);
    pids.truncate(bytes as usize / size_of::<u32>());
    pids
}

/// Reads a command line from the process's memory. Wine has no other way.
pub fn command_line(pid: u32) -> Option<String> {
    let process = open(pid)?;
    let mut basic = PROCESS_BASIC_INFORMATION::default();
    let mut block = [PEB::default()];
    let mut parameters = [RTL_USER_PROCESS_PARAMETERS::default()];
    // SAFETY: `basic` is the structure of that class and size. All that is read is integers and raw pointers.
    unsafe {
        let (class, size) = (ProcessBasicInformation, size_of_val(&basic) as u32);
        if NtQueryInformationProcess(
            process.as_raw_handle(),
            class,
            (&raw mut basic).cast(),
            size,
            null_mut(),
        ) < 0
        {
            return None;
        }
        read(&process, basic.PebBaseAddress.cast(), &mut block)?;
        read(&process, block[0].ProcessParameters.cast(), &mut parameters)?;
        let line = parameters[0].CommandLine;
        let mut text = vec![0; usize::from(line.Length) / size_of::<u16>()];
        read(&process, line.Buffer.cast(), &mut text)?;
        Some(String::from_utf16_lossy(&text))
    }
}

fn open(pid: u32) -> Option<OwnedHandle> {
    // SAFETY: the call takes no pointer, and a handle that it returns has no other owner.
    unsafe {
        let handle = OpenProcess(PROCESS_QUERY_INFORMATION | PROCESS_VM_READ, 0, pid);
        if handle.is_null() { None } else { Some(OwnedHandle::from_raw_handle(handle)) }
    }
}

/// Fills `buffer` from the memory of another process.
///
/// # Safety
///
/// Any bytes must make a valid `T`.
unsafe fn read<T>(process: &OwnedHandle, address: *const c_void, buffer: &mut [T]) -> Option<()> {
    let (start, size) = (buffer.as_mut_ptr().cast(), size_of_val(buffer));
    // SAFETY: the size is that of the buffer, and Windows checks the address.
    let status = unsafe { ReadProcessMemory(process.as_raw_handle(), address, start, size, null_mut()) };
    if status == 0 { None } else { Some(()) }
}
