//! Loads one of a host's configs: opens it, checks who wrote it, parses it and collects its entries.

use std::sync::Arc;

use super::collect::{Parsed, collect};
use super::document::{self, Syntax};
use super::entry::Entry;
use super::inline;
use super::keys::all_keys;
use super::origin::{Content, Origin};
use super::store::{ConfigFile, Store};
use crate::config::Rules;
use crate::files::{self, MAX_NAMES, Refusal};

/// One config, with the servers that it and the files that it includes declare.
#[derive(Debug)]
pub struct HostConfig {
    pub origin: Arc<Origin>,
    pub entries: Vec<Arc<Entry>>,
    /// The label of each file that could not be read, and why: the config itself, or one that it includes.
    pub refusals: Vec<(String, Refusal)>,
    /// Whether the config is empty, as a file is for a moment while it is being saved.
    pub is_blank: bool,
}

impl HostConfig {
    /// Loads the config at `origin`.
    ///
    /// Returns `None` for a file that was found for one user and that `Origin::audience` does not trust, because
    /// another user owns it. Such a file says nothing about the first user's processes.
    pub fn load(origin: Arc<Origin>, store: &Store, rules: &Rules) -> Option<Self> {
        let keys = all_keys(rules);
        let mut author = None;
        let mut is_empty_file = false;
        let document = match &origin.content {
            Content::Pending => return None,
            Content::File(path) => {
                let file = ConfigFile::open(path, None);
                author = file.author;
                // Windows's file metadata has no owner. It is looked up only where another user could create the file.
                if origin.is_in_shared_folder() {
                    author = files::owning_person(path).or(author);
                }
                is_empty_file = file.is_empty();
                // Another user's file is not even parsed.
                origin.audience(author)?;
                file.document(store, &keys)
            }
            Content::TooMany(_) => {
                Err(Refusal::new(format!("matches more than the limit of {MAX_NAMES} paths")))
            }
            Content::Denied(_) => {
                Err(Refusal::new("may hold hosts' configs, and the system denies access to it"))
            }
            Content::Unanswered(_) => Err(Refusal::new("did not answer in time")),
            Content::Json(text) => document::parse(text, Syntax::Json, &keys).map(Arc::new),
            Content::Toml(overrides) => inline::toml_overrides(overrides).map(Arc::new),
            Content::CommandLine(line) => inline::command_line(line).map(Arc::new),
        };
        let document = match document {
            Ok(document) => document,
            Err(refusal) => return Some(Self::refused(origin, refusal)),
        };
        let is_blank = is_empty_file || document.is_null();
        let audience = origin.audience(author)?;
        let found =
            collect(Parsed { origin: &origin, document: &document, author, audience }, &keys, store, rules);
        Some(Self { origin, entries: found.entries, refusals: found.refusals, is_blank })
    }

    /// Returns a config that could not be read at all.
    pub fn refused(origin: Arc<Origin>, refusal: Refusal) -> Self {
        Self { refusals: vec![(origin.label.clone(), refusal)], origin, entries: Vec::new(), is_blank: false }
    }

    /// A message for each of the `refusals`.
    pub fn problems(&self) -> impl Iterator<Item = String> {
        self.refusals.iter().map(|(file, refusal)| refusal.describe(file))
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;
    use proptest::prelude::*;

    use super::*;

    const FRAGMENTS: &str = "{|}|[|]|:|,|=|\n|  |- |\"|mcpServers|\"mcpServers\"|mcp_servers|command|\"command\"|args|\
        \"$include\"|&a |*a|null|1e999|${|mcp add x --command |---\n|planted";

    proptest! {
        #![proptest_config(crate::tests::properties::seeded(400))]

        #[test]
        fn any_bytes_are_read_or_refused_without_being_quoted(
            name in prop::sample::select(&["a.json", "a.toml", "a.yaml", "a.md", "crushrc", "a"][..]),
            fragments in prop::collection::vec(prop::sample::select(FRAGMENTS.split('|').collect_vec()), 0..30),
            junk in prop::collection::vec(any::<u8>(), 0..8),
        ) {
            let folder = tempfile::tempdir().unwrap();
            let path = folder.path().join(name);
            std::fs::write(&path, [fragments.concat().as_bytes(), &junk].concat()).unwrap();
            let origin = Origin { content: Content::File(path), ..Origin::default() };
            let config = HostConfig::load(Arc::new(origin), &Store::default(), crate::config::for_tests()).unwrap();
            prop_assert!(config.refusals.iter().all(|(_, refusal)| !refusal.why.contains("planted")));
        }
    }
}
