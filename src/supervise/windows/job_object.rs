//! The job object that holds the command. Windows puts all that a member starts into it too, so it tells which
//! processes descend from the command when their parents are gone.
//!
//! The job is never terminated as a whole, and has no kill-on-close limit. Some members have to be spared, and Windows
//! cannot take a process out of a job.

#![allow(unsafe_code, reason = "std has no job objects")]

use std::io;
use std::os::windows::io::{AsRawHandle, OwnedHandle};

use windows_sys::Win32::System::JobObjects::{
    JOB_OBJECT_LIMIT_BREAKAWAY_OK, JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectExtendedLimitInformation,
    SetInformationJobObject,
};

use super::handles::check;
use crate::model::Pid;
use crate::os::windows::calls::job;

/// An open handle to a job object.
pub struct JobObject(pub OwnedHandle);

impl JobObject {
    pub fn new() -> io::Result<Self> {
        let job = Self(job::create()?);
        // Without this, a member that asks to start a process outside the job could not start it at all.
        let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
        limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_BREAKAWAY_OK;
        let (class, size) = (JobObjectExtendedLimitInformation, size_of_val(&limits) as u32);
        // SAFETY: the structure and its size are those of the class.
        check(unsafe {
            SetInformationJobObject(job.0.as_raw_handle(), class, (&raw const limits).cast(), size)
        })?;
        Ok(job)
    }

    /// Returns the PIDs of the living members, those of nested jobs included.
    pub fn members(&self) -> io::Result<Vec<Pid>> {
        job::members(&self.0)
    }
}
