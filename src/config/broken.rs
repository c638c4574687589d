//! The error for a config of mcpreap's that cannot be used.

use std::path::PathBuf;

use crate::files::Refusal;
use crate::model::text::readable_path;

#[derive(Debug)]
pub struct BrokenConfig {
    pub path: PathBuf,
    /// What is wrong with the file, and on which line.
    pub refusal: Refusal,
}

impl std::fmt::Display for BrokenConfig {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.refusal.describe(&readable_path(&self.path)))
    }
}

impl std::error::Error for BrokenConfig {}
