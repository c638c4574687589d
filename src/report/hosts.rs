//! The heading above one host's servers in `list`, `tree` and `top`. Its facts help a person tell two sessions of a
//! host apart, and affect no server's state.
//!
//! A session here is one running instance of a host, or one of the windows or conversations that a shared host, such as
//! an editor, serves. A profile is one of a host's named configurations. A server's scopes are the `--scope` of its
//! `wrap`, or else the profiles that it may belong to.

use std::path::Path;
use std::sync::Arc;

use itertools::Itertools;
use owo_colors::OwoColorize;

use super::layout::{self, count};
use super::rows::{self, Listing};
use super::style::Style;
use crate::model::{FdTarget, RunState};
use crate::verdict::Server;

/// The number of columns that a directory gets even if the line is then too wide.
const LEAST_FOLDER_WIDTH: usize = 12;
/// The number of columns that the part of a heading before its totals gets even if the line is then too wide.
const LEAST_HOST_WIDTH: usize = 24;

/// Returns a line such as "claude (8) in /srv/app on pts/1, idle 3h: 2 servers, 94M + host 210M". All of `hosted` have
/// the same host, or none.
fn heading(
    hosted: &[&Arc<Server>],
    terminal: Option<String>,
    listing: &Listing<'_>,
    style: &Style,
) -> String {
    let total = total(hosted, listing);
    let Some(host) = hosted.first().and_then(|first| first.host.as_ref()) else {
        return format!("no host: {total}");
    };
    let label = style.host_label(hosted[0]).unwrap_or_default();
    let mut details = String::new();
    if let Some(terminal) = terminal {
        details += &format!(" on {}", style.text(&terminal));
    }
    if let Some(profile) = shared_profile(hosted) {
        details += &format!(", profile {}", style.text(profile));
    }
    if host.process.stat.run_state == RunState::Stopped {
        details += ", stopped";
    }
    let totals = format!(": {total} + host {}", layout::bytes(host.process.status.memory_bytes));
    // A shared host's directory, idle time and parent say nothing about the sessions that use it.
    if host.is_shared {
        return format!("{label}{details}, serves several sessions{totals}");
    }
    if let Some(idle) = listing.host_input(host.process.pid()).terminal_idle {
        details += &format!(", idle {}", layout::age(idle));
    }
    if host.has_lost_parent {
        details += ", has lost its parent";
    }
    details += &totals;
    let Some(folder) = &host.process.program.cwd else { return format!("{label}{details}") };
    let taken = layout::width(&label) + " in ".len() + layout::width(&details);
    format!("{label} in {}{details}", fitted_folder(folder, taken, style))
}

/// Returns the heading in bold, with a line break. If it is too wide, its totals go on a second line.
pub fn wrapped_heading(hosted: &[&Arc<Server>], listing: &Listing<'_>, style: &Style) -> String {
    let heading = heading(hosted, terminal_name(hosted), listing, style);
    if layout::width(&heading) > style.width
        && let Some((host, totals)) = heading.rsplit_once(": ")
    {
        let host = layout::paragraph("", "    ", &format!("{host}:").bold().to_string(), style.width);
        return format!("{host}    {}\n", totals.bold());
    }
    format!("{}\n", heading.bold())
}

/// Returns the heading on one line. If it is too wide, the terminal's name is dropped, and then the text before the
/// totals is cut.
pub fn fitted_heading(hosted: &[&Arc<Server>], listing: &Listing<'_>, style: &Style) -> String {
    let whole = heading(hosted, terminal_name(hosted), listing, style);
    if layout::width(&whole) <= style.width {
        return whole;
    }
    let shorter = heading(hosted, None, listing, style);
    let Some((host, totals)) = shorter.rsplit_once(": ") else { return shorter };
    let room = style.width.saturating_sub(": ".len() + layout::width(totals));
    format!("{}: {totals}", layout::cut(host, room.max(LEAST_HOST_WIDTH)))
}

/// Returns a line such as "in /srv/app: 2 servers, 94M" for the directory of `server`, one of `hosted`. `None` unless
/// their host serves several sessions.
pub fn directory_heading(
    server: &Server,
    hosted: &[&Arc<Server>],
    listing: &Listing<'_>,
    style: &Style,
) -> Option<String> {
    let folder = rows::session_directory(server)?;
    let in_folder =
        hosted.iter().copied().filter(|other| rows::directory(other) == Some(folder)).collect_vec();
    let total = total(&in_folder, listing);
    Some(format!("in {}: {total}", fitted_folder(folder, "in : ".len() + total.len(), style)))
}

/// Returns text such as "2 servers, 94M".
fn total(servers: &[&Arc<Server>], listing: &Listing<'_>) -> String {
    format!("{}, {}", count(servers.len(), "server"), layout::bytes(listing.footprint(servers).memory))
}

/// Returns as much of a path's end as fits on a line in which `taken` columns are used.
pub fn fitted_folder(folder: &Path, taken: usize, style: &Style) -> String {
    let room = style.width.saturating_sub(taken).max(LEAST_FOLDER_WIDTH);
    layout::cut_start(&style.path(folder).for_terminal(), room)
}

/// Returns the profile that all of these servers belong to, if each has a host and exactly that one profile.
pub fn shared_profile<'a>(hosted: &[&'a Arc<Server>]) -> Option<&'a String> {
    if hosted.iter().any(|server| server.host.is_none()) {
        return None;
    }
    let scopes = hosted.iter().map(|server| &server.names.scopes).all_equal_value().ok()?;
    scopes.iter().exactly_one().ok()
}

/// Returns the name, such as "pts/1", of the terminal on the host's stdin, stdout or stderr.
fn terminal_name(hosted: &[&Arc<Server>]) -> Option<String> {
    let host = &hosted.first()?.host.as_ref()?.process;
    (0..=2).find_map(|number| match host.fd_target(number)? {
        FdTarget::Terminal(path) => Some(path.strip_prefix("/dev").ok()?.display().to_string()),
        _ => None,
    })
}
