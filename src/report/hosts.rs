//! The line that stands above one host's servers. Its facts tell sessions apart, and change no state.

use std::sync::Arc;

use itertools::Itertools;

use super::layout::{self, count};
use super::rows::Listing;
use super::style::Style;
use crate::model::{Opened, Process, RunState};
use crate::verdict::Server;

const LEAST_FOLDER_WIDTH: usize = 12;

pub fn heading(hosted: &[&Arc<Server>], listing: &Listing<'_>, style: &Style) -> String {
    let total =
        format!("{}, {}", count(hosted.len(), "server"), layout::bytes(listing.footprint(hosted).memory));
    let Some((host, label)) =
        hosted.first().and_then(|first| first.host.as_ref().zip(style.host_label(first)))
    else {
        return format!("no host: {total}");
    };
    let facts = [
        terminal(&host.process).map(|terminal| format!(" on {}", style.text(&terminal))),
        shared_profile(hosted).map(|profile| format!(", profile {}", style.text(profile))),
        (host.process.stat.run_state == RunState::Stopped).then(|| ", stopped".to_owned()),
        host.has_lost_parent.then(|| ", has lost its parent".to_owned()),
    ];
    let rest = format!("{}: {total}", facts.into_iter().flatten().join(""));
    let room = style.width.saturating_sub(layout::width(&label) + layout::width(&rest) + " in ".len());
    let folder = host.process.program.cwd.as_ref().map(|cwd| style.path(cwd).for_terminal());
    let place =
        folder.map(|folder| format!(" in {}", layout::cut_start(&folder, room.max(LEAST_FOLDER_WIDTH))));
    format!("{label}{}{rest}", place.unwrap_or_default())
}

/// The one profile that all of these servers belong to.
pub fn shared_profile<'a>(hosted: &[&'a Arc<Server>]) -> Option<&'a String> {
    hosted.first()?.host.as_ref()?;
    hosted.iter().map(|server| &server.names.scopes).all_equal_value().ok()?.iter().exactly_one().ok()
}

fn terminal(host: &Process) -> Option<String> {
    (0..=2).find_map(|number| match host.opened(number)? {
        Opened::Terminal(path) => Some(path.strip_prefix("/dev").ok()?.display().to_string()),
        _ => None,
    })
}
