//! Lays out the screen: the totals, the table or a page, the status line and the keys.

use itertools::Itertools;
use owo_colors::OwoColorize;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::{Color, Modifier};
use ratatui::text::{Line, Span};
use ratatui::widgets::Widget;

use super::keys::{self, Hint};
use super::state::{State, View};
use super::{draw_table, pages, text};
use crate::report::layout::{self, count};
use crate::report::paint;
use crate::report::rows::Footprint;

const LEAST_WIDTH: u16 = 30;
/// The fewest lines of the table or of a page that are worth showing.
const LEAST_BODY_HEIGHT: usize = 3;
/// The height of the totals at the top and the horizontal rule above the footer.
const FRAME_HEIGHT: usize = 2;

/// Draws the state. It also fits the state's viewport and width to the screen.
pub fn draw(state: &mut State, buffer: &mut Buffer) {
    let area = buffer.area;
    let lines = screen_lines(state, area).unwrap_or_else(|| {
        state.viewport.height = 0;
        vec![Line::from("Too small"), Line::from("ctrl-c quits")]
    });
    for (line, row) in lines.iter().zip(area.rows()) {
        line.render(row, buffer);
    }
}

/// Returns a line for each row of the screen, or `None` if the screen is too small.
fn screen_lines(state: &mut State, area: Rect) -> Option<Vec<Line<'static>>> {
    if area.width < LEAST_WIDTH {
        return None;
    }
    let width = usize::from(area.width);
    state.style.width = width;
    let mut footer = status(state);
    footer.extend(hint_lines(keys::hints(&state.view), width));
    let height = usize::from(area.height).saturating_sub(FRAME_HEIGHT + footer.len());
    if height < LEAST_BODY_HEIGHT {
        return None;
    }
    let (mut body, hidden_below) = match pages::text(state) {
        Some(page) => visible_part(&page, state, height),
        None => draw_table::lines(state, height),
    };
    body.resize(height, Line::default());
    Some([vec![totals(state)], body, vec![rule(hidden_below, state)], footer].concat())
}

/// Returns the visible lines of a page, and the number of lines below them.
fn visible_part(page: &str, state: &mut State, height: usize) -> (Vec<Line<'static>>, usize) {
    let lines = text::wrapped(page, state.style.width);
    let last_offset = lines.len().saturating_sub(height);
    let offset = state.viewport.page_offset.min(last_offset);
    state.viewport.page_offset = offset;
    state.viewport.height = height;
    (lines.into_iter().skip(offset).take(height).collect(), last_offset - offset)
}

fn totals(state: &State) -> Line<'static> {
    let servers = &state.scan.selected.servers;
    let mut line = "mcpreap top".bold().to_string();
    if !servers.is_empty() {
        let memory = layout::bytes(Footprint::of_servers(&servers.iter().collect_vec()).memory);
        let numbers = servers.iter().map(|server| server.state()).counts();
        let states =
            numbers.iter().sorted().map(|(state, number)| format!("{number} {}", paint(*state))).join(", ");
        line += &format!("  {}, {memory}: {states}", count(servers.len(), "server"));
    }
    text::line(&line)
}

/// The line above the footer. It says how the table is arranged, and how much is out of sight below.
fn rule(hidden_below: usize, state: &State) -> Line<'static> {
    let mut label = String::new();
    if matches!(state.view, View::Table | View::Filter) {
        label += &format!("─ by {} ", state.arrangement.order.name());
        if !state.arrangement.filter.is_empty() {
            let (shown, all) = (state.table.servers.len(), state.scan.selected.servers.len());
            label += &format!("─ {shown} of {all} fit \"{}\" ", state.style.text(&state.arrangement.filter));
        }
    }
    let more = if hidden_below > 0 {
        format!(" ↓ {} ─", count(hidden_below, "more line"))
    } else {
        String::new()
    };
    let fill = "─".repeat(state.style.width.saturating_sub(layout::width(&label) + layout::width(&more)));
    Line::from(vec![Span::styled(label + &fill, Modifier::DIM), Span::raw(more)])
}

/// The lines between the rule and the keys.
fn status(state: &State) -> Vec<Line<'static>> {
    let style = &state.style;
    let line = match (&state.view, &state.message) {
        (View::Question(proposal), _) => return text::wrapped(&pages::question(proposal), style.width),
        // The tally stays in sight, however long the page is.
        (View::Swept(finished), _) => {
            return text::wrapped(&finished.report(style).tally(&finished.result), style.width);
        }
        (View::Filter, _) => format!("Filter: {}{}", style.text(&state.arrangement.filter), " ".reversed()),
        (_, Some(message)) => message.clone(),
        (View::Planning, None) => "Making the plan…".to_owned(),
        (View::Sweeping, None) => "Sweeping…".to_owned(),
        (_, None) => marked(state),
    };
    let mut lines = Vec::new();
    if let Some(warning) = state.scan.warnings.first() {
        let warning = layout::cut(&style.text(warning), style.width - "warning: ".len());
        lines.push(text::line(&format!("{}: {warning}", "warning".yellow())));
    }
    lines.push(text::line(&line));
    lines
}

/// What is marked or, if nothing is, the first note on the scan.
fn marked(state: &State) -> String {
    let mut marked = state.scan.selected.servers.iter().collect_vec();
    marked.retain(|server| state.marks.contains_key(&server.id()));
    if !marked.is_empty() {
        return format!("{} {}", "Marked:".bold(), Footprint::of_servers(&marked).describe(marked.len()));
    }
    // With no server, the notes stand in place of the table.
    if state.scan.selected.servers.is_empty() { String::new() } else { state.scan.notes(&state.style) }
}

fn hint_lines(hints: &[Hint], width: usize) -> Vec<Line<'static>> {
    let mut lines = Vec::new();
    let mut line = Line::default();
    for (key, meaning) in hints {
        if line.width() + layout::width(key) + " ".len() + layout::width(meaning) > width && line.width() > 0
        {
            lines.push(std::mem::take(&mut line));
        }
        line.push_span(Span::styled(
            *key,
            ratatui::style::Style::new().fg(Color::Cyan).add_modifier(Modifier::BOLD),
        ));
        line.push_span(format!(" {meaning}  "));
    }
    lines.push(line);
    lines
}
