//! Holds a rewritten document to what was meant: the chosen entries have their new words, and nothing else differs.

use serde_json::Value;

use super::change::EntryChange;
use super::outline::{Outline, Structure};
use crate::files::Refusal;
use crate::hosts::entry;
use crate::hosts::site::{KeyPath, Site, below, value_at};

pub const CHANGES_MORE: &str = "cannot be edited without changing more than the selected entries";

pub fn has_words(document: &Value, site: &Site, words: &[String]) -> bool {
    value_at(document, &site.entry).and_then(entry::words_of).is_some_and(|found| found == words)
}

/// `outline` is that of whichever text has `wrap` in it, and `entries` are all of the file's.
pub fn check(
    old: &Value,
    new: &Value,
    outline: &Outline,
    changes: &[EntryChange],
    entries: &[&Site],
) -> Result<(), Refusal> {
    if !changes.iter().all(|change| has_words(new, &change.site, &change.after)) {
        return Err(Refusal::new(CHANGES_MORE));
    }
    let words: Vec<KeyPath> = changes.iter().flat_map(|change| word_places(&change.site)).collect();
    let is_in_template = |address: &KeyPath| {
        !entries.iter().any(|site| address.starts_with(&site.entry))
            && outline.is_written_at(address)
            && address.first().is_some_and(|key| is_template(outline, key, changes))
    };
    let mut differing = differences(Some(old), Some(new), &[]).into_iter();
    match differing.find(|address| !words.contains(address) && !is_in_template(address)) {
        Some(other) => Err(Refusal::new(format!("{CHANGES_MORE}: '{}' would change too", other.join(".")))),
        None => Ok(()),
    }
}

/// The addresses of an entry's command and of the `args` beside it.
fn word_places(site: &Site) -> [KeyPath; 2] {
    let fields = site.command.split_last().map_or(&[][..], |(_, fields)| fields);
    [site.command.clone(), below(fields, "args")]
}

/// Whether the chosen entries take all of this top-level value, by a YAML alias or merge.
fn is_template(top: &Outline, key: &str, changes: &[EntryChange]) -> bool {
    let Some((_, pair)) = top.pair(key) else { return false };
    let template: &Outline = &pair.value;
    let mut takers = changes.iter().flat_map(|change| nodes_to_words(top, &change.site));
    let Structure::Map(fields) = &template.shape else {
        return takers.any(|node| std::ptr::eq(node.resolved(), template));
    };
    let takers: Vec<&Outline> = takers.collect();
    fields.iter().all(|field| {
        takers.iter().filter_map(|node| node.pair(&field.key)).any(|(map, _)| std::ptr::eq(map, template))
    })
}

/// The entry, its command and `args`, and the maps between them.
fn nodes_to_words<'a>(top: &'a Outline, site: &Site) -> Vec<&'a Outline> {
    let maps = (site.entry.len()..site.command.len()).map(|depth| site.command[..depth].to_vec());
    maps.chain(word_places(site)).filter_map(|address| top.at(&address)).collect()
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
