//! The processes of interest at one moment, with all that is needed to judge them.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use crate::config::Rules;
use crate::evidence::{self, Evidence, Kind};
use crate::hosts::Declarations;
use crate::model::{Capabilities, Cgroup, Clock, Container, End, Pid, Process, ProcessId, Uid, Wires};

type Index<K> = HashMap<K, Vec<Arc<Process>>>;

pub struct Snapshot {
    pub processes: BTreeMap<Pid, Arc<Process>>,
    /// What each process is by itself.
    pub kinds: HashMap<Pid, Kind>,
    pub wires: Wires,
    pub declarations: Arc<Declarations>,
    pub rules: Arc<Rules>,
    pub capabilities: Capabilities,
    pub clock: Clock,
    pub caller: Caller,
    /// Processes that were not there at the previous look.
    pub newcomers: HashSet<Pid>,
    /// Processes that did not answer in time.
    pub unanswered: HashSet<Pid>,
    pub others_are_hidden: bool,
    pub containers: Vec<Arc<Container>>,
    /// Containers' clients whose engine did not answer.
    pub unanswered_clients: HashSet<ProcessId>,
    /// One warning for each kind of engine that did not.
    pub engine_faults: Vec<String>,
    children: Index<Pid>,
    groups: Index<Pid>,
    holders: Index<End>,
}

#[derive(Clone, Debug, Default)]
pub struct Caller {
    pub pid: Pid,
    pub uid: Uid,
    pub group: Pid,
    /// Nearest first.
    pub ancestors: Vec<Pid>,
    pub cgroups: Vec<Cgroup>,
}

impl Snapshot {
    pub fn new(
        processes: BTreeMap<Pid, Arc<Process>>,
        declarations: Arc<Declarations>,
        rules: Arc<Rules>,
    ) -> Self {
        let (kinds, wires, capabilities, clock, caller, newcomers, unanswered, others_are_hidden) =
            Default::default();
        let (containers, unanswered_clients, engine_faults, children, groups, holders) = Default::default();
        let mut snapshot = Self {
            processes,
            kinds,
            wires,
            declarations,
            rules,
            capabilities,
            clock,
            caller,
            newcomers,
            unanswered,
            others_are_hidden,
            containers,
            unanswered_clients,
            engine_faults,
            children,
            groups,
            holders,
        };
        for process in snapshot.processes.values() {
            let parent = snapshot.parent(process).cloned();
            let kind = evidence::identify_process(
                process,
                parent.as_deref(),
                &snapshot.declarations,
                &snapshot.rules,
            );
            snapshot.kinds.insert(process.pid(), kind);
            if let Some(parent) = parent {
                snapshot.children.entry(parent.pid()).or_default().push(process.clone());
            }
            snapshot.groups.entry(process.stat.group).or_default().push(process.clone());
            for end in process.ends() {
                snapshot.holders.entry(end).or_default().push(process.clone());
            }
        }
        snapshot
    }

    pub fn kind(&self, process: &Process) -> &Kind {
        self.kinds.get(&process.pid()).unwrap_or(&Kind::Other)
    }

    pub fn label(&self, process: &Process) -> String {
        evidence::label(process, self.kind(process))
    }

    /// What the entries that declare this one process call it.
    pub fn configured_names(&self, process: &Process) -> Vec<String> {
        let entries = self.kind(process).evidence().into_iter().flat_map(Evidence::entries);
        entries.flat_map(|entry| entry.names()).cloned().collect()
    }

    pub fn living(&self, id: ProcessId) -> Option<&Arc<Process>> {
        self.processes.get(&id.pid).filter(|process| process.id() == id && !process.is_zombie())
    }

    /// A parent that is younger than its child is another process under a reused PID.
    pub fn parent(&self, process: &Process) -> Option<&Arc<Process>> {
        let parent = self.processes.get(&process.stat.parent)?;
        (parent.id().start_ticks <= process.id().start_ticks && parent.pid() != process.pid())
            .then_some(parent)
    }

    /// Nearest first. Bounded, since PIDs reused between two reads could form a loop.
    pub fn ancestors<'a>(&'a self, process: &Process) -> impl Iterator<Item = &'a Arc<Process>> + use<'a> {
        std::iter::successors(self.parent(process), |ancestor| self.parent(ancestor))
            .take(self.processes.len())
    }

    pub fn children(&self, parent: Pid) -> &[Arc<Process>] {
        self.children.get(&parent).map_or(&[], Vec::as_slice)
    }

    /// All below `root`, each after its parent.
    pub fn descendants(&self, root: &Process) -> Vec<Arc<Process>> {
        let mut seen = HashSet::from([root.pid()]);
        let mut found = Vec::new();
        let mut pending: Vec<&Arc<Process>> = self.children(root.pid()).iter().rev().collect();
        while let Some(process) = pending.pop() {
            if seen.insert(process.pid()) {
                found.push(process.clone());
                pending.extend(self.children(process.pid()).iter().rev());
            }
        }
        found
    }

    /// Its init, and all below that. Empty if they are out of sight.
    pub fn inside(&self, container: &Container) -> Vec<Arc<Process>> {
        let Some(init) = container.init().and_then(|init| self.living(init)) else { return Vec::new() };
        [vec![init.clone()], self.descendants(init)].concat()
    }

    /// The container whose shim or conmon it is.
    pub fn monitored_by(&self, process: &Process) -> Option<&Arc<Container>> {
        self.containers
            .iter()
            .find(|container| container.place.is_some_and(|place| place.monitor == process.id()))
    }

    pub fn group(&self, group: Pid) -> &[Arc<Process>] {
        self.groups.get(&group).map_or(&[], Vec::as_slice)
    }

    pub fn holders(&self, end: End) -> &[Arc<Process>] {
        self.holders.get(&end).map_or(&[], Vec::as_slice)
    }

    /// Those known to hold the other end. There may be more.
    pub fn far_holders(&self, end: End) -> &[Arc<Process>] {
        self.wires.far_end(end).map_or(&[], |far| self.holders(far))
    }

    pub fn holds_far_end(&self, process: &Process, end: End) -> bool {
        self.wires.far_end(end).is_some_and(|far| process.holds(far))
    }

    /// Whether the other end is known to be held, and only by these processes.
    pub fn leads_into(&self, end: End, tree: &HashSet<Pid>) -> bool {
        let holders = self.far_holders(end);
        !holders.is_empty() && holders.iter().all(|holder| tree.contains(&holder.pid()))
    }
}
