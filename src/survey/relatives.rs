//! Finds the relatives of the shortlisted processes: ancestors, descendants and group members.
//!
//! The shortlist is the processes that a scan reads in detail, chiefly those that may be servers. Their relatives are
//! read too, so that the verdicts can find each server's host, chain and tree.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use itertools::Itertools;

use super::reader::Reader;
use crate::model::{Pid, Stat};

/// The depth beyond which reading every process's `stat` is cheaper than going on level by level.
const MAX_LEVELS: usize = 12;

/// The processes that a scan is going to describe, and the `stat`s that were read to find them.
pub struct Relatives<'a> {
    reader: &'a Arc<Reader>,
    /// Every PID on the machine.
    all: &'a [Pid],
    /// Every `stat` that has been read, whether or not its process is wanted.
    stats: HashMap<Pid, Stat>,
    /// The PIDs whose `stat` has been tried, so that none is read twice.
    asked: HashSet<Pid>,
    /// The children of every process, once every `stat` has been read.
    children_by_parent: Option<HashMap<Pid, Vec<Pid>>>,
    /// The members of every process group, once any group has been asked for.
    groups: Option<HashMap<Pid, Vec<Pid>>>,
    /// The processes to describe: those that were added, exist and are no kernel threads.
    pub found: BTreeMap<Pid, Stat>,
    /// The processes whose descendants and groups have been followed.
    pub in_trees: HashSet<Pid>,
}

impl<'a> Relatives<'a> {
    pub fn new(reader: &'a Arc<Reader>, all: &'a [Pid]) -> Self {
        Self {
            reader,
            all,
            stats: HashMap::new(),
            asked: HashSet::new(),
            children_by_parent: None,
            groups: None,
            found: BTreeMap::new(),
            in_trees: HashSet::new(),
        }
    }

    /// Adds these processes and their ancestors.
    pub fn add_with_ancestors(&mut self, mut level: Vec<Pid>) {
        for depth in 0.. {
            level.retain(|pid| *pid > 0 && !self.found.contains_key(pid));
            if level.is_empty() {
                return;
            }
            if depth == MAX_LEVELS {
                self.read_all();
            }
            level = self.add(level).iter().filter_map(|pid| Some(self.found.get(pid)?.parent)).collect();
        }
    }

    /// Adds these processes, their descendants, and the trees of the members of each process group that one of them
    /// leads. The ancestors of all those are added too.
    pub fn add_trees(&mut self, mut level: Vec<Pid>) {
        for depth in 0.. {
            level.retain(|&pid| self.in_trees.insert(pid));
            level = self.add(level);
            if level.is_empty() {
                break;
            }
            let parents: Vec<Stat> = level.iter().filter_map(|pid| self.found.get(pid)).cloned().collect();
            let leaders: Vec<Pid> = parents
                .iter()
                .filter(|stat| stat.group == Some(stat.id.pid))
                .map(|stat| stat.id.pid)
                .collect();
            level = self.children_of(parents, depth);
            level.extend(self.members_of(&leaders));
        }
        let parents = self.found.values().map(|stat| stat.parent).collect();
        self.add_with_ancestors(parents);
    }

    /// The members of these process groups.
    pub fn members_of(&mut self, groups: &[Pid]) -> Vec<Pid> {
        if groups.is_empty() {
            return Vec::new();
        }
        let group_of = |pid: Pid| {
            self.stats.get(&pid).and_then(|stat| stat.group).or_else(|| self.reader.system.group(pid))
        };
        let memberships = self.all.iter().filter_map(|&pid| Some((group_of(pid)?, pid)));
        let members = self.groups.get_or_insert_with(|| memberships.into_group_map());
        groups.iter().filter_map(|group| members.get(group)).flatten().copied().collect()
    }

    /// The children of these processes: from each thread's `children` file, or from every process's `stat`
    /// where that is cheaper or a file cannot be read.
    fn children_of(&mut self, parents: Vec<Stat>, depth: usize) -> Vec<Pid> {
        let pids: Vec<Pid> = parents.iter().map(|parent| parent.id.pid).collect();
        let lists_to_read: u64 = parents.iter().map(|parent| parent.threads).sum();
        let stats_to_read = self.all.len().saturating_sub(self.asked.len()) as u64;
        if self.children_by_parent.is_none() && depth < MAX_LEVELS && lists_to_read < stats_to_read {
            let lists = self.reader.each(parents, |reader, parent| reader.system.children(parent));
            if let Some(lists) = lists.into_iter().map(Option::flatten).collect::<Option<Vec<_>>>() {
                return lists.concat();
            }
        }
        let children = self.read_all();
        pids.iter().filter_map(|pid| children.get(pid)).flatten().copied().collect()
    }

    /// Reads the `stat` of every process, and returns the children of each.
    fn read_all(&mut self) -> &HashMap<Pid, Vec<Pid>> {
        if self.children_by_parent.is_none() {
            self.read(self.all);
        }
        self.children_by_parent.get_or_insert_with(|| {
            self.stats.values().map(|stat| (stat.parent, stat.id.pid)).into_group_map()
        })
    }

    /// Adds the processes to `found`, and returns those that exist and are no kernel threads.
    fn add(&mut self, mut pids: Vec<Pid>) -> Vec<Pid> {
        pids.sort_unstable();
        pids.dedup();
        self.read(&pids);
        pids.retain(|pid| self.stats.get(pid).is_some_and(|stat| !stat.is_part_of_system));
        for stat in pids.iter().filter_map(|pid| self.stats.get(pid)) {
            self.found.entry(stat.id.pid).or_insert_with(|| stat.clone());
        }
        pids
    }

    /// Reads the `stat` of each process that has not been tried yet.
    fn read(&mut self, pids: &[Pid]) {
        let unread: Vec<Pid> = pids.iter().copied().filter(|&pid| self.asked.insert(pid)).collect();
        self.stats.extend(
            self.reader.filter_map(unread, |reader, &pid| Some((pid, reader.system.stat(pid).ok()??))),
        );
    }
}
