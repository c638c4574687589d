//! Every server that the hosts' configs declare, indexed so that any process can be looked up.
//!
//! A process that an entry or a ledger declares is a certain server. A ledger is a file in which a host records the
//! servers that it has started. A `Signature` is an entry's command, parsed like a process's command line. A `Fit` says
//! how well that matches a process: a `Loose` one only names a process that is already known to be a server.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Itertools;

use super::derived_program::{DerivedProgram, home_names};
use super::entry::Entry;
use super::fit::Fit;
use super::host_config::HostConfig;
use super::index::PlaceIndex;
use super::ledger::Recorded;
use super::matching::{command_names, fit, paths_compared, places_required};
use super::placeholders;
use super::signature::{Signature, key};
use crate::config::Rules;
use crate::model::{Pid, Process, ProcessId, Program, ProgramKind, Uid, text};

/// The hosts' configs and ledgers, as one scan has read them.
#[derive(Debug, Default)]
pub struct Declarations {
    pub configs: Vec<HostConfig>,
    /// The paths that were searched and held no config.
    pub absent: Vec<PathBuf>,
    /// The name of the host whose ledger lists a process. The key is that process and the ledger's author.
    recorded: HashMap<(ProcessId, Uid), String>,
    derived_programs: PlaceIndex<DerivedProgram>,
    signatures: PlaceIndex<Signature>,
}

/// The key of the signatures whose program's name is itself a placeholder. No other key has a slash.
const ANY_NAME: &str = "/";

impl Declarations {
    /// Adds a config, and the signatures of its entries.
    pub fn add(&mut self, config: HostConfig, signatures: Vec<Signature>) {
        self.configs.push(config);
        for signature in signatures {
            if signature.launch.kind == ProgramKind::Nothing {
                continue;
            }
            let mut keys = signature.keys().map(OsString::from).collect_vec();
            if signature.name.is_wild() {
                keys.push(ANY_NAME.into());
            }
            let places = places_required(&signature);
            self.signatures.add(signature, keys, &places);
        }
    }

    pub fn add_derived_program(&mut self, derived_program: DerivedProgram) {
        let keys = derived_program.index_keys();
        let project = Vec::from_iter(derived_program.project_required().cloned());
        self.derived_programs.add(derived_program, keys, &project);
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

    /// Whether any entry could match this program. This cheap test picks the processes that the scan reads in full.
    /// It does not consider entries whose program's name is a placeholder.
    pub fn may_declare(&self, program: &Program) -> bool {
        let is_named = |key: OsString| self.signatures.named(&key).next().is_some();
        let is_at =
            |home: &OsString| self.derived_programs.named(home).any(|derived| derived.is_home_of(program));
        keys_of(program).any(is_named) || home_names(program).iter().any(is_at)
    }

    /// An entry whose command has started or become this process, though their command lines differ. See
    /// `DerivedProgram`.
    pub fn entry_derived_into(&self, process: &Process) -> Option<&Arc<Entry>> {
        let mut near =
            self.derived_programs.near(&home_names(&process.program), process.program.cwd.as_slice());
        near.find(|derived| derived.fits(process)).map(|derived| &derived.entry)
    }

    /// The name of the host whose ledger lists this process, if the process's owner wrote that ledger.
    pub fn recording(&self, process: &Process) -> Option<&String> {
        self.recorded.get(&(process.id(), process.status.uid?))
    }

    /// The first entry that matches this process well enough to make it a certain server. `host_cwd` is the working
    /// directory of the process's host.
    pub fn declaring(
        &self,
        process: &Process,
        host_cwd: Option<&Path>,
        rules: &Rules,
    ) -> Option<&Arc<Entry>> {
        self.entries_declaring(process, host_cwd, rules).next()
    }

    /// Every entry that matches this process well enough to make it a certain server.
    pub fn entries_declaring<'a>(
        &'a self,
        process: &Process,
        host_cwd: Option<&Path>,
        rules: &Rules,
    ) -> impl Iterator<Item = &'a Arc<Entry>> {
        self.fits(process, host_cwd, rules).filter(|(fit, _)| *fit > Fit::Loose).map(|(_, entry)| entry)
    }

    /// The entries that give a recognised server its names, which are those that match it best. `chain` runs from the
    /// topmost launcher down to the server.
    pub fn naming(&self, chain: &[Arc<Process>], host_cwd: Option<&Path>, rules: &Rules) -> Vec<Arc<Entry>> {
        let Some(server) = chain.last() else { return Vec::new() };
        let mut best = chain
            .iter()
            .flat_map(|process| self.fits(process, host_cwd, rules))
            .max_set_by_key(|(fit, _)| *fit);
        // A process title without arguments loosely matches every entry of its package. A launcher above the server
        // may still show the arguments, so a loose match does not count here.
        if chain.len() > 1 && server.program.argv.retitled {
            best.retain(|(fit, _)| *fit > Fit::Loose);
        }
        let mut entries =
            best.into_iter().map(|(_, entry)| entry.clone()).unique_by(Arc::as_ptr).collect_vec();
        if entries.is_empty() {
            entries.extend(chain.iter().find_map(|process| self.entry_derived_into(process)).cloned());
        }
        // Entries may differ only in `env`. That rules some out only if the server has one entry's variables, since
        // its environment may be unreadable.
        if entries.iter().any(|entry| !entry.env.is_empty() && has_variables_of(server, entry)) {
            entries.retain(|entry| has_variables_of(server, entry));
        }
        entries
    }

    /// The entries of this user that run one of these packages or programs.
    pub fn running_any_of(
        &self,
        programs: &[String],
        user: Option<Uid>,
    ) -> impl Iterator<Item = &Arc<Entry>> {
        let running =
            self.signatures.items.iter().filter(|signature| programs.contains(&signature.launch.name));
        running.map(|signature| &signature.entry).filter(move |entry| entry.applies_to(user))
    }

    /// Every entry that matches the process at all, and how well.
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

/// Whether the process has the entry's variables with the same values. Values with a placeholder or `~` are skipped.
fn has_variables_of(process: &Process, entry: &Entry) -> bool {
    let mut literal =
        entry.env.iter().filter(|(_, value)| !placeholders::may_be_in(value) && !value.contains('~'));
    literal.all(|(name, value)| process.variable(name).is_some_and(|actual| actual == value))
}

/// The keys under which this program's signatures would be indexed: its name, its file's and its package's.
fn keys_of(program: &Program) -> impl Iterator<Item = OsString> {
    let file = program.source.path.as_ref().map(text::readable_path);
    let package = program.source.package().or(program.launch.installed_package());
    [Some(key(&program.launch.name)), file.as_deref().map(key), package.map(key)]
        .into_iter()
        .flatten()
        .chain(command_names(program).iter().map(|name| key(name)))
        .map(OsString::from)
}
