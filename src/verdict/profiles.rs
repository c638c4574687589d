//! Finds which profile a server belongs to, under a gateway such as Hermes. Each profile has its own home and config.
//!
//! A profile is one named setup of the gateway, and has nothing to do with a browser's. The answer becomes the server's
//! scopes, which `--scope` selects by. Under `--scope`, a server that may also belong to a profile that was not chosen
//! is spared.

use std::sync::Arc;

use itertools::Itertools;

use super::host::{Host, WireHolder};
use crate::config::Profiles;
use crate::evidence::Kind;
use crate::hosts::{Entry, profile_at};
use crate::model::text::{self, as_path, as_word};
use crate::model::{FdTarget, Process};
use crate::survey::Snapshot;

/// The profile that the server belongs to. More than one means that it could be any of them.
pub fn of(
    chain: &[Arc<Process>],
    holder: WireHolder<'_>,
    entries: &[Arc<Entry>],
    snapshot: &Snapshot,
) -> Vec<String> {
    let host = holder.host();
    let mut declared = entries.iter().filter_map(|entry| entry.profile.clone()).unique().collect_vec();
    for gateway in &snapshot.rules.hosts.rows {
        let Some(layout) = &gateway.profiles else { continue };
        let by_log = chain.iter().find_map(|process| by_log(process, layout));
        let may_be_its_host = match holder {
            WireHolder::Known(host) => host.product.as_ref() == Some(&gateway.name),
            WireHolder::Unidentified => false,
            WireHolder::Nobody => true,
        };
        if by_log.is_none() && !may_be_its_host {
            continue;
        }
        let is_surely_gateways = by_log.is_some() || host.is_some();
        // A gateway in the default home may serve every profile, and logs all their servers there.
        let signs = [by_log, by_variable_or_flag(chain, host, layout, snapshot)];
        let Some(profile) = signs.into_iter().flatten().find(|profile| profile != "default") else {
            return declared;
        };
        if declared.contains(&profile) || (declared.is_empty() && is_surely_gateways) {
            return vec![profile];
        }
        // The sign names a profile that does not declare the server, so the server may belong to either.
        if !declared.is_empty() {
            declared.push(profile);
        }
        return declared;
    }
    Vec::new()
}

/// The profile whose log file is the process's stderr.
fn by_log(process: &Process, layout: &Profiles) -> Option<String> {
    let FdTarget::File(log) = process.fd_target(2)? else { return None };
    let home = as_word(text::undeleted(log)).strip_suffix(layout.log.as_bytes())?;
    Some(profile_at(as_path(home), &layout.folder))
}

/// The profile that the chain's environment names, or else the flag or environment of the gateway above it.
fn by_variable_or_flag(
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
    let mut lineage = [&host?.process].into_iter().chain(snapshot.ancestors(&host?.process));
    let gateway = lineage.find(|process| matches!(snapshot.kind(process), Kind::Host(_)))?;
    let by_flag = layout.flags.iter().find_map(|flag| text::flag_values(&gateway.launch().args, flag).next());
    by_flag.map(text::readable).or_else(|| by_variable(gateway))
}
