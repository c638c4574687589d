//! Turns the statuses of Windows calls into `io::Result`, and reads their variable-length output with bounds checks.

use std::io;

use windows_sys::Wdk::System::SystemInformation::NtQuerySystemInformation;
use windows_sys::Win32::Foundation::{
    NTSTATUS, RtlNtStatusToDosError, STATUS_BUFFER_OVERFLOW, STATUS_BUFFER_TOO_SMALL,
    STATUS_INFO_LENGTH_MISMATCH,
};
use windows_sys::core::BOOL;

use super::layout::string;

/// The largest buffer that a call is given.
const MAX_SIZE: usize = 256 * 1024 * 1024;

/// Returns the error of a call that returns 0 when it fails.
pub fn checked(result: BOOL) -> io::Result<()> {
    if result == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// Returns the error of a call that returns a status.
pub fn checked_status(status: NTSTATUS) -> io::Result<()> {
    if status >= 0 {
        return Ok(());
    }
    // SAFETY: the call takes only a number.
    Err(io::Error::from_raw_os_error(unsafe { RtlNtStatusToDosError(status) }.cast_signed()))
}

/// The bytes that a call has written.
pub struct Answer(pub Vec<u8>);

impl Answer {
    /// Calls `ask` with ever larger buffers until the output fits. `ask` is given a buffer and its size, and may store
    /// the size that it needs.
    pub fn whole(mut size: usize, ask: impl Fn(*mut u8, u32, &mut u32) -> NTSTATUS) -> io::Result<Self> {
        while size <= MAX_SIZE {
            let mut buffer = vec![0; size];
            let mut needed = 0;
            match ask(buffer.as_mut_ptr(), size as u32, &mut needed) {
                // A table may grow between two calls.
                STATUS_INFO_LENGTH_MISMATCH | STATUS_BUFFER_TOO_SMALL | STATUS_BUFFER_OVERFLOW => {
                    size = (2 * size).max(needed as usize + size);
                }
                status => return checked_status(status).map(|()| Self(buffer)),
            }
        }
        Err(io::ErrorKind::OutOfMemory.into())
    }

    /// Reads a table of the whole system with `NtQuerySystemInformation`.
    pub fn of_system(class: i32) -> io::Result<Self> {
        // SAFETY: the buffer has the size that the call is told.
        Self::whole(512 * 1024, |buffer, size, needed| unsafe {
            NtQuerySystemInformation(class, buffer.cast(), size, needed)
        })
    }

    pub fn bytes(&self, offset: usize, length: usize) -> io::Result<&[u8]> {
        let bytes = self.0.get(offset..).and_then(|rest| rest.get(..length));
        bytes.ok_or_else(|| io::ErrorKind::InvalidData.into())
    }

    pub fn array<const N: usize>(&self, offset: usize) -> io::Result<[u8; N]> {
        self.bytes(offset, N)?.try_into().map_err(io::Error::other)
    }

    pub fn u16(&self, offset: usize) -> io::Result<u16> {
        self.array(offset).map(u16::from_le_bytes)
    }

    pub fn u32(&self, offset: usize) -> io::Result<u32> {
        self.array(offset).map(u32::from_le_bytes)
    }

    pub fn u64(&self, offset: usize) -> io::Result<u64> {
        self.array(offset).map(u64::from_le_bytes)
    }

    /// Returns the address and the length in bytes of the `UNICODE_STRING` at this offset.
    pub fn string_place(&self, offset: usize) -> io::Result<(u64, usize)> {
        Ok((self.u64(offset + string::ADDRESS)?, self.u16(offset + string::LENGTH)?.into()))
    }

    /// Returns the text of the `UNICODE_STRING` at this offset. Its address must point into this same buffer.
    pub fn string(&self, offset: usize) -> io::Result<String> {
        let (address, length) = self.string_place(offset)?;
        if length == 0 {
            return Ok(String::new());
        }
        Ok(text(self.bytes((address as usize).wrapping_sub(self.0.as_ptr().addr()), length)?))
    }
}

/// Decodes UTF-16.
pub fn text(bytes: &[u8]) -> String {
    encoding_rs::UTF_16LE.decode_without_bom_handling(bytes).0.into_owned()
}
