//! The selection that means all copies in a pile but the newest, and no other server.

use std::collections::HashSet;
use std::sync::Arc;

use itertools::Itertools;

use super::selection::{HostPid, Selection};
use crate::model::{Glob, text};
use crate::verdict::{Server, Verdicts};

/// Each way to say it is tried on this snapshot. PIDs are the last resort, since they do not last.
pub fn all_but_newest(pile: &[&Arc<Server>], verdicts: &Verdicts) -> Selection {
    let older = pile
        .iter()
        .sorted_by_key(|server| server.id())
        .dropping_back(1)
        .map(|server| server.pid())
        .collect_vec();
    let is_exact = |selection: &Selection| {
        let selected = selection.apply(verdicts, &HashSet::new()).unwrap_or_default();
        selected.servers.iter().map(|server| server.pid()).sorted().eq(older.iter().copied().sorted())
    };
    let by_name = pile.first().map(|server| by_name(server)).unwrap_or_default().into_iter().find(is_exact);
    by_name.unwrap_or(Selection { pids: older, ..Selection::default() })
}

fn by_name(server: &Server) -> Vec<Selection> {
    let Some(host) = server.host_pid().filter(|_| can_be_pasted(server.name())) else { return Vec::new() };
    let (servers, host_pids) = (vec![Glob::exactly(server.name())], vec![HostPid::Given(host)]);
    let anywhere = Selection { servers, host_pids, keep_newest: Some(1), ..Selection::default() };
    let folder = server
        .top
        .program
        .cwd
        .as_deref()
        .map(text::undeleted)
        .filter(|folder| folder.to_str().is_some_and(can_be_pasted));
    let in_folder = folder.map(|folder| Selection { under: vec![folder.to_owned()], ..anywhere.clone() });
    [anywhere].into_iter().chain(in_folder).collect()
}

/// Output would escape or redact anything else.
fn can_be_pasted(text: &str) -> bool {
    !text.contains("://") && text.chars().all(|c| c == ' ' || c.is_ascii_graphic() || c.is_alphanumeric())
}
