//! Opens, queries, waits for and terminates one process.

use std::ffi::OsString;
use std::io;
use std::os::windows::ffi::OsStringExt;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::path::PathBuf;
use std::time::Duration;

use windows_sys::Wdk::System::SystemServices::RtlGetVersion;
use windows_sys::Wdk::System::Threading::{
    NtQueryInformationProcess, ProcessBasicInformation, ProcessCommandLineInformation,
};
use windows_sys::Win32::Foundation::{ERROR_INVALID_PARAMETER, FILETIME, HANDLE, WAIT_OBJECT_0};
use windows_sys::Win32::System::SystemInformation::OSVERSIONINFOW;
use windows_sys::Win32::System::Threading::{
    GetCurrentProcess, GetCurrentThread, GetProcessTimes, GetThreadTimes, INFINITE, IsWow64Process,
    OpenProcess, PROCESS_BASIC_INFORMATION, PROCESS_DUP_HANDLE, PROCESS_NAME_WIN32,
    PROCESS_QUERY_INFORMATION, PROCESS_QUERY_LIMITED_INFORMATION, PROCESS_SYNCHRONIZE, PROCESS_TERMINATE,
    PROCESS_VM_READ, QueryFullProcessImageNameW, TerminateProcess, WaitForSingleObject,
};
use windows_sys::core::BOOL;

use super::query::{Answer, checked, checked_status};
use crate::model::Pid;
use crate::os::windows::kernel::{Life, OpenError, Purpose};

/// The exit code of a terminated process. Node and `taskkill /F` give the same.
const TERMINATED: u32 = 1;

/// `GetProcessTimes` or `GetThreadTimes`.
type GetTimes =
    unsafe extern "system" fn(HANDLE, *mut FILETIME, *mut FILETIME, *mut FILETIME, *mut FILETIME) -> BOOL;

pub fn open(pid: Pid, purpose: Purpose) -> Result<OwnedHandle, OpenError> {
    // Windows ignores a PID's two lowest bits, so 1233 would open process 1232.
    if pid <= 0 || pid % 4 != 0 {
        return Err(OpenError::NoSuchProcess);
    }
    let rights = match purpose {
        Purpose::Query => 0,
        Purpose::ReadMemory => PROCESS_VM_READ,
        Purpose::CopyHandles => PROCESS_VM_READ | PROCESS_QUERY_INFORMATION | PROCESS_DUP_HANDLE,
        Purpose::Terminate => PROCESS_TERMINATE,
    };
    let rights = rights | PROCESS_QUERY_LIMITED_INFORMATION | PROCESS_SYNCHRONIZE;
    // SAFETY: the call takes only numbers.
    let handle = unsafe { OpenProcess(rights, 0, pid.cast_unsigned()) };
    if handle.is_null() {
        let is_gone =
            io::Error::last_os_error().raw_os_error() == Some(ERROR_INVALID_PARAMETER.cast_signed());
        return Err(if is_gone { OpenError::NoSuchProcess } else { OpenError::Denied });
    }
    // SAFETY: the handle is new, and nothing else closes it.
    Ok(unsafe { OwnedHandle::from_raw_handle(handle) })
}

pub fn life(process: &OwnedHandle) -> io::Result<Life> {
    let (created, cpu) = times(GetProcessTimes, process.as_raw_handle())?;
    let parent = basic_information(process)?.InheritedFromUniqueProcessId as Pid;
    Ok(Life { created, parent, cpu, has_exited: wait(process, Duration::ZERO) })
}

/// Returns the CPU time of every thread of this process but the calling one.
pub fn others_cpu_time() -> Duration {
    // SAFETY: both calls only return a constant.
    let (process, thread) = unsafe { (GetCurrentProcess(), GetCurrentThread()) };
    let cpu = |get_times, handle| times(get_times, handle).map(|(_, cpu)| cpu).unwrap_or_default();
    cpu(GetProcessTimes, process).saturating_sub(cpu(GetThreadTimes, thread))
}

