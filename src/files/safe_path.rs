//! Opens a path one component at a time, to protect root from symlink attacks.
//!
//! A user might link a config to /etc/shadow. So if another user's link decides where a path leads, root uses the file
//! there only if that user could. Each folder is held open, so it cannot be swapped after it has been checked. Groups
//! are not looked up: a user is taken to have access only to that user's files, and to those that are open to everyone.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, FileType, Mode, OFlags, Stat};

use super::walk::{MAX_LINKS, walk};
use crate::model::Uid;

/// How folders are opened. `O_PATH` on Linux also opens a folder that may be entered but not listed.
#[cfg(target_os = "linux")]
const PASS_THROUGH: OFlags = OFlags::PATH;
#[cfg(not(target_os = "linux"))]
const PASS_THROUGH: OFlags = OFlags::RDONLY;

/// A path whose links have been followed: its last folder, held open, and its last component. The file need not exist.
pub struct SafePath {
    pub folder: OwnedFd,
    pub name: OsString,
    /// The other users whose links or includes decided where the path leads. An include is a path that was read from a
    /// user's file. Empty unless mcpreap runs as root.
    pub link_owners: Vec<Uid>,
    /// Whether the path goes through a folder that one of `link_owners` could not enter.
    has_closed_folder: bool,
    /// Whether `name` is a link in /proc, which only the kernel can follow.
    is_proc_link: bool,
}

impl SafePath {
    /// Walks a path that mcpreap or its own user has chosen.
    pub fn to(path: &Path) -> io::Result<Self> {
        Self::named_by(None, path)
    }

    /// Walks a path that was read from a file of `author`'s, who then counts as the owner of a link.
    pub fn named_by(author: Option<Uid>, path: &Path) -> io::Result<Self> {
        let link_owners = Vec::from_iter(author.filter(|&author| has_fewer_rights(author)));
        Self::from_folder(Path::new(if path.is_absolute() { "/" } else { "." }), link_owners, path)
    }

    /// Walks `path` from the folder `start`, with the link owners that are already known.
    pub(super) fn from_folder(start: &Path, link_owners: Vec<Uid>, path: &Path) -> io::Result<Self> {
        let folder = open_folder(CWD, start.as_os_str(), OFlags::empty())?;
        let mut safe_path = Self {
            folder,
            name: OsString::new(),
            link_owners,
            has_closed_folder: false,
            is_proc_link: false,
        };
        walk(path, MAX_LINKS, |step| {
            safe_path.name = step.name;
            safe_path.is_proc_link = false;
            let target = safe_path.link_target()?;
            if target.is_none() && !step.is_last {
                safe_path.enter()?;
            }
            Ok(target)
        })?;
        Ok(safe_path)
    }

    /// Returns the target of `name` if that is a link outside /proc, and records the link's owners.
    fn link_target(&mut self) -> io::Result<Option<PathBuf>> {
        let is_link = |found: &Stat| FileType::from_raw_mode(found.st_mode) == FileType::Symlink;
        let Some(link) = self.stat().ok().filter(is_link) else { return Ok(None) };
        if rustix::fs::lstat("/proc/self").is_ok_and(|proc| proc.st_dev == link.st_dev) {
            self.is_proc_link = true;
            // The target of such a link cannot be checked, so this fails if the path has any link owner so far.
            self.require(|_| false)?;
            return Ok(None);
        }
        add_link_owners(&mut self.link_owners, link.st_uid, rustix::fs::fstat(&self.folder)?.st_uid);
        let target = rustix::fs::readlinkat(&self.folder, &self.name, Vec::new())?;
        Ok(Some(OsStr::from_bytes(target.as_bytes()).into()))
    }

    /// Makes `name` the current folder.
    fn enter(&mut self) -> io::Result<()> {
        self.folder = open_folder(&self.folder, &self.name, self.link_flag())?;
        if !self.link_owners.is_empty() {
            let folder = rustix::fs::fstat(&self.folder)?;
            self.has_closed_folder |= self.require_owned_or(Mode::XOTH, &folder).is_err();
        }
        Ok(())
    }

    /// The flag that keeps `open` from following a link that has been put at `name` since the walk.
    fn link_flag(&self) -> OFlags {
        if self.is_proc_link { OFlags::empty() } else { OFlags::NOFOLLOW }
    }

