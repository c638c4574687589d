//! The rotating log of the scheduled task on Windows. Task Scheduler does not keep a task's output.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;

/// The size at which the log is copied to `NAME.old.log` and starts anew.
const LIMIT_BYTES: u64 = 1 << 20;

/// A log file. It is opened for each line, so that the user can delete it at any time.
#[derive(Clone)]
pub struct Log {
    path: PathBuf,
}

impl Log {
    pub fn new(path: PathBuf) -> Self {
        Self { path }
    }

    /// Adds a line about the service itself, with the time.
    pub fn note(&self, what: &str) {
        self.add_line(format!("{:.0} the service {what}", jiff::Timestamp::now()).as_bytes());
    }

    /// Adds a line, which is given without its line end. A failure is ignored: a full disk must not stop the service.
    pub fn add_line(&self, line: &[u8]) {
        _ = self.append(&[line, b"\r\n"].concat());
    }

    fn append(&self, bytes: &[u8]) -> io::Result<()> {
        if self.path.metadata().is_ok_and(|file| file.len() >= LIMIT_BYTES) {
            // A rename would fail while a viewer has the log open.
            _ = fs::copy(&self.path, self.path.with_extension("old.log"));
            File::create(&self.path)?;
        }
        File::options().append(true).create(true).open(&self.path)?.write_all(bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_log_replaces_the_old_one() {
        let folder = tempfile::tempdir().unwrap();
        let log = Log::new(folder.path().join("watch.log"));
        for letter in *b"ab" {
            log.add_line(&vec![letter; LIMIT_BYTES as usize]);
        }
        log.add_line(b"c");
        assert_eq!(fs::read(folder.path().join("watch.log")).unwrap(), b"c\r\n");
        let old = fs::read(folder.path().join("watch.old.log")).unwrap();
        assert_eq!((old[0], old.len()), (b'b', LIMIT_BYTES as usize + 2));
    }
}
