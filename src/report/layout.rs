//! Numbers, lines and tables as people read them.

use std::collections::HashMap;
use std::hash::Hash;
use std::time::{Duration, SystemTime};

use comfy_table::{Cell, CellAlignment, ColumnConstraint, ContentArrangement, Row, Table, presets};
use textwrap::{Options, WordSeparator, WordSplitter};
use unicode_width::UnicodeWidthChar;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Column {
    Left,
    Right,
    /// Cut if the table would be too wide.
    Elastic,
}

pub fn count(number: usize, noun: &str) -> String {
    match (number, noun) {
        (1, _) => format!("1 {noun}"),
        (_, "process") => format!("{number} processes"),
        (_, "copy") => format!("{number} copies"),
        _ => format!("{number} {noun}s"),
    }
}

/// In powers of 1024, as `ps` and `free` count.
pub fn bytes(bytes: u64) -> String {
    let (mut value, mut unit) = (bytes as f64 / 1024.0, "K");
    for larger in ["M", "G", "T"] {
        if value >= 999.5 {
            (value, unit) = (value / 1024.0, larger);
        }
    }
    if value < 9.95 && unit != "K" { format!("{value:.1}{unit}") } else { format!("{value:.0}{unit}") }
}

pub fn now() -> String {
    humantime::format_rfc3339_seconds(SystemTime::now()).to_string()
}

pub fn age(age: Duration) -> String {
    match age.as_secs() {
        seconds @ ..120 => format!("{seconds}s"),
        seconds @ ..7200 => format!("{}m", seconds / 60),
        seconds @ ..172_800 => format!("{}h", seconds / 3600),
        seconds => format!("{}d", seconds / 86_400),
    }
}

pub fn width(text: &str) -> usize {
    text.chars().filter_map(UnicodeWidthChar::width).sum()
}

/// At most `limit` columns of plain text.
pub fn cut(text: &str, limit: usize) -> String {
    if width(text) <= limit {
        return text.to_owned();
    }
    let mut used = 1;
    let fits = |character: &char| {
        used += character.width().unwrap_or(0);
        used <= limit
    };
    text.chars().take_while(fits).chain(['…']).collect()
}

/// As `cut`, for a path, whose end says more than its start.
pub fn cut_start(text: &str, limit: usize) -> String {
    cut(&text.chars().rev().collect::<String>(), limit).chars().rev().collect()
}

/// Breaks `text` at spaces. The first line starts with `lead`, and the others with `indent`.
pub fn paragraph(lead: &str, indent: &str, text: &str, limit: usize) -> String {
    let options = Options::new(limit).initial_indent(lead).subsequent_indent(indent);
    // A name or a path stays whole, so that it can be copied.
    let options =
        options.word_separator(WordSeparator::AsciiSpace).word_splitter(WordSplitter::NoHyphenation);
    textwrap::fill(text, options.break_words(false)) + "\n"
}

/// A table without borders, as one line for each row. A column that is empty throughout is left out.
pub fn table<const N: usize>(
    rows: Vec<[impl Into<Cell>; N]>,
    columns: [Column; N],
    limit: usize,
) -> Vec<String> {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).enforce_styling().style_text_only();
    table
        .set_content_arrangement(ContentArrangement::Dynamic)
        .set_width(u16::try_from(limit).unwrap_or(u16::MAX));
    table.set_truncation_indicator("…").set_delimiter('\0');
    for cells in rows {
        let mut row = Row::from(cells);
        row.max_height(1);
        table.add_row(row);
    }
    let is_empty =
        |index: usize| table.column_cells_iter(index).flatten().all(|cell| cell.content().is_empty());
    let empty: [bool; N] = std::array::from_fn(is_empty);
    for (index, (column, kind)) in table.column_iter_mut().zip(columns).enumerate() {
        column.set_padding((if index == 0 { 0 } else { 2 }, 0));
        column.set_cell_alignment(if kind == Column::Right {
            CellAlignment::Right
        } else {
            CellAlignment::Left
        });
        if empty[index] {
            column.set_constraint(ColumnConstraint::Hidden);
        } else if kind != Column::Elastic {
            column.set_constraint(ColumnConstraint::ContentWidth);
        }
    }
    table.lines().map(|line| format!("{}\n", line.trim_end())).collect()
}

/// Groups equal keys, in the order of their first appearance.
pub fn fold<T, K: Hash + Eq>(items: impl IntoIterator<Item = T>, key: impl Fn(&T) -> K) -> Vec<Vec<T>> {
    let (mut groups, mut places): (Vec<Vec<T>>, HashMap<K, usize>) = Default::default();
    for item in items {
        let place = *places.entry(key(&item)).or_insert(groups.len());
        match groups.get_mut(place) {
            Some(group) => group.push(item),
            None => groups.push(vec![item]),
        }
    }
    groups
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_take_four_columns_at_most() {
        let sizes = [0, 700 << 10, 1023 << 10, 35 << 20, 1536 << 20];
        assert_eq!(sizes.map(bytes), ["0K", "700K", "1.0M", "35M", "1.5G"]);
    }

    #[test]
    fn wide_characters_are_cut_by_columns() {
        assert_eq!(cut("天気予報サーバー", 8), "天気予…");
    }
}
