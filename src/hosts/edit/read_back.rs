//! Holds a rewritten document to what was meant: the chosen entries have their new words, and nothing else differs.

use serde_json::Value;

use super::change::EntryChange;
use super::outline::Outline;
use crate::hosts::entry;
use crate::hosts::site::{KeyPath, Site, below, value_at};
use crate::model::text::has;

const WORD_KEYS: &[&str] = &["command", "cmd", "path", "args"];

pub fn has_words(document: &Value, site: &Site, words: &[String]) -> bool {
    value_at(document, &site.entry).and_then(entry::words_of).is_some_and(|found| found == words)
}

/// `outline` is that of whichever text has `wrap` in it, and `entries` are all of the file's.
pub fn is_as_meant(
    old: &Value,
    new: &Value,
    outline: &Outline,
    changes: &[EntryChange],
    entries: &[&Site],
) -> bool {
    let is_meant = |address: &KeyPath| {
        let holds_words = address.last().is_some_and(|key| has(WORD_KEYS, key));
        if let Some(change) = changes.iter().find(|change| address.starts_with(&change.site.entry)) {
            return holds_words || *address == change.site.command;
        }
        // A YAML anchor outside of any entry may be where a chosen entry has its words from.
        (holds_words || value_at(old, address).is_some_and(Value::is_array))
            && outline.is_written_at(address)
            && !entries.iter().any(|site| address.starts_with(&site.entry))
    };
    changes.iter().all(|change| has_words(new, &change.site, &change.after))
        && differences(Some(old), Some(new), &[]).iter().all(is_meant)
}

/// The innermost places that differ. A list whose length has changed differs as a whole.
fn differences(old: Option<&Value>, new: Option<&Value>, address: &[String]) -> Vec<KeyPath> {
    match (old, new) {
        _ if old == new => Vec::new(),
        (Some(Value::Object(old)), Some(Value::Object(new))) => {
            let keys = old.keys().chain(new.keys().filter(|key| !old.contains_key(*key)));
            keys.flat_map(|key| differences(old.get(key), new.get(key), &below(address, key))).collect()
        }
        (Some(Value::Array(old)), Some(Value::Array(new))) if old.len() == new.len() && !is_words(old) => (0
            ..old.len())
            .flat_map(|index| differences(old.get(index), new.get(index), &below(address, index)))
            .collect(),
        _ => vec![address.to_vec()],
    }
}

fn is_words(items: &[Value]) -> bool {
    !items.iter().any(Value::is_object)
}
