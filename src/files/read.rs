//! Reads only regular files, and only so much.

use std::ffi::OsString;
use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use itertools::Itertools;
use rustix::fs::{FileType, OFlags, Stat};

use super::route::Route;

pub const MAX_NAMES: usize = 4096;
/// Room for the mark of a cut character, so that a huge text need not grow at its very end.
const SPARE_BYTES: usize = 64;

pub struct RegularFile {
    pub file: File,
    /// Of the file that was opened, whatever its path leads to by now.
    pub metadata: Metadata,
}

impl RegularFile {
    pub fn open(route: &Route) -> io::Result<Self> {
        // Merely opening a device or a FIFO has effects, so look first. Look again in case it was swapped.
        require_readable(route, &route.stat()?)?;
        let file = route.open(OFlags::RDONLY | OFlags::NONBLOCK)?;
        require_readable(route, &rustix::fs::fstat(&file)?)?;
        Ok(Self { metadata: file.metadata()?, file })
    }

    pub fn bytes(&self, limit_mib: u64) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.content(limit_mib)?.read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    /// As an editor on any system may have saved it.
    pub fn text(&self, limit_mib: u64) -> io::Result<String> {
        let text = decode(self.content(limit_mib)?, self.metadata.len() as usize)?;
        if text.contains('\0') {
            return Err(io::Error::other("holds NUL bytes; if it is UTF-16, it needs its byte-order mark"));
        }
        Ok(text)
    }

    fn content(&self, limit_mib: u64) -> io::Result<impl Read> {
        if self.metadata.len() > limit_mib << 20 {
            return Err(io::Error::other(format!("is larger than the limit of {limit_mib} MiB")));
        }
        // Kernel files such as /proc/kmsg claim to be empty, and lose what is read from them.
        Ok((&self.file).take(self.metadata.len()))
    }
}

fn require_readable(route: &Route, file: &Stat) -> io::Result<()> {
    let kind = match FileType::from_raw_mode(file.st_mode) {
        FileType::RegularFile => return route.require_readable(file),
        FileType::Directory => "a directory",
        FileType::Fifo => "a FIFO",
        FileType::Socket => "a socket",
        _ => "a device",
    };
    Err(io::Error::other(format!("is {kind}, not a regular file")))
}

pub fn read_text(path: &Path, limit_mib: u64) -> io::Result<String> {
    RegularFile::open(&Route::to(path)?)?.text(limit_mib)
}

/// UTF-8, unless a byte-order mark says UTF-16.
pub fn decode(bytes: impl Read, length: usize) -> io::Result<String> {
    let mut text = String::new();
    text.try_reserve_exact(length + SPARE_BYTES).map_err(|_| io::Error::other("does not fit in memory"))?;
    DecodeReaderBytesBuilder::new()
        .encoding(Some(encoding_rs::UTF_8))
        .bom_override(true)
        .build(bytes)
        .read_to_string(&mut text)?;
    Ok(text)
}

pub fn line_at(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count()
}

/// All the names in a folder, sorted.
pub fn list(folder: &Path) -> io::Result<Vec<OsString>> {
    let entries = fs::read_dir(folder)?.take(MAX_NAMES + 1);
    let mut names: Vec<OsString> = entries.map_ok(|entry| entry.file_name()).try_collect()?;
    if names.len() > MAX_NAMES {
        return Err(io::Error::other(format!("holds more than the limit of {MAX_NAMES} names")));
    }
    names.sort_unstable();
    Ok(names)
}
