//! The servers as trees: host, server, process group, process.

use std::collections::HashMap;
use std::sync::Arc;

use crossterm::style::Stylize;
use itertools::Itertools;

use super::hosts;
use super::layout::{cut, fold};
use super::rows::{self, Listing, Row, Sort};
use super::style::{Style, paint};
use super::words;
use crate::model::{Pid, Process};
use crate::verdict::{Apart, Server, Verdicts};

const MAX_SERVERS: usize = 25;
const MAX_PROCESSES: usize = 12;
/// Deeper processes are not indented further.
const MAX_INDENT: usize = 8;

/// A process below a server, with the reason if it is left.
type Twig<'a> = (&'a Arc<Process>, Option<Apart>);

pub fn trees(listing: &Listing<'_>, sort: Option<Sort>, style: &Style) -> String {
    let rows = listing.rows(sort, style.verbose);
    let (shown, hidden) = style.shown(&rows, MAX_SERVERS);
    let (mut text, by_host) = (String::new(), listing.by_host());
    for hosted in fold(shown, |row| row[0].host_pid()) {
        let heading = hosts::heading(&by_host[&hosted[0][0].host_pid()], listing, style);
        text += &format!("{}\n", cut(&heading, style.width).bold());
        text += &branches(hosted.iter().map(|row| server_tree(row, listing.verdicts, style)).collect_vec());
    }
    text + &rows::more_servers(hidden)
}

/// Draws blocks of lines as siblings.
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

fn server_tree(row: &Row<'_>, verdicts: &Verdicts, style: &Style) -> String {
    let server = row[0];
    let name = cut(&style.full_name(server), style.width.saturating_sub(36)).bold();
    let folded = if row.len() > 1 { " (oldest shown)" } else { "" };
    let heading = format!("{name}{} {}{folded}\n", rows::copies_mark(row.len()), paint(server.state()));
    let members = server.tree.members.iter().map(|member| (member, None));
    let left = server.tree.offshoots.iter().map(|offshoot| (&offshoot.process, Some(offshoot.why)));
    let groups = fold(members.chain(left), |(process, _)| process.stat.group);
    heading + &branches(groups.iter().map(|twigs| group(twigs, server, verdicts, style)).collect())
}

fn group(twigs: &[Twig<'_>], server: &Server, verdicts: &Verdicts, style: &Style) -> String {
    let (id, room) = (twigs[0].0.stat.group, style.width.saturating_sub(6));
    let mut text = match id {
        0 => "a group from outside this PID namespace\n".to_owned(),
        _ => format!("group {id}{}\n", sharing(id, verdicts).dark_yellow()),
    };
    let (shown, hidden) = style.shown(twigs, MAX_PROCESSES);
    let mut depths = Depths::default();
    for (process, apart) in shown {
        let indent = depths.indent(process);
        let role = if apart.is_some() { "spared" } else { words::role(server.role_of(process.pid())) };
        text += &(style.process_line(&format!("{indent}{} {role}", process.pid()), process, room) + "\n");
        text.extend(apart.map(|why| cut(&format!("{indent}  ({})", words::apart(why)), room) + "\n"));
    }
    if hidden.is_empty() { text } else { text + &format!("… and {} more\n", hidden.len()) }
}

fn sharing(group: Pid, verdicts: &Verdicts) -> &'static str {
    let is_host =
        |member: &Arc<Process>| verdicts.is_host(member) && verdicts.server_of(member.pid()).is_none();
    match (verdicts.snapshot.group(group).iter().any(is_host), group == verdicts.snapshot.caller.group) {
        (true, true) => ", shared with a host and with the caller",
        (true, false) => ", shared with a host",
        (false, true) => ", shared with the caller",
        (false, false) => "",
    }
}

/// Indents processes that come each after its parent.
#[derive(Default)]
pub struct Depths(HashMap<Pid, usize>);

impl Depths {
    pub fn indent(&mut self, process: &Process) -> String {
        let depth = self.0.get(&process.stat.parent).map_or(0, |depth| (depth + 1).min(MAX_INDENT));
        self.0.insert(process.pid(), depth);
        "  ".repeat(depth)
    }
}
