//! Lets `wrap` find its container again, by a label that no other container has.
//!
//! `--cidfile` is not used. It needs a folder that the container client can write to and mcpreap can read, and Docker's
//! snap package has a private /tmp.

use std::ffi::OsString;
use std::hash::{BuildHasher, RandomState};

use bstr::BString;

use crate::argv;
use crate::config::Rules;
use crate::engines::index_after_run;
use crate::model::text::{as_path, as_word};
use crate::model::{Argv, EngineKind, marker};

/// A `docker run` or `podman run` command, with the label added.
pub struct LabelledClient {
    pub words: Vec<BString>,
    /// The random value of the label `marker::LABEL`.
    pub label_value: String,
}

impl LabelledClient {
    /// Adds the label to a command. Returns `None` unless the command is itself a container client that stays
    /// attached to its container.
    pub fn new(command: &[OsString]) -> Option<Self> {
        // mcpreap queries no engine on Windows, so nothing would look for the label.
        if cfg!(windows) {
            return None;
        }
        let program = std::path::Path::new(command.first()?).file_name()?.to_str()?;
        // Checked first, so that a plain server does not pay for loading the rules.
        EngineKind::named(program)?;
        let rules = Rules::built_in().ok()?;
        let mut words: Vec<BString> = command.iter().map(|word| as_word(word).to_owned()).collect();
        let after_run = index_after_run(&words)?;
        // The first `run` may be an option's value, as in `docker --context run ...`. It is the subcommand only if the
        // words up to it, followed by a dummy image, parse as a container client.
        let up_to_run = words[..after_run].iter().cloned().chain(["image".into()]);
        if !argv::parse(&Argv::exact(up_to_run), &rules).is_container_client() {
            return None;
        }
        let label_value = format!("{:016x}", RandomState::new().hash_one(std::process::id()));
        words.insert(after_run, marker::label_option(&label_value).into());
        if !argv::parse(&Argv::exact(words.clone()), &rules).is_attached_client() {
            return None;
        }
        Some(Self { words, label_value })
    }

    /// Returns the command to run in place of the one that was given.
    pub fn command(&self) -> Vec<OsString> {
        self.words.iter().map(|word| as_path(word).into()).collect()
    }
}
