//! The table of servers.

use comfy_table::{Attribute, Cell, Color};
use itertools::Itertools;

use super::layout::{self, Column};
use super::rows::{self, Footprint, Row};
use super::style::{Style, color};
use super::words;
use crate::hosts::wrapped_command;
use crate::model::Argv;
use crate::plan::PILE_ABOVE;
use crate::verdict::{Server, Verdicts};

const MAX_ROWS: usize = 40;
/// About what all other columns take.
const BESIDE_NAME: usize = 50;
const COLUMNS: [(&str, Column); 9] = [
    ("SERVER", Column::Elastic),
    ("", Column::Right),
    ("STATE", Column::Left),
    ("PID", Column::Right),
    ("HOST", Column::Elastic),
    ("PROCS", Column::Right),
    ("MEM", Column::Right),
    ("CPU", Column::Right),
    ("AGE", Column::Right),
];

pub fn table(rows: &[Row<'_>], verdicts: &Verdicts, style: &Style) -> String {
    let (shown, hidden) = style.shown(rows, MAX_ROWS);
    let mut cells = vec![COLUMNS.map(|(heading, _)| Cell::new(heading).add_attribute(Attribute::Bold))];
    cells.extend(shown.iter().map(|row| cells_of(row, verdicts, style)));
    let mut lines = layout::table(cells, COLUMNS.map(|(_, column)| column), style.width);
    if style.verbose {
        for (line, row) in lines.iter_mut().skip(1).zip(shown) {
            *line += &details(row[0], style);
        }
    }
    lines.concat() + &rows::more_servers(hidden)
}

fn cells_of(row: &Row<'_>, verdicts: &Verdicts, style: &Style) -> [Cell; 9] {
    let (server, clock, footprint) = (row[0], verdicts.snapshot.clock, Footprint::of_servers(row));
    let mut copies = Cell::new(rows::copies_mark(row.len()).trim_start());
    if row.len() > PILE_ABOVE && server.host.is_some() && server.may_be_in_use() {
        copies = copies.fg(Color::DarkYellow).add_attribute(Attribute::Bold);
    }
    [
        Cell::new(short_name(server, style)),
        copies,
        Cell::new(words::state(server.state())).fg(color(server.state())),
        Cell::new(rows::first_pid(server, row.len())),
        Cell::new(server.host.as_ref().map_or("-".to_owned(), |host| style.text(&host.name))),
        Cell::new(footprint.processes),
        Cell::new(layout::bytes(footprint.memory)),
        Cell::new(format!("{:.0}%", rows::cpu_percent(row, clock))),
        Cell::new(layout::age(clock.age(server.id()))),
    ]
}

/// A package's name that is too long gives way to its binary's, which `--server` takes as well.
fn short_name(server: &Server, style: &Style) -> String {
    let (name, names) = (style.full_name(server), &server.names);
    let is_too_long = layout::width(&name) + BESIDE_NAME > style.width;
    if is_too_long && names.configured.is_empty() && !names.binary.contains('.') {
        style.text(&names.binary)
    } else {
        name
    }
}

fn details(server: &Server, style: &Style) -> String {
    let program = &server.top.program;
    let wrapped = server.chain.iter().find_map(|link| wrapped_command(&link.program.argv.words));
    let wrapped = wrapped.map(|words| Argv::exact(words.to_vec()));
    let fields = [
        ("why", style.text(&words::reason(server))),
        ("names", if server.names.configured.len() > 1 { style.full_name(server) } else { String::new() }),
        ("command", style.command(wrapped.as_ref().unwrap_or(&program.argv))),
        ("wrapped", if wrapped.is_some() { "yes".to_owned() } else { String::new() }),
        ("directory", program.cwd.as_ref().map(|cwd| style.path(cwd).for_terminal()).unwrap_or_default()),
        ("ports", server.ports().iter().join(", ")),
        ("scope", style.text(&server.names.scopes.join(" or "))),
    ];
    let left = server
        .tree
        .offshoots
        .iter()
        .map(|offshoot| ("spares", style.text(&words::offshoot(offshoot, words::apart(offshoot.why)))));
    fields
        .into_iter()
        .chain(left)
        .filter(|(_, value)| !value.is_empty())
        .map(|(label, value)| style.field(label, &value))
        .collect()
}
