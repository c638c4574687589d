//! Draws the table: its columns, the sessions' headings and the servers' rows.

use itertools::Itertools;
use ratatui::style::{Color, Modifier, Stylize};
use ratatui::symbols::block;
use ratatui::text::{Line, Span};

use super::state::State;
use super::table::{LineId, Order, TableLine};
use super::text;
use crate::report::rows::{self, Listing};
use crate::report::{Style, hosts, layout, paint, words};

/// The width of the cursor, the mark and a space, with which each line begins.
const GUTTER_WIDTH: usize = 3;
/// The width of a heading's `▸ ` or `▾ `, and of the indent of the rows below it.
const FOLD_WIDTH: usize = 2;
/// The width of all before a row's first cell. It is one less than the sum, since each cell begins with a space.
const MARGIN_WIDTH: usize = GUTTER_WIDTH + FOLD_WIDTH - 1;
const MAX_BAR_WIDTH: usize = 30;
const BAR_COLOR: Color = Color::Blue;
const EIGHTHS: [&str; 8] = [
    "",
    block::ONE_EIGHTH,
    block::ONE_QUARTER,
    block::THREE_EIGHTHS,
    block::HALF,
    block::FIVE_EIGHTHS,
    block::THREE_QUARTERS,
    block::SEVEN_EIGHTHS,
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Column {
    Name,
    State,
    Pid,
    Host,
    Processes,
    Memory,
    Bar,
    Cpu,
    Idle,
    Age,
}

/// Each column with its heading and its least width.
const COLUMNS: [(Column, &str, usize); 10] = [
    (Column::Name, "SERVER", 16),
    (Column::State, "STATE", 8),
    (Column::Pid, "PID", 8),
    (Column::Host, "HOST", 11),
    (Column::Processes, "PROCS", 5),
    (Column::Memory, "MEM", 5),
    (Column::Bar, "", 8),
    (Column::Cpu, "CPU", 4),
    (Column::Idle, "IDLE", 4),
    (Column::Age, "AGE", 4),
];

/// The order in which a narrow screen loses columns.
const DISPENSABLE: [Column; 8] = [
    Column::Processes,
    Column::Age,
    Column::Pid,
    Column::Host,
    Column::Bar,
    Column::Cpu,
    Column::Idle,
    Column::Memory,
];

/// Returns at most `height` lines with the cursor among them, and the number of lines below them.
pub fn lines(state: &mut State, height: usize) -> (Vec<Line<'static>>, usize) {
    let height_of_rows = height - 1;
    scroll_to_cursor(state, height_of_rows);
    if state.scan.selected.servers.is_empty() {
        return (text::wrapped(&format!("\n{}", state.scan.notes(&state.style)), state.style.width), 0);
    }
    let painter = Painter::new(state);
    let cursor = state.cursor_position();
    let offset = state.viewport.table_offset;
    let mut lines = vec![painter.column_headings()];
    for (number, table_line) in state.table.lines.iter().enumerate().skip(offset).take(height_of_rows) {
        let mut spans =
            vec![Span::raw(if cursor == Some(number) { ">" } else { " " }), painter.mark(table_line)];
        spans.extend(if table_line.is_heading() {
            painter.heading(table_line)
        } else {
            painter.row(table_line)
        });
        lines.push(if cursor == Some(number) { highlighted(spans) } else { Line::from(spans) });
    }
    (lines, state.table.lines.len().saturating_sub(offset + height_of_rows))
}

fn scroll_to_cursor(state: &mut State, height: usize) {
    let mut offset = state.viewport.table_offset.min(state.table.lines.len().saturating_sub(height));
    if let Some(cursor) = state.cursor_position() {
        offset = offset.clamp((cursor + 1).saturating_sub(height), cursor);
    }
    state.viewport.table_offset = offset;
    state.viewport.height = height;
}

/// The cursor's line, in reverse video. A bar is left as it is, since reversed it would show the wrong part.
fn highlighted(spans: Vec<Span<'static>>) -> Line<'static> {
    let highlight = |span: Span<'static>| {
        if span.style.fg == Some(BAR_COLOR) { span } else { span.fg(Color::Reset).reversed() }
    };
    spans.into_iter().map(highlight).collect()
}

/// What all lines of one drawing share.
struct Painter<'a> {
    state: &'a State,
    listing: Listing<'a>,
    /// The columns that fit, each with its heading and its width.
    columns: Vec<(Column, &'static str, usize)>,
    /// The memory of the largest row, which fills its bar.
    most_memory: u64,
}

impl<'a> Painter<'a> {
    fn new(state: &'a State) -> Self {
        let rows = state.table.lines.iter().filter(|line| !line.is_heading());
        Self {
            state,
            listing: Listing::new(&state.table.servers, &state.scan.verdicts)
                .with_host_inputs(state.scan.host_inputs.clone()),
            columns: fit_columns(state),
            most_memory: rows.map(|row| row.footprint.memory).max().unwrap_or(0),
        }
    }

    fn column_headings(&self) -> Line<'static> {
        let mut line = " ".repeat(MARGIN_WIDTH);
        for &(column, heading, width) in &self.columns {
            line += &cell(column, heading, width);
        }
        Line::from(line).bold()
    }

    fn mark(&self, line: &TableLine) -> Span<'static> {
        let marked = line.servers.iter().filter(|server| self.state.marks.contains_key(&server.id())).count();
        let sign = if marked == line.servers.len() {
            "● "
        } else if marked > 0 {
            "○ "
        } else {
            "  "
        };
        sign.yellow().bold()
    }

    fn heading(&self, line: &TableLine) -> Vec<Span<'static>> {
        let style =
            Style { width: self.state.style.width - GUTTER_WIDTH - FOLD_WIDTH, ..self.state.style.clone() };
        let servers = line.servers.iter().collect_vec();
        let (sign, heading) = if matches!(line.id, LineId::Directory(_)) {
            ("  ", hosts::directory_heading(servers[0], &servers, &self.listing, &style).unwrap_or_default())
        } else {
            let sign = if self.state.arrangement.folded.contains(&line.id) { "▸ " } else { "▾ " };
            (sign, hosts::fitted_heading(&servers, &self.listing, &style))
        };
        let heading = text::line(&heading);
        let padding = " ".repeat(style.width.saturating_sub(heading.width()));
        let mut spans = vec![Span::raw(sign)];
        spans.extend(heading.spans.into_iter().map(|span| span.add_modifier(Modifier::BOLD)));
        spans.push(Span::raw(padding));
        spans
    }

    fn row(&self, row: &TableLine) -> Vec<Span<'static>> {
        let mut spans = vec![Span::raw(" ".repeat(MARGIN_WIDTH - GUTTER_WIDTH))];
        for &(column, _, width) in &self.columns {
            let span = Span::raw(cell(column, &self.content(row, column, width), width));
            spans.push(match column {
                Column::State => {
                    let painted = text::line(&paint(row.servers[0].state()));
                    span.style(painted.spans.first().map(|word| word.style).unwrap_or_default())
                }
                Column::Bar => span.fg(BAR_COLOR),
                _ => span,
            });
        }
        spans
    }

    fn content(&self, row: &TableLine, column: Column, width: usize) -> String {
        let server = &row.servers[0];
        let style = &self.state.style;
        let content = match column {
            Column::Name => {
                let suffix = name_suffix(row);
                Some(
                    layout::cut(&style.full_name(server), width.saturating_sub(layout::width(&suffix)))
                        + &suffix,
                )
            }
            Column::State => Some(words::state(server.state()).to_owned()),
            Column::Pid => Some(rows::first_pid(server, row.servers.len())),
            Column::Host => server.host.as_ref().map(|host| style.text(&host.name)),
            Column::Processes => Some(row.footprint.processes.to_string()),
            Column::Memory => Some(layout::bytes(row.footprint.memory)),
            Column::Bar => Some(bar(row.footprint.memory, self.most_memory, width)),
            Column::Cpu => row.activity.cpu_percent.map(|percent| format!("{percent:.0}%")),
            Column::Idle => row.activity.idle.map(layout::age),
            Column::Age => Some(layout::age(self.state.scan.verdicts.snapshot.clock.age(server.id()))),
        };
        content.unwrap_or_else(|| "-".to_owned())
    }
}

