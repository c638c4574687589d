//! The error for a file that could not be used.

use std::io;
use std::path::Path;

use super::errors::why_unreadable;

/// Why a file was not used. Never holds any of its content, which may be secret.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    /// The line with the fault, counted from 1.
    pub line: Option<usize>,
    /// A clause that can follow the file's name, such as "is not valid JSON".
    pub why: String,
}

impl Refusal {
    pub fn new(why: impl Into<String>) -> Self {
        Self { line: None, why: why.into() }
    }

    /// The message `ORIGIN:LINE: WHY`.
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
            Some(code) => why_unreadable(code),
            None => error.to_string(),
        })
    }
}

/// The error for a file that could not be written.
pub(super) fn unwritable(path: &Path, error: &io::Error) -> anyhow::Error {
    let why = match error.kind() {
        io::ErrorKind::NotFound => "there is no such folder".to_owned(),
        // mcpreap's own errors have this kind. They are clauses about the file, such as "is read-only".
        io::ErrorKind::Other => format!("it {error}"),
        kind => kind.to_string(),
    };
    anyhow::anyhow!("cannot write {}: {why}", path.display())
}