/// Returns the creation time and the CPU time of a process or a thread.
fn times(get_times: GetTimes, handle: HANDLE) -> io::Result<(u64, Duration)> {
    let [mut created, mut exited, mut kernel, mut user] = [FILETIME::default(); 4];
    // SAFETY: the call writes one `FILETIME` to each place.
    checked(unsafe { get_times(handle, &mut created, &mut exited, &mut kernel, &mut user) })?;
    let ticks = |time: FILETIME| u64::from(time.dwHighDateTime) << 32 | u64::from(time.dwLowDateTime);
    Ok((ticks(created), Duration::from_nanos(ticks(kernel).saturating_add(ticks(user)).saturating_mul(100))))
}

pub fn basic_information(process: &OwnedHandle) -> io::Result<PROCESS_BASIC_INFORMATION> {
    let mut information = PROCESS_BASIC_INFORMATION::default();
    // SAFETY: the record has the size that the call is told.
    checked_status(unsafe {
        NtQueryInformationProcess(
            process.as_raw_handle(),
            ProcessBasicInformation,
            (&raw mut information).cast(),
            size_of_val(&information) as u32,
            std::ptr::null_mut(),
        )
    })?;
    Ok(information)
}

/// Calls `NtQueryInformationProcess` for an information class whose result has any length.
pub fn information(process: &OwnedHandle, class: i32) -> io::Result<Answer> {
    // SAFETY: the buffer has the size that the call is told.
    Answer::whole(16 * 1024, |buffer, size, needed| unsafe {
        NtQueryInformationProcess(process.as_raw_handle(), class, buffer.cast(), size, needed)
    })
}

pub fn command_line(process: &OwnedHandle) -> io::Result<String> {
    information(process, ProcessCommandLineInformation)?.string(0)
}

pub fn is_32_bit(process: &OwnedHandle) -> bool {
    let mut is_32_bit = 1;
    // SAFETY: the call writes one `BOOL`.
    checked(unsafe { IsWow64Process(process.as_raw_handle(), &mut is_32_bit) }).is_err() || is_32_bit != 0
}

pub fn exe(process: &OwnedHandle) -> io::Result<PathBuf> {
    const LONGEST_PATH: u32 = 32_768;
    let (mut path, mut length) = (vec![0; LONGEST_PATH as usize], LONGEST_PATH);
    // SAFETY: the buffer has room for as many characters as the call is told.
    checked(unsafe {
        QueryFullProcessImageNameW(
            process.as_raw_handle(),
            PROCESS_NAME_WIN32,
            path.as_mut_ptr(),
            &mut length,
        )
    })?;
    path.truncate(length as usize);
    Ok(OsString::from_wide(&path).into())
}

pub fn wait(process: &OwnedHandle, timeout: Duration) -> bool {
    let milliseconds = u32::try_from(timeout.as_millis()).unwrap_or(INFINITE).min(INFINITE - 1);
    // SAFETY: the handle is open.
    unsafe { WaitForSingleObject(process.as_raw_handle(), milliseconds) == WAIT_OBJECT_0 }
}

pub fn terminate(process: &OwnedHandle) -> io::Result<()> {
    // SAFETY: the handle is open.
    checked(unsafe { TerminateProcess(process.as_raw_handle(), TERMINATED) })
}

/// Returns the version of Windows, such as `10.0.26100`.
pub fn system_version() -> String {
    let size = size_of::<OSVERSIONINFOW>() as u32;
    let mut version = OSVERSIONINFOW { dwOSVersionInfoSize: size, ..OSVERSIONINFOW::default() };
    // SAFETY: the record says its own size.
    unsafe { RtlGetVersion(&mut version) };
    format!("{}.{}.{}", version.dwMajorVersion, version.dwMinorVersion, version.dwBuildNumber)
}
