//! All that the screen shows, and how the worker thread's reports change it. Nothing here does I/O.

use std::collections::HashSet;

use super::events::Report;
use super::scanner::Scan;
use super::sweep::{FinishedSweep, Proposal};
use super::table::{Arrangement, LineId, Order, Table, TableLine};
use crate::model::ProcessId;
use crate::plan::Marks;
use crate::report::Style;
use crate::report::rows::Copies;
use crate::report::sweep::progress;

/// What fills the screen, and so what the keys mean.
pub enum View {
    Table,
    /// The table, while the filter is being typed.
    Filter,
    /// One server's processes and evidence.
    Details(ProcessId),
    /// The table, while the worker makes a plan.
    Planning,
    /// A plan, and the question whether to carry it out.
    Question(Box<Proposal>),
    /// The table, while the worker carries a plan out.
    Sweeping,
    /// The result of a sweep.
    Swept(Box<FinishedSweep>),
    /// Why there is no plan.
    Refused(String),
}

/// What is printed once the terminal has been given back.
pub struct Summary {
    /// The result of each sweep.
    pub text: String,
    /// Whether every sweep has ended all of its targets.
    pub is_complete: bool,
}

/// Which part of the table or of a page is visible. Drawing keeps the offsets within bounds.
#[derive(Default)]
pub struct Viewport {
    pub table_offset: usize,
    pub page_offset: usize,
    /// The number of visible lines at the latest drawing. It is 0 if the terminal is too small.
    pub height: usize,
}

pub struct State {
    pub style: Style,
    pub scan: Scan,
    pub arrangement: Arrangement,
    pub table: Table,
    /// The line that the cursor is on. If that line disappears, the cursor is on none, so that no key acts on the line
    /// that moves into its place.
    cursor: Option<LineId>,
    /// The number of the line that the cursor was last on.
    cursor_number: usize,
    pub marks: Marks,
    pub view: View,
    pub viewport: Viewport,
    /// A sentence for the status line, until the next key.
    pub message: Option<String>,
    pub summary: Summary,
}

impl State {
    pub fn new(scan: Scan, style: &Style) -> Self {
        let arrangement = Arrangement {
            order: Order::Session,
            copies: Copies::in_style(style),
            filter: String::new(),
            folded: HashSet::new(),
        };
        let mut state = Self {
            style: style.clone(),
            scan,
            arrangement,
            table: Table::default(),
            cursor: None,
            cursor_number: 0,
            marks: Marks::new(),
            view: View::Table,
            viewport: Viewport::default(),
            message: None,
            summary: Summary { text: String::new(), is_complete: true },
        };
        state.rebuild_table();
        state
    }

    pub fn apply(&mut self, report: Report) {
        match report {
            Report::Scanned(scan) => {
                self.scan = *scan;
                let selected: HashSet<ProcessId> =
                    self.scan.selected.servers.iter().map(|server| server.id()).collect();
                self.marks.retain(|server, _| selected.contains(server));
                self.rebuild_table();
            }
            Report::ScanFailed(warning) => self.scan.warnings = vec![warning],
            Report::Proposed(proposal) => self.show(View::Question(proposal)),
            Report::Waiting(awaited, left) => self.message = Some(progress(&awaited, left, &self.style)),
            Report::Swept(finished) => {
                let report = finished.report(&self.style);
                self.summary.text += &if finished.result.is_complete() {
                    report.tally(&finished.result)
                } else {
                    report.failures()
                };
                self.summary.is_complete &= finished.result.is_complete();
                self.marks.clear();
                self.cursor = None;
                self.show(View::Swept(finished));
            }
            Report::Refused(why) => self.show(View::Refused(why)),
        }
    }

    pub fn show(&mut self, view: View) {
        self.view = view;
        self.viewport.page_offset = 0;
        self.message = None;
    }

    /// Brings the table up to date with the scan and the arrangement.
    pub fn rebuild_table(&mut self) {
        self.table = Table::new(&self.scan, &self.arrangement, &self.style);
        if self.cursor.is_none() {
            self.put_cursor_on(0);
        } else if let Some(number) = self.cursor_position() {
            self.cursor_number = number;
        }
    }

    /// Returns the number of the line that the cursor is on.
    pub fn cursor_position(&self) -> Option<usize> {
        self.table.position(self.cursor?)
    }

    pub fn cursor_line(&self) -> Option<&TableLine> {
        self.table.lines.get(self.cursor_position()?)
    }

    pub fn move_cursor(&mut self, lines: isize) {
        self.put_cursor_on(self.cursor_number.saturating_add_signed(lines));
    }

    /// Puts the cursor on the line with this number, or on the last line.
    pub fn put_cursor_on(&mut self, number: usize) {
        self.cursor_number = number.min(self.table.lines.len().saturating_sub(1));
        self.cursor = self.table.lines.get(self.cursor_number).map(|line| line.id);
    }
}
