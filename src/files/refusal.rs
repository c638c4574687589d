//! What is said about a file that was not used.

use std::io;

use nix::libc;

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
