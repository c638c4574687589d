//! Checks that a path names a file, and not a device or a named pipe, before it is opened.
//!
//! Merely asking for the metadata of a pipe's path connects to that pipe. So a path is judged by its text before
//! anything is done with it.

use std::fs::{File, OpenOptions};
use std::io;
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::AsRawHandle;
use std::path::{Component, Path, PathBuf, Prefix};

use windows_sys::Win32::Storage::FileSystem::{
    FILE_FLAG_BACKUP_SEMANTICS, FILE_TYPE_DISK, GetFileType, SECURITY_IDENTIFICATION,
};

use crate::model::Uid;

/// The share names that lead to no files, as in `\\HOST\pipe\NAME`.
const DEVICE_SHARES: [&str; 3] = ["pipe", "mailslot", "ipc$"];

/// An absolute path that names no device or pipe. The file need not exist.
pub struct SafePath {
    pub(super) path: PathBuf,
    /// Always empty, since mcpreap acts for no other user.
    pub link_owners: Vec<Uid>,
}

impl SafePath {
    /// Checks a path that mcpreap or its own user has chosen.
    pub fn to(path: &Path) -> io::Result<Self> {
        if path.as_os_str().is_empty() {
            return Err(io::ErrorKind::NotFound.into());
        }
        // This also turns a reserved name, such as `CON`, into the path of its device.
        let path = std::path::absolute(path)?;
        if is_device(&path) {
            return Err(not_regular("a device or a pipe"));
        }
        Ok(Self { path, link_owners: Vec::new() })
    }

    /// Checks a path that was read from a file.
    pub fn named_by(_author: Option<Uid>, path: &Path) -> io::Result<Self> {
        Self::to(path)
    }

    /// Opens a regular file for reading. Other programs can still write, rename and delete it.
    pub(super) fn open_regular(&self) -> io::Result<File> {
        // The first flag opens a folder too, which would otherwise be "access denied". With the second, the server of a
        // pipe that a link leads to cannot impersonate the caller.
        let file = OpenOptions::new()
            .read(true)
            .custom_flags(FILE_FLAG_BACKUP_SEMANTICS)
            .security_qos_flags(SECURITY_IDENTIFICATION)
            .open(&self.path)?;
        // SAFETY: the handle is open.
        #[allow(unsafe_code)]
        let file_type = unsafe { GetFileType(file.as_raw_handle()) };
        if file_type != FILE_TYPE_DISK {
            return Err(not_regular("a device or a pipe"));
        }
        if file.metadata()?.is_dir() {
            return Err(not_regular("a directory"));
        }
        Ok(file)
    }
}

/// Returns the absolute path with its links followed, spelled as the file system does and without `\\?\`.
pub fn real_path(path: &Path) -> io::Result<PathBuf> {
    Ok(without_verbatim_prefix(SafePath::to(path)?.path.canonicalize()?))
}

/// Turns `\\?\C:\x` into `C:\x`, and `\\?\UNC\a\b` into `\\a\b`. Few other programs understand the first forms.
fn without_verbatim_prefix(path: PathBuf) -> PathBuf {
    let Some(text) = path.to_str() else { return path };
    let plain = match prefix(&path) {
        Some(Prefix::VerbatimDisk(_)) => text.replacen(r"\\?\", "", 1),
        Some(Prefix::VerbatimUNC(..)) => text.replacen(r"\\?\UNC\", r"\\", 1),
        _ => return path,
    };
    // Without the prefix, a name that is reserved or ends in a dot would mean another file.
    let means_the_same = std::path::absolute(&plain).is_ok_and(|full| full.as_os_str() == plain.as_str());
    if means_the_same { plain.into() } else { path }
}

/// Whether an absolute path is outside all drives and shared folders.
fn is_device(path: &Path) -> bool {
    match prefix(path) {
        Some(Prefix::Disk(_) | Prefix::VerbatimDisk(_)) => false,
        Some(Prefix::UNC(_, share) | Prefix::VerbatimUNC(_, share)) => {
            DEVICE_SHARES.iter().any(|name| share.eq_ignore_ascii_case(name))
        }
        // A volume without a drive letter.
        Some(Prefix::Verbatim(name)) => !name.as_encoded_bytes().starts_with(b"Volume{"),
        Some(Prefix::DeviceNS(_)) | None => true,
    }
}

fn prefix(path: &Path) -> Option<Prefix<'_>> {
    match path.components().next()? {
        Component::Prefix(prefix) => Some(prefix.kind()),
        _ => None,
    }
}

fn not_regular(kind: &str) -> io::Error {
    io::Error::other(format!("is {kind}, not a regular file"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::files::read::read_text;

    #[test]
    fn devices_and_pipes_are_refused_by_their_paths() {
        for path in
            ["NUL", "con", r"\\.\pipe\mcpreap-test", r"\\?\pipe\mcpreap-test", "//./pipe/a", r"\\a\PIPE\b"]
        {
            let error = SafePath::to(Path::new(path)).err().unwrap();
            assert_eq!(error.to_string(), "is a device or a pipe, not a regular file", "{path}");
        }
        for path in [r"C:\pipe\a", r"\\?\C:\a", r"\\a\share\pipe", "relative"] {
            assert!(SafePath::to(Path::new(path)).is_ok(), "{path}");
        }
    }

    #[test]
    fn a_folder_is_named_as_one() {
        let folder = tempfile::tempdir().unwrap();
        assert_eq!(
            read_text(folder.path(), 1).unwrap_err().to_string(),
            "is a directory, not a regular file"
        );
    }

    #[test]
    fn the_verbatim_prefix_goes_unless_the_path_needs_it() {
        for (path, plain) in
            [(r"\\?\C:\a", r"C:\a"), (r"\\?\UNC\a\b\c", r"\\a\b\c"), (r"\\?\C:\a.", r"\\?\C:\a.")]
        {
            assert_eq!(without_verbatim_prefix(path.into()).as_os_str(), plain);
        }
    }
}
