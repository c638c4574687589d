//! The processes of interest at one moment, with all that is needed to judge them.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use crate::config::Rules;
use crate::evidence::{self, Evidence, Kind};
use crate::hosts::Declarations;
use crate::model::{Capabilities, Cgroup, Clock, Container, Endpoint, Pid, Process, ProcessId, Uid, Wires};

type Index<K> = HashMap<K, Vec<Arc<Process>>>;

/// The result of one scan.
pub struct Snapshot {
    /// The processes that were read in detail. The machine has others too.
    pub processes: BTreeMap<Pid, Arc<Process>>,
    /// What each process is, such as a server or a host, before any chain or tree is built.
    pub kinds: HashMap<Pid, Kind>,
    pub wires: Wires,
    /// What the hosts' configs declare.
    pub declarations: Arc<Declarations>,
    pub rules: Arc<Rules>,
    pub capabilities: Capabilities,
    pub clock: Clock,
    pub caller: Caller,
    /// The processes that were not there at the previous scan.
    pub newcomers: HashSet<Pid>,
    /// The processes whose reads timed out.
    pub unanswered: HashSet<Pid>,
    /// Whether the system hides other users' processes from this one.
    pub others_are_hidden: bool,
    pub containers: Vec<Arc<Container>>,
    /// The container clients whose engine did not answer.
    pub unanswered_clients: HashSet<ProcessId>,
    /// One warning for each kind of engine that did not answer.
    pub engine_faults: Vec<String>,
    children: Index<Pid>,
    groups: Index<Pid>,
    holders: Index<Endpoint>,
}

/// This mcpreap process.
#[derive(Clone, Debug, Default)]
pub struct Caller {
    pub pid: Pid,
    pub uid: Uid,
    pub group: Option<Pid>,
    /// The PIDs of its ancestors, nearest first.
    pub ancestors: Vec<Pid>,
    pub cgroups: Vec<Cgroup>,
}

impl Snapshot {
    /// A snapshot of these processes, with their kinds and indexes. The surveyor fills in the other fields.
    pub fn new(
        processes: BTreeMap<Pid, Arc<Process>>,
        declarations: Arc<Declarations>,
        rules: Arc<Rules>,
    ) -> Self {
        let mut snapshot = Self {
            processes,
            kinds: HashMap::new(),
            wires: Wires::default(),
            declarations,
            rules,
            capabilities: Capabilities::default(),
            clock: Clock::default(),
            caller: Caller::default(),
            newcomers: HashSet::new(),
            unanswered: HashSet::new(),
            others_are_hidden: false,
            containers: Vec::new(),
            unanswered_clients: HashSet::new(),
            engine_faults: Vec::new(),
            children: Index::new(),
            groups: Index::new(),
            holders: Index::new(),
        };
        snapshot.identify_and_index();
        snapshot
    }

    fn identify_and_index(&mut self) {
        for process in self.processes.values() {
            let parent = self.parent(process).cloned();
            let kind =
                evidence::identify_process(process, parent.as_deref(), &self.declarations, &self.rules);
            self.kinds.insert(process.pid(), kind);
            if let Some(parent) = parent {
                self.children.entry(parent.pid()).or_default().push(process.clone());
            }
            if let Some(group) = process.stat.group {
                self.groups.entry(group).or_default().push(process.clone());
            }
            for endpoint in process.endpoints() {
                self.holders.entry(endpoint).or_default().push(process.clone());
            }
        }
    }

    pub fn kind(&self, process: &Process) -> &Kind {
        self.kinds.get(&process.pid()).unwrap_or(&Kind::Other)
    }

    /// The name of a process in output.
    pub fn label(&self, process: &Process) -> String {
        evidence::label(process, self.kind(process))
    }

    /// The names of the entries that declare this one process.
    pub fn configured_names(&self, process: &Process) -> Vec<String> {
        let entries = self.kind(process).evidence().into_iter().flat_map(Evidence::entries);
        entries.flat_map(|entry| entry.names()).cloned().collect()
    }

    /// The process with this identity, unless it is a zombie.
    pub fn living(&self, id: ProcessId) -> Option<&Arc<Process>> {
        self.processes.get(&id.pid).filter(|process| process.id() == id && !process.is_zombie())
    }

    /// The process's parent. `None` also if the parent's PID has been reused, which shows in a later start time.
    pub fn parent(&self, process: &Process) -> Option<&Arc<Process>> {
        let parent = self.processes.get(&process.stat.parent)?;
        if parent.id().start_ticks > process.id().start_ticks || parent.pid() == process.pid() {
            return None;
        }
        Some(parent)
    }

    /// The process's ancestors, nearest first. Their number is bounded, since PIDs that are reused between two
    /// reads could form a loop.
    pub fn ancestors<'a>(&'a self, process: &Process) -> impl Iterator<Item = &'a Arc<Process>> + use<'a> {
        std::iter::successors(self.parent(process), |ancestor| self.parent(ancestor))
            .take(self.processes.len())
    }

    pub fn children(&self, parent: Pid) -> &[Arc<Process>] {
        self.children.get(&parent).map_or(&[], Vec::as_slice)
    }

    /// The processes below `root`, each after its parent.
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

    /// The members of a process group.
    pub fn group(&self, group: Pid) -> &[Arc<Process>] {
        self.groups.get(&group).map_or(&[], Vec::as_slice)
    }

    /// The processes that are known to hold the endpoint. There may be more.
    pub fn holders(&self, endpoint: Endpoint) -> &[Arc<Process>] {
        self.holders.get(&endpoint).map_or(&[], Vec::as_slice)
    }

    /// The processes that are known to hold the far endpoint. There may be more. Where the kernel only reports who
    /// created a pipe, that process is taken for the holder.
    pub fn far_holders(&self, endpoint: Endpoint) -> &[Arc<Process>] {
        if let Some(maker) = self.wires.makers.get(&endpoint) {
            return self.living(*maker).map_or(&[], std::slice::from_ref);
        }
        self.wires.far_endpoint(endpoint).map_or(&[], |far| self.holders(far))
    }

    pub fn holds_far_endpoint(&self, process: &Process, endpoint: Endpoint) -> bool {
        self.wires.makers.get(&endpoint) == Some(&process.id())
            || self.wires.far_endpoint(endpoint).is_some_and(|far| process.holds(far))
    }

    /// Whether the far endpoint is known to be held, and only by processes of `tree`.
    pub fn leads_into(&self, endpoint: Endpoint, tree: &HashSet<Pid>) -> bool {
        let holders = self.far_holders(endpoint);
        !holders.is_empty() && holders.iter().all(|holder| tree.contains(&holder.pid()))
    }
}
