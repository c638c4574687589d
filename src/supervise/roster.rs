//! Notes the containers of a job's Docker clients while the job runs. The SDKs end a client with KILL,
//! and after that nothing shows whose its container was. Podman's are adopted with their conmon.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use super::keeper::Keeper;
use crate::model::{Pid, ProcessId};
use crate::os::{System, own_pid};
use crate::survey::{Extent, Request, Surveyor};

/// Shorter than the time that an SDK gives a server between the end of its input and KILL.
const INTERVAL: Duration = Duration::from_millis(500);
/// A client that stays a riddle costs at most this fraction of the time.
const REST_PER_WORK: u32 = 10;

pub struct Roster {
    pub inits: HashSet<ProcessId>,
    /// Their containers are known, or are no servers.
    settled: HashSet<ProcessId>,
    /// `None` once an engine has failed to answer: each further try would hold signals up.
    pub next_look: Option<Instant>,
}

impl Roster {
    pub fn new() -> Self {
        Self { inits: HashSet::new(), settled: HashSet::new(), next_look: Some(Instant::now() + INTERVAL) }
    }

    pub fn look(&mut self, keeper: &Keeper, surveyor: &mut Surveyor) {
        let (started, clients) = (Instant::now(), docker_clients(surveyor.system.as_ref()));
        self.settled.retain(|client| clients.contains(client));
        if clients.len() > self.settled.len()
            && let Ok(below) =
                keeper.look_below(surveyor, Request { extent: Extent::Requested, ..Request::default() })
        {
            for (init, clients) in below.containers_of_clients() {
                self.inits.insert(init);
                self.settled.extend(clients.iter().filter(|_| clients.len() == 1));
            }
            self.settled
                .extend(clients.iter().filter(|client| below.verdicts.server_of(client.pid).is_none()));
            if !below.verdicts.snapshot.engine_faults.is_empty() {
                self.next_look = None;
                return;
            }
        }
        self.next_look = Some(Instant::now() + INTERVAL.max(REST_PER_WORK * started.elapsed()));
    }
}

/// Those below this process. It finds none where children are not listed, as on macOS, whose containers are out of sight.
fn docker_clients(system: &dyn System) -> HashSet<ProcessId> {
    let (mut pending, mut seen, mut clients) = (vec![own_pid()], HashSet::<Pid>::new(), HashSet::new());
    while let Some(pid) = pending.pop() {
        let Some(stat) = system.stat(pid).ok().flatten().filter(|_| seen.insert(pid)) else { continue };
        pending.extend(system.children(&stat).unwrap_or_default());
        clients.extend((stat.comm == "docker").then_some(stat.id));
    }
    clients
}
