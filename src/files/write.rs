//! Writes files whole or not at all.

use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};
use std::path::Path;

use rustix::fs::{AtFlags, FileType, Mode, OFlags};

use super::route::Route;

/// A new file beside the end of a route. It is removed unless it is put in place.
pub struct Replacement<'a> {
    pub file: File,
    route: &'a Route,
    name: String,
}

impl<'a> Replacement<'a> {
    pub fn create(route: &'a Route, mode: Mode) -> io::Result<Self> {
        let name = format!(".mcpreap-{:x}", RandomState::new().hash_one(()));
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        Ok(Self { file: rustix::fs::openat(&route.folder, &name, flags, mode)?.into(), route, name })
    }

    pub fn put_in_place(self) -> io::Result<()> {
        Ok(rustix::fs::renameat(&self.route.folder, &self.name, &self.route.folder, &self.route.name)?)
    }
}

impl Drop for Replacement<'_> {
    fn drop(&mut self) {
        _ = rustix::fs::unlinkat(&self.route.folder, &self.name, AtFlags::empty());
    }
}

/// A reader sees the old file or the whole new one. A device, a pipe or a link is written to, not replaced.
pub fn write_atomically(path: &Path, content: &str) -> anyhow::Result<()> {
    let write = || {
        let route = Route::to(path)?;
        let Some(mut replacement) = prepare(path, &route)? else { return write_in_place(&route, content) };
        replacement.file.write_all(content.as_bytes())?;
        replacement.file.sync_all()?;
        replacement.put_in_place()
    };
    write().map_err(|error| unwritable(path, &error))
}

/// Fails now for a file that could not be written later.
#[cfg(native_backend)]
pub fn check_writable(path: &Path) -> anyhow::Result<()> {
    Route::to(path)
        .and_then(|route| prepare(path, &route).map(drop))
        .map_err(|error| unwritable(path, &error))
}

/// `None` for what is written in place.
fn prepare<'a>(path: &Path, route: &'a Route) -> io::Result<Option<Replacement<'a>>> {
    let existing = route.stat().ok();
    if let Some(existing) = &existing {
        let kind = FileType::from_raw_mode(existing.st_mode);
        if kind == FileType::Directory {
            return Err(io::ErrorKind::IsADirectory.into());
        }
        if kind != FileType::RegularFile || path.is_symlink() {
            return route.require_writable(existing).map(|()| None);
        }
    }
    route.require_owned(&rustix::fs::fstat(&route.folder)?)?;
    let replacement = Replacement::create(route, Mode::from_raw_mode(0o666))?;
    if let Some(existing) = existing {
        // The new file is ours, so another user's set-user-ID bit must not pass to it.
        rustix::fs::fchmod(&replacement.file, Mode::from_raw_mode(existing.st_mode & 0o777))?;
    }
    Ok(Some(replacement))
}

fn write_in_place(route: &Route, content: &str) -> io::Result<()> {
    let mut file = route.open(OFlags::WRONLY)?;
    route.require_writable(&rustix::fs::fstat(&file)?)?;
    if file.metadata()?.is_file() {
        file.set_len(0)?;
    }
    file.write_all(content.as_bytes())
}

fn unwritable(path: &Path, error: &io::Error) -> anyhow::Error {
    let why = match error.kind() {
        io::ErrorKind::NotFound => "there is no such folder".to_owned(),
        io::ErrorKind::Other => format!("it {error}"),
        kind => kind.to_string(),
    };
    anyhow::anyhow!("cannot write {}: {why}", path.display())
}
