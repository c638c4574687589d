//! Formats numbers, times, paragraphs and tables for people to read.

use std::collections::HashMap;
use std::hash::Hash;
use std::time::{Duration, SystemTime};

use comfy_table::{Cell, CellAlignment, ColumnConstraint, ContentArrangement, Row, Table, presets};
use textwrap::{Options, WordSeparator, WordSplitter};
use unicode_width::UnicodeWidthChar;

use crate::os::terminal;

/// The alignment of a table's column, and whether the column may shrink.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Column {
    Left,
    Right,
    /// Aligned left, and cut if the table would be too wide.
    Elastic,
}

/// Returns a number with its noun, such as "1 server" or "3 copies".
pub fn count(number: usize, noun: &str) -> String {
    match (number, noun) {
        (1, _) => format!("1 {noun}"),
        (_, "process") => format!("{number} processes"),
        (_, "copy") => format!("{number} copies"),
        _ => format!("{number} {noun}s"),
    }
}

/// Formats a size, such as "35M", in powers of 1024, as `ps` and `free` count.
pub fn bytes(bytes: u64) -> String {
    let mut value = bytes as f64 / 1024.0;
    let mut unit = "K";
    for larger in ["M", "G", "T"] {
        // From 999.5, the value would round to four digits.
        if value >= 999.5 {
            value /= 1024.0;
            unit = larger;
        }
    }
    if value < 9.95 && unit != "K" { format!("{value:.1}{unit}") } else { format!("{value:.0}{unit}") }
}

/// Formats the current time as `time` does.
pub fn now() -> String {
    time(SystemTime::now())
}

/// Formats a time in UTC, as RFC 3339 has it.
pub fn time(time: SystemTime) -> String {
    humantime::format_rfc3339_seconds(time).to_string()
}

/// Formats a duration in one unit, such as "90s" or "3d".
pub fn age(age: Duration) -> String {
    match age.as_secs() {
        seconds @ ..120 => format!("{seconds}s"),
        seconds @ ..7200 => format!("{}m", seconds / 60),
        seconds @ ..172_800 => format!("{}h", seconds / 3600),
        seconds => format!("{}d", seconds / 86_400),
    }
}

/// Returns the number of terminal columns that plain text takes.
pub fn width(text: &str) -> usize {
    text.chars().filter_map(UnicodeWidthChar::width).sum()
}

/// Cuts plain text to at most `limit` columns, with an ellipsis in place of the rest.
pub fn cut(text: &str, limit: usize) -> String {
    if width(text) <= limit {
        return text.to_owned();
    }
    // The ellipsis takes one column.
    let mut used = 1;
    let fits = |character: &char| {
        used += character.width().unwrap_or(0);
        used <= limit
    };
    text.chars().take_while(fits).chain(['…']).collect()
}

/// Cuts as `cut` does, but drops the start of the text. The end of a path says more than its start.
pub fn cut_start(text: &str, limit: usize) -> String {
    cut(&text.chars().rev().collect::<String>(), limit).chars().rev().collect()
}

/// Breaks `text` at spaces. The first line starts with `prefix`, and the others with `indent`.
pub fn paragraph(prefix: &str, indent: &str, text: &str, limit: usize) -> String {
    let options = Options::new(limit).initial_indent(prefix).subsequent_indent(indent);
    // A name or a path stays whole, so that it can be copied.
    let options =
        options.word_separator(WordSeparator::AsciiSpace).word_splitter(WordSplitter::NoHyphenation);
    textwrap::fill(text, options.break_words(false)) + "\n"
}

/// Draws a table without borders, `limit` columns wide, and returns a line for each row. A column that is empty
/// throughout is left out.
pub fn table<const N: usize>(
    rows: Vec<[impl Into<Cell>; N]>,
    columns: [Column; N],
    limit: usize,
) -> Vec<String> {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).force_no_tty();
    // Without escape sequences, crossterm would colour the console itself, and panic where there is none.
    if terminal::enable_escape_sequences() {
        table.enforce_styling().style_text_only();
    }
    table
        .set_content_arrangement(ContentArrangement::Dynamic)
        .set_width(u16::try_from(limit).unwrap_or(u16::MAX));
    // comfy-table breaks a cell at the delimiter. No cell holds a NUL, so each is cut at its last column instead.
    table.set_truncation_indicator("…").set_delimiter('\0');
    for cells in rows {
        let mut row = Row::new();
        for (cell, kind) in cells.into_iter().zip(columns) {
            let cell = cell.into();
            row.add_cell(if kind == Column::Elastic { shorten(cell, limit) } else { cell });
        }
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

/// Drops the text of a cell beyond the table's width, which cannot be shown in any case. Such a cell loses its
/// colour. comfy-table wraps all of a cell before it keeps the first line, and takes quadratic time for that.
fn shorten(cell: Cell, limit: usize) -> Cell {
    let text = cell.content();
    if width(&text) <= limit {
        return cell;
    }
    Cell::new(cut(&text, limit))
}

/// Groups the items with equal keys, in the order of their first appearance.
pub fn fold<T, K: Hash + Eq>(items: impl IntoIterator<Item = T>, key: impl Fn(&T) -> K) -> Vec<Vec<T>> {
    let mut groups: Vec<Vec<T>> = Vec::new();
    let mut index_by_key: HashMap<K, usize> = HashMap::new();
    for item in items {
        let index = *index_by_key.entry(key(&item)).or_insert(groups.len());
        match groups.get_mut(index) {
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

    #[test]
    fn a_huge_cell_is_shortened_before_the_layout_and_looks_the_same() {
        let huge = "n".repeat(60_000);
        assert_eq!(width(&shorten(Cell::new(&huge), 20).content()), 20);
        let draw = |name: &str| table(vec![[name, "active"]], [Column::Elastic, Column::Left], 20);
        assert_eq!(draw(&huge), ["nnnnnnnnnnn…  active\n"]);
        assert_eq!(draw(&huge[..20]), draw(&huge));
    }
}
