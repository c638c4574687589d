//! This process's standard handles, and handles to other processes.

#![allow(unsafe_code, reason = "std has no safe form of these calls")]

use std::io;
use std::os::windows::io::{
    AsHandle, AsRawHandle, BorrowedHandle, FromRawHandle, IntoRawHandle, OwnedHandle,
};
use std::ptr;

use serde::{Deserialize, Serialize};
use windows_sys::Win32::Foundation::{
    DUPLICATE_SAME_ACCESS, DuplicateHandle, HANDLE_FLAG_INHERIT, INVALID_HANDLE_VALUE, SetHandleInformation,
    WAIT_OBJECT_0,
};
use windows_sys::Win32::System::Console::{
    GetStdHandle, STD_ERROR_HANDLE, STD_INPUT_HANDLE, STD_OUTPUT_HANDLE, SetStdHandle,
};
use windows_sys::Win32::System::Threading::{
    GetCurrentProcess, GetExitCodeProcess, GetProcessId, INFINITE, OpenProcess, TerminateProcess,
    WaitForSingleObject,
};
use windows_sys::core::BOOL;

use crate::model::Pid;

/// The exit code of a terminated process, as Node and `taskkill` give it.
const TERMINATED: u32 = 1;

/// Turns the result of a Win32 call into an `io::Result`.
pub fn check(succeeded: BOOL) -> io::Result<()> {
    if succeeded == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// One of the three standard handles.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u32)]
pub enum Standard {
    Input = STD_INPUT_HANDLE,
    Output = STD_OUTPUT_HANDLE,
    Error = STD_ERROR_HANDLE,
}

impl Standard {
    pub const ALL: [Self; 3] = [Self::Input, Self::Output, Self::Error];

    /// Returns the handle, if the process has one. It must not be used after a `replace`.
    pub fn get(self) -> Option<BorrowedHandle<'static>> {
        // SAFETY: the call only reads this process's parameters.
        let handle = unsafe { GetStdHandle(self as u32) };
        if handle.is_null() || handle == INVALID_HANDLE_VALUE {
            return None;
        }
        // SAFETY: a standard handle stays open until `replace` closes it.
        Some(unsafe { BorrowedHandle::borrow_raw(handle) })
    }

    /// Returns a copy of the handle that no child inherits.
    pub fn duplicate(self) -> Option<OwnedHandle> {
        self.get()?.try_clone_to_owned().ok()
    }

    /// Sets this standard handle to `new`, or unsets it. The old handle is closed, unless another standard handle is
    /// the same one, as stdout and stderr can be.
    pub fn replace(self, new: Option<OwnedHandle>) {
        let old = self.get().map(|handle| handle.as_raw_handle());
        // SAFETY: the process takes over the new handle.
        unsafe { SetStdHandle(self as u32, new.map_or(ptr::null_mut(), IntoRawHandle::into_raw_handle)) };
        let Some(old) = old else { return };
        if Self::ALL.into_iter().filter_map(Self::get).all(|handle| handle.as_raw_handle() != old) {
            // SAFETY: nothing refers to the handle any more. std asks for its standard handles anew at each use.
            drop(unsafe { OwnedHandle::from_raw_handle(old) });
        }
    }
}

/// Lets this process's children inherit the handle.
pub fn allow_inheriting(handle: BorrowedHandle<'_>) -> io::Result<()> {
    // SAFETY: the call changes one flag of an open handle.
    check(unsafe { SetHandleInformation(handle.as_raw_handle(), HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT) })
}

/// A handle that `ProcessHandle::give` has duplicated into another process. The number is valid only in that process.
#[derive(Debug, Serialize, Deserialize)]
pub struct GivenHandle(usize);

impl GivenHandle {
    /// Takes the handle over. Only the process that it was given to may call this.
    pub fn receive(self) -> OwnedHandle {
        // SAFETY: the handle was made for this value alone, which has come through the keeper's private pipe.
        unsafe { OwnedHandle::from_raw_handle(ptr::without_provenance_mut(self.0)) }
    }
}

/// An open handle to a process. While it is open, the PID is not reused.
pub struct ProcessHandle(pub OwnedHandle);

impl ProcessHandle {
    pub fn open(pid: Pid, rights: u32) -> io::Result<Self> {
        // SAFETY: the call takes no pointer.
        let handle = unsafe { OpenProcess(rights, 0, pid.cast_unsigned()) };
        if handle.is_null() {
            return Err(io::Error::last_os_error());
        }
        // SAFETY: the handle is new, and ours alone.
        Ok(Self(unsafe { OwnedHandle::from_raw_handle(handle) }))
    }

    pub fn pid(&self) -> Pid {
        // SAFETY: the handle is open.
        unsafe { GetProcessId(self.0.as_raw_handle()) }.cast_signed()
    }

    /// Waits for the process's exit, and returns its exit code.
    pub fn wait(&self) -> Option<u32> {
        self.exit_code_within(INFINITE)
    }

    /// Returns the exit code if the process has exited, without waiting.
    pub fn exit_code(&self) -> Option<u32> {
        self.exit_code_within(0)
    }

    fn exit_code_within(&self, milliseconds: u32) -> Option<u32> {
        // The code alone would not tell: a process may exit with the one that means "still active".
        // SAFETY: the handle is open.
        if unsafe { WaitForSingleObject(self.0.as_raw_handle(), milliseconds) } != WAIT_OBJECT_0 {
            return None;
        }
        let mut code = 0;
        // SAFETY: the handle is open, and the call writes one number.
        check(unsafe { GetExitCodeProcess(self.0.as_raw_handle(), &mut code) }).ok()?;
        Some(code)
    }

    /// Terminates the process. It does nothing to one that has exited.
    pub fn terminate(&self) {
        // SAFETY: the handle is open.
        unsafe { TerminateProcess(self.0.as_raw_handle(), TERMINATED) };
    }

    /// Duplicates one of our handles into the process. The result has to be sent to that process in a message.
    pub fn give(&self, handle: impl AsHandle) -> io::Result<GivenHandle> {
        let (source, target) = (handle.as_handle().as_raw_handle(), self.0.as_raw_handle());
        let mut copy = ptr::null_mut();
        // SAFETY: both handles are open, and the call writes one handle.
        check(unsafe {
            DuplicateHandle(GetCurrentProcess(), source, target, &mut copy, 0, 0, DUPLICATE_SAME_ACCESS)
        })?;
        Ok(GivenHandle(copy.addr()))
    }
}
