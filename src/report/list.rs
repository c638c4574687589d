//! The table of servers.

use std::sync::Arc;

use comfy_table::{Attribute, Cell, Color};
use crossterm::style::Stylize;
use itertools::Itertools;

use super::layout::{self, Column};
use super::rows::{self, Listing, Row, Sort};
use super::style::{Style, color};
use super::{hosts, words};
use crate::hosts::wrapped_command;
use crate::model::Argv;
use crate::plan::PILE_ABOVE;
use crate::verdict::Server;

const MAX_ROWS: usize = 40;
/// About what all other columns take.
const BESIDE_NAME: usize = 44;
const COLUMNS: [(&str, Column); 10] = [
    ("SERVER", Column::Elastic),
    ("", Column::Right),
    ("STATE", Column::Left),
    ("PID", Column::Right),
    ("HOST", Column::Elastic),
    ("PROCS", Column::Right),
    ("MEM", Column::Right),
    ("CPU", Column::Right),
    ("AGE", Column::Right),
    ("", Column::Elastic),
];

/// With no `sort`, a line for each host takes the place of that column.
pub fn table(listing: &Listing<'_>, sort: Option<Sort>, style: &Style) -> String {
    let (rows, by_host) = (listing.rows(sort, style.verbose), listing.by_host());
    let (shown, hidden) = style.shown(&rows, MAX_ROWS);
    let group_of = |row: &Row<'_>| by_host.get(&row[0].host_pid()).filter(|_| sort.is_none());
    let headings = COLUMNS.map(|(heading, _)| if heading == "HOST" && sort.is_none() { "" } else { heading });
    let mut cells = vec![headings.map(|heading| Cell::new(heading).add_attribute(Attribute::Bold))];
    cells.extend(shown.iter().map(|row| cells_of(row, group_of(row), listing, style)));
    let indent = if sort.is_none() { "  " } else { "" };
    let mut lines =
        layout::table(cells, COLUMNS.map(|(_, column)| column), style.width - indent.len()).into_iter();
    let mut text = format!("{indent}{}", lines.next().unwrap_or_default());
    for (index, (line, row)) in lines.zip(shown).enumerate() {
        let is_first = index == 0 || shown[index - 1][0].host_pid() != row[0].host_pid();
        if let Some(hosted) = group_of(row).filter(|_| is_first) {
            text += &layout::paragraph(
                "",
                "    ",
                &hosts::heading(hosted, listing, style).bold().to_string(),
                style.width,
            );
        }
        text += &format!("{indent}{line}");
        if style.verbose {
            text += &textwrap::indent(
                &details(row[0], &Style { width: style.width - indent.len(), ..style.clone() }),
                indent,
            );
        }
    }
    text + &rows::more_servers(hidden)
}

fn cells_of(
    row: &Row<'_>,
    group: Option<&Vec<&Arc<Server>>>,
    listing: &Listing<'_>,
    style: &Style,
) -> [Cell; 10] {
    let (server, clock, footprint) = (row[0], listing.verdicts.snapshot.clock, listing.footprint(row));
    let mut copies = Cell::new(rows::copies_mark(row.len()).trim_start());
    if row.len() > PILE_ABOVE && server.host.is_some() && server.may_be_in_use() {
        copies = copies.fg(Color::DarkYellow).add_attribute(Attribute::Bold);
    }
    let host = server.host.as_ref().map_or("-".to_owned(), |host| style.text(&host.name));
    let scopes = Some(&server.names.scopes).filter(|scopes| {
        !scopes.is_empty() && group.and_then(|hosted| hosts::shared_profile(hosted)).is_none()
    });
    let part = match (&server.container, server.is_container_alone()) {
        (Some(_), true) => Some("container only"),
        (Some(container), false) => Some(container.engine.kind.name()),
        (None, _) => server.is_client_alone().then_some("client only"),
    };
    let remarks = [
        part.map(str::to_owned),
        server.is_in_deleted_folder().then(|| "dir deleted".to_owned()),
        scopes.map(|scopes| style.text(&scopes.join(" or "))),
    ];
    [
        Cell::new(short_name(server, style)),
        copies,
        Cell::new(words::state(server.state())).fg(color(server.state())),
        Cell::new(rows::first_pid(server, row.len())),
        Cell::new(if group.is_some() { "" } else { &host }),
        Cell::new(footprint.processes),
        Cell::new(layout::bytes(footprint.memory)),
        Cell::new(format!("{:.0}%", rows::cpu_percent(row, clock))),
        Cell::new(layout::age(clock.age(server.id()))),
        Cell::new(remarks.into_iter().flatten().join(", ")),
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
        (
            "container",
            server.container.as_ref().map(|own| style.text(&words::container(own))).unwrap_or_default(),
        ),
        ("image", server.container.as_ref().map(|own| style.text(&own.image)).unwrap_or_default()),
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
