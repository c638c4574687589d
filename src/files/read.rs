//! Reads files and lists folders. Only regular files are read, and only up to a limit.
//!
//! When root follows another user's symbolic link, that user is one of the path's link owners. The file is then opened
//! only if that user could read it too.

use std::ffi::OsString;
use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use itertools::Itertools;

use super::safe_path::SafePath;

/// How many names a folder may hold and still be listed.
pub const MAX_NAMES: usize = 4096;
/// Extra capacity for decoded text. A truncated last character becomes U+FFFD, which can be longer, and should not make
/// a huge string reallocate.
const SPARE_BYTES: usize = 64;

/// An open file that is no folder, device, FIFO or socket.
pub struct RegularFile {
    pub file: File,
    /// The metadata of the file that was opened, whatever its path leads to by now.
    pub metadata: Metadata,
}

impl RegularFile {
    /// Opens the file for reading. Fails if it is no regular file, or if a link's owner could not read it.
    pub fn open(safe_path: &SafePath) -> io::Result<Self> {
        Self::new(safe_path.open_regular()?)
    }

    /// Takes a file that is known to be regular.
    pub(super) fn new(file: File) -> io::Result<Self> {
        Ok(Self { metadata: file.metadata()?, file })
    }

    /// Returns the content. Fails if the file is larger than the limit.
    pub fn bytes(&self, limit_mib: u64) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.content(limit_mib)?.read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    /// Returns the content as `decode` reads it. Fails if the file is larger than the limit, or the text has a NUL.
    pub fn text(&self, limit_mib: u64) -> io::Result<String> {
        let text = decode(self.content(limit_mib)?, self.metadata.len() as usize)?;
        if text.contains('\0') {
            return Err(io::Error::other("holds NUL bytes; if it is UTF-16, it needs its byte-order mark"));
        }
        Ok(text)
    }

    /// A reader of as many bytes as the file had when it was opened.
    fn content(&self, limit_mib: u64) -> io::Result<impl Read> {
        if self.metadata.len() > limit_mib << 20 {
            return Err(io::Error::other(format!("is larger than the limit of {limit_mib} MiB")));
        }
        // Kernel files such as /proc/kmsg claim to be empty, and lose what is read from them.
        Ok((&self.file).take(self.metadata.len()))
    }
}

/// Opens a regular file by a `SafePath`, and returns its text.
pub fn read_text(path: &Path, limit_mib: u64) -> io::Result<String> {
    RegularFile::open(&SafePath::to(path)?)?.text(limit_mib)
}

/// Decodes all of `bytes` as UTF-8, unless a byte-order mark says UTF-16. Invalid bytes become U+FFFD. `length` is the
/// expected number of bytes, and only sizes the buffer.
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

/// The number, from 1, of the line that holds the byte at `offset`.
pub fn line_at(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count()
}

/// Returns all the names in a folder, sorted. Fails if there are more than `MAX_NAMES`.
pub fn list(folder: &Path) -> io::Result<Vec<OsString>> {
    let entries = fs::read_dir(folder)?.take(MAX_NAMES + 1);
    let mut names: Vec<OsString> = entries.map_ok(|entry| entry.file_name()).try_collect()?;
    if names.len() > MAX_NAMES {
        return Err(io::Error::other(format!("holds more than the limit of {MAX_NAMES} names")));
    }
    names.sort_unstable();
    Ok(names)
}
