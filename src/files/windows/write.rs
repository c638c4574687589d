//! Replaces a regular file atomically.
//!
//! The new content goes into a temporary file beside it, which has the old file's access list from the start, and then
//! takes its place. `replace_if_unchanged` is for a file that another program may save at the same moment, such as a
//! host's config.

use std::fs::{self, File, OpenOptions};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Read, Write};
use std::os::windows::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};
use std::time::{Duration, Instant};

use windows_sys::Win32::Foundation::STATUS_CONTROL_C_EXIT;
use windows_sys::Win32::Storage::FileSystem::{FILE_SHARE_DELETE, FILE_SHARE_READ};
use windows_sys::Win32::System::Console::SetConsoleCtrlHandler;
use windows_sys::core::BOOL;

use super::access_list::create_like;
use super::errors::{LOCKED, is_locked};
use super::read::RegularFile;
use super::refusal::unwritable;
use super::safe_path::{SafePath, real_path};
use super::version::Replaced;

/// How long to wait for a file that is in use. Virus scanners and indexers open every new file for a moment.
const LOCK_ALLOWANCE: Duration = Duration::from_secs(1);
const LOCK_CHECK_INTERVAL: Duration = Duration::from_millis(20);

/// The lock that is held while a temporary file of `replace_if_unchanged` exists. The Ctrl+C handler waits for it, so
/// that no such file is left behind.
static REPLACING: Mutex<()> = Mutex::new(());

/// A temporary file in the folder of the file that it is to replace. Dropping it removes the temporary name.
struct Replacement {
    path: PathBuf,
    target: PathBuf,
}

impl Replacement {
    /// Writes the temporary file. If `path` is a link, the file that it leads to is the one to be replaced.
    fn create(path: &Path, content: &[u8]) -> io::Result<Self> {
        let existing = real_path(path).ok();
        let target = existing.clone().unwrap_or_else(|| path.to_owned());
        let path = target.with_file_name(format!(".mcpreap-{:x}", RandomState::new().hash_one(())));
        let mut file = match existing {
            Some(model) => create_like(&path, &model)?,
            None => File::create_new(&path)?,
        };
        let replacement = Self { path, target };
        let written = file.write_all(content).and_then(|()| file.sync_all());
        drop(file);
        written.map(|()| replacement)
    }

    /// Renames the temporary file over the target, whatever that holds.
    fn put_in_place(&self) -> io::Result<()> {
        fs::rename(&self.path, &self.target)
    }

    /// Replaces the target with the temporary file, if the target holds `expected`.
    fn put_in_place_of(&self, expected: &[u8]) -> io::Result<Replaced> {
        // While this handle is open, nobody can write the file. A host that tries gets an error, and loses nothing. A
        // host that saves by renaming another file over it is not stopped, and may lose that save.
        let held =
            OpenOptions::new().read(true).share_mode(FILE_SHARE_READ | FILE_SHARE_DELETE).open(&self.target);
        let held = match held {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Replaced::FileHasChanged),
            held => held?,
        };
        let mut found = Vec::new();
        (&held).take(expected.len() as u64 + 1).read_to_end(&mut found)?;
        if found != expected {
            return Ok(Replaced::FileHasChanged);
        }
        if self.put_in_place().is_err() {
            // NTFS can replace a file that is open. FAT and most network drives cannot.
            drop(held);
            self.put_in_place()?;
        }
        Ok(Replaced::Yes)
    }
}

impl Drop for Replacement {
    fn drop(&mut self) {
        _ = retry_while_in_use(|| fs::remove_file(&self.path));
    }
}

/// Repeats `attempt` for a while if the file is in use. A rename over an open file fails with "access denied".
fn retry_while_in_use<T>(attempt: impl Fn() -> io::Result<T>) -> io::Result<T> {
    let deadline = Instant::now() + LOCK_ALLOWANCE;
    loop {
        let error = match attempt() {
            Err(error) if is_locked(&error) || error.kind() == io::ErrorKind::PermissionDenied => error,
            result => return result,
        };
        if Instant::now() >= deadline {
            let why =
                if is_locked(&error) { LOCKED } else { "is open in another program, or may not be replaced" };
            return Err(io::Error::other(why));
        }
        std::thread::sleep(LOCK_CHECK_INTERVAL);
    }
}

