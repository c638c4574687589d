//! Adds the containers to a scan, and their processes to its shortlist.
//!
//! The shortlist is the processes that the scan reads in detail, and its candidates are those that may be servers. A
//! container's init is its first process, and its monitor is that one's parent. A client is a container client.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;

use super::inspect::inspect_containers;
use super::processes::EngineProcesses;
use crate::argv;
use crate::config::Rules;
use crate::engines::Sign;
use crate::evidence::{identify, server_label};
use crate::hosts::Declarations;
use crate::model::{Container, EngineKind, ProcessId, Program, marker};
use crate::survey::request::Extent;
use crate::survey::scan::{Scan, Twins};

/// What a scan has found out about containers.
pub struct FoundContainers {
    pub containers: Vec<Arc<Container>>,
    /// The clients whose engine has not answered.
    pub unanswered_clients: HashSet<ProcessId>,
    /// One warning for each kind of engine that has not answered.
    pub warnings: Vec<String>,
}

/// Finds the containers that bear on the scan's request. The engines have `timeout` to answer.
pub fn find_containers(
    scan: &mut Scan<'_>,
    declarations: &Declarations,
    timeout: Duration,
) -> FoundContainers {
    let engine_processes = find_engine_processes(scan);
    let inspected = inspect_containers(&engine_processes, timeout, scan.reader);
    let containers = inspected.containers.into_iter();
    let relevant = containers.filter(|container| is_relevant(container, declarations, &scan.reader.rules));
    let containers = relevant.map(Arc::new).collect_vec();
    if !containers.is_empty() {
        shortlist(scan, &containers, &engine_processes);
    }
    FoundContainers {
        containers,
        unanswered_clients: inspected.unanswered_clients,
        warnings: inspected.warnings,
    }
}

/// The engines' processes that bear on the request.
fn find_engine_processes(scan: &mut Scan<'_>) -> EngineProcesses {
    let own_client = scan.request.own_client.clone().map(|words| scan.reader.for_command_line(words));
    let mut found = match scan.request.extent {
        Extent::Again => return EngineProcesses::default(),
        Extent::Machine => EngineProcesses::find(&scan.scanned, scan.reader),
        Extent::Requested => {
            let kinds = engines_in_use(scan, own_client.as_ref());
            if kinds.is_empty() {
                return EngineProcesses::default();
            }
            // An engine's processes are not below its clients, so the rest of the machine has to be read too.
            let unread = scan.all.iter().copied().filter(|pid| !scan.scanned.contains_key(pid)).collect();
            scan.scan_processes(unread, Twins::Merge);
            let mut found = EngineProcesses::find(&scan.scanned, scan.reader);
            found.monitors.retain(|monitor| kinds.contains(&monitor.kind()));
            found
        }
    };
    if let Some(program) = own_client {
        found.add_own_client(program, scan.reader);
    }
    found
}

/// The kinds of engine that the requested trees use, or that the request itself names.
fn engines_in_use(scan: &Scan<'_>, own_client: Option<&Program>) -> HashSet<EngineKind> {
    let in_trees = scan.scanned.iter().filter(|(pid, _)| scan.relatives.in_trees.contains(pid));
    let programs = in_trees.map(|(_, scanned)| &scanned.program).chain(own_client);
    let mut kinds: HashSet<EngineKind> =
        programs.filter_map(|program| Sign::of(&program.argv.words, &program.launch)?.engine()).collect();
    if scan.request.had_docker_client {
        kinds.insert(EngineKind::Docker);
    }
    kinds
}

/// Whether the container goes into the snapshot: it may be a server or part of one, or may be a running client's. Its
/// `persistence` is a sign that it is meant to outlive its client, such as `-d`.
fn is_relevant(container: &Container, declarations: &Declarations, rules: &Rules) -> bool {
    let program = argv::program_of(container, rules);
    container.persistence.is_none()
        || !container.client.is_empty()
        || container.label(marker::LABEL).is_some()
        || server_label(container, rules).is_some()
        || identify(&program, None, rules).is_server()
        || declarations.may_declare(&program)
}

/// Makes candidates of the containers' inits and tied clients, and adds the trees of those and of all other clients.
fn shortlist(scan: &mut Scan<'_>, containers: &[Arc<Container>], engine_processes: &EngineProcesses) {
    for container in containers {
        for &process in container.client.iter().chain(&container.init()) {
            scan.containers.insert(process, container.clone());
            scan.candidates.insert(process.pid);
        }
    }
    let clients = engine_processes.clients.iter().flat_map(|client| &client.processes);
    scan.relatives.add_trees(clients.chain(scan.containers.keys()).map(|process| process.pid).collect());
}
