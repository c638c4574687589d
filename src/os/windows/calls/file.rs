//! Copies another process's handle to a file, and queries the copy. No byte is read or written.

use std::fs::File;
use std::io;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};

use windows_sys::Wdk::Storage::FileSystem::{
    FILE_PIPE_CLOSING_STATE, FILE_PIPE_CONNECTED_STATE, FILE_PIPE_DISCONNECTED_STATE,
    FILE_PIPE_LISTENING_STATE, FILE_PIPE_LOCAL_INFORMATION, FILE_PIPE_SERVER_END, FileFsDeviceInformation,
    FileNameInformation, FilePipeLocalInformation, NtQueryInformationFile, NtQueryVolumeInformationFile,
};
use windows_sys::Wdk::System::SystemServices::FILE_FS_DEVICE_INFORMATION;
use windows_sys::Win32::Foundation::{CompareObjectHandles, DUPLICATE_SAME_ACCESS, DuplicateHandle, HANDLE};
use windows_sys::Win32::System::IO::IO_STATUS_BLOCK;
use windows_sys::Win32::System::Ioctl::{FILE_DEVICE_CONSOLE, FILE_DEVICE_NAMED_PIPE, FILE_DEVICE_NULL};
use windows_sys::Win32::System::Pipes::{GetNamedPipeClientProcessId, GetNamedPipeServerProcessId};
use windows_sys::Win32::System::Threading::GetCurrentProcess;
use windows_sys::core::BOOL;

use super::query::{Answer, checked, checked_status, text};
use crate::model::Pid;
use crate::os::windows::kernel::{Device, HandleValue, PipeInfo, PipeState};

/// Duplicates the handle that `process` has under `value` into this process, with the same access.
pub fn copy(process: &OwnedHandle, value: HandleValue) -> io::Result<File> {
    // Negative values are pseudo-handles, which stand for the process itself, its threads and its token.
    if i32::try_from(value).is_err() {
        return Err(io::ErrorKind::InvalidInput.into());
    }
    let original = std::ptr::without_provenance_mut(value as usize);
    let mut copy = std::ptr::null_mut();
    // SAFETY: the call writes one handle, which nothing else closes. The original stays open.
    unsafe {
        let own = GetCurrentProcess();
        checked(DuplicateHandle(
            process.as_raw_handle(),
            original,
            own,
            &mut copy,
            0,
            0,
            DUPLICATE_SAME_ACCESS,
        ))?;
        Ok(File::from_raw_handle(copy))
    }
}

/// Returns the kind of device that the file is open on.
///
/// This is the query behind `GetFileType`, which takes no lock and so cannot block. `GetFileType` itself does not
/// distinguish NUL from a console.
pub fn device(file: &File) -> io::Result<Device> {
    let mut device = FILE_FS_DEVICE_INFORMATION::default();
    // SAFETY: the record has the size that the call is told, and the call is complete when it returns.
    checked_status(unsafe {
        NtQueryVolumeInformationFile(
            file.as_raw_handle(),
            &mut IO_STATUS_BLOCK::default(),
            (&raw mut device).cast(),
            size_of_val(&device) as u32,
            FileFsDeviceInformation,
        )
    })?;
    Ok(match device.DeviceType {
        FILE_DEVICE_NAMED_PIPE => Device::Pipe,
        FILE_DEVICE_CONSOLE => Device::Console,
        FILE_DEVICE_NULL => Device::Null,
        _ => Device::Other,
    })
}

pub fn is_same(one: &File, other: &File) -> bool {
    // SAFETY: both handles are open.
    unsafe { CompareObjectHandles(one.as_raw_handle(), other.as_raw_handle()) != 0 }
}

pub fn pipe_info(pipe: &File) -> io::Result<PipeInfo> {
    use std::mem::offset_of;
    let local = information(pipe, FilePipeLocalInformation, size_of::<FILE_PIPE_LOCAL_INFORMATION>())?;
    let state = match local.u32(offset_of!(FILE_PIPE_LOCAL_INFORMATION, NamedPipeState))? {
        FILE_PIPE_DISCONNECTED_STATE | FILE_PIPE_LISTENING_STATE => PipeState::Listening,
        FILE_PIPE_CONNECTED_STATE => PipeState::Connected,
        FILE_PIPE_CLOSING_STATE => PipeState::Closing,
        _ => return Err(io::ErrorKind::InvalidData.into()),
    };
    Ok(PipeInfo {
        state,
        is_server_end: local.u32(offset_of!(FILE_PIPE_LOCAL_INFORMATION, NamedPipeEnd))?
            == FILE_PIPE_SERVER_END,
        server: maker(GetNamedPipeServerProcessId, pipe),
        client: maker(GetNamedPipeClientProcessId, pipe),
        name: name(pipe).unwrap_or_default(),
    })
}

/// Returns the PID that opened the pipe's server end or its client end, as `get_pid` chooses.
fn maker(get_pid: unsafe extern "system" fn(HANDLE, *mut u32) -> BOOL, pipe: &File) -> Option<Pid> {
    let mut pid = 0;
    // SAFETY: the call writes one number.
    checked(unsafe { get_pid(pipe.as_raw_handle(), &mut pid) }).ok()?;
    Some(pid.cast_signed())
}

fn name(pipe: &File) -> io::Result<String> {
    // The result is a length in bytes, and then the name, which has at most 256 characters.
    let answer = information(pipe, FileNameInformation, 1024)?;
    Ok(text(answer.bytes(4, answer.u32(0)? as usize)?))
}

fn information(file: &File, class: i32, size: usize) -> io::Result<Answer> {
    let mut buffer = vec![0; size];
    // SAFETY: the buffer has the size that the call is told, and the call is complete when it returns.
    checked_status(unsafe {
        let mut status = IO_STATUS_BLOCK::default();
        NtQueryInformationFile(
            file.as_raw_handle(),
            &mut status,
            buffer.as_mut_ptr().cast(),
            size as u32,
            class,
        )
    })?;
    Ok(Answer(buffer))
}
