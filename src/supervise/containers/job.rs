//! Notes the containers of a job's Docker clients while the job runs, so that `run` can end those that are left. A job
//! is the command that `run` was given, with all that it starts.
//!
//! Docker's containers are not descendants of the keeper. The MCP SDKs, the libraries through which hosts start
//! servers, end a container client (`docker run`) with KILL. After that, nothing shows who started its container.
//! Podman's containers need no notes: the keeper adopts their conmon, the process that monitors each.
//!
//! A container is proven to be the job's if an id, a name or a label ties it to a client below the keeper. It is also
//! proven if every client that could have started it is below the keeper.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use crate::model::{Pid, ProcessId};
use crate::os::{System, own_pid};
use crate::plan::Supervised;
#[cfg(unix)]
use crate::supervise::unix::Keeper;
#[cfg(windows)]
use crate::supervise::windows::Keeper;
use crate::survey::{Extent, Request, Surveyor};

/// The pause between two scans. It is shorter than the time that an SDK gives a server between EOF and KILL.
const INTERVAL: Duration = Duration::from_millis(500);
/// The least pause after a scan, as a multiple of the scan's duration. This limits the cost of a Docker client whose
/// container is never found.
const PAUSE_FACTOR: u32 = 10;
/// An engine that takes this long to fail is not asked again while the job runs. A quick failure is no sign of trouble:
/// `inspect` also fails for a named container whose image is still being pulled.
const SLOW_FAILURE: Duration = Duration::from_secs(2);

/// The containers that are proven to belong to a job.
pub struct JobContainers {
    /// The init process of each container.
    inits: HashSet<ProcessId>,
    /// The Docker clients that need no further scan: each has a known container, or belongs to no server.
    resolved_clients: HashSet<ProcessId>,
    next_scan: Option<Instant>,
}

impl JobContainers {
    pub fn new() -> Self {
        Self {
            inits: HashSet::new(),
            resolved_clients: HashSet::new(),
            // No engine is asked on Windows.
            next_scan: if cfg!(windows) { None } else { Some(Instant::now() + INTERVAL) },
        }
    }

    pub fn inits(&self) -> &HashSet<ProcessId> {
        &self.inits
    }

    pub fn is_empty(&self) -> bool {
        self.inits.is_empty()
    }

    /// When to call `scan` next. `None` on Windows, and once an engine has been slow to fail: the keeper forwards no
    /// signal during a scan, so each further try would delay signals.
    pub fn next_scan(&self) -> Option<Instant> {
        self.next_scan
    }

    /// Forgets the containers that have exited.
    pub fn retain_running(&mut self, system: &dyn System) {
        self.inits.retain(|init| system.is_alive(*init));
    }

    /// Finds the containers of the job's new Docker clients. The engine is asked only if there is such a client.
    pub fn scan(&mut self, keeper: &Keeper, surveyor: &mut Surveyor) {
        let started = Instant::now();
        let clients = docker_clients(surveyor.system.as_ref());
        self.resolved_clients.retain(|client| clients.contains(client));
        if clients.len() > self.resolved_clients.len() {
            // An earlier failure of the engine may be over. If it is not, this scan warns of it again.
            surveyor.forget_warnings();
            let request = Request { extent: Extent::Requested, ..Request::default() };
            if let Ok(below) = keeper.scan_below(surveyor, request) {
                self.note_containers(&below, &clients);
                if !below.verdicts.snapshot.engine_faults.is_empty() && started.elapsed() >= SLOW_FAILURE {
                    self.next_scan = None;
                    return;
                }
            }
        }
        self.next_scan = Some(Instant::now() + INTERVAL.max(PAUSE_FACTOR * started.elapsed()));
    }

    /// Records the containers that a scan has found, and which Docker clients are resolved by that. If a container has
    /// several possible clients, none is resolved, since each may have another container.
    fn note_containers(&mut self, below: &Supervised, clients: &HashSet<ProcessId>) {
        for (init, possible_clients) in below.containers_of_clients() {
            self.inits.insert(init);
            if let [only_client] = possible_clients {
                self.resolved_clients.insert(*only_client);
            }
        }
        let non_servers = clients.iter().filter(|client| below.verdicts.server_of(client.pid).is_none());
        self.resolved_clients.extend(non_servers);
    }
}

/// Whether the next scan has to ask the engines, because a container or a container client is below the keeper.
pub fn needs_engines(left: &Supervised) -> bool {
    left.below.iter().any(|process| process.container.is_some() || process.launch().is_container_client())
}

/// Returns the `docker` processes below this one.
///
/// It finds none where the back end lists no children, as on macOS. Containers run in a virtual machine there, so their
/// processes cannot be seen anyway.
fn docker_clients(system: &dyn System) -> HashSet<ProcessId> {
    let mut pending = vec![own_pid()];
    let mut seen: HashSet<Pid> = HashSet::new();
    let mut clients = HashSet::new();
    while let Some(pid) = pending.pop() {
        let Ok(Some(stat)) = system.stat(pid) else { continue };
        if !seen.insert(pid) {
            continue;
        }
        pending.extend(system.children(&stat).unwrap_or_default());
        if stat.comm == "docker" {
            clients.insert(stat.id);
        }
    }
    clients
}
