//! Every server that the hosts' configs declare, indexed so that any process can be looked up.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Itertools;

use super::collect::HostConfig;
use super::entry::Entry;
use super::index::PlaceIndex;
use super::ledger::Recorded;
use super::matching::{Fit, fit, paths_compared, places_required};
use super::signature::{Signature, key};
use super::successor::{Successor, home_names};
use crate::config::Rules;
use crate::model::{Pid, Position, Process, ProcessId, Program, Uid, text};

#[derive(Debug, Default)]
pub struct Declarations {
    pub configs: Vec<HostConfig>,
    /// Where a config was looked for in vain.
    pub absent: Vec<PathBuf>,
    /// The host that has recorded each process, by the author of its ledger.
    recorded: HashMap<(ProcessId, Uid), String>,
    successors: PlaceIndex<Successor>,
    signatures: PlaceIndex<Signature>,
}

/// The key of the signatures whose program's name is itself a placeholder. No other key has a slash.
const ANY_NAME: &str = "/";

impl Declarations {
    pub fn add(&mut self, config: HostConfig, signatures: Vec<Signature>) {
        self.configs.push(config);
        for signature in
            signatures.into_iter().filter(|signature| signature.launch.position != Position::Nothing)
        {
            let mut keys = signature.keys().map(OsString::from).collect_vec();
            keys.extend(signature.name.is_wild().then(|| ANY_NAME.into()));
            let places = places_required(&signature);
            self.signatures.add(signature, keys, &places);
        }
    }

    pub fn add_successor(&mut self, successor: Successor) {
        let (home, project) = (successor.home_name(), Vec::from_iter(successor.project_required().cloned()));
        self.successors.add(successor, vec![home], &project);
    }

    pub fn add_recorded(&mut self, row: Recorded) {
        self.recorded.entry((row.process, row.author)).or_insert(row.host);
    }

    pub fn recorded_pids(&self) -> Vec<Pid> {
        self.recorded.keys().map(|(process, _)| process.pid).collect()
    }

    pub fn entries(&self) -> impl Iterator<Item = &Arc<Entry>> {
        self.configs.iter().flat_map(|config| &config.entries)
    }

    /// Cheap, and never wrong when it says no.
    pub fn may_declare(&self, program: &Program) -> bool {
        let is_named = |key: OsString| self.signatures.named(&key).next().is_some();
        let is_at =
            |home: &OsString| self.successors.named(home).any(|successor| successor.is_home_of(program));
        keys_of(program).any(is_named) || home_names(program).iter().any(is_at)
    }

    /// An entry whose command has turned into this process.
    pub fn turning_into(&self, process: &Process) -> Option<&Arc<Entry>> {
        let mut near = self.successors.near(&home_names(&process.program), process.program.cwd.as_slice());
        near.find(|successor| successor.fits(process)).map(|successor| &successor.entry)
    }

    /// The host whose ledger has this very process.
    pub fn recording(&self, process: &Process) -> Option<&String> {
        self.recorded.get(&(process.id(), process.status.uid))
    }

    /// An entry that is sure enough of this process to make a server of it.
    pub fn declaring(
        &self,
        process: &Process,
        host_cwd: Option<&Path>,
        rules: &Rules,
    ) -> Option<&Arc<Entry>> {
        self.fits(process, host_cwd, rules).find(|(fit, _)| *fit > Fit::Loose).map(|(_, entry)| entry)
    }

    /// The entries that fit a recognised server best. `chain` runs from its topmost launcher down to it.
    pub fn naming(&self, chain: &[Arc<Process>], host_cwd: Option<&Path>, rules: &Rules) -> Vec<Arc<Entry>> {
        let Some(leaf) = chain.last() else { return Vec::new() };
        let mut best =
            chain.iter().flat_map(|link| self.fits(link, host_cwd, rules)).max_set_by_key(|(fit, _)| *fit);
        // A wiped title fits every entry of its package, but a launcher above it may still show the arguments.
        if chain.len() > 1 && leaf.program.argv.retitled {
            best.retain(|(fit, _)| *fit > Fit::Loose);
        }
        let mut entries =
            best.into_iter().map(|(_, entry)| entry.clone()).unique_by(Arc::as_ptr).collect_vec();
        if entries.is_empty() {
            entries.extend(chain.iter().find_map(|link| self.turning_into(link)).cloned());
        }
        // Only a process that shows some entry's variables can speak against the others.
        if entries.iter().any(|entry| !entry.env.is_empty() && has_variables_of(leaf, entry)) {
            entries.retain(|entry| has_variables_of(leaf, entry));
        }
        entries
    }

    /// The entries of this user that run one of these packages or programs.
    pub fn running_any_of(&self, programs: &[String], user: Uid) -> impl Iterator<Item = &Arc<Entry>> {
        let running =
            self.signatures.items.iter().filter(|signature| programs.contains(&signature.launch.name));
        running.map(|signature| &signature.entry).filter(move |entry| entry.applies_to(user))
    }

    fn fits<'a>(
        &'a self,
        process: &Process,
        host_cwd: Option<&Path>,
        rules: &Rules,
    ) -> impl Iterator<Item = (Fit, &'a Arc<Entry>)> {
        let keys = keys_of(&process.program).chain([ANY_NAME.into()]).collect_vec();
        self.signatures
            .near(&keys, &paths_compared(process, host_cwd))
            .filter_map(move |signature| Some((fit(signature, process, host_cwd, rules)?, &signature.entry)))
    }
}

fn has_variables_of(process: &Process, entry: &Entry) -> bool {
    let mut literal = entry.env.iter().filter(|(_, value)| !value.contains(['$', '{', '~']));
    literal.all(|(name, value)| process.variable(name).is_some_and(|own| own == value))
}

fn keys_of(program: &Program) -> impl Iterator<Item = OsString> {
    let file = program.source.path.as_ref().map(text::readable_path);
    let package = program.source.package().or(program.launch.installed_package());
    [Some(key(&program.launch.name)), file.as_deref().map(key), package.map(key)]
        .into_iter()
        .flatten()
        .map(OsString::from)
}
