//! Reads files that other people control, often as root: only regular files, and only so much.
//! Writes files whole or not at all.

use std::ffi::OsString;
use std::fs::{self, Metadata};
use std::io::{self, Read, Write};
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt, PermissionsExt};
use std::path::{Component, Path, PathBuf};

use itertools::Itertools;
use nix::libc;

use crate::model::text;

const MAX_LINKS: usize = 40;
pub const MAX_NAMES: usize = 4096;

/// Why a file was not used. Never holds any of its content, which may be secret.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    pub line: Option<usize>,
    pub why: String,
}

impl Refusal {
    pub fn new(why: impl Into<String>) -> Self {
        Self { line: None, why: why.into() }
    }

    pub fn describe(&self, origin: &str) -> String {
        let line = self.line.map(|line| format!(":{line}")).unwrap_or_default();
        format!("{origin}{line}: {self}")
    }
}

impl std::fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.why)
    }
}

impl std::error::Error for Refusal {}

impl From<io::Error> for Refusal {
    fn from(error: io::Error) -> Self {
        Self::new(match error.raw_os_error() {
            Some(libc::ELOOP) => "is a loop of symbolic links".to_owned(),
            Some(code) => {
                format!("cannot be read: {}", nix::errno::Errno::from_raw(code).desc().to_lowercase())
            }
            None => error.to_string(),
        })
    }
}

fn require_regular(metadata: &Metadata) -> io::Result<()> {
    let kind = match metadata.file_type() {
        kind if kind.is_file() => return Ok(()),
        kind if kind.is_dir() => "a directory",
        kind if kind.is_fifo() => "a FIFO",
        kind if kind.is_socket() => "a socket",
        _ => "a device",
    };
    Err(io::Error::other(format!("is {kind}, not a regular file")))
}

pub fn open_regular(path: &Path) -> io::Result<fs::File> {
    // Merely opening a device or a FIFO has effects, so look first. Look again in case it was swapped.
    require_regular(&fs::metadata(path)?)?;
    let file = fs::File::options().read(true).custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY).open(path)?;
    require_regular(&file.metadata()?)?;
    Ok(file)
}

/// The first `limit` bytes at most.
pub fn read_start(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let file = open_regular(path)?;
    // Kernel files such as /proc/kmsg claim to be empty, and lose what is read from them.
    let wanted = file.metadata()?.len().min(limit);
    let mut bytes = Vec::with_capacity(usize::try_from(wanted).unwrap_or(0));
    file.take(wanted).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// A whole text file, as an editor on any system may have saved it.
pub fn read_text(path: &Path, limit_mib: u64) -> io::Result<String> {
    if fs::metadata(path)?.len() > limit_mib << 20 {
        return Err(io::Error::other(format!("is larger than the limit of {limit_mib} MiB")));
    }
    let text = decode(&read_start(path, limit_mib << 20)?);
    if text.contains('\0') {
        return Err(io::Error::other("holds NUL bytes; if it is UTF-16, it needs its byte-order mark"));
    }
    Ok(text)
}

/// UTF-8, unless a byte-order mark says UTF-16.
pub fn decode(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.into_owned()
}

pub fn line_at(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count()
}

/// The file system as one process sees it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Root(pub Option<PathBuf>);

impl Root {
    /// Where we can open the process's link-free `path`.
    pub fn locate(&self, path: &Path) -> PathBuf {
        match &self.0 {
            Some(root) => root.join(path.strip_prefix("/").unwrap_or(path)),
            None => path.to_owned(),
        }
    }

    /// Follows links. An absolute link inside a container must not lead out of it.
    pub fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        if self.0.is_none() {
            return fs::canonicalize(path);
        }
        let (mut resolved, mut pending, mut links) = (PathBuf::from("/"), steps(path), 0);
        while let Some(step) = pending.pop() {
            let next = text::absolute(Some(&resolved), Path::new(&step)).unwrap_or_default();
            match fs::read_link(self.locate(&next)) {
                Ok(target) if links < MAX_LINKS && step != ".." => {
                    links += 1;
                    if target.is_absolute() {
                        resolved = "/".into();
                    }
                    pending.extend(steps(&target));
                }
                Err(error) if error.raw_os_error() == Some(libc::EINVAL) => resolved = next,
                Err(error) => return Err(error),
                Ok(_) => return Err(io::Error::from_raw_os_error(libc::ELOOP)),
            }
        }
        Ok(resolved)
    }
}

/// The last step first.
fn steps(path: &Path) -> Vec<OsString> {
    let named = path.components().filter(|step| !matches!(step, Component::RootDir | Component::CurDir));
    named.rev().map(|step| step.as_os_str().to_owned()).collect()
}

/// The sorted names in a folder, of which a huge one gives only a part.
pub fn list(folder: &Path) -> Vec<OsString> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten().take(MAX_NAMES);
    entries.map(|entry| entry.file_name()).sorted_unstable().collect()
}

/// A reader sees the old file or the whole new one. A device, a pipe or a link is written to, not replaced.
pub fn write_atomically(path: &Path, content: &str) -> anyhow::Result<()> {
    let write = || -> io::Result<()> {
        if path.symlink_metadata().is_ok_and(|existing| !existing.is_file()) {
            return fs::write(path, content);
        }
        let mut draft = draft_beside(path, 0o666)?;
        if let Ok(existing) = path.metadata() {
            draft.as_file().set_permissions(existing.permissions())?;
        }
        draft.write_all(content.as_bytes())?;
        draft.as_file().sync_all()?;
        draft.persist(path).map(drop).map_err(|error| error.error)
    };
    write().map_err(|error| unwritable(path, error.kind()))
}

/// Fails now for a file that could not be written later.
#[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "only `run` writes a file after other work"))]
pub fn check_writable(path: &Path) -> anyhow::Result<()> {
    let check = match path.symlink_metadata() {
        Ok(existing) if existing.is_dir() => Err(io::ErrorKind::IsADirectory),
        Ok(existing) if !existing.is_file() => Ok(()),
        _ => draft_beside(path, 0o666).map(drop).map_err(|error| error.kind()),
    };
    check.map_err(|kind| unwritable(path, kind))
}

/// The error's own text would name the draft, which the user never asked for.
fn unwritable(path: &Path, kind: io::ErrorKind) -> anyhow::Error {
    let why =
        if kind == io::ErrorKind::NotFound { "there is no such folder".to_owned() } else { kind.to_string() };
    anyhow::anyhow!("cannot write {}: {why}", path.display())
}

pub fn draft_beside(path: &Path, mode: u32) -> io::Result<tempfile::NamedTempFile> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    tempfile::Builder::new()
        .prefix(".mcpreap-")
        .permissions(fs::Permissions::from_mode(mode))
        .tempfile_in(folder)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_absolute_link_stays_inside_its_root() {
        let root = tempfile::tempdir().unwrap();
        fs::create_dir(root.path().join("etc")).unwrap();
        fs::write(root.path().join("etc/passwd"), "inside").unwrap();
        std::os::unix::fs::symlink("/etc/../etc/passwd", root.path().join("entry.js")).unwrap();
        std::os::unix::fs::symlink("/loop", root.path().join("loop")).unwrap();
        let root = Root(Some(root.path().to_owned()));
        assert_eq!(
            read_text(&root.locate(&root.resolve(Path::new("/entry.js")).unwrap()), 1).unwrap(),
            "inside"
        );
        assert_eq!(root.resolve(Path::new("/loop")).unwrap_err().raw_os_error(), Some(libc::ELOOP));
    }
}
