//! The output of `tree`, which has four levels: host, server, process group, process.

use std::collections::HashMap;
use std::sync::Arc;

use itertools::Itertools;
use owo_colors::OwoColorize;

use super::hosts;
use super::layout::{self, cut, fold};
use super::rows::{self, Copies, Listing, Row, Sort};
use super::style::{Style, paint};
use super::words;
use crate::model::{Pid, Process};
use crate::os::IS_WINDOWS;
use crate::verdict::{PruneReason, Server, Verdicts};

/// The most rows of servers that are shown without `--verbose`.
const MAX_SERVERS: usize = 25;
/// The most processes of one group that are shown without `--verbose`.
const MAX_PROCESSES: usize = 12;
/// The rough width of a server's line without its name and directory.
const BESIDE_NAME: usize = 21;
/// What follows the heading of a row that stands for several copies.
const FOLDED: &str = " (oldest shown)";
/// The depth beyond which processes are not indented further.
const MAX_INDENT: usize = 8;

/// A process of a server, with the reason if it is pruned from the server's tree.
type TreeLine<'a> = (&'a Arc<Process>, Option<PruneReason>);

/// Draws each host with its servers below it.
pub fn trees(listing: &Listing<'_>, sort: Option<Sort>, style: &Style) -> String {
    let rows = listing.rows(sort, Copies::in_style(style));
    let (shown, hidden) = style.shown(&rows, MAX_SERVERS);
    let by_host = listing.by_host();
    let mut text = String::new();
    for hosted in fold(shown, |row| row[0].host_pid()) {
        text += &hosts::wrapped_heading(&by_host[&hosted[0][0].host_pid()], listing, style);
        text += &branches(hosted.iter().map(|row| server_tree(row, listing.verdicts, style)).collect_vec());
    }
    text + &rows::more_servers(hidden)
}

/// Draws each block of lines as one branch of a tree, with `├─` or `└─` before its first line.
fn branches(blocks: Vec<String>) -> String {
    let mut text = String::new();
    for (index, block) in blocks.iter().enumerate() {
        let (branch, trunk) =
            if index + 1 == blocks.len() { ("└─ ", "   ") } else { ("├─ ", "│  ") };
        for (number, line) in block.lines().enumerate() {
            text += &format!("{}{line}\n", if number == 0 { branch } else { trunk });
        }
    }
    text
}

/// Draws the first server of a row, with its process groups below it.
fn server_tree(row: &Row<'_>, verdicts: &Verdicts, style: &Style) -> String {
    let server = row[0];
    let name = cut(&style.full_name(server), style.width.saturating_sub(BESIDE_NAME + FOLDED.len()));
    let folded = if row.len() > 1 { FOLDED } else { "" };
    let taken = layout::width(&name) + BESIDE_NAME + folded.len();
    let folder = rows::session_directory(server).map(|folder| hosts::fitted_folder(folder, taken, style));
    let in_folder = folder.map(|folder| format!(" in {folder}")).unwrap_or_default();
    let heading = format!(
        "{}{} {}{in_folder}{folded}\n",
        name.bold(),
        rows::copies_mark(row.len()),
        paint(server.state())
    );
    let members = server.tree.members.iter().map(|member| (member, None));
    let pruned = server.tree.pruned.iter().map(|subtree| (&subtree.process, Some(subtree.why)));
    // Windows has no process groups.
    if IS_WINDOWS {
        return heading + &branches(vec![processes(&members.chain(pruned).collect_vec(), server, style)]);
    }
    let groups = fold(members.chain(pruned), |(process, _)| process.stat.group);
    heading + &branches(groups.iter().map(|lines| group(lines, server, verdicts, style)).collect())
}

/// Draws the part of a server's tree that is in one process group.
fn group(lines: &[TreeLine<'_>], server: &Server, verdicts: &Verdicts, style: &Style) -> String {
    let (first, _) = lines[0];
    // Linux reports the group as 0 if its leader is in an outer PID namespace.
    let heading = match first.stat.group {
        None | Some(0) => "a group from outside this PID namespace\n".to_owned(),
        Some(id) => format!("group {id}{}\n", sharing(id, verdicts).yellow()),
    };
    heading + &processes(lines, server, style)
}

/// Draws a line for each process, indented under its parent.
fn processes(lines: &[TreeLine<'_>], server: &Server, style: &Style) -> String {
    let mut text = String::new();
    // Two levels of branches are drawn to the left of these lines.
    let room = style.width.saturating_sub(6);
    let (shown, hidden) = style.shown(lines, MAX_PROCESSES);
    let mut depths = Depths::default();
    for (process, why_pruned) in shown {
        let indent = depths.indent(process);
        let role = if why_pruned.is_some() { "spared" } else { words::role(server.role_of(process.pid())) };
        text += &(style.process_line(&format!("{indent}{} {role}", process.pid()), process, room) + "\n");
        if let Some(why) = why_pruned {
            text += &(cut(&format!("{indent}  ({})", words::prune_reason(*why)), room) + "\n");
        }
    }
    if !hidden.is_empty() {
        text += &format!("… and {} more\n", hidden.len());
    }
    text
}

/// Returns the remark for a process group that also holds a host or the caller, whom a signal to the group would
/// reach.
fn sharing(group: Pid, verdicts: &Verdicts) -> &'static str {
    let is_host =
        |member: &Arc<Process>| verdicts.is_host(member) && verdicts.server_of(member.pid()).is_none();
    let has_host = verdicts.snapshot.group(group).iter().any(is_host);
    let has_caller = Some(group) == verdicts.snapshot.caller.group;
    match (has_host, has_caller) {
        (true, true) => ", shared with a host and with the caller",
        (true, false) => ", shared with a host",
        (false, true) => ", shared with the caller",
        (false, false) => "",
    }
}

/// The depth of each process that has been printed so far.
#[derive(Default)]
pub struct Depths(HashMap<Pid, usize>);

impl Depths {
    /// Returns the spaces before a process's line. A process must come after its parent.
    pub fn indent(&mut self, process: &Process) -> String {
        let depth = self.0.get(&process.stat.parent).map_or(0, |depth| (depth + 1).min(MAX_INDENT));
        self.0.insert(process.pid(), depth);
        "  ".repeat(depth)
    }
}
