//! The lines of the table: which there are, and in what order.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;

use super::activity::Activity;
use super::scanner::Scan;
use crate::model::ProcessId;
use crate::report::rows::{self, Copies, Footprint, Listing, Row, Sort};
use crate::report::{Style, words};
use crate::verdict::Server;

/// The order of the rows. All but `Session` give one flat table.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    Session,
    Memory,
    Cpu,
    Idle,
    Name,
}

impl Order {
    pub fn next(self) -> Self {
        match self {
            Self::Session => Self::Memory,
            Self::Memory => Self::Cpu,
            Self::Cpu => Self::Idle,
            Self::Idle => Self::Name,
            Self::Name => Self::Session,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Session => "session",
            Self::Memory => "memory",
            Self::Cpu => "CPU",
            Self::Idle => "idle time",
            Self::Name => "name",
        }
    }
}

/// What a line stands for. Unlike the line's number, it stays the same from one scan to the next.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum LineId {
    /// The heading above one host's servers, or above those with no host.
    Session(Option<ProcessId>),
    /// The heading above the servers in this server's directory, under a host that serves several sessions.
    Directory(ProcessId),
    /// The row that holds this server.
    Server(ProcessId),
}

impl LineId {
    pub fn session_of(server: &Server) -> Self {
        Self::Session(server.host.as_ref().map(|host| host.process.id()))
    }
}

/// A heading, or a row of copies of one server.
pub struct TableLine {
    pub id: LineId,
    /// The row's copies, or all servers under the heading. There is at least one.
    pub servers: Vec<Arc<Server>>,
    pub footprint: Footprint,
    pub activity: Activity,
}

impl TableLine {
    pub fn is_heading(&self) -> bool {
        !matches!(self.id, LineId::Server(_))
    }

    /// Whether `id` means this line. Any server of a row or a directory identifies it, since its first may change.
    pub fn stands_for(&self, id: LineId) -> bool {
        match (self.id, id) {
            (LineId::Server(_), LineId::Server(wanted))
            | (LineId::Directory(_), LineId::Directory(wanted)) => {
                self.servers.iter().any(|server| server.id() == wanted)
            }
            _ => self.id == id,
        }
    }
}

/// How the person has arranged the table.
pub struct Arrangement {
    pub order: Order,
    pub copies: Copies,
    pub filter: String,
    /// The sessions whose rows are hidden.
    pub folded: HashSet<LineId>,
}

#[derive(Default)]
pub struct Table {
    /// The selected servers that fit the filter, even those in folded sessions.
    pub servers: Vec<Arc<Server>>,
    pub lines: Vec<TableLine>,
}

impl Table {
    pub fn new(scan: &Scan, arrangement: &Arrangement, style: &Style) -> Self {
        let mut servers = scan.selected.servers.clone();
        servers.retain(|server| fits_filter(server, &arrangement.filter, style));
        let listing = Listing::new(&servers, &scan.verdicts);
        let line = |id: LineId, row: &Row<'_>| TableLine {
            id,
            servers: row.iter().copied().cloned().collect(),
            footprint: listing.footprint(row),
            activity: total_activity(row, scan),
        };

        let by_host = listing.by_host();
        let mut lines = Vec::new();
        let mut previous_session = None;
        let mut previous_directory = None;
        for row in sorted_rows(&listing, arrangement, scan) {
            if arrangement.order == Order::Session {
                let session = LineId::session_of(row[0]);
                let hosted = &by_host[&row[0].host_pid()];
                if previous_session != Some(session) {
                    lines.push(line(session, hosted));
                    previous_session = Some(session);
                    previous_directory = None;
                }
                if arrangement.folded.contains(&session) {
                    continue;
                }
                let directory = rows::session_directory(row[0]);
                if directory.is_some() && directory != previous_directory {
                    let inside = hosted.iter().copied().filter(|server| rows::directory(server) == directory);
                    lines.push(line(LineId::Directory(row[0].id()), &inside.collect()));
                    previous_directory = directory;
                }
            }
            lines.push(line(LineId::Server(row[0].id()), &row));
        }
        Self { servers, lines }
    }

    pub fn position(&self, id: LineId) -> Option<usize> {
        self.lines.iter().position(|line| line.stands_for(id))
    }
}

fn sorted_rows<'a>(listing: &Listing<'a>, arrangement: &Arrangement, scan: &Scan) -> Vec<Row<'a>> {
    let sort = match arrangement.order {
        Order::Session => None,
        Order::Name => Some(Sort::Name),
        Order::Memory | Order::Cpu | Order::Idle => Some(Sort::Memory),
    };
    let mut rows = listing.rows(sort, arrangement.copies);
    // Rows that show the same figure stay in the order of their memory, and do not jump about.
    if arrangement.order == Order::Cpu {
        rows.sort_by_cached_key(|row| {
            Reverse(total_activity(row, scan).cpu_percent.map(|percent| percent.round() as u64))
        });
    } else if arrangement.order == Order::Idle {
        rows.sort_by_cached_key(|row| {
            Reverse(total_activity(row, scan).idle.as_ref().map(Duration::as_secs))
        });
    }
    rows
}

/// The sum of the servers' CPU use, and the time for which all of them have been idle.
fn total_activity(servers: &Row<'_>, scan: &Scan) -> Activity {
    let activities = servers.iter().map(|server| scan.activity(server.id())).collect_vec();
    Activity {
        cpu_percent: activities.iter().filter_map(|activity| activity.cpu_percent).reduce(|a, b| a + b),
        idle: activities.iter().map(|activity| activity.idle).min().flatten(),
    }
}

/// Whether each word of the filter is in the server's state, or in the name, PID or directory of it or its host.
fn fits_filter(server: &Server, filter: &str, style: &Style) -> bool {
    if filter.is_empty() {
        return true;
    }
    let mut facts =
        vec![style.full_name(server), words::state(server.state()).to_owned(), server.pid().to_string()];
    facts.extend(style.host_label(server));
    let hosts_folder = server.host.as_ref().and_then(|host| host.process.program.cwd.as_deref());
    let folders = [hosts_folder, rows::directory(server)].into_iter().flatten();
    facts.extend(folders.map(|folder| style.path(folder).for_terminal()));
    let facts = facts.join(" ").to_lowercase();
    filter.to_lowercase().split_whitespace().all(|word| facts.contains(word))
}
