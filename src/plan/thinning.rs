//! Builds the selection that a suggested command uses to end all copies in a host's duplicate groups but the newest.
//!
//! A duplicate group is too many copies of one server that one live host holds in one directory. The selection is only
//! printed, as the options of a `sweep` that the user can paste.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use itertools::Itertools;

use super::selection::{HostPid, Selection};
use crate::model::{Glob, text};
use crate::verdict::{Server, Verdicts};

/// Returns a selection of each group's older copies and of no other server. All groups have the same host.
///
/// A selection by name is used if it picks exactly those copies in this snapshot. A list of PIDs is the last resort,
/// since it goes out of date.
pub fn all_but_newest(groups: &[Vec<&Arc<Server>>], verdicts: &Verdicts) -> Selection {
    let mut older = Vec::new();
    for group in groups {
        let oldest_first = group.iter().sorted_by_key(|server| server.id());
        older.extend(oldest_first.dropping_back(1).map(|server| server.pid()));
    }
    let is_exact = |selection: &Selection| {
        let selected = selection.apply(verdicts, &HashSet::new()).unwrap_or_default();
        selected.servers.iter().map(|server| server.pid()).sorted().eq(older.iter().copied().sorted())
    };
    let one_of_each =
        groups.iter().filter_map(|group| group.first()).map(|server| server.as_ref()).collect_vec();
    let by_name = by_name(&one_of_each).into_iter().find(is_exact);
    by_name.unwrap_or(Selection { pids: older, ..Selection::default() })
}

/// The selections by name and host that may fit these servers' groups: without their folders, and then with them.
fn by_name(servers: &[&Server]) -> Vec<Selection> {
    let Some(host) = servers.first().and_then(|server| server.host_pid()) else { return Vec::new() };
    if !servers.iter().all(|server| can_be_pasted(server.name())) {
        return Vec::new();
    }
    let anywhere = Selection {
        servers: servers.iter().map(|server| server.name()).unique().map(Glob::exactly).collect(),
        host_pids: vec![HostPid::Given(host)],
        keep_newest: Some(1),
        ..Selection::default()
    };
    let folders = servers.iter().filter_map(|server| server.top.program.cwd.as_deref()).map(text::undeleted);
    let under = folders.unique().map(Path::to_owned).collect_vec();
    if !under.iter().all(|folder| folder.to_str().is_some_and(can_be_pasted)) {
        return vec![anywhere];
    }
    vec![anywhere.clone(), Selection { under, ..anywhere }]
}

/// Whether output shows the text as it is, and neither escapes nor redacts it.
fn can_be_pasted(text: &str) -> bool {
    let may_be_url = text.contains("://") || (text.contains('?') && text.contains('='));
    !may_be_url && text.chars().all(|c| c == ' ' || c.is_ascii_graphic() || c.is_alphanumeric())
}
