//! File metadata and permission checks on Unix. windows/status.rs has the same functions for Windows.

use std::fs::{File, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::Duration;

use rustix::fs::{Access, access};

use super::read::RegularFile;
use super::version::FileVersion;
use crate::model::Uid;

impl FileVersion {
    pub fn of(file: &RegularFile) -> io::Result<Self> {
        let metadata = &file.metadata;
        Ok(Self {
            device: metadata.dev(),
            inode: metadata.ino(),
            size: metadata.size(),
            modified: (metadata.mtime(), metadata.mtime_nsec()),
            changed: Duration::new(metadata.ctime().try_into().unwrap_or(0), metadata.ctime_nsec() as u32),
        })
    }
}

/// The file's owner. `None` on a system where every file counts as the caller's.
pub fn owner_of(file: &Metadata) -> Option<Uid> {
    Some(file.uid())
}

/// Returns the owner of the file at `path`. `None` if that is root, or if the file's metadata cannot be read.
pub fn owning_person(path: &Path) -> Option<Uid> {
    Some(path.metadata().ok()?.uid()).filter(|owner| *owner != 0)
}

/// How many hard links the file has, its own name included.
pub fn link_count(file: &File) -> io::Result<u64> {
    Ok(file.metadata()?.nlink())
}

/// Whether both paths exist and lead to one file.
pub fn is_same_file(first: &Path, second: &Path) -> bool {
    let (Ok(first), Ok(second)) = (first.metadata(), second.metadata()) else { return false };
    first.dev() == second.dev() && first.ino() == second.ino()
}

/// Whether the path is a folder that the caller may not enter.
pub fn is_closed_folder(path: &Path) -> bool {
    path.is_dir() && access(path, Access::EXEC_OK).is_err()
}

/// Whether the file is the caller's, and its mode keeps the caller from reading it.
pub fn mode_forbids_reading(path: &Path) -> bool {
    let is_callers = path.metadata().is_ok_and(|file| file.uid() == rustix::process::geteuid().as_raw());
    is_callers && access(path, Access::READ_OK).is_err()
}
