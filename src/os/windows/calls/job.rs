//! Queries a job object, which is a set of processes that Windows can end together.

use std::io;
use std::mem::offset_of;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};

use windows_sys::Win32::Foundation::{
    ERROR_MORE_DATA, STATUS_BUFFER_OVERFLOW, STATUS_SUCCESS, STATUS_UNSUCCESSFUL,
};
use windows_sys::Win32::System::JobObjects::{
    CreateJobObjectW, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE, JOBOBJECT_BASIC_PROCESS_ID_LIST as List,
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION as Limits, JobObjectBasicProcessIdList,
    JobObjectExtendedLimitInformation, QueryInformationJobObject,
};

use super::query::{Answer, checked};
use crate::model::Pid;

/// Makes an empty job object without limits.
pub fn create() -> io::Result<OwnedHandle> {
    // SAFETY: both pointers may be null.
    let handle = unsafe { CreateJobObjectW(std::ptr::null(), std::ptr::null()) };
    if handle.is_null() {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the handle is new, and nothing else closes it.
    Ok(unsafe { OwnedHandle::from_raw_handle(handle) })
}

/// Returns the PIDs of the living members, those of nested jobs included.
pub fn members(job: &OwnedHandle) -> io::Result<Vec<Pid>> {
    let place_of = |index: usize| offset_of!(List, ProcessIdList) + index * size_of::<usize>();
    let mut room = 64;
    loop {
        let list = information(job, JobObjectBasicProcessIdList, place_of(room))?;
        let count = list.u32(offset_of!(List, NumberOfProcessIdsInList))? as usize;
        // A list that fills its buffer may have been cut short without an error.
        if place_of(count) < list.0.len() {
            return (0..count).map(|index| Ok(list.u32(place_of(index))?.cast_signed())).collect();
        }
        room = 4 * count;
    }
}

/// Whether the job may end its members when its last handle is closed. True also if its limits cannot be read or it
/// reports none, as every job does under Wine.
pub fn may_end_members(job: &OwnedHandle) -> bool {
    let limits = information(job, JobObjectExtendedLimitInformation, size_of::<Limits>());
    let flags = limits.and_then(|limits| limits.u32(offset_of!(Limits, BasicLimitInformation.LimitFlags)));
    !flags.is_ok_and(|flags| flags != 0 && flags & JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE == 0)
}

fn information(job: &OwnedHandle, class: i32, size: usize) -> io::Result<Answer> {
    Answer::whole(size, |buffer, size, _| {
        // SAFETY: the buffer has the size that the call is told.
        let result = checked(unsafe {
            QueryInformationJobObject(job.as_raw_handle(), class, buffer.cast(), size, std::ptr::null_mut())
        });
        match result {
            Ok(()) => STATUS_SUCCESS,
            Err(error) if error.raw_os_error() == Some(ERROR_MORE_DATA.cast_signed()) => {
                STATUS_BUFFER_OVERFLOW
            }
            Err(_) => STATUS_UNSUCCESSFUL,
        }
    })
}