/// Makes Ctrl+C, or the closing of the console, wait until the returned guard is dropped.
///
/// The handler is never removed: Windows locks its list of handlers while one runs, so that could wait for good.
fn delay_exit() -> MutexGuard<'static, ()> {
    /// Ends the process as the default handler does. Windows calls this on a thread of its own.
    extern "system" fn exit_afterwards(_event: u32) -> BOOL {
        let _replacing = REPLACING.lock();
        std::process::exit(STATUS_CONTROL_C_EXIT)
    }
    static HANDLER: Once = Once::new();
    // SAFETY: the handler is a function with the signature that Windows calls.
    #[allow(unsafe_code)]
    HANDLER.call_once(|| _ = unsafe { SetConsoleCtrlHandler(Some(exit_afterwards), 1) });
    REPLACING.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Whether the caller may write the file. One that is only locked for now counts as writable.
pub fn may_replace(safe_path: &SafePath, file: &RegularFile) -> bool {
    let opened = OpenOptions::new().write(true).open(&safe_path.path);
    !file.metadata.permissions().readonly()
        && !opened.is_err_and(|error| error.kind() == io::ErrorKind::PermissionDenied)
}

/// Gives the file this content, if it still holds `expected`. It keeps its access list.
pub fn replace_if_unchanged(
    safe_path: &SafePath,
    expected: &[u8],
    content: &[u8],
    _limit_mib: u64,
) -> io::Result<Replaced> {
    let _delayed = delay_exit();
    let replacement = Replacement::create(&safe_path.path, content)?;
    retry_while_in_use(|| replacement.put_in_place_of(expected))
}

/// Writes `content` to `path`. A reader sees the old file or the whole new one. A device or a pipe is written to, not
/// replaced.
pub fn write_atomically(path: &Path, content: impl AsRef<[u8]>) -> anyhow::Result<()> {
    let write = || match prepare(path, content.as_ref())? {
        Some(replacement) => retry_while_in_use(|| replacement.put_in_place()),
        None => OpenOptions::new().write(true).open(path)?.write_all(content.as_ref()),
    };
    write().map_err(|error| unwritable(path, &error))
}

/// Makes the checks of `write_atomically` without changing the file, so that `run` can fail before its command starts.
pub fn check_writable(path: &Path) -> anyhow::Result<()> {
    prepare(path, b"").map(drop).map_err(|error| unwritable(path, &error))
}

/// Checks that the path may be written, and creates its replacement. Returns `None` for a device or a pipe.
fn prepare(path: &Path, content: &[u8]) -> io::Result<Option<Replacement>> {
    let path = match SafePath::to(path) {
        Ok(safe_path) => safe_path.path,
        // This is how `SafePath::to` refuses a device or a pipe.
        Err(error) if error.kind() == io::ErrorKind::Other => return Ok(None),
        Err(error) => return Err(error),
    };
    if let Ok(existing) = path.metadata() {
        if existing.is_dir() {
            return Err(io::ErrorKind::IsADirectory.into());
        }
        if existing.permissions().readonly() {
            return Err(io::Error::other("is read-only"));
        }
    }
    Replacement::create(&path, content).map(Some)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_save_since_the_reading_stays() {
        for (found, outcome, remaining) in
            [("read", Replaced::Yes, "ours"), ("read more", Replaced::FileHasChanged, "read more")]
        {
            let folder = tempfile::tempdir().unwrap();
            let path = folder.path().join("config");
            fs::write(&path, found).unwrap();
            assert_eq!(
                Replacement::create(&path, b"ours").unwrap().put_in_place_of(b"read").unwrap(),
                outcome
            );
            assert_eq!(fs::read_to_string(path).unwrap(), remaining);
            assert_eq!(folder.path().read_dir().unwrap().count(), 1);
        }
    }

    #[test]
    fn a_device_is_written_to_and_a_folder_is_not() {
        write_atomically(Path::new("NUL"), "text").unwrap();
        let folder = tempfile::tempdir().unwrap();
        assert!(check_writable(folder.path()).unwrap_err().to_string().ends_with("is a directory"));
        assert!(
            check_writable(&folder.path().join("a/b")).unwrap_err().to_string().ends_with("no such folder")
        );
    }
}
