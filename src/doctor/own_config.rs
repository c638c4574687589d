//! Checks mcpreap's own config.
//!
//! A host starts `wrap` without the user's `--config` and often without their variables, so `wrap` finds a config only
//! at the usual paths. `doctor` reports a file with rules that lies elsewhere.

use anyhow::Result;

use super::finding::{BrokenFile, ConfigFinding};
use crate::config::{BrokenConfig, ConfigSources, OwnConfig};
use crate::hosts::edit::ensure_wrap_finds;

/// Returns the config, or as the inner error the first of its files that is broken. The outer error is any other.
pub fn load(sources: &ConfigSources) -> Result<Result<OwnConfig, BrokenFile>> {
    match OwnConfig::load(sources) {
        Ok(config) => Ok(Ok(config)),
        Err(error) => {
            let BrokenConfig { path, refusal } = error.downcast()?;
            Ok(Err(BrokenFile::new(path, refusal)))
        }
    }
}

/// A finding for each file whose rules a wrapped server would not get.
pub fn unseen_by_wrap(config: &OwnConfig) -> Vec<ConfigFinding> {
    let unseen = config.files.iter().filter(|file| ensure_wrap_finds(std::slice::from_ref(file)).is_err());
    unseen.cloned().map(ConfigFinding::UnseenByWrap).collect()
}
