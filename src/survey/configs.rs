//! Finds and reads the hosts' configs that the scanned processes point to.
//!
//! The result, `Declarations`, lets the scan recognise a process as the server of an entry. An origin is a config that
//! has been found and not yet read. A signature is what an entry's process would look like, and a derived program is
//! one that the entry's command may turn into, such as a package's native binary. A ledger is a file in which a host
//! records the servers that it has started.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use itertools::Itertools;

use super::reader::{Reader, ScannedProcess, own_environ};
use crate::config::ConfigSources;
use crate::files::Refusal;
use crate::hosts::search::{self, Search};
use crate::hosts::search_roots::{self, SearchRoots};
use crate::hosts::{Content, Declarations, DerivedProgram, HostConfig, Origin, Signature, Store, ledger};
use crate::model::text::has;
use crate::model::{Environ, Pid, Uid, paths};
use crate::os::{own_pid, users};

type ScannedProcesses = BTreeMap<Pid, Box<ScannedProcess>>;

/// Loads the hosts' configs for one scan after another.
#[derive(Default)]
pub struct Loader {
    /// The files that were named, and whether to search for others.
    pub sources: ConfigSources,
    /// The parsed files, which later scans reuse.
    pub store: Arc<Store>,
    pub warnings: Vec<String>,
}

impl Loader {
    /// Finds and reads the configs, and returns what they declare.
    pub fn declarations(&mut self, reader: &Arc<Reader>, scanned: &ScannedProcesses) -> Declarations {
        let mut declarations = Declarations::default();
        let origins = self.find(reader, scanned, &mut declarations);
        self.store.begin_round();
        let store = self.store.clone();
        let loaded = reader.each(origins.clone(), move |reader, origin| {
            let config = HostConfig::load(origin.clone(), &store, &reader.rules)?;
            let signatures =
                config.entries.iter().flat_map(|entry| Signature::all_of(entry, &reader.rules)).collect_vec();
            let derived_programs = signatures
                .iter()
                .filter_map(|signature| DerivedProgram::of(signature, &reader.rules))
                .collect_vec();
            let recorded = ledger::read(origin, reader.system.as_ref(), &reader.rules);
            Some((config, signatures, derived_programs, recorded))
        });
        for (origin, answer) in origins.into_iter().zip(loaded) {
            match answer {
                Some(Some((config, signatures, derived_programs, recorded))) => {
                    declarations.add(config, signatures);
                    for program in derived_programs {
                        declarations.add_derived_program(program);
                    }
                    match recorded {
                        Ok(recorded) => {
                            for row in recorded {
                                declarations.add_recorded(row);
                            }
                        }
                        Err(warning) => self.warnings.push(warning),
                    }
                }
                // There is no such config.
                Some(None) => {}
                // The read has timed out.
                None => declarations
                    .add(HostConfig::refused(origin, Refusal::new("did not answer in time")), Vec::new()),
            }
        }
        self.warnings.extend(declarations.configs.iter().flat_map(HostConfig::problems));
        declarations
    }

    /// Returns where the configs are, and notes in `declarations` the places that have none.
    fn find(
        &self,
        reader: &Arc<Reader>,
        scanned: &ScannedProcesses,
        declarations: &mut Declarations,
    ) -> Vec<Arc<Origin>> {
        let own = Origin { home: users::own_home(), ..Origin::default() };
        let mut searches = self
            .sources
            .host_files
            .iter()
            .map(|path| Search::Known(own.found_at(path.clone())))
            .collect_vec();
        if !self.sources.disabled {
            searches.extend(searches_for(scanned, reader));
        }
        let searches = searches.into_iter().map(Arc::new).collect_vec();
        let mut found = Vec::new();
        let answers = reader.each(searches.clone(), |reader, search| search.run(&reader.rules));
        for (search, answer) in searches.iter().zip(answers) {
            let Some(origins) = answer else {
                found.push(search.unanswered());
                continue;
            };
            if origins.is_empty() {
                declarations.absent.extend(search.place());
            }
            found.extend(origins);
        }
        merged(found).into_iter().map(Arc::new).collect()
    }
}

/// The searches for configs: those of each user, from the directories and variables of that user's processes, and
/// those of the system.
fn searches_for(scanned: &ScannedProcesses, reader: &Arc<Reader>) -> Vec<Search> {
    let rules = &reader.rules;
    let own_uid = users::own_uid();
    let own_home = users::own_home();
    let wanted = search_roots::variables(rules);
    let mut own = SearchRoots::of_home(own_home.clone());
    own.add_process(own_pid(), std::env::current_dir().ok().as_deref(), Some(&own_environ()), &wanted, rules);
    let mut by_user: BTreeMap<Uid, SearchRoots> = BTreeMap::from([(own_uid, own)]);

    let inspectable =
        scanned.iter().filter(|(_, seen)| seen.program.cwd.is_some() && reader.may_inspect(seen.uid));
    let inspectable = inspectable.map(|(pid, seen)| (*pid, seen.as_ref())).collect_vec();
    let samples = sample_environments(&inspectable, reader);
    for (pid, ScannedProcess { uid, program, host, .. }) in inspectable {
        let search_roots = by_user
            .entry(*uid)
            .or_insert_with(|| SearchRoots::of_home(users::by_uid(*uid).map(|user| user.home)));
        search_roots.add_process(
            pid,
            program.cwd.as_deref(),
            program.environ.as_ref().or(samples.get(&pid)),
            &wanted,
            rules,
        );
        for host in rules.hosts.rows.iter().filter(|row| Some(&row.name) == host.as_ref()) {
            search_roots.add_host_arguments(pid, host, program);
        }
    }
    let roots_home = if own_uid == 0 { own_home.as_deref() } else { None };
    let of_users =
        by_user.iter().flat_map(|(&uid, search_roots)| search_roots.searches(uid, roots_home, rules));
    of_users.chain(search::of_system(rules)).collect()
}

/// Reads the environment of one process for each user, program and folder. Any process may have inherited a variable
/// that says where a host's config is.
fn sample_environments(scanned: &[(Pid, &ScannedProcess)], reader: &Arc<Reader>) -> HashMap<Pid, Environ> {
    let (mut seen, mut pids) = (HashSet::new(), Vec::new());
    for (pid, ScannedProcess { uid, program, is_candidate, .. }) in scanned {
        let is_unread =
            program.environ.is_none() && (!is_candidate || program.launch.launcher_kind.is_some());
        let is_ordinary = || has(&reader.rules.words.ordinary_tools, &program.launch.name);
        if is_unread && seen.insert((uid, &program.cwd, &program.launch.name)) && !is_ordinary() {
            pids.push(*pid);
        }
    }
    reader.filter_map(pids, |reader, &pid| Some((pid, reader.system.environ(pid)?))).into_iter().collect()
}

/// Returns one origin for each file and user. A file is found twice if several hosts read it, or if a home folder is
/// also a project's. The first origin is kept, since homes are searched before projects. It gains the others' hosts.
fn merged(found: Vec<Origin>) -> Vec<Origin> {
    let mut origins: Vec<Origin> = Vec::new();
    let mut places: HashMap<(Option<Uid>, Content), usize> = HashMap::new();
    for origin in found {
        let content =
            origin.path().map_or(origin.content.clone(), |path| Content::File(paths::key(path).into()));
        let index = *places.entry((origin.user, content)).or_insert(origins.len());
        match origins.get_mut(index) {
            Some(known) => known.hosts = known.hosts.drain(..).chain(origin.hosts).unique().collect(),
            None => origins.push(origin),
        }
    }
    origins
}
