//! Finds and reads the hosts' configs that the sighted processes point to.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use itertools::Itertools;

use super::census::{Reader, Sighting};
use crate::config::ConfigSources;
use crate::files::Refusal;
use crate::hosts::clues::{self, Clues};
use crate::hosts::search::{self, Search};
use crate::hosts::{Content, Declarations, HostConfig, Origin, Signature, Store, Successor, ledger};
use crate::model::text::has;
use crate::model::{Environ, Pid, Uid};
use crate::os::{own_pid, users};

type Sightings = BTreeMap<Pid, Box<Sighting>>;

#[derive(Default)]
pub struct Loader {
    pub sources: ConfigSources,
    pub store: Arc<Store>,
    pub warnings: Vec<String>,
}

impl Loader {
    pub fn declarations(&mut self, reader: &Arc<Reader>, sightings: &Sightings) -> Declarations {
        let mut declarations = Declarations::default();
        let origins = self.find(reader, sightings, &mut declarations);
        self.store.begin_round();
        let store = self.store.clone();
        let loaded = reader.each(origins.clone(), move |reader, origin| {
            let config = HostConfig::load(origin.clone(), &store, &reader.rules)?;
            let signatures =
                config.entries.iter().flat_map(|entry| Signature::all_of(entry, &reader.rules)).collect_vec();
            let successors = signatures
                .iter()
                .filter_map(|signature| Successor::of(signature, &reader.rules))
                .collect_vec();
            let recorded = ledger::read(origin, reader.system.as_ref(), &reader.rules);
            Some((config, signatures, successors, recorded))
        });
        for (origin, answer) in origins.into_iter().zip(loaded) {
            match answer {
                Some(Some((config, signatures, successors, recorded))) => {
                    declarations.add(config, signatures);
                    successors.into_iter().for_each(|successor| declarations.add_successor(successor));
                    match recorded {
                        Ok(recorded) => recorded.into_iter().for_each(|row| declarations.add_recorded(row)),
                        Err(warning) => self.warnings.push(warning),
                    }
                }
                Some(None) => {}
                None => declarations
                    .add(HostConfig::refused(origin, Refusal::new("did not answer in time")), Vec::new()),
            }
        }
        self.warnings.extend(declarations.configs.iter().flat_map(HostConfig::problems));
        declarations
    }

    fn find(
        &self,
        reader: &Arc<Reader>,
        sightings: &Sightings,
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
            searches.extend(searches_for(sightings, reader));
        }
        let (mut found, searches) = (Vec::new(), searches.into_iter().map(Arc::new).collect_vec());
        let answers = reader.each(searches.clone(), |reader, search| search.run(&reader.rules));
        for (search, answer) in searches.iter().zip(answers) {
            match answer {
                Some(origins) if origins.is_empty() => declarations.absent.extend(search.place()),
                Some(origins) => found.extend(origins),
                None => found.push(search.unanswered()),
            }
        }
        merged(found).into_iter().map(Arc::new).collect()
    }
}

fn searches_for(sightings: &Sightings, reader: &Arc<Reader>) -> Vec<Search> {
    let (rules, own_uid, own_home) = (&reader.rules, users::own_uid(), users::own_home());
    let wanted = clues::variables(rules);
    let own_variables =
        std::env::vars_os().map(|(name, value)| (name.into_encoded_bytes(), value.into_encoded_bytes()));
    let mut own = Clues::of_home(own_home.clone());
    own.add_process(
        own_pid(),
        std::env::current_dir().ok().as_deref(),
        Some(&Environ::from_pairs(own_variables)),
        &wanted,
        rules,
    );
    let mut by_user: BTreeMap<Uid, Clues> = BTreeMap::from([(own_uid, own)]);

    let inspectable =
        sightings.iter().filter(|(_, seen)| seen.program.cwd.is_some() && reader.may_inspect(seen.uid));
    let inspectable = inspectable.map(|(pid, seen)| (*pid, seen.as_ref())).collect_vec();
    let samples = sample_environments(&inspectable, reader);
    for (pid, Sighting { uid, program, host, .. }) in inspectable {
        let clues =
            by_user.entry(*uid).or_insert_with(|| Clues::of_home(users::by_uid(*uid).map(|user| user.home)));
        clues.add_process(
            pid,
            program.cwd.as_deref(),
            program.environ.as_ref().or(samples.get(&pid)),
            &wanted,
            rules,
        );
        for host in rules.hosts.rows.iter().filter(|row| Some(&row.name) == host.as_ref()) {
            clues.add_host_arguments(pid, host, program);
        }
    }
    let roots_home = own_home.as_deref().filter(|_| own_uid == 0);
    let of_users = by_user.iter().flat_map(|(&uid, clues)| clues.searches(uid, roots_home, rules));
    of_users.chain(search::of_system(rules)).collect()
}

/// One environment for each program that a user runs in a folder: any may have inherited a host's variable.
fn sample_environments(sightings: &[(Pid, &Sighting)], reader: &Arc<Reader>) -> HashMap<Pid, Environ> {
    let (mut seen, mut pids) = (HashSet::new(), Vec::new());
    for (pid, Sighting { uid, program, is_candidate, .. }) in sightings {
        let is_unread = program.environ.is_none() && (!is_candidate || program.launch.waits.is_some());
        let is_ordinary = || has(&reader.rules.words.ordinary_tools, &program.launch.name);
        if is_unread && seen.insert((uid, &program.cwd, &program.launch.name)) && !is_ordinary() {
            pids.push(*pid);
        }
    }
    reader.filter_map(pids, |reader, &pid| Some((pid, reader.system.environ(pid)?))).into_iter().collect()
}

/// Several hosts read one file, and a home is also a project. The first find, which is the wider one, stands.
fn merged(found: Vec<Origin>) -> Vec<Origin> {
    let mut origins: Vec<Origin> = Vec::new();
    let mut places: HashMap<(Option<Uid>, Content), usize> = HashMap::new();
    for origin in found {
        let index = *places.entry((origin.user, origin.content.clone())).or_insert(origins.len());
        match origins.get_mut(index) {
            Some(known) => known.hosts = known.hosts.drain(..).chain(origin.hosts).unique().collect(),
            None => origins.push(origin),
        }
    }
    origins
}
