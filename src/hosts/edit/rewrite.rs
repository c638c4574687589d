//! Carries changes out on a document's text. A command moves as it is spelled, so that it can move back.

use super::change::{EntryChange, Goal, LINE_JOINT, joint};
use super::outline::{Outline, Pair};
use super::splice::{Sheet, Splice, quoted};
use crate::files::Refusal;
use crate::hosts::document::Syntax;
use crate::hosts::site::{Form, Site};

const ARGS: &str = "args";
const QUOTES: [char; 2] = ['"', '\''];
/// YAML without quotes may hold these, but not inside brackets.
const FLOW_MARKS: [char; 5] = [',', '[', ']', '{', '}'];

pub fn rewritten(
    text: &str,
    syntax: Syntax,
    changes: &[EntryChange],
    goal: &Goal,
) -> Result<String, Refusal> {
    let wrapped = changes.iter().filter(|change| change.was_wrapped).collect();
    let bare = each(Sheet { text, syntax }, wrapped, take_out)?;
    let Goal::Wrap(wrapper) = goal else { return Ok(bare) };
    let sheet = Sheet { text: &bare, syntax };
    if let Some(result) = restorably_wrapped(sheet, changes, wrapper)? {
        return Ok(result);
    }
    // Entries that share text may fail only together, so the one to name is the one with which it starts to fail.
    let ends: Vec<usize> = (1..changes.len()).collect();
    let good = ends.partition_point(|&end| restorably_wrapped(sheet, &changes[..end], wrapper) != Ok(None));
    let why = "has a form that could not be restored exactly";
    Err(changes.get(good).map_or(Refusal::new(why), |change| change.refusal(why)))
}

/// `None` if the undo would not give the same text back.
fn restorably_wrapped(
    bare: Sheet<'_>,
    changes: &[EntryChange],
    wrapper: &str,
) -> Result<Option<String>, Refusal> {
    let all = || changes.iter().collect();
    let result = each(bare, all(), |entry| put_in(entry, wrapper))?;
    let restored = each(Sheet { text: &result, syntax: bare.syntax }, all(), take_out);
    Ok(restored.is_ok_and(|text| text == bare.text).then_some(result))
}

fn each(
    sheet: Sheet<'_>,
    changes: Vec<&EntryChange>,
    edit: impl Fn(&EntryText<'_>) -> Option<Vec<Splice>>,
) -> Result<String, Refusal> {
    if changes.is_empty() {
        return Ok(sheet.text.to_owned());
    }
    let top = Outline::parse(sheet.text, sheet.syntax)
        .ok_or(Refusal::new("has a syntax that setup cannot edit"))?;
    let mut splices = Vec::new();
    for change in changes {
        let refusal = || change.refusal("is written in a form that setup cannot edit");
        splices.extend(
            EntryText::find(sheet, &top, &change.site).and_then(|entry| edit(&entry)).ok_or_else(refusal)?,
        );
    }
    sheet.spliced(splices).ok_or(Refusal::new("has entries that share text and need different changes"))
}

/// One entry's command and arguments in the text.
struct EntryText<'a> {
    sheet: Sheet<'a>,
    form: Form,
    /// The map that holds `command`.
    map: &'a Outline,
    command: &'a Pair,
    args: Option<&'a Pair>,
}

impl<'a> EntryText<'a> {
    fn find(sheet: Sheet<'a>, top: &'a Outline, site: &Site) -> Option<Self> {
        let (key, fields) = site.command.split_last()?;
        let fields = top.at(fields)?;
        let (map, command) = fields.pair(key)?;
        Some(Self { sheet, form: site.form, map, command, args: fields.pair(ARGS).map(|(_, args)| args) })
    }

    /// The node of a command that is a string, and its spelling.
    fn string(&self) -> Option<(&'a Outline, &'a str)> {
        let node = self.command.value.resolved();
        node.scalar().and(Some((node, self.sheet.spelling(node)?)))
    }
}

fn put_in(entry: &EntryText<'_>, wrapper: &str) -> Option<Vec<Splice>> {
    let mut words: Vec<String> = joint(entry.form).iter().map(|word| quoted(word)).collect();
    if entry.form == Form::List {
        words.insert(0, quoted(wrapper));
        return Some(vec![entry.sheet.prepend_items(&entry.command.value, &words)?]);
    }
    let (command, spelling) = entry.string()?;
    let is_quoted = spelling.starts_with(QUOTES);
    if entry.form == Form::Line {
        return Some(vec![Splice::insert(
            command.span.start + usize::from(is_quoted),
            wrapper.to_owned() + LINE_JOINT,
        )]);
    }
    words.push(if !is_quoted && spelling.contains(FLOW_MARKS) {
        quoted(spelling)
    } else {
        spelling.to_owned()
    });
    let args = match entry.args {
        Some(args) => entry.sheet.prepend_items(&args.value, &words)?,
        None => entry.sheet.add_list_after(entry.map, entry.command, ARGS, &words)?,
    };
    // Whether the wrapper has quotes tells `take_out` whether the command had any.
    let wrapper = if is_quoted { quoted(wrapper) } else { wrapper.to_owned() };
    Some(vec![Splice::replace(command.span.clone(), wrapper), args])
}

fn take_out(entry: &EntryText<'_>) -> Option<Vec<Splice>> {
    let count = joint(entry.form).len() + 1;
    if entry.form == Form::List {
        return Some(vec![entry.sheet.remove_items(entry.command, count)?]);
    }
    let (wrapper, spelling) = entry.string()?;
    let (start, is_quoted) = (wrapper.span.start, spelling.starts_with(QUOTES));
    if entry.form == Form::Line {
        let end = start + spelling.find(LINE_JOINT)? + LINE_JOINT.len();
        return Some(vec![Splice::remove(start + usize::from(is_quoted)..end)]);
    }
    let args = entry.args?;
    let items = args.value.items()?;
    let moved = items.get(count - 1)?;
    let value = moved.scalar()?;
    let command =
        if !is_quoted && value.contains(FLOW_MARKS) { value } else { entry.sheet.spelling(moved)? };
    let was_added = entry.form == Form::Alone && items.len() == count;
    let whole_pair = entry.sheet.remove_pair_after(entry.map, entry.command, args).filter(|_| was_added);
    let removal = whole_pair.or_else(|| entry.sheet.remove_items(args, count))?;
    Some(vec![Splice::replace(wrapper.span.clone(), command), removal])
}
