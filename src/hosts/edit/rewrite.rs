//! Applies changes to a document's text. A command moves into `args` with its quotes and escapes, so that the undo
//! restores it exactly.
//!
//! The changes are those of `setup`: `command: npx, args: [pkg]` becomes `command: /bin/mcpreap, args: [wrap, --, npx,
//! pkg]`, or the reverse. The wrapper is mcpreap's path, the `joint` is the words between that and the command, and a
//! splice replaces one range of bytes.

use super::change::{EntryChange, Goal, LINE_JOINT, joint};
use super::span_tree::{Pair, SpanTree};
use super::splice::{SourceText, Splice, quoted};
use super::wrapper::in_line;
use crate::hosts::location::{EntryLocation, Form};

const ARGS: &str = "args";
const QUOTES: [char; 2] = ['"', '\''];
/// Characters that a YAML string without quotes may hold, but not inside brackets.
const FLOW_MARKS: [char; 5] = [',', '[', ']', '{', '}'];
const UNEDITABLE: &str = "is written in a form that setup cannot edit";

/// Returns the text with these changes, or what is wrong with one of their entries.
///
/// Any earlier `wrap` is taken out first. A new one is put in only if taking it out again restores every byte.
pub fn rewritten(
    source: SourceText<'_>,
    changes: &[&EntryChange],
    goal: &Goal,
) -> Result<String, &'static str> {
    let already_wrapped: Vec<&EntryChange> =
        changes.iter().copied().filter(|change| change.was_wrapped).collect();
    let bare = edit_each(source, &already_wrapped, take_out)?;
    let Goal::Wrap(wrapper) = goal else { return Ok(bare) };
    let wrapped = edit_each(SourceText { text: &bare, ..source }, changes, |entry| put_in(entry, wrapper))?;
    if edit_each(SourceText { text: &wrapped, ..source }, changes, take_out) != Ok(bare) {
        return Err("has a form that could not be restored exactly");
    }
    Ok(wrapped)
}

/// Returns the text with the splices that `edit` gives for each entry.
fn edit_each(
    source: SourceText<'_>,
    changes: &[&EntryChange],
    edit: impl Fn(&EntryText<'_>) -> Option<Vec<Splice>>,
) -> Result<String, &'static str> {
    if changes.is_empty() {
        return Ok(source.text.to_owned());
    }
    let top = SpanTree::parse(source.text, source.syntax).ok_or(UNEDITABLE)?;
    let mut splices = Vec::new();
    for change in changes {
        let entry = EntryText::find(source, &top, &change.location).ok_or(UNEDITABLE)?;
        splices.extend(edit(&entry).ok_or(UNEDITABLE)?);
    }
    source.spliced(splices).ok_or("shares text with an entry that needs a different change")
}

/// One entry's command and arguments in the text.
struct EntryText<'a> {
    source: SourceText<'a>,
    form: Form,
    /// The map that holds `command`.
    map: &'a SpanTree,
    command: &'a Pair,
    args: Option<&'a Pair>,
}

impl<'a> EntryText<'a> {
    fn find(source: SourceText<'a>, top: &'a SpanTree, location: &EntryLocation) -> Option<Self> {
        let (key, fields) = location.command.split_last()?;
        let fields = top.at(fields)?;
        let (map, command) = fields.pair(key)?;
        Some(Self {
            source,
            form: location.form,
            map,
            command,
            args: fields.pair(ARGS).map(|(_, args)| args),
        })
    }

    /// The command's node and its source text with any quotes. `None` unless the command is a scalar.
    fn string(&self) -> Option<(&'a SpanTree, &'a str)> {
        let node = self.command.value.resolved();
        node.scalar().and(Some((node, self.source.spelling(node)?)))
    }
}

/// The splices that put `wrap` in front of the entry's command.
fn put_in(entry: &EntryText<'_>, wrapper: &str) -> Option<Vec<Splice>> {
    let mut words: Vec<String> = joint(entry.form).iter().map(|word| quoted(word)).collect();
    if entry.form == Form::List {
        words.insert(0, quoted(wrapper));
        return Some(vec![entry.source.prepend_items(&entry.command.value, &words)?]);
    }
    let (command, spelling) = entry.string()?;
    let is_quoted = spelling.starts_with(QUOTES);
    if entry.form == Form::Line {
        return Some(vec![Splice::insert(
            command.span.start + usize::from(is_quoted),
            in_line(wrapper) + LINE_JOINT,
        )]);
    }
    words.push(if !is_quoted && spelling.contains(FLOW_MARKS) {
        quoted(spelling)
    } else {
        spelling.to_owned()
    });
    let args = match entry.args {
        Some(args) => entry.source.prepend_items(&args.value, &words)?,
        None => entry.source.add_list_after(entry.map, entry.command, ARGS, &words)?,
    };
    // The wrapper is quoted only if the command was. From that, `take_out` knows whether to remove added quotes.
    let wrapper = if is_quoted { quoted(wrapper) } else { wrapper.to_owned() };
    Some(vec![Splice::replace(command.span.clone(), wrapper), args])
}

/// The splices that undo `put_in`.
fn take_out(entry: &EntryText<'_>) -> Option<Vec<Splice>> {
    // The added items are the joint and one more: the wrapper in a `List`, and otherwise the moved command.
    let count = joint(entry.form).len() + 1;
    if entry.form == Form::List {
        return Some(vec![entry.source.remove_items(entry.command, count)?]);
    }
    let (wrapper, spelling) = entry.string()?;
    let start = wrapper.span.start;
    let is_quoted = spelling.starts_with(QUOTES);
    if entry.form == Form::Line {
        let line_start = start + spelling.find(LINE_JOINT)? + LINE_JOINT.len();
        return Some(vec![Splice::remove(start + usize::from(is_quoted)..line_start)]);
    }
    let args = entry.args?;
    let items = args.value.items()?;
    let moved = items.get(count - 1)?;
    let value = moved.scalar()?;
    let command =
        if !is_quoted && value.contains(FLOW_MARKS) { value } else { entry.source.spelling(moved)? };
    let was_added = entry.form == Form::Alone && items.len() == count;
    let whole_pair =
        if was_added { entry.source.remove_pair_after(entry.map, entry.command, args) } else { None };
    let removal = whole_pair.or_else(|| entry.source.remove_items(args, count))?;
    Some(vec![Splice::replace(wrapper.span.clone(), command), removal])
}
