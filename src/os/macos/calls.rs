//! Implements `Kernel` with the real C calls. The back end's decoding is elsewhere, so that it runs without a Mac.
//!
//! The libproc crate is not used: its errors are strings, and only errno distinguishes a process that is gone from one
//! that may not be read.

#![allow(unsafe_code, reason = "these are the C calls")]

use std::ffi::c_int;

use nix::errno::Errno;
use nix::libc;

use super::kernel::{Kernel, Question};
use super::layout::{RUSAGE_INFO_V0, UsageInfo};
use super::record::Record;
use crate::model::Pid;

/// The running macOS kernel, whose name is XNU.
pub struct Xnu;

impl Kernel for Xnu {
    fn ask(&self, question: Question<'_>, buffer: &mut [u8]) -> Result<usize, Errno> {
        let size = c_int::try_from(buffer.len()).map_err(|_| Errno::EOVERFLOW)?;
        let start = buffer.as_mut_ptr().cast();
        Errno::clear();
        let filled = match question {
            // SAFETY: it writes at most `size` bytes.
            Question::Pids { kind } => unsafe { libc::proc_listpids(kind, 0, start, size) },
            // SAFETY: likewise.
            Question::Process { pid, flavor, argument } => unsafe {
                libc::proc_pidinfo(pid, flavor, argument, start, size)
            },
            // SAFETY: likewise.
            Question::Descriptor { pid, number, flavor } => unsafe {
                libc::proc_pidfdinfo(pid, number, flavor, start, size)
            },
            // SAFETY: likewise.
            Question::Executable { pid } => unsafe { libc::proc_pidpath(pid, start, size.cast_unsigned()) },
            Question::Usage { pid } => return usage(pid, buffer),
            Question::Sysctl(name) => return sysctl(name, buffer),
        };
        // These calls return 0 both for a failure and for an empty list. Only errno, cleared above, differs.
        match usize::try_from(filled) {
            Ok(0) if Errno::last_raw() == 0 => Ok(0),
            Ok(0) | Err(_) => Err(Errno::last()),
            Ok(filled) => Ok(filled),
        }
    }

    fn session(&self, pid: Pid) -> Result<Pid, Errno> {
        nix::unistd::getsid(Some(nix::unistd::Pid::from_raw(pid))).map(nix::unistd::Pid::as_raw)
    }

    fn is_sandboxed(&self, pid: Pid) -> bool {
        unsafe extern "C" {
            /// libSystem exports it, and no public header declares it.
            fn sandbox_check(pid: Pid, operation: *const libc::c_char, filter: c_int, ...) -> c_int;
        }
        // SAFETY: with no operation and no filter it reads nothing, and says whether there is any sandbox.
        unsafe { sandbox_check(pid, std::ptr::null(), 0) != 0 }
    }
}

/// Calls `proc_pid_rusage`, and returns how much of `buffer` was filled.
fn usage(pid: Pid, buffer: &mut [u8]) -> Result<usize, Errno> {
    let buffer = buffer.get_mut(..UsageInfo::SIZE).ok_or(Errno::ENOMEM)?;
    // SAFETY: it writes one `rusage_info_v0`, whose size `layout` asserts.
    Errno::result(unsafe { libc::proc_pid_rusage(pid, RUSAGE_INFO_V0, buffer.as_mut_ptr().cast()) })?;
    Ok(buffer.len())
}

/// Reads the sysctl with this numeric name, and returns how much of `buffer` was filled.
fn sysctl(name: &[i32], buffer: &mut [u8]) -> Result<usize, Errno> {
    let mut name = name.to_vec();
    let mut length = buffer.len();
    let depth = name.len().try_into().map_err(|_| Errno::EINVAL)?;
    // SAFETY: it reads `depth` numbers and writes at most `length` bytes. With no new value it sets nothing.
    Errno::result(unsafe {
        libc::sysctl(
            name.as_mut_ptr(),
            depth,
            buffer.as_mut_ptr().cast(),
            &mut length,
            std::ptr::null_mut(),
            0,
        )
    })?;
    Ok(length)
}
