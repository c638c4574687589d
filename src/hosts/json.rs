//! Reads JSON in one pass that builds only the wanted keys. A host may keep 100 MB of history beside its servers.

use std::borrow::Cow;
use std::cell::{Cell, RefCell};

use bstr::ByteSlice;
use jsonc_parser::errors::{ParseError, ParseErrorKind};
use serde::de::{
    Deserialize, DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor,
};
use serde_json::{Map, Value};

const TOO_MANY: &str = "too many values";

thread_local! {
    /// The `keys` and `max_values` that `parse` hands to `Top`. jsonc-parser accepts no serde `DeserializeSeed` that
    /// could carry them.
    static WANTED: RefCell<(Vec<String>, usize)> = RefCell::default();
}

/// Parses JSON, and builds only what is at the key paths `keys`, up to `max_values` values.
///
/// The steps of a key path are divided by `/`, and a step in braces is any key. A document that is no map is built
/// whole.
pub fn parse(text: Cow<'_, str>, keys: &[String], max_values: usize) -> Result<Value, ParseError> {
    WANTED.set((keys.to_vec(), max_values));
    let top: Top = jsonc_parser::parse_to_serde_value(&without_lone_surrogates(text), &Default::default())?;
    Ok(top.0)
}

/// Whether `parse` has failed because of `max_values`.
pub fn has_too_many_values(error: &ParseError) -> bool {
    matches!(error.kind(), ParseErrorKind::Custom(why) if why == TOO_MANY)
}

/// Replaces each escape for half a surrogate pair with `\ufffd`.
///
/// JavaScript writes such an escape when a string was cut in the middle of an emoji, and the parser refuses it. The
/// replacement has the same length, so every offset stays valid, and an owned text is changed in place.
pub fn without_lone_surrogates(mut text: Cow<'_, str>) -> Cow<'_, str> {
    const ESCAPE: usize = r"\uXXXX".len();
    let unit =
        |text: &str, at: usize| u16::from_str_radix(text.get(at..at + ESCAPE)?.strip_prefix(r"\u")?, 16).ok();
    let mut done = 0;
    while let Some(offset) = text.as_bytes().get(done..).and_then(|rest| rest.find_byte(b'\\')) {
        let at = done + offset;
        done = at + r"\\".len();
        match unit(&text, at) {
            Some(0xd800..0xdc00) if matches!(unit(&text, at + ESCAPE), Some(0xdc00..0xe000)) => {
                done = at + 2 * ESCAPE
            }
            Some(0xd800..0xe000) => text.to_mut().replace_range(at..at + ESCAPE, r"\ufffd"),
            _ => {}
        }
    }
    text
}

/// The wanted parts of a whole document.
struct Top(Value);

impl<'de> Deserialize<'de> for Top {
    fn deserialize<D: Deserializer<'de>>(parser: D) -> Result<Self, D::Error> {
        let (keys, max_values) = WANTED.take();
        let paths: Vec<Vec<&str>> = keys.iter().map(|key| key.split('/').collect()).collect();
        let paths: Vec<&[&str]> = paths.iter().map(Vec::as_slice).collect();
        let filter = KeyFilter { paths: &paths, is_top: true, values_left: &Cell::new(max_values) };
        Ok(Self(filter.deserialize(parser)?.unwrap_or_else(|| Map::new().into())))
    }
}

/// A serde visitor that builds the wanted parts of one value, or gives `None` if nothing in it is wanted.
#[derive(Clone, Copy)]
struct KeyFilter<'a> {
    /// The remaining steps of each key path that leads here. An empty path means that the whole value is wanted.
    paths: &'a [&'a [&'a str]],
    /// Whether the value is the whole document.
    is_top: bool,
    /// How many more values may be built.
    values_left: &'a Cell<usize>,
}

impl<'a> KeyFilter<'a> {
    fn wants_all(self) -> bool {
        self.paths.iter().any(|path| path.is_empty())
    }

