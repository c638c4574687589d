//! Lets `wrap` know its container again: by a label that no other has.
//!
//! An ID file would need a folder that the client can write to and we can read, and Docker's snap has a /tmp of its own.

use std::ffi::OsString;
use std::hash::{BuildHasher, RandomState};

use bstr::BString;

use crate::argv;
use crate::config::Rules;
use crate::engines::subcommand_end;
use crate::model::text::{as_path, as_word};
use crate::model::{Argv, EngineKind, marker};

pub struct Labelled {
    pub words: Vec<BString>,
    pub token: String,
}

impl Labelled {
    /// `None` unless the command is itself the client of a container, and stays attached to it.
    pub fn new(command: &[OsString]) -> Option<Self> {
        EngineKind::named(std::path::Path::new(command.first()?).file_name()?.to_str()?)?;
        let rules = Rules::built_in().ok()?;
        let mut words: Vec<BString> = command.iter().map(|word| as_word(word).to_owned()).collect();
        let token = format!("{:016x}", RandomState::new().hash_one(std::process::id()));
        let place = subcommand_end(&words)?;
        words.insert(place, marker::label_option(&token).into());
        // The first `run` may have been an option's value.
        let is_subcommand =
            argv::parse(&Argv::exact(words[..place].iter().cloned().chain(["image".into()])), &rules)
                .is_container_client();
        (is_subcommand && argv::parse(&Argv::exact(words.clone()), &rules).is_attached_client())
            .then_some(Self { words, token })
    }

    pub fn command(&self) -> Vec<OsString> {
        self.words.iter().map(|word| as_path(word).into()).collect()
    }
}
