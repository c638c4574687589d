//! What the keeper has to remember of its tree, because /proc will not tell later.

use std::collections::HashSet;
use std::time::Duration;

use itertools::Itertools;

use crate::model::ProcessId;
use crate::os::linux::Procfs;
use crate::os::{System, own_pid};

const LOOK_INTERVAL: Duration = Duration::from_millis(250);

pub struct Lineage {
    is_subreaper: bool,
    /// The one that the command started on. The keeper gives it up with its session.
    pub terminal: Option<i32>,
    /// Those that were alive at the last look. A subreaper adopts them instead, and never looks.
    pub descendants: HashSet<ProcessId>,
}

impl Lineage {
    pub fn new(is_subreaper: bool) -> Self {
        let own = Procfs::open_own().and_then(|procfs| procfs.stat(own_pid()).ok()?);
        Self { is_subreaper, terminal: own.and_then(|own| own.terminal), descendants: HashSet::new() }
    }

    pub fn look_interval(&self) -> Option<Duration> {
        (!self.is_subreaper).then_some(LOOK_INTERVAL)
    }

    pub fn look(&mut self) {
        let Some(procfs) = self.look_interval().and_then(|_| Procfs::open_own()) else { return };
        let Ok(pids) = procfs.pids() else { return };
        let stats = pids.into_iter().filter_map(|pid| procfs.stat(pid).ok()?);
        let mut children = stats.map(|stat| (stat.parent, stat.id)).into_group_map();
        let mut pending = self.descendants.drain().filter(|id| procfs.is_alive(*id)).collect_vec();
        pending.extend(children.remove(&own_pid()).unwrap_or_default());
        while let Some(id) = pending.pop() {
            self.descendants.insert(id);
            pending.extend(children.remove(&id.pid).unwrap_or_default());
        }
    }
}
