//! Small changes to a document's lists and maps, laid out like the text around them.

use std::ops::Range;

use itertools::Itertools;

use super::outline::{Outline, Pair, Structure};
use crate::hosts::document::Syntax;

#[derive(Clone, PartialEq, Eq)]
pub struct Splice {
    range: Range<usize>,
    text: String,
}

impl Splice {
    pub fn replace(range: Range<usize>, text: impl Into<String>) -> Self {
        Self { range, text: text.into() }
    }

    pub fn insert(at: usize, text: impl Into<String>) -> Self {
        Self::replace(at..at, text)
    }

    pub fn remove(range: Range<usize>) -> Self {
        Self::replace(range, "")
    }
}

/// A string in double quotes, which mean the same in every syntax.
pub fn quoted(word: &str) -> String {
    serde_json::Value::from(word).to_string()
}

#[derive(Clone, Copy)]
pub struct Sheet<'a> {
    pub text: &'a str,
    pub syntax: Syntax,
}

impl<'a> Sheet<'a> {
    /// Entries that share text through an alias ask for the same splice. `None` if two others overlap.
    pub fn spliced(self, splices: Vec<Splice>) -> Option<String> {
        let (mut result, mut done) = (String::with_capacity(self.text.len()), 0);
        let in_order = splices.into_iter().sorted_by_key(|splice| (splice.range.start, splice.range.end));
        for splice in in_order.dedup() {
            result += self.text.get(done..splice.range.start)?;
            result += &splice.text;
            done = splice.range.end;
        }
        Some(result + self.text.get(done..)?)
    }

    /// As it is written, with its quotes and escapes.
    pub fn spelling(self, node: &Outline) -> Option<&'a str> {
        self.text.get(node.span.clone())
    }

    pub fn prepend_items(self, list: &Outline, words: &[String]) -> Option<Splice> {
        let Some(first) = list.items()?.first() else {
            return Some(Splice::insert(list.resolved().span.start + "[".len(), words.join(", ")));
        };
        if matches!(first.shape, Structure::Opaque) {
            return None;
        }
        let (line_end, lead) = self.line_before(first.span.start)?;
        let separator = match lead.trim() {
            "-" => format!("{line_end}{lead}"),
            "" => format!(",{line_end}{lead}"),
            _ => ", ".to_owned(),
        };
        Some(Splice::insert(first.span.start, words.join(&separator) + &separator))
    }

    /// Removes the first items of the pair's list. `None` if a comment stands among them.
    pub fn remove_items(self, pair: &Pair, count: usize) -> Option<Splice> {
        let (list, items) = (pair.value.resolved(), pair.value.items()?);
        for (item, next) in items.iter().tuple_windows().take(count) {
            let gap = self.text.get(item.span.end..next.span.start)?;
            gap.chars().all(|c| c.is_whitespace() || c == ',' || c == '-').then_some(())?;
        }
        let (start, end) = (items.first()?.span.start, items.last()?.span.end);
        if let Some(kept) = items.get(count) {
            return Some(Splice::remove(start..kept.span.start));
        }
        let is_as_prepended =
            self.text.get(list.span.start..start)? == "[" && !self.text.get(end..)?.starts_with(',');
        if is_as_prepended {
            return Some(Splice::remove(start..end));
        }
        Some(Splice::replace(
            pair.key_span.end..pair.value.span.end,
            self.syntax.assignment().to_owned() + "[]",
        ))
    }

    pub fn add_list_after(
        self,
        map: &Outline,
        previous: &Pair,
        key: &str,
        words: &[String],
    ) -> Option<Splice> {
        let key = if self.syntax == Syntax::Json { quoted(key) } else { key.to_owned() };
        let pair = format!("{key}{}[{}]", self.syntax.assignment(), words.join(", "));
        Some(Splice::insert(previous.value.span.end, self.pair_separator(map, previous)? + &pair))
    }

    /// `None` unless the pair stands where `add_list_after` would put it.
    pub fn remove_pair_after(self, map: &Outline, previous: &Pair, pair: &Pair) -> Option<Splice> {
        let gap = self.text.get(previous.value.span.end..pair.key_span.start)?;
        (gap == self.pair_separator(map, previous)?)
            .then(|| Splice::remove(previous.value.span.end..pair.value.span.end))
    }

    fn pair_separator(self, map: &Outline, previous: &Pair) -> Option<String> {
        let (line_end, lead) = self.line_before(previous.key_span.start)?;
        let has_braces = self.text.get(map.span.start..)?.starts_with('{');
        Some(match self.syntax {
            _ if has_braces && lead.trim().is_empty() => format!(",{line_end}{lead}"),
            _ if has_braces => ", ".to_owned(),
            // The lead may be the start of a dotted key.
            Syntax::Toml => format!("{line_end}{lead}"),
            // The lead may hold a list's dash.
            _ => format!("{line_end}{}", " ".repeat(lead.len())),
        })
    }

    /// The line end that is in use there, and the text from the start of the line up to `offset`.
    fn line_before(self, offset: usize) -> Option<(&'static str, &'a str)> {
        let (before, after) = self.text.split_at_checked(offset)?;
        let lead = before.rsplit(['\n', '\r']).next()?;
        let line_end = match before.strip_suffix(lead)? {
            "" if after.contains("\r\n") => "\r\n",
            above if above.ends_with("\r\n") => "\r\n",
            above if above.ends_with('\r') => "\r",
            _ => "\n",
        };
        Some((line_end, lead))
    }
}
