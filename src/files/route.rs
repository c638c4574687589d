//! Walks a path one step at a time, so that root does not lend its rights to whoever made a link on the way.
//!
//! Each folder is held open, so nothing can be swapped behind the walk. Groups are not looked up:
//! a user is taken to have only what is that user's own, or everyone's.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rustix::fs::{AtFlags, CWD, FileType, Mode, OFlags, Stat};
use rustix::io::Errno;

use crate::model::Uid;

pub const MAX_LINKS: usize = 40;
/// A folder may be open to passing through, and not to listing.
#[cfg(target_os = "linux")]
const PASS_THROUGH: OFlags = OFlags::PATH;
#[cfg(not(target_os = "linux"))]
const PASS_THROUGH: OFlags = OFlags::RDONLY;

/// Where a path ends. Nothing need be there.
pub struct Route {
    pub folder: OwnedFd,
    pub name: OsString,
    /// The other users who have had a say in where it ends. Empty unless we are root.
    pub guides: Vec<Uid>,
    /// It enters a folder that a guide could not.
    is_barred: bool,
    /// `name` is a link in /proc, which only the kernel can follow.
    is_kernels_link: bool,
}

impl Route {
    pub fn to(path: &Path) -> io::Result<Self> {
        Self::named_by(None, path)
    }

    /// For a path that stands in a file of `author`'s.
    pub fn named_by(author: Option<Uid>, path: &Path) -> io::Result<Self> {
        let guides = Vec::from_iter(author.filter(|&author| is_lesser_user(author)));
        Self::from_folder(Path::new(if path.is_absolute() { "/" } else { "." }), guides, path)
    }

    pub(super) fn from_folder(start: &Path, guides: Vec<Uid>, path: &Path) -> io::Result<Self> {
        let folder = open_folder(CWD, start.as_os_str(), OFlags::empty())?;
        let mut route =
            Self { folder, name: OsString::new(), guides, is_barred: false, is_kernels_link: false };
        let (mut pending, mut links) = (steps(path), 0);
        while let Some(name) = pending.pop() {
            (route.name, route.is_kernels_link) = (name, false);
            if let Some(target) = route.link_target()? {
                links += 1;
                if links > MAX_LINKS {
                    return Err(Errno::LOOP.into());
                }
                pending.extend(steps(Path::new(&target)));
            } else if !pending.is_empty() {
                route.enter()?;
            }
        }
        Ok(route)
    }

    fn link_target(&mut self) -> io::Result<Option<OsString>> {
        let is_link = |found: &Stat| FileType::from_raw_mode(found.st_mode) == FileType::Symlink;
        let Some(link) = self.stat().ok().filter(is_link) else { return Ok(None) };
        if rustix::fs::lstat("/proc/self").is_ok_and(|own| own.st_dev == link.st_dev) {
            self.is_kernels_link = true;
            return self.require(|_| false).map(|()| None);
        }
        add_guides(&mut self.guides, link.st_uid, rustix::fs::fstat(&self.folder)?.st_uid);
        let target = rustix::fs::readlinkat(&self.folder, &self.name, Vec::new())?;
        Ok(Some(OsStr::from_bytes(target.as_bytes()).to_owned()))
    }

    fn enter(&mut self) -> io::Result<()> {
        self.folder = open_folder(&self.folder, &self.name, self.following())?;
        if !self.guides.is_empty() {
            let folder = rustix::fs::fstat(&self.folder)?;
            self.is_barred |= self.require_owned_or(Mode::XOTH, &folder).is_err();
        }
        Ok(())
    }

    fn following(&self) -> OFlags {
        if self.is_kernels_link { OFlags::empty() } else { OFlags::NOFOLLOW }
    }

    pub fn stat(&self) -> io::Result<Stat> {
        let flags = if self.is_kernels_link { AtFlags::empty() } else { AtFlags::SYMLINK_NOFOLLOW };
        Ok(rustix::fs::statat(&self.folder, &self.name, flags)?)
    }

    /// The caller must check what was opened before it reads or writes.
    pub(super) fn open(&self, access: OFlags) -> io::Result<File> {
        let flags = access | self.following() | OFlags::NOCTTY | OFlags::CLOEXEC;
        Ok(rustix::fs::openat(&self.folder, &self.name, flags, Mode::empty())?.into())
    }

    pub fn require_readable(&self, file: &Stat) -> io::Result<()> {
        self.require_owned_or(Mode::ROTH, file)
    }

    pub fn require_writable(&self, file: &Stat) -> io::Result<()> {
        self.require_owned_or(Mode::WOTH, file)
    }

    pub fn require_owned(&self, file: &Stat) -> io::Result<()> {
        self.require(|guide| guide == file.st_uid)
    }

    fn require_owned_or(&self, everyones_right: Mode, file: &Stat) -> io::Result<()> {
        let is_everyones = !self.is_barred && Mode::from_raw_mode(file.st_mode).contains(everyones_right);
        if is_everyones { Ok(()) } else { self.require_owned(file) }
    }

    fn require(&self, is_allowed: impl Fn(Uid) -> bool) -> io::Result<()> {
        let Some(guide) = self.guides.iter().find(|&&guide| !is_allowed(guide)) else { return Ok(()) };
        Err(io::Error::other(format!(
            "is reached through another user's symbolic link or include, and does not belong to that user (UID {guide})"
        )))
    }
}

/// The owner of a folder can swap any link in it.
pub(super) fn add_guides(guides: &mut Vec<Uid>, links_owner: Uid, folders_owner: Uid) {
    for owner in [links_owner, folders_owner] {
        if !guides.contains(&owner) && is_lesser_user(owner) {
            guides.push(owner);
        }
    }
}

/// In a user namespace the machine's own root has another number, and still owns `/`.
fn is_lesser_user(user: Uid) -> bool {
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

/// The last step first. An absolute path begins with the step `/`, and one that ends in `/` ends with `.`.
pub fn steps(path: &Path) -> Vec<OsString> {
    let into_folder = path.as_os_str().as_bytes().ends_with(b"/").then_some(OsStr::new("."));
    into_folder.into_iter().chain(path.iter().rev()).map(OsStr::to_owned).collect()
}
