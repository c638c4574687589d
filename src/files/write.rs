//! Replaces a regular file atomically.
//!
//! The new content goes into a temporary file beside it, which then takes its place. `replace_if_unchanged` is for a
//! file that another program may save at the same moment, such as a host's config: that program's save is kept.

use std::ffi::OsStr;
use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use nix::sys::signal::{SigSet, SigmaskHow};
use rustix::fs::{Access, AtFlags, FileType, Mode, OFlags};
use rustix::io::Errno;

use super::read::RegularFile;
use super::refusal::unwritable;
use super::safe_path::SafePath;
use super::version::Replaced;

/// The most exchanges that `put_back` tries while another program keeps saving. A plain rename follows them.
const MAX_PUT_BACKS: usize = 16;

/// A temporary file in the folder of the file that it is to replace. Dropping it removes the temporary name.
struct Replacement<'a> {
    file: File,
    safe_path: &'a SafePath,
    /// The temporary name.
    name: String,
    /// Holds signals back. A signal that ended the process now would leave the file behind.
    _blocked: BlockedSignals,
}

impl<'a> Replacement<'a> {
    /// Creates the empty temporary file.
    fn create(safe_path: &'a SafePath, mode: Mode) -> io::Result<Self> {
        let name = format!(".mcpreap-{:x}", RandomState::new().hash_one(()));
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        let blocked = BlockedSignals::all()?;
        let file = rustix::fs::openat(&safe_path.folder, &name, flags, mode)?.into();
        Ok(Self { file, safe_path, name, _blocked: blocked })
    }

    /// Renames the temporary file over the target, whatever that holds.
    fn put_in_place(self) -> io::Result<()> {
        Ok(rustix::fs::renameat(
            &self.safe_path.folder,
            &self.name,
            &self.safe_path.folder,
            &self.safe_path.name,
        )?)
    }

    /// Replaces the target with the temporary file, if the target holds `expected`.
    fn replace_if_unchanged(self, expected: &[u8], limit_mib: u64) -> io::Result<Replaced> {
        let ours = self.content(self.name.as_ref(), limit_mib);
        if self.content(&self.safe_path.name, limit_mib).as_deref() != Some(expected) {
            return Ok(Replaced::FileHasChanged);
        }
        self.exchange_and_check(ours, expected, limit_mib)
    }

    /// Swaps the two files, and swaps them back unless the target held `expected`. `ours` is the new content.
    ///
    /// Another program may save the target just after it was compared. A rename would destroy that save. An exchange
    /// leaves it under the temporary name, where it can be noticed and restored.
    fn exchange_and_check(
        self,
        ours: Option<Vec<u8>>,
        expected: &[u8],
        limit_mib: u64,
    ) -> io::Result<Replaced> {
        match self.exchange() {
            Ok(()) => {}
            Err(Errno::NOENT) => return Ok(Replaced::FileHasChanged),
            // NFS and others cannot exchange. Any other cause fails the rename too.
            Err(_) => return self.put_in_place().map(|()| Replaced::Yes),
        }
        let displaced = self.content(self.name.as_ref(), limit_mib);
        if displaced.as_deref() == Some(expected) {
            return Ok(Replaced::Yes);
        }
        self.put_back(ours, displaced, limit_mib).map(|()| Replaced::FileHasChanged)
    }

    /// Restores another program's save, which an exchange has displaced. `put_in` is the content that the exchange put
    /// at the target, and `newest` is the save, which now has the temporary name.
    ///
    /// If exchanging back displaces anything but `put_in`, the target was saved yet again. That save is restored next.
    fn put_back(
        self,
        mut put_in: Option<Vec<u8>>,
        mut newest: Option<Vec<u8>>,
        limit_mib: u64,
    ) -> io::Result<()> {
        for _ in 0..MAX_PUT_BACKS {
            if self.exchange().is_err() {
                break;
            }
            let displaced = self.content(self.name.as_ref(), limit_mib);
            if displaced == put_in {
                return Ok(());
            }
            (put_in, newest) = (newest, displaced);
        }
        self.put_in_place()
    }

