//! File metadata and permission checks on Windows. files/status.rs has the same functions for Unix.

use std::fs::{File, Metadata};
use std::io;
use std::os::windows::io::AsRawHandle;
use std::path::Path;
use std::time::Duration;

use windows_sys::Win32::Storage::FileSystem::{
    BY_HANDLE_FILE_INFORMATION, FILE_BASIC_INFO, FileBasicInfo, GetFileInformationByHandle,
    GetFileInformationByHandleEx,
};

pub use super::access_list::owning_person;
use super::read::RegularFile;
use super::safe_path::real_path;
use super::version::FileVersion;
use crate::model::Uid;

/// File times count steps of 100 ns from the year 1601.
const TICKS_PER_SECOND: u64 = 10_000_000;
const TICKS_AT_UNIX_EPOCH: u64 = 11_644_473_600 * TICKS_PER_SECOND;

impl FileVersion {
    pub fn of(file: &RegularFile) -> io::Result<Self> {
        let identity = identity(&file.file)?;
        let times = times(&file.file)?;
        // FAT has no time of change.
        let changed = if times.ChangeTime == 0 { times.LastWriteTime } else { times.ChangeTime };
        let ticks = u64::try_from(changed).unwrap_or(0).saturating_sub(TICKS_AT_UNIX_EPOCH);
        Ok(Self {
            device: identity.dwVolumeSerialNumber.into(),
            inode: u64::from(identity.nFileIndexHigh) << 32 | u64::from(identity.nFileIndexLow),
            size: file.metadata.len(),
            // Some file systems give several files one index. The time of creation tells those apart.
            modified: (times.LastWriteTime, times.CreationTime),
            changed: Duration::new(ticks / TICKS_PER_SECOND, (ticks % TICKS_PER_SECOND) as u32 * 100),
        })
    }
}

/// Always `None`: every file counts as the caller's.
pub fn owner_of(_file: &Metadata) -> Option<Uid> {
    None
}

/// How many hard links the file has, its own name included.
pub fn link_count(file: &File) -> io::Result<u64> {
    Ok(identity(file)?.nNumberOfLinks.into())
}

/// Whether both paths exist and resolve to the same path. Two hard links to one file count as different.
pub fn is_same_file(first: &Path, second: &Path) -> bool {
    let (Ok(first), Ok(second)) = (real_path(first), real_path(second)) else { return false };
    first == second
}

/// Whether the path is a folder that the caller may not list.
pub fn is_closed_folder(path: &Path) -> bool {
    path.is_dir() && path.read_dir().is_err_and(|error| error.kind() == io::ErrorKind::PermissionDenied)
}

/// Always false: files have no modes.
pub fn mode_forbids_reading(_path: &Path) -> bool {
    false
}

fn identity(file: &File) -> io::Result<BY_HANDLE_FILE_INFORMATION> {
    let mut found = BY_HANDLE_FILE_INFORMATION::default();
    // SAFETY: the handle is open, and `found` is the structure that the call fills.
    #[allow(unsafe_code)]
    let result = unsafe { GetFileInformationByHandle(file.as_raw_handle(), &mut found) };
    if result == 0 { Err(io::Error::last_os_error()) } else { Ok(found) }
}

fn times(file: &File) -> io::Result<FILE_BASIC_INFO> {
    let mut found = FILE_BASIC_INFO::default();
    let size = size_of_val(&found) as u32;
    // SAFETY: the handle is open, and `found` is the structure of this class, with its size.
    #[allow(unsafe_code)]
    let result = unsafe {
        GetFileInformationByHandleEx(file.as_raw_handle(), FileBasicInfo, (&raw mut found).cast(), size)
    };
    if result == 0 { Err(io::Error::last_os_error()) } else { Ok(found) }
}