    /// Whether a list or a scalar is wanted here. In the middle of a key path only a map is.
    fn wants_any_kind(self) -> bool {
        self.is_top || self.wants_all()
    }

    /// What is left of the key paths after one step to `key`.
    fn paths_below(self, key: &str) -> Vec<&'a [&'a str]> {
        let below = |path: &&'a [&'a str]| match path.split_first() {
            Some((step, rest)) => (*step == key || step.starts_with('{')).then_some(rest),
            None => Some(*path),
        };
        self.paths.iter().filter_map(below).collect()
    }

    /// Returns the value, and counts it against the limit.
    fn count<E: Error>(self, value: impl Into<Value>) -> Result<Option<Value>, E> {
        self.values_left.set(self.values_left.get().checked_sub(1).ok_or_else(|| E::custom(TOO_MANY))?);
        Ok(Some(value.into()))
    }

    fn scalar<E: Error>(self, value: impl Into<Value>) -> Result<Option<Value>, E> {
        if self.wants_any_kind() { self.count(value) } else { Ok(None) }
    }
}

impl<'de> DeserializeSeed<'de> for KeyFilter<'_> {
    type Value = Option<Value>;

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<Self::Value, D::Error> {
        parser.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for KeyFilter<'_> {
    type Value = Option<Value>;

    fn expecting(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("any value")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut pairs: A) -> Result<Self::Value, A::Error> {
        let mut wanted = Map::new();
        while let Some(key) = pairs.next_key::<String>()? {
            let below = KeyFilter { paths: &self.paths_below(&key), is_top: false, ..self };
            // Of two equal keys the last counts, even if nothing in it is wanted.
            match pairs.next_value_seed(below)? {
                Some(value) => wanted.insert(key, value),
                None => wanted.shift_remove(&key),
            };
        }
        if wanted.is_empty() && !self.wants_all() { Ok(None) } else { self.count(wanted) }
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self::Value, A::Error> {
        if !self.wants_any_kind() {
            return IgnoredAny.visit_seq(items).map(|_| None);
        }
        let mut wanted = Vec::new();
        while let Some(item) = items.next_element_seed(KeyFilter { paths: &[&[]], ..self })? {
            wanted.extend(item);
        }
        self.count(wanted)
    }

    fn visit_str<E: Error>(self, value: &str) -> Result<Self::Value, E> {
        self.scalar(value)
    }

    fn visit_bool<E: Error>(self, value: bool) -> Result<Self::Value, E> {
        self.scalar(value)
    }

    fn visit_i64<E: Error>(self, value: i64) -> Result<Self::Value, E> {
        self.scalar(value)
    }

    fn visit_u64<E: Error>(self, value: u64) -> Result<Self::Value, E> {
        self.scalar(value)
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<Self::Value, E> {
        self.scalar(value)
    }

    fn visit_unit<E: Error>(self) -> Result<Self::Value, E> {
        self.scalar(())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_the_wanted_keys_are_built_and_counted() {
        let text =
            r#"{"a": {"p": {"old": [1, 2, 3], "b": {"c": [1.5, null], "d": {}}}, "q": {"old": 1}}, "e": 1}"#;
        let read = |max_values| parse(text.into(), &["a/{any}/b".to_owned()], max_values);
        assert_eq!(read(8).unwrap(), json!({"a": {"p": {"b": {"c": [1.5, null], "d": {}}}}}));
        assert!(has_too_many_values(&read(7).unwrap_err()));
    }

    #[test]
    fn only_half_a_surrogate_pair_is_replaced() {
        let document = parse(r#"["\ud83d", "\ud83d\ude00", "\ude00\ud83dx", "\\ud83d"]"#.into(), &[], 9);
        assert_eq!(document.unwrap(), json!(["\u{fffd}", "😀", "\u{fffd}\u{fffd}x", r"\ud83d"]));
    }
}
