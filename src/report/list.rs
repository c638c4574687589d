//! The table of servers that `list` prints.
//!
//! A row holds the copies of one server, and `row[0]` is the oldest. A server's `top` is its topmost launcher, or
//! itself if it has none. A profile is one of a host's named configurations. A server's scopes are the `--scope` of
//! its `wrap`, or else the profiles that it may belong to.

use std::collections::HashMap;
use std::sync::Arc;

use comfy_table::{Attribute, Cell, Color};
use itertools::Itertools;

use super::layout::{self, Column};
use super::rows::{self, Copies, Listing, Row, Sort};
use super::style::{Style, color};
use super::{containers, hosts, words};
use crate::hosts::wrapped_command;
use crate::model::Argv;
use crate::plan::DEFAULT_MAX_COPIES;
use crate::verdict::Server;

/// The most rows that are shown without `--verbose`.
const MAX_ROWS: usize = 40;
/// The rough width of all columns but the name's.
const BESIDE_NAME: usize = 44;
/// The heading and the kind of each column. The two without a heading are the number of copies and the remarks.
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

/// Draws the table. With no `sort`, a line above each host's rows takes the place of the HOST column.
pub fn table(listing: &Listing<'_>, sort: Option<Sort>, style: &Style) -> String {
    let rows = listing.rows(sort, Copies::in_style(style));
    let (shown, hidden) = style.shown(&rows, MAX_ROWS);
    let is_grouped = sort.is_none();
    let groups = if is_grouped { listing.by_host() } else { HashMap::new() };
    let group_of = |row: &Row<'_>| groups.get(&row[0].host_pid()).map(Vec::as_slice);

    let headings = COLUMNS.map(|(heading, _)| if heading == "HOST" && is_grouped { "" } else { heading });
    let mut cells = vec![headings.map(|heading| Cell::new(heading).add_attribute(Attribute::Bold))];
    cells.extend(shown.iter().map(|row| {
        let remarks = remarks(row[0], group_of(row), &rows, style);
        cells_of(row, group_of(row), &remarks, listing, style)
    }));
    let indent = if is_grouped { "  " } else { "" };
    let indented = Style { width: style.width - indent.len(), ..style.clone() };
    let mut lines = layout::table(cells, COLUMNS.map(|(_, column)| column), indented.width).into_iter();

    let mut text = format!("{indent}{}", lines.next().unwrap_or_default());
    for (index, (line, row)) in lines.zip(shown).enumerate() {
        let starts_group = index == 0 || shown[index - 1][0].host_pid() != row[0].host_pid();
        if starts_group && let Some(group) = group_of(row) {
            text += &hosts::wrapped_heading(group, listing, style);
        }
        let starts_directory =
            starts_group || rows::directory(shown[index - 1][0]) != rows::directory(row[0]);
        if starts_directory
            && let Some(group) = group_of(row)
            && let Some(heading) = hosts::directory_heading(row[0], group, listing, &indented)
        {
            text += &format!(" {heading}\n");
        }
        text += &format!("{indent}{line}");
        if style.verbose {
            text += &textwrap::indent(&details(row[0], &indented), indent);
        }
    }
    text + &rows::more_servers(hidden)
}

/// Returns the cells of one row. `group` is all servers of the row's host, if the table has a heading for that host.
fn cells_of(
    row: &Row<'_>,
    group: Option<&[&Arc<Server>]>,
    remarks: &[String],
    listing: &Listing<'_>,
    style: &Style,
) -> [Cell; 10] {
    let server = row[0];
    let clock = listing.verdicts.snapshot.clock;
    let footprint = listing.footprint(row);
    let mut copies = Cell::new(rows::copies_mark(row.len()).trim_start());
    if row.len() > DEFAULT_MAX_COPIES && server.host.is_some() && server.may_be_in_use() {
        copies = copies.fg(Color::DarkYellow).add_attribute(Attribute::Bold);
    }
    let host = server.host.as_ref().map_or("-".to_owned(), |host| style.text(&host.name));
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
        Cell::new(remarks.join(", ")),
    ]
}

/// Returns the notes for a row's last column: on its container, its directory and its profile.
fn remarks(server: &Server, group: Option<&[&Arc<Server>]>, rows: &[Row<'_>], style: &Style) -> Vec<String> {
    let mut remarks = Vec::new();
    remarks.extend(containers::row_remark(server).map(str::to_owned));
    if server.is_in_deleted_folder() {
        remarks.push("dir deleted".to_owned());
    }
    let host_line_has_profile = group.and_then(hosts::shared_profile).is_some();
    if !server.names.scopes.is_empty() && !host_line_has_profile {
        remarks.push(style.text(&server.names.scopes.join(" or ")));
    }
    let has_directory_heading = group.is_some() && rows::session_directory(server).is_some();
    if let Some(folder) = rows::directory(server)
        && !has_directory_heading
        && rows.iter().any(|row| is_copy_elsewhere(row[0], server))
    {
        let taken = BESIDE_NAME + layout::width(server.name()) + "  in ".len();
        remarks.push(format!("in {}", hosts::fitted_folder(folder, taken, style)));
    }
    remarks
}

/// Whether `other` has the name and the host of `server`, and another directory.
fn is_copy_elsewhere(other: &Server, server: &Server) -> bool {
    other.host_pid() == server.host_pid()
        && other.name() == server.name()
        && rows::directory(other) != rows::directory(server)
}

/// Returns the name for a server's row. A package's name that is too long is replaced by the binary's name, which
/// `--server` accepts as well. A file name such as `index.js` would say too little, and is not used.
fn short_name(server: &Server, style: &Style) -> String {
    let name = style.full_name(server);
    let names = &server.names;
    let is_too_long = layout::width(&name) + BESIDE_NAME > style.width;
    if is_too_long && names.configured.is_empty() && !names.binary.contains('.') {
        style.text(&names.binary)
    } else {
        name
    }
}

/// Returns the lines that `--verbose` adds below a row.
fn details(server: &Server, style: &Style) -> String {
    let program = &server.top.program;
    let wrapped = server.chain.iter().find_map(|process| wrapped_command(&process.program.argv.words));
    let wrapped = wrapped.map(|words| Argv { words: words.to_vec(), retitled: program.argv.retitled });
    let container = server.container.as_deref();
    let fields = [
        ("why", style.text(&words::reason(server))),
        ("names", if server.names.configured.len() > 1 { style.full_name(server) } else { String::new() }),
        ("command", style.command(wrapped.as_ref().unwrap_or(&program.argv))),
        ("container", style.text(&container.map(words::container).unwrap_or_default())),
        ("image", style.text(container.map_or("", |container| &container.image))),
        ("wrapped", if wrapped.is_some() { "yes".to_owned() } else { String::new() }),
        ("directory", program.cwd.as_ref().map(|cwd| style.path(cwd).for_terminal()).unwrap_or_default()),
        ("ports", server.ports().iter().join(", ")),
        ("scope", style.text(&server.names.scopes.join(" or "))),
    ];
    let spared =
        server.tree.pruned.iter().map(|subtree| {
            ("spares", style.text(&words::subtree(subtree, words::prune_reason(subtree.why))))
        });
    fields
        .into_iter()
        .chain(spared)
        .filter(|(_, value)| !value.is_empty())
        .map(|(label, value)| style.field(label, &value))
        .collect()
}
