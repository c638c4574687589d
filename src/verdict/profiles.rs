//! The profile of a gateway that a server belongs to.

use std::sync::Arc;

use itertools::Itertools;

use super::host::Host;
use crate::config::Profiles;
use crate::evidence::Kind;
use crate::hosts::{Entry, profile_at};
use crate::model::text::{self, as_path, as_word};
use crate::model::{Opened, Process};
use crate::survey::Snapshot;

/// More than one means that it could be any of them. `is_abandoned` says that nobody is on its wire.
pub fn of(
    chain: &[Arc<Process>],
    host: Option<&Host>,
    is_abandoned: bool,
    entries: &[Arc<Entry>],
    snapshot: &Snapshot,
) -> Vec<String> {
    let declared = entries.iter().filter_map(|entry| entry.profile.clone()).unique().collect_vec();
    for (row, layout) in
        snapshot.rules.hosts.rows.iter().filter_map(|row| Some((row, row.profiles.as_ref()?)))
    {
        let logged = chain.iter().find_map(|link| logged(link, layout));
        let is_its_host = is_abandoned || host.is_some_and(|host| host.product.as_ref() == Some(&row.name));
        if logged.is_none() && !is_its_host {
            continue;
        }
        let has_own_sign = logged.is_some() || host.is_some();
        // A gateway in the default home may serve every profile, and logs all their servers there.
        let signs = [logged, hinted(chain, host, layout, snapshot)];
        return match signs.into_iter().flatten().find(|profile| profile != "default") {
            Some(profile) if declared.contains(&profile) || (declared.is_empty() && has_own_sign) => {
                vec![profile]
            }
            Some(profile) if !declared.is_empty() => [declared, vec![profile]].concat(),
            _ => declared,
        };
    }
    Vec::new()
}

fn logged(process: &Process, layout: &Profiles) -> Option<String> {
    let Opened::File(log) = process.opened(2)? else { return None };
    let home = as_word(text::undeleted(log)).strip_suffix(layout.log.as_bytes())?;
    Some(profile_at(as_path(home), &layout.folder))
}

fn hinted(
    chain: &[Arc<Process>],
    host: Option<&Host>,
    layout: &Profiles,
    snapshot: &Snapshot,
) -> Option<String> {
    let by_variable = |process: &Arc<Process>| {
        Some(profile_at(as_path(process.variable(&layout.variable)?), &layout.folder))
    };
    if let Some(profile) = chain.iter().find_map(by_variable) {
        return Some(profile);
    }
    let mut line = [&host?.process].into_iter().chain(snapshot.ancestors(&host?.process));
    let gateway = line.find(|process| matches!(snapshot.kind(process), Kind::Host(_)))?;
    let by_flag = layout.flags.iter().find_map(|flag| text::flag_values(&gateway.launch().args, flag).next());
    by_flag.map(text::readable).or_else(|| by_variable(gateway))
}