    /// Swaps the temporary file and the target in one step.
    #[cfg(any(target_os = "linux", target_os = "macos"))]
    fn exchange(&self) -> Result<(), Errno> {
        let folder = &self.safe_path.folder;
        let flags = rustix::fs::RenameFlags::EXCHANGE;
        rustix::fs::renameat_with(folder, &self.name, folder, &self.safe_path.name, flags)
    }

    #[cfg(not(any(target_os = "linux", target_os = "macos")))]
    fn exchange(&self) -> Result<(), Errno> {
        Err(Errno::NOSYS)
    }

    /// The bytes of a file in the same folder. `None` if it is no regular file that can be read.
    fn content(&self, name: &OsStr, limit_mib: u64) -> Option<Vec<u8>> {
        let stat = rustix::fs::statat(&self.safe_path.folder, name, AtFlags::SYMLINK_NOFOLLOW).ok()?;
        if FileType::from_raw_mode(stat.st_mode) != FileType::RegularFile {
            return None;
        }
        let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let file = File::from(rustix::fs::openat(&self.safe_path.folder, name, flags, Mode::empty()).ok()?);
        RegularFile::new(file).ok()?.bytes(limit_mib).ok()
    }
}

impl Drop for Replacement<'_> {
    fn drop(&mut self) {
        _ = rustix::fs::unlinkat(&self.safe_path.folder, &self.name, AtFlags::empty());
    }
}

/// A guard that blocks this thread's signals until it is dropped.
struct BlockedSignals {
    previous: SigSet,
}

impl BlockedSignals {
    fn all() -> io::Result<Self> {
        Ok(Self { previous: SigSet::all().thread_swap_mask(SigmaskHow::SIG_BLOCK)? })
    }
}

impl Drop for BlockedSignals {
    fn drop(&mut self) {
        _ = self.previous.thread_set_mask();
    }
}

/// Whether the caller may write the file, and its folder.
pub fn may_replace(safe_path: &SafePath, file: &RegularFile) -> bool {
    let may_write = |name: &Path| {
        rustix::fs::accessat(&safe_path.folder, name, Access::WRITE_OK, AtFlags::empty()).is_ok()
    };
    !file.metadata.permissions().readonly() && may_write(safe_path.name.as_ref()) && may_write(".".as_ref())
}

/// Gives the file this content, if it still holds `expected`. It keeps its owner and mode.
pub fn replace_if_unchanged(
    safe_path: &SafePath,
    expected: &[u8],
    content: &[u8],
    limit_mib: u64,
) -> io::Result<Replaced> {
    let original = RegularFile::open(safe_path)?.metadata;
    // The new file starts out private, since the content may hold secrets.
    let mut replacement = Replacement::create(safe_path, Mode::RUSR | Mode::WUSR)?;
    replacement.file.write_all(content)?;
    std::os::unix::fs::fchown(&replacement.file, Some(original.uid()), Some(original.gid()))?;
    replacement.file.set_permissions(original.permissions())?;
    replacement.file.sync_all()?;
    replacement.replace_if_unchanged(expected, limit_mib)
}

/// Writes `content` to `path`. A reader sees the old file or the whole new one. The exceptions are a device, a pipe and
/// a link to an existing file, which are written in place.
pub fn write_atomically(path: &Path, content: impl AsRef<[u8]>) -> anyhow::Result<()> {
    let content = content.as_ref();
    let write = || {
        let safe_path = SafePath::to(path)?;
        let Some(mut replacement) = prepare(path, &safe_path)? else {
            return write_in_place(&safe_path, content);
        };
        replacement.file.write_all(content)?;
        replacement.file.sync_all()?;
        replacement.put_in_place()
    };
    write().map_err(|error| unwritable(path, &error))
}

/// Makes the checks of `write_atomically` without changing the file, so that `run` can fail before its command starts.
#[cfg(native_backend)]
pub fn check_writable(path: &Path) -> anyhow::Result<()> {
    SafePath::to(path)
        .and_then(|safe_path| prepare(path, &safe_path).map(drop))
        .map_err(|error| unwritable(path, &error))
}

