//! Notes where each process of a job comes from, so that `run` can say which test leaked a server.
//!
//! A leak's parent has usually exited by the end of the job, so a thread looks at the job's processes while it runs.
//! These notes go into the report only, and never into a decision.
//!
//! A job is the command that `run` was given, with all that it starts.

use std::collections::HashMap;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use bstr::BStr;
use itertools::Itertools;

use crate::argv;
use crate::config::Rules;
use crate::model::text::readable;
use crate::model::{Argv, LauncherKind, Pid, Process, ProcessId, Stat};
use crate::os::{System, own_pid};
use crate::plan::Plan;
use crate::survey::Snapshot;
use crate::verdict::Server;

/// The variables in which test runners name the running test. No other variable is ever printed.
const TEST_VARIABLES: [&str; 2] = ["PYTEST_CURRENT_TEST", "NEXTEST_TEST_NAME"];
const INTERVAL: Duration = Duration::from_millis(100);
/// The least pause after a walk of the job's processes, as a multiple of the walk's duration. It keeps the thread at
/// about 2% of one core in a large job.
const PAUSE_FACTOR: u32 = 50;

/// One leak of a job, and where it came from.
pub struct LeakOrigin {
    /// The topmost process of the leak.
    pub process: Arc<Process>,
    /// `None` for a leftover that is no server.
    pub server: Option<Arc<Server>>,
    /// How long the job had run when the process started.
    pub started_after: Duration,
    pub starter: Option<Arc<Starter>>,
    pub test: Option<String>,
}

/// The nearest ancestor of a process that is not a launcher. In `pytest` → `npx` → server, that is `pytest`.
pub struct Starter {
    pub pid: Pid,
    pub argv: Argv,
}

/// What is known of one process's origin.
#[derive(Clone, Default)]
struct Note {
    starter: Option<Arc<Starter>>,
    /// The test that the process's environment names, or else the test of its nearest ancestor that has one. The MCP
    /// SDKs do not pass the test variables on to a server.
    test: Option<String>,
}

type Notes = HashMap<ProcessId, Note>;

/// The notes on a job's living processes. The thread that takes them ends when this is dropped.
pub struct Origins {
    notes: Arc<Mutex<Notes>>,
    /// Nothing is ever sent. Dropping the sender wakes the thread and ends it.
    _stop: mpsc::Sender<()>,
}

impl Origins {
    /// Starts the thread that takes the notes. If that fails, the leaks are reported without their starters.
    pub fn start(system: Arc<dyn System>, rules: Arc<Rules>) -> Self {
        let notes = Arc::new(Mutex::new(Notes::new()));
        let (stop, stopped) = mpsc::channel();
        let shared = notes.clone();
        let _ = std::thread::Builder::new().spawn(move || {
            let mut latest = Notes::new();
            loop {
                let started = Instant::now();
                latest = take_notes(&latest, system.as_ref(), &rules);
                shared.lock().unwrap_or_else(PoisonError::into_inner).clone_from(&latest);
                let pause = INTERVAL.max(PAUSE_FACTOR * started.elapsed());
                if stopped.recv_timeout(pause) != Err(RecvTimeoutError::Timeout) {
                    return;
                }
            }
        });
        Self { notes, _stop: stop }
    }

    /// Returns the origin of each leak in a plan that has not been carried out yet, oldest first.
    pub fn of_leaks(self, plan: &Plan, snapshot: &Snapshot) -> Vec<LeakOrigin> {
        let notes = self.notes.lock().unwrap_or_else(PoisonError::into_inner);
        let job_start = snapshot.processes.get(&snapshot.caller.pid).map(|keeper| keeper.id());
        let job_age = job_start.map_or(Duration::ZERO, |keeper| snapshot.clock.age(keeper));
        let mut origins = Vec::new();
        for tree in &plan.target_trees {
            let is_topmost = |process: &&Arc<Process>| match &tree.server {
                Some(server) => server.id() == process.id(),
                None => !snapshot.parent(process).is_some_and(|parent| plan.ends(parent)),
            };
            for process in tree.processes().filter(is_topmost) {
                let note = notes.get(&process.id()).cloned().unwrap_or_default();
                origins.push(LeakOrigin {
                    process: process.clone(),
                    server: tree.server.clone(),
                    started_after: job_age.saturating_sub(snapshot.clock.age(process.id())),
                    starter: note.starter,
                    test: test_name(|name| process.variable(name)).or(note.test),
                });
            }
        }
        origins.sort_by_key(|origin| origin.process.id());
        origins
    }
}

/// Returns a note for each process below this one. A process that has one in `earlier` keeps it.
fn take_notes(earlier: &Notes, system: &dyn System, rules: &Rules) -> Notes {
    let mut notes = Notes::new();
    // On Windows, `children` uses a cached process table, which `pids` refreshes.
    if cfg!(windows) && system.pids().is_err() {
        return earlier.clone();
    }
    let Ok(Some(keeper)) = system.stat(own_pid()) else { return notes };
    let mut children_by_parent = None;
    let mut pending = vec![keeper];
    while let Some(parent) = pending.pop() {
        let children = system.children(&parent).unwrap_or_else(|| {
            let all = children_by_parent.get_or_insert_with(|| children_of_all(system));
            all.remove(&parent.id.pid).unwrap_or_default()
        });
        for child in children.into_iter().filter_map(|pid| system.stat(pid).ok()?) {
            let note = match earlier.get(&child.id) {
                Some(note) => note.clone(),
                None => note_for(&child, &parent, notes.get(&parent.id), system, rules),
            };
            if notes.insert(child.id, note).is_none() {
                pending.push(child);
            }
        }
    }
    notes
}

/// Maps each PID to its children by reading every process. This is the fallback where `System::children` gives `None`.
fn children_of_all(system: &dyn System) -> HashMap<Pid, Vec<Pid>> {
    let pids = system.pids().unwrap_or_default().into_iter();
    pids.filter_map(|pid| Some((system.stat(pid).ok()??.parent, pid))).into_group_map()
}

/// Returns the note for a process that is seen for the first time.
///
/// `parents_note` is `None` if the parent is the keeper, which has started the command or has adopted the child.
fn note_for(
    child: &Stat,
    parent: &Stat,
    parents_note: Option<&Note>,
    system: &dyn System,
    rules: &Rules,
) -> Note {
    let environ = system.environ(child.id.pid).unwrap_or_default();
    let test = test_name(|name| environ.get(name));
    let Some(parents_note) = parents_note else { return Note { starter: None, test } };
    let starter = system.basic_info(parent.id.pid).and_then(|info| {
        let kind = argv::parse(&info.argv, rules).launcher_kind;
        if matches!(kind, Some(LauncherKind::Tool | LauncherKind::Shell)) {
            return parents_note.starter.clone();
        }
        Some(Arc::new(Starter { pid: parent.id.pid, argv: info.argv }))
    });
    Note { starter, test: test.or_else(|| parents_note.test.clone()) }
}

fn test_name<'a>(variable: impl Fn(&str) -> Option<&'a BStr>) -> Option<String> {
    TEST_VARIABLES.into_iter().find_map(variable).map(readable)
}
