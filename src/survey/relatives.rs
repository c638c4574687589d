//! Finds the relatives of the shortlisted processes: ancestors, descendants and group members.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use itertools::Itertools;

use super::census::Reader;
use crate::model::{Pid, Stat};

/// A tree that is deeper than this is cheaper to find in one scan than level by level.
const MAX_LEVELS: usize = 12;

pub struct Relatives<'a> {
    reader: &'a Arc<Reader>,
    all: &'a [Pid],
    stats: HashMap<Pid, Stat>,
    asked: HashSet<Pid>,
    /// Children by parent, once every process's `stat` has been read.
    scanned: Option<HashMap<Pid, Vec<Pid>>>,
    groups: Option<HashMap<Pid, Vec<Pid>>>,
    /// All that was asked for and found.
    pub found: BTreeMap<Pid, Stat>,
    /// Those whose descendants and groups have been followed.
    pub in_trees: HashSet<Pid>,
}

impl<'a> Relatives<'a> {
    pub fn new(reader: &'a Arc<Reader>, all: &'a [Pid]) -> Self {
        let (stats, asked, found, in_trees) = Default::default();
        Self { reader, all, stats, asked, scanned: None, groups: None, found, in_trees }
    }

    /// Adds these processes and all above them.
    pub fn add_with_ancestors(&mut self, mut level: Vec<Pid>) {
        for depth in 0.. {
            level.retain(|pid| *pid > 0 && !self.found.contains_key(pid));
            if level.is_empty() {
                return;
            }
            if depth == MAX_LEVELS {
                self.scan();
            }
            level = self.add(level).iter().filter_map(|pid| Some(self.found.get(pid)?.parent)).collect();
        }
    }

    /// Adds all below these processes, and the groups that any of them leads.
    pub fn add_trees(&mut self, mut level: Vec<Pid>) {
        for depth in 0.. {
            level.retain(|&pid| self.in_trees.insert(pid));
            level = self.add(level);
            if level.is_empty() {
                break;
            }
            let parents: Vec<Stat> = level.iter().filter_map(|pid| self.found.get(pid)).cloned().collect();
            let leaders: Vec<Pid> =
                parents.iter().filter(|stat| stat.group == stat.id.pid).map(|stat| stat.group).collect();
            level = self.children_of(parents, depth);
            level.extend(self.members_of(&leaders));
        }
        let parents = self.found.values().map(|stat| stat.parent).collect();
        self.add_with_ancestors(parents);
    }

    pub fn members_of(&mut self, groups: &[Pid]) -> Vec<Pid> {
        if groups.is_empty() {
            return Vec::new();
        }
        let group_of =
            |pid: Pid| self.stats.get(&pid).map(|stat| stat.group).or_else(|| self.reader.system.group(pid));
        let memberships = self.all.iter().filter_map(|&pid| Some((group_of(pid)?, pid)));
        let members = self.groups.get_or_insert_with(|| memberships.into_group_map());
        groups.iter().filter_map(|group| members.get(group)).flatten().copied().collect()
    }

    fn children_of(&mut self, parents: Vec<Stat>, depth: usize) -> Vec<Pid> {
        let pids: Vec<Pid> = parents.iter().map(|parent| parent.id.pid).collect();
        let lists_to_read: u64 = parents.iter().map(|parent| parent.threads).sum();
        let stats_to_read = self.all.len().saturating_sub(self.asked.len()) as u64;
        if self.scanned.is_none() && depth < MAX_LEVELS && lists_to_read < stats_to_read {
            let lists = self.reader.each(parents, |reader, parent| reader.system.children(parent));
            if let Some(lists) = lists.into_iter().map(Option::flatten).collect::<Option<Vec<_>>>() {
                return lists.concat();
            }
        }
        let children = self.scan();
        pids.iter().filter_map(|pid| children.get(pid)).flatten().copied().collect()
    }

    fn scan(&mut self) -> &HashMap<Pid, Vec<Pid>> {
        if self.scanned.is_none() {
            self.read(self.all);
        }
        self.scanned.get_or_insert_with(|| {
            self.stats.values().map(|stat| (stat.parent, stat.id.pid)).into_group_map()
        })
    }

    /// Returns those that exist.
    fn add(&mut self, mut pids: Vec<Pid>) -> Vec<Pid> {
        pids.sort_unstable();
        pids.dedup();
        self.read(&pids);
        pids.retain(|pid| self.stats.get(pid).is_some_and(|stat| !stat.kernel_thread));
        for stat in pids.iter().filter_map(|pid| self.stats.get(pid)) {
            self.found.entry(stat.id.pid).or_insert_with(|| stat.clone());
        }
        pids
    }

    fn read(&mut self, pids: &[Pid]) {
        let unread: Vec<Pid> = pids.iter().copied().filter(|&pid| self.asked.insert(pid)).collect();
        self.stats.extend(
            self.reader.filter_map(unread, |reader, &pid| Some((pid, reader.system.stat(pid).ok()??))),
        );
    }
}