/// Checks that the path may be written, and creates its replacement. Returns `None` for a file that is written in
/// place.
fn prepare<'a>(path: &Path, safe_path: &'a SafePath) -> io::Result<Option<Replacement<'a>>> {
    let existing = safe_path.stat().ok();
    if let Some(existing) = &existing {
        let kind = FileType::from_raw_mode(existing.st_mode);
        if kind == FileType::Directory {
            return Err(io::ErrorKind::IsADirectory.into());
        }
        if kind != FileType::RegularFile || path.is_symlink() {
            return safe_path.require_writable(existing).map(|()| None);
        }
    }
    // If another user's link has led root here, the folder must be that user's.
    safe_path.require_owned(&rustix::fs::fstat(&safe_path.folder)?)?;
    let Some(existing) = existing else {
        return Replacement::create(safe_path, Mode::from_raw_mode(0o666)).map(Some);
    };
    // The new file starts out private, since a later chmod would not revoke a descriptor that someone has opened.
    let replacement = Replacement::create(safe_path, Mode::RUSR | Mode::WUSR)?;
    // The new file is ours, so another user's set-user-ID bit must not pass to it.
    rustix::fs::fchmod(&replacement.file, Mode::from_raw_mode(existing.st_mode & 0o777))?;
    Ok(Some(replacement))
}

/// Overwrites a device, a pipe or the target of a link.
fn write_in_place(safe_path: &SafePath, content: &[u8]) -> io::Result<()> {
    let mut file = safe_path.open(OFlags::WRONLY)?;
    let opened = rustix::fs::fstat(&file)?;
    safe_path.require_writable(&opened)?;
    // `/dev/stdout` may lead to a log that already holds output. The inherited descriptor writes after that.
    for stream in [rustix::stdio::stdout(), rustix::stdio::stderr()] {
        if rustix::fs::fstat(stream)
            .is_ok_and(|own| (own.st_dev, own.st_ino) == (opened.st_dev, opened.st_ino))
        {
            return File::from(stream.try_clone_to_owned()?).write_all(content);
        }
    }
    if file.metadata()?.is_file() {
        file.set_len(0)?;
    }
    file.write_all(content)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Plays `replace` on a file that holds `found`. Returns what the folder's only file holds afterwards.
    fn after(found: &str, replace: impl FnOnce(Replacement<'_>, &Path)) -> String {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("config");
        std::fs::write(&path, found).unwrap();
        let safe_path = SafePath::to(&path).unwrap();
        let mut replacement = Replacement::create(&safe_path, Mode::RUSR | Mode::WUSR).unwrap();
        replacement.file.write_all(b"ours").unwrap();
        replace(replacement, &path);
        assert_eq!(folder.path().read_dir().unwrap().count(), 1);
        std::fs::read_to_string(path).unwrap()
    }

    #[test]
    #[cfg(native_backend)]
    fn a_save_after_the_comparison_is_put_back() {
        for (found, outcome, remaining) in
            [("read", Replaced::Yes, "ours"), ("saved", Replaced::FileHasChanged, "saved")]
        {
            let exchange = |replacement: Replacement<'_>, _: &Path| {
                assert_eq!(
                    replacement.exchange_and_check(Some(b"ours".into()), b"read", 1).unwrap(),
                    outcome
                );
            };
            assert_eq!(after(found, exchange), remaining);
        }
    }

    #[test]
    #[cfg(native_backend)]
    fn a_second_save_before_the_first_is_put_back_is_the_one_that_stays() {
        let remaining = after("first", |replacement, path| {
            replacement.exchange().unwrap();
            std::fs::write(path, "second").unwrap();
            replacement.put_back(Some(b"ours".into()), Some(b"first".into()), 1).unwrap();
        });
        assert_eq!(remaining, "second");
    }

    #[test]
    fn ctrl_c_waits_while_the_new_file_exists() {
        let is_blocked = || SigSet::thread_get_mask().unwrap().contains(nix::sys::signal::SIGINT);
        assert_eq!(after("read", |_replacement, _| assert!(is_blocked())), "read");
        assert!(!is_blocked());
    }
}