/// What follows a row's name, and is never cut off.
fn name_suffix(row: &TableLine) -> String {
    let is_protected = row.servers.iter().all(|server| server.is_protected);
    rows::copies_mark(row.servers.len()) + if is_protected { " (protected)" } else { "" }
}

/// Chooses the columns that fit. Spare room goes to the names as far as they need it, and then to the bars.
fn fit_columns(state: &State) -> Vec<(Column, &'static str, usize)> {
    let room = state.style.width - MARGIN_WIDTH;
    let needed =
        |columns: &[(Column, &str, usize)]| columns.iter().map(|(_, _, width)| width + 1).sum::<usize>();
    let mut columns = COLUMNS.to_vec();
    if state.arrangement.order == Order::Session {
        columns.retain(|(column, ..)| *column != Column::Host);
    }
    for dispensable in DISPENSABLE {
        if needed(&columns) > room {
            columns.retain(|(column, ..)| *column != dispensable);
        }
    }

    let rows = state.table.lines.iter().filter(|line| !line.is_heading());
    let longest_name = rows
        .map(|row| layout::width(&state.style.full_name(&row.servers[0])) + layout::width(&name_suffix(row)))
        .max();
    let mut spare = room.saturating_sub(needed(&columns));
    for (column, _, width) in &mut columns {
        let wanted = match column {
            Column::Name => longest_name.unwrap_or(0),
            Column::Bar => MAX_BAR_WIDTH,
            _ => continue,
        };
        let extra = wanted.saturating_sub(*width).min(spare);
        *width += extra;
        spare -= extra;
    }
    columns
}

/// A space, and then the content in exactly `width` columns. Numbers are aligned to the right.
fn cell(column: Column, content: &str, width: usize) -> String {
    let content = layout::cut(content, width);
    let padding = " ".repeat(width.saturating_sub(layout::width(&content)));
    match column {
        Column::Name | Column::State | Column::Host | Column::Bar => format!(" {content}{padding}"),
        _ => format!(" {padding}{content}"),
    }
}

/// A bar of at most `width` columns, in steps of an eighth of a column.
fn bar(value: u64, most: u64, width: usize) -> String {
    let eighths = (value as f64 / most.max(1) as f64 * (8 * width) as f64).ceil() as usize;
    block::FULL.repeat(eighths / 8) + EIGHTHS[eighths % 8]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bar_is_in_proportion_to_the_largest_row() {
        assert_eq!([0, 1, 450, 800].map(|value| bar(value, 800, 8)), ["", "▏", "████▌", "████████"]);
        assert_eq!(bar(0, 0, 8), "");
    }
}
