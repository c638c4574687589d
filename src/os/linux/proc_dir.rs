//! File operations below /proc, with as few system calls as possible, since a scan repeats them for every process.

use std::ffi::OsString;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use rustix::fs::{AtFlags, Mode, OFlags, RawDir};
use rustix::io::Errno;

use crate::model::Uid;

/// The open folder /proc. All paths given to its methods are relative to it.
pub struct ProcDir(OwnedFd);

/// The sign that a file has been read to its end.
#[derive(Clone, Copy)]
enum EofSign {
    /// A read that does not fill the buffer. This saves a system call.
    ShortRead,
    /// A read that returns nothing.
    EmptyRead,
}

impl ProcDir {
    /// Opens /proc. Fails if no proc file system is mounted there.
    pub fn open() -> io::Result<Self> {
        let folder = rustix::fs::open("/proc", OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty())?;
        if rustix::fs::fstatfs(&folder)?.f_type != rustix::fs::PROC_SUPER_MAGIC {
            return Err(io::Error::other("it is an ordinary folder"));
        }
        Ok(Self(folder))
    }

    pub fn open_at(&self, path: &str, flags: OFlags) -> io::Result<OwnedFd> {
        Ok(rustix::fs::openat(&self.0, path, flags | OFlags::CLOEXEC, Mode::empty())?)
    }

    pub fn read(&self, path: &str) -> io::Result<Vec<u8>> {
        // The kernel returns a table about a page at a time, so a short read of one does not mean its end.
        let is_table = path.contains("net/") || path.ends_with("/children");
        let eof_sign = if is_table { EofSign::EmptyRead } else { EofSign::ShortRead };
        read_whole(&self.open_at(path, OFlags::RDONLY)?, eof_sign)
    }

    /// Returns a file's content and its owner. A process's files belong to its effective user, or to root if it is
    /// not dumpable.
    pub fn read_with_owner(&self, path: &str) -> io::Result<(Vec<u8>, Uid)> {
        let file = self.open_at(path, OFlags::RDONLY)?;
        Ok((read_whole(&file, EofSign::ShortRead)?, rustix::fs::fstat(&file)?.st_uid))
    }

    pub fn read_link(&self, path: &str) -> io::Result<PathBuf> {
        read_link_at(&self.0, path)
    }

    /// The device and inode that `path` leads to.
    pub fn identity(&self, path: &str) -> Option<(u64, u64)> {
        rustix::fs::statat(&self.0, path, AtFlags::empty()).ok().map(|stat| (stat.st_dev, stat.st_ino))
    }

    /// Returns the entries of a folder whose names are numbers, such as PIDs or descriptors.
    pub fn numbered_entries(&self, path: &str) -> io::Result<Vec<i32>> {
        numbered_entries_in(&self.open_at(path, OFlags::DIRECTORY)?)
    }
}

/// Whether the error says that the process or descriptor does not exist.
pub fn is_gone(error: &io::Error) -> bool {
    matches!(Errno::from_io_error(error), Some(Errno::NOENT | Errno::SRCH))
}

pub fn read_link_at(folder: impl AsFd, path: &str) -> io::Result<PathBuf> {
    Ok(OsString::from_vec(rustix::fs::readlinkat(folder, path, Vec::new())?.into_bytes()).into())
}

/// The entries of a folder whose names are numbers.
pub fn numbered_entries_in(folder: &OwnedFd) -> io::Result<Vec<i32>> {
    let mut buffer = [MaybeUninit::uninit(); 32 * 1024];
    let mut entries = RawDir::new(folder, &mut buffer);
    let mut numbers = Vec::new();
    while let Some(entry) = entries.next() {
        numbers.extend(entry?.file_name().to_str().ok().and_then(|name| name.parse::<i32>().ok()));
    }
    Ok(numbers)
}

fn read_whole(file: &OwnedFd, eof_sign: EofSign) -> io::Result<Vec<u8>> {
    let mut buffer = [MaybeUninit::uninit(); 16 * 1024];
    let mut content = Vec::new();
    loop {
        match rustix::io::read(file, &mut buffer) {
            Ok((filled, unfilled)) => {
                content.extend_from_slice(filled);
                let is_at_eof = match eof_sign {
                    EofSign::ShortRead => !unfilled.is_empty(),
                    EofSign::EmptyRead => filled.is_empty(),
                };
                if is_at_eof {
                    return Ok(content);
                }
            }
            Err(Errno::INTR) => {}
            Err(errno) => return Err(errno.into()),
        }
    }
}
