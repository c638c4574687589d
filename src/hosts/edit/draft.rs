//! Works out one file's new text, with as many of its entries changed as can be.
//!
//! The changes are those of `setup`, which puts `wrap` in front of an entry's command or takes it out. Each new text is
//! parsed again and compared with the old one. Nothing is written here.

use std::collections::HashSet;
use std::rc::Rc;

use itertools::Itertools;
use serde_json::Value;

use super::change::{EntryChange, Goal};
use super::read_back::{self, CHANGES_MORE, has_words, word_places};
use super::rewrite::rewritten;
use super::span_tree::SpanTree;
use super::splice::SourceText;
use crate::config::Rules;
use crate::files::Refusal;
use crate::hosts::document::{self, Syntax};
use crate::hosts::keys::all_keys;
use crate::hosts::location::EntryLocation;

/// A change that is not made, because of how its entry is written.
pub struct LeftEntry {
    pub change: EntryChange,
    /// A clause that can follow the entry's name.
    pub why: String,
}

/// The outcome for one file.
#[derive(Default)]
pub struct Draft {
    /// The new text, or `None` if no entry could be changed.
    pub text: Option<String>,
    /// The changes that the new text has.
    pub changes: Vec<EntryChange>,
    pub left: Vec<LeftEntry>,
}

/// A file's text, parsed once for all attempts to change it.
pub struct Drafter<'a> {
    source: SourceText<'a>,
    document: Value,
    span_tree: Rc<SpanTree>,
    keys: Vec<String>,
    /// All of the file's entries, changed or not.
    entries: &'a [&'a EntryLocation],
    goal: &'a Goal,
}

impl<'a> Drafter<'a> {
    pub fn new(
        text: &'a str,
        syntax: Syntax,
        entries: &'a [&'a EntryLocation],
        goal: &'a Goal,
        rules: &Rules,
    ) -> Result<Self, Refusal> {
        let syntax = syntax.detected(text);
        let keys = all_keys(rules);
        let document = document::parse(text, syntax, &keys)?;
        let span_tree =
            SpanTree::parse(text, syntax).ok_or(Refusal::new("has a syntax that setup cannot edit"))?;
        Ok(Self { source: SourceText { text, syntax }, document, span_tree, keys, entries, goal })
    }

    /// Whether the entry still has the words that its change was planned from.
    pub fn is_current(&self, change: &EntryChange) -> bool {
        has_words(&self.document, &change.location, &change.entry.words)
    }

    /// Returns the text with as many of these changes as can be made.
    pub fn draft(&self, changes: Vec<EntryChange>) -> Draft {
        let mut draft = Draft::default();
        self.add(&mut draft, self.grouped(changes));
        draft
    }

    /// Adds each group to the draft's `changes` or to its `left`. Each attempt parses the file, so all groups are tried
    /// at once, and bisected only if that fails.
    fn add(&self, draft: &mut Draft, mut groups: Vec<Vec<EntryChange>>) {
        let wanted = draft.changes.iter().chain(groups.iter().flatten()).collect_vec();
        match self.attempt(&wanted) {
            Ok(text) => {
                draft.text = Some(text);
                draft.changes.extend(groups.into_iter().flatten());
            }
            Err(_) if groups.len() > 1 => {
                let second_half = groups.split_off(groups.len() / 2);
                self.add(draft, groups);
                self.add(draft, second_half);
            }
            Err(why) => {
                let left = groups.into_iter().flatten().map(|change| LeftEntry { change, why: why.clone() });
                draft.left.extend(left);
            }
        }
    }

    /// The text with these changes, or what is wrong with one of their entries.
    fn attempt(&self, changes: &[&EntryChange]) -> Result<String, String> {
        let syntax = self.source.syntax;
        let text = rewritten(self.source, changes, self.goal)?;
        let new = document::parse(&text, syntax, &self.keys).map_err(|_| CHANGES_MORE)?;
        let wrapped = match self.goal {
            Goal::Undo => self.span_tree.clone(),
            Goal::Wrap(_) => SpanTree::parse(&text, syntax).ok_or(CHANGES_MORE)?,
        };
        read_back::check(&self.document, &new, &wrapped, changes, self.entries)?;
        Ok(text)
    }

    /// Puts the changes into groups that can be made or left independently. Entries that share a command or `args`
    /// through a YAML alias can change only together, and form one group.
    fn grouped(&self, changes: Vec<EntryChange>) -> Vec<Vec<EntryChange>> {
        let mut groups: Vec<(HashSet<usize>, Vec<EntryChange>)> = Vec::new();
        for change in changes {
            let nodes =
                word_places(&change.location).into_iter().filter_map(|place| self.span_tree.at(&place));
            let mut offsets: HashSet<usize> = nodes.map(|node| node.resolved().span.start).collect();
            let sharing = groups.extract_if(.., |(theirs, _)| !theirs.is_disjoint(&offsets)).collect_vec();
            let mut members = Vec::new();
            for (their_offsets, their_members) in sharing {
                offsets.extend(their_offsets);
                members.extend(their_members);
            }
            members.push(change);
            groups.push((offsets, members));
        }
        groups.into_iter().map(|(_, members)| members).collect()
    }
}
