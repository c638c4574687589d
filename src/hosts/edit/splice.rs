//! Small changes to a document's lists and maps, laid out like the text around them.

use std::ops::Range;

use itertools::Itertools;

use super::span_tree::{Pair, SpanTree, Structure};
use crate::hosts::document::Syntax;

/// The replacement of one range of bytes.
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

/// Quotes a word as a JSON string, which TOML and YAML read the same way.
pub fn quoted(word: &str) -> String {
    serde_json::Value::from(word).to_string()
}

/// A document's text, for which splices are worked out.
#[derive(Clone, Copy)]
pub struct SourceText<'a> {
    pub text: &'a str,
    pub syntax: Syntax,
}

impl<'a> SourceText<'a> {
    /// Returns the text with these splices, or `None` if two overlap. Equal ones count once, since entries that
    /// share text through an alias ask for the same splice.
    pub fn spliced(self, splices: Vec<Splice>) -> Option<String> {
        let mut result = String::with_capacity(self.text.len());
        let mut done = 0;
        let in_order = splices.into_iter().sorted_by_key(|splice| (splice.range.start, splice.range.end));
        for splice in in_order.dedup() {
            result += self.text.get(done..splice.range.start)?;
            result += &splice.text;
            done = splice.range.end;
        }
        Some(result + self.text.get(done..)?)
    }

    /// The value as it is written, with its quotes and escapes.
    pub fn spelling(self, node: &SpanTree) -> Option<&'a str> {
        self.text.get(node.span.clone())
    }

    /// The splice that puts `words`, which are already quoted, at the start of a list.
    pub fn prepend_items(self, list: &SpanTree, words: &[String]) -> Option<Splice> {
        let Some(first) = list.items()?.first() else {
            return Some(Splice::insert(list.resolved().span.start + "[".len(), words.join(", ")));
        };
        // The span of a tagged or block scalar of YAML is incomplete, so nothing can be put before it.
        if matches!(first.structure, Structure::Opaque) {
            return None;
        }
        let (line_end, line_prefix) = self.line_before(first.span.start)?;
        // The list is a block of YAML, or has an item on each line, or is on one line.
        let separator = match line_prefix.trim() {
            "-" => format!("{line_end}{line_prefix}"),
            "" => format!(",{line_end}{line_prefix}"),
            _ => ", ".to_owned(),
        };
        Some(Splice::insert(first.span.start, words.join(&separator) + &separator))
    }

    /// The splice that removes the first `count` items of the pair's list. `None` if a comment stands among them.
    pub fn remove_items(self, pair: &Pair, count: usize) -> Option<Splice> {
        let (list, items) = (pair.value.resolved(), pair.value.items()?);
        for (item, next) in items.iter().tuple_windows().take(count) {
            let gap = self.text.get(item.span.end..next.span.start)?;
            if !gap.chars().all(|c| c.is_whitespace() || c == ',' || c == '-') {
                return None;
            }
        }
        let start = items.first()?.span.start;
        let end = items.last()?.span.end;
        if let Some(first_remaining) = items.get(count) {
            return Some(Splice::remove(start..first_remaining.span.start));
        }
        // This is the layout that `prepend_items` gives an empty `[]`.
        let was_empty_list =
            self.text.get(list.span.start..start)? == "[" && !self.text.get(end..)?.starts_with(',');
        if was_empty_list {
            return Some(Splice::remove(start..end));
        }
        // Writing `[]` anew would lose the comment. Brackets can stay around it, but a block of YAML cannot be empty.
        if self.has_comment(pair) {
            let has_brackets = self.spelling(list)?.starts_with('[');
            return if has_brackets { Some(Splice::remove(start..end)) } else { None };
        }
        // The list was laid out anew, or is a block of YAML, which would be null if it were empty.
        Some(Splice::replace(
            pair.key_span.end..pair.value.span.end,
            self.syntax.assignment().to_owned() + "[]",
        ))
    }

    /// The splice that adds `key`, with the list `words`, to the map after the pair `previous`.
    pub fn add_list_after(
        self,
        map: &SpanTree,
        previous: &Pair,
        key: &str,
        words: &[String],
    ) -> Option<Splice> {
        let key = if self.syntax == Syntax::Json { quoted(key) } else { key.to_owned() };
        let pair = format!("{key}{}[{}]", self.syntax.assignment(), words.join(", "));
        Some(Splice::insert(previous.value.span.end, self.pair_separator(map, previous)? + &pair))
    }

    /// The splice that undoes `add_list_after`. `None` unless the pair stands where that would put it, and
    /// has no comment in it.
    pub fn remove_pair_after(self, map: &SpanTree, previous: &Pair, pair: &Pair) -> Option<Splice> {
        let gap = self.text.get(previous.value.span.end..pair.key_span.start)?;
        if gap != self.pair_separator(map, previous)? || self.has_comment(pair) {
            return None;
        }
        Some(Splice::remove(previous.value.span.end..pair.value.span.end))
    }

    /// Whether a comment stands between the pair's key and the end of its list.
    fn has_comment(self, pair: &Pair) -> bool {
        let items = pair.value.items().unwrap_or_default();
        let gap_starts = [pair.key_span.end].into_iter().chain(items.iter().map(|item| item.span.end));
        let gap_ends = items.iter().map(|item| item.span.start).chain([pair.value.span.end]);
        let mut gaps = gap_starts.zip(gap_ends).filter_map(|(start, end)| self.text.get(start..end));
        gaps.any(|gap| gap.contains(['#', '/']))
    }

    /// The text between the pair `previous` and a new pair that is laid out like it.
    fn pair_separator(self, map: &SpanTree, previous: &Pair) -> Option<String> {
        let (line_end, line_prefix) = self.line_before(previous.key_span.start)?;
        if self.text.get(map.span.start..)?.starts_with('{') {
            let starts_its_line = line_prefix.trim().is_empty();
            return Some(if starts_its_line { format!(",{line_end}{line_prefix}") } else { ", ".to_owned() });
        }
        if self.syntax == Syntax::Toml {
            // The prefix may be the start of a dotted key, which the new pair needs too.
            return Some(format!("{line_end}{line_prefix}"));
        }
        // The prefix may hold a list's dash, which must not be repeated.
        Some(format!("{line_end}{}", " ".repeat(line_prefix.len())))
    }

    /// The line ending that is in use at `offset`, and the text from the start of the line up to `offset`.
    fn line_before(self, offset: usize) -> Option<(&'static str, &'a str)> {
        let (before, after) = self.text.split_at_checked(offset)?;
        let line_prefix = before.rsplit(['\n', '\r']).next()?;
        let line_end = match before.strip_suffix(line_prefix)? {
            "" if after.contains("\r\n") => "\r\n",
            above if above.ends_with("\r\n") => "\r\n",
            above if above.ends_with('\r') => "\r",
            _ => "\n",
        };
        Some((line_end, line_prefix))
    }
}
