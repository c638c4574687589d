//! Checks a rewritten document: the chosen entries must have their new words, and nothing else may differ.
//!
//! An entry's words are its command and arguments. `setup` does not write a text that fails the check. A template is a
//! top-level YAML value that entries take their words from, by an alias (`*name`) or a merge (`<<`).

use serde_json::Value;

use super::change::EntryChange;
use super::span_tree::{SpanTree, Structure};
use crate::hosts::entry;
use crate::hosts::location::{EntryLocation, KeyPath, below, value_at};

pub const CHANGES_MORE: &str = "cannot be edited without changing more than the selected entries";

/// Whether the entry at `location` has exactly these words.
pub fn has_words(document: &Value, location: &EntryLocation, words: &[String]) -> bool {
    value_at(document, &location.entry).and_then(entry::words_of).is_some_and(|found| found == words)
}

/// Fails with a reason if `new` differs from `old` by anything but the changes.
///
/// A YAML template from which the changed entries take their words may change with them. `span_tree` is that of
/// whichever text has `wrap` in it, and `entries` are all of the file's.
pub fn check(
    old: &Value,
    new: &Value,
    span_tree: &SpanTree,
    changes: &[&EntryChange],
    entries: &[&EntryLocation],
) -> Result<(), String> {
    if !changes.iter().all(|change| has_words(new, &change.location, &change.after)) {
        return Err(CHANGES_MORE.to_owned());
    }
    let words: Vec<KeyPath> = changes.iter().flat_map(|change| word_places(&change.location)).collect();
    let is_in_template = |key_path: &KeyPath| {
        !entries.iter().any(|location| key_path.starts_with(&location.entry))
            && span_tree.is_written_at(key_path)
            && key_path.first().is_some_and(|key| is_template(span_tree, key, changes))
    };
    let mut differing = differences(Some(old), Some(new), &[]).into_iter();
    match differing.find(|key_path| !words.contains(key_path) && !is_in_template(key_path)) {
        Some(other) => Err(format!("{CHANGES_MORE}: '{}' would change too", other.join("."))),
        None => Ok(()),
    }
}

/// The key paths of an entry's command and of the `args` beside it.
pub fn word_places(location: &EntryLocation) -> [KeyPath; 2] {
    let fields = location.command.split_last().map_or(&[][..], |(_, fields)| fields);
    [location.command.clone(), below(fields, "args")]
}

/// Whether the value of the top-level `key` is a template: the changed entries use all of it, by a YAML alias or merge.
fn is_template(top: &SpanTree, key: &str, changes: &[&EntryChange]) -> bool {
    let Some((_, pair)) = top.pair(key) else { return false };
    let template: &SpanTree = &pair.value;
    let mut users = changes.iter().flat_map(|change| nodes_to_words(top, &change.location));
    let Structure::Map(fields) = &template.structure else {
        return users.any(|node| std::ptr::eq(node.resolved(), template));
    };
    let users: Vec<&SpanTree> = users.collect();
    fields.iter().all(|field| {
        users.iter().filter_map(|node| node.pair(&field.key)).any(|(map, _)| std::ptr::eq(map, template))
    })
}

/// The entry, its command and `args`, and the maps between them.
fn nodes_to_words<'a>(top: &'a SpanTree, location: &EntryLocation) -> Vec<&'a SpanTree> {
    let maps = (location.entry.len()..location.command.len()).map(|depth| location.command[..depth].to_vec());
    maps.chain(word_places(location)).filter_map(|key_path| top.at(&key_path)).collect()
}

/// The key paths of the innermost values that differ. A list of words, or one whose length has changed, differs as a
/// whole.
fn differences(old: Option<&Value>, new: Option<&Value>, key_path: &[String]) -> Vec<KeyPath> {
    if old == new {
        return Vec::new();
    }
    match (old, new) {
        (Some(Value::Object(old)), Some(Value::Object(new))) => {
            let keys = old.keys().chain(new.keys().filter(|key| !old.contains_key(*key)));
            keys.flat_map(|key| differences(old.get(key), new.get(key), &below(key_path, key))).collect()
        }
        (Some(Value::Array(old)), Some(Value::Array(new))) if old.len() == new.len() && !is_words(old) => {
            let of_item = |index| differences(old.get(index), new.get(index), &below(key_path, index));
            (0..old.len()).flat_map(of_item).collect()
        }
        _ => vec![key_path.to_vec()],
    }
}

/// Whether the list could be a command's arguments, which means that it holds no map.
fn is_words(items: &[Value]) -> bool {
    !items.iter().any(Value::is_object)
}