    /// The status of the file that the path leads to.
    pub fn stat(&self) -> io::Result<Stat> {
        let flags = if self.is_proc_link { AtFlags::empty() } else { AtFlags::SYMLINK_NOFOLLOW };
        Ok(rustix::fs::statat(&self.folder, &self.name, flags)?)
    }

    /// Opens the file that the path leads to. The caller must check what was opened before it reads or writes.
    pub(super) fn open(&self, access: OFlags) -> io::Result<File> {
        let flags = access | self.link_flag() | OFlags::NOCTTY | OFlags::CLOEXEC;
        Ok(rustix::fs::openat(&self.folder, &self.name, flags, Mode::empty())?.into())
    }

    /// Opens a regular file for reading.
    pub(super) fn open_regular(&self) -> io::Result<File> {
        // Merely opening a device or a FIFO has effects, so check first. Check again in case it was swapped.
        self.require_readable(&self.stat()?)?;
        let file = self.open(OFlags::RDONLY | OFlags::NONBLOCK)?;
        self.require_readable(&rustix::fs::fstat(&file)?)?;
        Ok(file)
    }

    /// Fails unless `file` is a regular file that each of `link_owners` could read.
    fn require_readable(&self, file: &Stat) -> io::Result<()> {
        let kind = match FileType::from_raw_mode(file.st_mode) {
            FileType::RegularFile => return self.require_owned_or(Mode::ROTH, file),
            FileType::Directory => "a directory",
            FileType::Fifo => "a FIFO",
            FileType::Socket => "a socket",
            _ => "a device",
        };
        Err(io::Error::other(format!("is {kind}, not a regular file")))
    }

    /// Fails unless each of `link_owners` could write the file.
    pub fn require_writable(&self, file: &Stat) -> io::Result<()> {
        self.require_owned_or(Mode::WOTH, file)
    }

    /// Fails unless the file belongs to each of `link_owners`.
    pub fn require_owned(&self, file: &Stat) -> io::Result<()> {
        self.require(|link_owner| link_owner == file.st_uid)
    }

    /// Fails unless everyone has this right to the file, or it belongs to each of `link_owners`.
    fn require_owned_or(&self, everyones_right: Mode, file: &Stat) -> io::Result<()> {
        let is_everyones =
            !self.has_closed_folder && Mode::from_raw_mode(file.st_mode).contains(everyones_right);
        if is_everyones { Ok(()) } else { self.require_owned(file) }
    }

    /// Fails unless each of `link_owners` is allowed.
    fn require(&self, is_allowed: impl Fn(Uid) -> bool) -> io::Result<()> {
        let Some(link_owner) = self.link_owners.iter().find(|&&link_owner| !is_allowed(link_owner)) else {
            return Ok(());
        };
        Err(io::Error::other(format!(
            "is reached through another user's symbolic link or include, and does not belong to that user (UID {link_owner})"
        )))
    }
}

/// Returns the absolute path with its links followed.
pub fn real_path(path: &Path) -> io::Result<PathBuf> {
    path.canonicalize()
}

/// Adds the users who decide where a link leads: its owner, and its folder's, who can swap it.
pub(super) fn add_link_owners(users: &mut Vec<Uid>, links_owner: Uid, folders_owner: Uid) {
    for owner in [links_owner, folders_owner] {
        if !users.contains(&owner) && has_fewer_rights(owner) {
            users.push(owner);
        }
    }
}

/// Whether mcpreap runs as root and `user` is not root. The owner of `/` counts as root too: in a user namespace, that
/// is the machine's root under another UID.
fn has_fewer_rights(user: Uid) -> bool {
    user != 0
        && rustix::process::geteuid().is_root()
        && !rustix::fs::stat("/").is_ok_and(|top| top.st_uid == user)
}

fn open_folder(above: impl AsFd, name: &OsStr, flags: OFlags) -> io::Result<OwnedFd> {
    Ok(rustix::fs::openat(
        above,
        name,
        flags | PASS_THROUGH | OFlags::DIRECTORY | OFlags::CLOEXEC,
        Mode::empty(),
    )?)
}
