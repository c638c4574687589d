//! An index by name and by place (a path), so that a process is compared with only a few of the entries.
//!
//! The name alone is not enough: a thousand checkouts of one project declare the same name, and differ only in place.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use itertools::Itertools;

use crate::model::paths;

/// A list of items, each filed under some names and some places.
#[derive(Debug)]
pub struct PlaceIndex<T> {
    pub items: Vec<T>,
    by_name: HashMap<OsString, Namesakes>,
}

/// The indices of the items that share one name.
#[derive(Debug, Default)]
struct Namesakes {
    /// The items that have no place.
    anywhere: Vec<usize>,
    by_place: HashMap<PathBuf, Vec<usize>>,
}

impl<T> Default for PlaceIndex<T> {
    fn default() -> Self {
        Self { items: Vec::new(), by_name: HashMap::new() }
    }
}

impl<T> PlaceIndex<T> {
    /// Files an item under each name and place. An item with no places is found from anywhere.
    pub fn add(&mut self, item: T, names: Vec<OsString>, places: &[PathBuf]) {
        let number = self.items.len();
        self.items.push(item);
        for name in names {
            let namesakes = self.by_name.entry(name).or_default();
            if places.is_empty() {
                namesakes.anywhere.push(number);
            }
            for place in places {
                namesakes.by_place.entry(paths::key(place).into()).or_default().push(number);
            }
        }
    }

    /// The items with this name, whatever their places, in no order.
    pub fn named(&self, name: &OsStr) -> impl Iterator<Item = &T> + use<'_, T> {
        let lists =
            self.by_name.get(name).into_iter().flat_map(|all| all.by_place.values().chain([&all.anywhere]));
        lists.flatten().map(|&number| &self.items[number])
    }

    /// The items with one of these names whose place is one of `paths` or above one, in the order in which they
    /// were added.
    pub fn near(&self, names: &[OsString], paths: &[PathBuf]) -> impl Iterator<Item = &T> + use<'_, T> {
        let paths = paths.iter().map(|path| paths::key(path)).collect_vec();
        let mut numbers = Vec::<usize>::new();
        for namesakes in names.iter().filter_map(|name| self.by_name.get(name)) {
            let places = paths.iter().flat_map(|path| path.ancestors());
            numbers.extend(places.filter_map(|place| namesakes.by_place.get(place)).flatten());
            numbers.extend(&namesakes.anywhere);
        }
        numbers.into_iter().sorted_unstable().dedup().map(|number| &self.items[number])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn items_are_found_from_their_place_and_below_it_in_order_and_once() {
        let mut index = PlaceIndex::default();
        index.add("here", vec!["a".into(), "b".into()], &["/work/1".into(), "/work".into()]);
        index.add("beside", vec!["a".into()], &["/work/10".into()]);
        index.add("anywhere", vec!["a".into()], &[]);
        index.add("other", vec!["c".into()], &[]);
        let found = index.near(&["b".into(), "a".into()], &["/work/1/src".into()]);
        assert_eq!(found.copied().collect_vec(), ["here", "anywhere"]);
        assert!(index.named("a".as_ref()).contains(&"beside"));
    }
}
