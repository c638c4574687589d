//! File operations below /proc, with as few system calls as each can have.

use std::ffi::OsString;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use rustix::fs::{AtFlags, Mode, OFlags, RawDir};
use rustix::io::Errno;

use crate::model::Uid;

pub struct ProcDir(OwnedFd);

impl ProcDir {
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
        // Tables come a page's worth of whole lines at a time, so only they need a read that returns nothing.
        let is_table = path.contains("net/") || path.ends_with("/children");
        read_whole(&self.open_at(path, OFlags::RDONLY)?, is_table)
    }

    /// A process's files belong to its effective user, or to root if it is not dumpable.
    pub fn read_with_owner(&self, path: &str) -> io::Result<(Vec<u8>, Uid)> {
        let file = self.open_at(path, OFlags::RDONLY)?;
        Ok((read_whole(&file, false)?, rustix::fs::fstat(&file)?.st_uid))
    }

    pub fn link(&self, path: &str) -> io::Result<PathBuf> {
        link_at(&self.0, path)
    }

    /// The device and inode that `path` leads to.
    pub fn identity(&self, path: &str) -> Option<(u64, u64)> {
        rustix::fs::statat(&self.0, path, AtFlags::empty()).ok().map(|stat| (stat.st_dev, stat.st_ino))
    }

    pub fn numbers(&self, path: &str) -> io::Result<Vec<i32>> {
        numbers_in(&self.open_at(path, OFlags::DIRECTORY)?)
    }
}

pub fn is_gone(error: &io::Error) -> bool {
    matches!(Errno::from_io_error(error), Some(Errno::NOENT | Errno::SRCH))
}

pub fn link_at(folder: impl AsFd, path: &str) -> io::Result<PathBuf> {
    Ok(OsString::from_vec(rustix::fs::readlinkat(folder, path, Vec::new())?.into_bytes()).into())
}

/// The entries of a folder whose names are numbers.
pub fn numbers_in(folder: &OwnedFd) -> io::Result<Vec<i32>> {
    let mut buffer = [MaybeUninit::uninit(); 32 * 1024];
    let mut entries = RawDir::new(folder, &mut buffer);
    let mut numbers = Vec::new();
    while let Some(entry) = entries.next() {
        numbers.extend(entry?.file_name().to_str().ok().and_then(|name| name.parse::<i32>().ok()));
    }
    Ok(numbers)
}

fn read_whole(file: &OwnedFd, until_empty: bool) -> io::Result<Vec<u8>> {
    let mut buffer = [MaybeUninit::uninit(); 16 * 1024];
    let mut content = Vec::new();
    loop {
        match rustix::io::read(file, &mut buffer) {
            Ok((filled, unfilled)) => {
                content.extend_from_slice(filled);
                if filled.is_empty() || !(until_empty || unfilled.is_empty()) {
                    return Ok(content);
                }
            }
            Err(Errno::INTR) => {}
            Err(errno) => return Err(errno.into()),
        }
    }
}
