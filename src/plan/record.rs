//! The answers that `decide` has given for one plan, so that the decision on any process can be looked up.
//!
//! `classify` shows these. A bystander is a process that is no target, and is dead or belongs to no server.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::decide::{Decision, EndReason, Subject, decide};
use super::policy::Policy;
use super::target::Target;
use super::target_tree::TargetTree;
use crate::model::{Process, ProcessId};
use crate::verdict::{PruneReason, Server, Verdicts};

/// The decision on one process, and the server that it was about.
#[derive(Clone, Debug)]
pub struct ProcessDecision {
    pub decision: Decision,
    pub server: Option<Arc<Server>>,
}

/// The recorded decisions of a plan.
#[derive(Debug, Default)]
pub struct DecisionRecord {
    /// The decisions on single processes: the targets, the bystanders, and what is spared below a target.
    processes: HashMap<ProcessId, ProcessDecision>,
    /// The decisions that spare a whole server. Each holds for its processes that are not in `processes`.
    servers: HashMap<ProcessId, Decision>,
}

impl DecisionRecord {
    /// The decision on a process. There is none for a process that the plan has never seen.
    pub fn of_process(&self, process: &Process, verdicts: &Verdicts) -> Option<ProcessDecision> {
        if let Some(recorded) = self.processes.get(&process.id()) {
            return Some(recorded.clone());
        }
        let server = verdicts.server_of(process.pid())?;
        Some(ProcessDecision { decision: self.of_spared_server(server)?, server: Some(server.clone()) })
    }

    /// The decision that spares a server, if one does.
    pub fn of_spared_server(&self, server: &Server) -> Option<Decision> {
        self.servers.get(&server.id()).copied()
    }

    pub fn add_spared_server(&mut self, server: &Server, decision: Decision) {
        self.servers.insert(server.id(), decision);
    }

    /// Records the decisions on `targets`, which are new to `tree`. They replace any earlier ones.
    pub fn add_targets(&mut self, targets: &[Target], tree: &TargetTree, verdicts: &Verdicts) {
        for target in targets {
            for process in target.processes() {
                let decision = Decision::End(reason_to_end(process, target, tree, verdicts));
                self.processes
                    .insert(process.id(), ProcessDecision { decision, server: tree.server.clone() });
            }
        }
    }

    /// Asks `decide` about each server that is not among `selected`.
    pub fn add_unselected(&mut self, selected: &[Arc<Server>], policy: &Policy, verdicts: &Verdicts) {
        let selected: HashSet<ProcessId> = selected.iter().map(|server| server.id()).collect();
        for server in verdicts.servers.iter().filter(|server| !selected.contains(&server.id())) {
            self.add_spared_server(server, decide(Subject::Unselected(server), policy));
        }
    }

    /// Asks `decide` about each process that is no target, and is dead or belongs to no server.
    pub fn add_bystanders(&mut self, policy: &Policy, verdicts: &Verdicts) {
        let pruned = pruned_processes(verdicts);
        for process in verdicts.snapshot.processes.values() {
            let is_bystander = process.is_zombie() || verdicts.server_of(process.pid()).is_none();
            if !is_bystander || self.processes.contains_key(&process.id()) {
                continue;
            }
            let pruned = pruned.get(&process.id());
            let prune_reason = pruned.map(|(why, _)| *why);
            let decision = decide(Subject::Bystander { process, prune_reason }, policy);
            let server = pruned.map(|(_, server)| Arc::clone(server));
            self.processes.insert(process.id(), ProcessDecision { decision, server });
        }
    }

    /// Records the decision on each process that is spared below the targets of `tree`, unless it has one already.
    pub fn add_spared_below(&mut self, tree: &TargetTree, verdicts: &Verdicts) {
        for subtree in &tree.spared_subtrees {
            for process in subtree.all() {
                if self.of_process(process, verdicts).is_none() {
                    let decision = Decision::Spare(subtree.why);
                    self.processes
                        .insert(process.id(), ProcessDecision { decision, server: tree.server.clone() });
                }
            }
        }
    }
}

/// The reason to show for ending a process: the tree's if the process belongs to the tree's own server, such as
/// `Orphan`, and otherwise the target's, such as `PartOfTree`.
fn reason_to_end(process: &Process, target: &Target, tree: &TargetTree, verdicts: &Verdicts) -> EndReason {
    let its_server = verdicts.server_of(process.pid()).map(|server| server.id());
    let trees_server = tree.server.as_ref().map(|server| server.id());
    if its_server == trees_server { tree.reason } else { target.reason() }
}

/// Each living process that is pruned from a server's tree, with the reason and the first such server.
fn pruned_processes(verdicts: &Verdicts) -> HashMap<ProcessId, (PruneReason, &Arc<Server>)> {
    let mut pruned = HashMap::new();
    for server in &verdicts.servers {
        for subtree in &server.tree.pruned {
            for process in subtree.all().filter(|process| !process.is_zombie()) {
                pruned.entry(process.id()).or_insert((subtree.why, server));
            }
        }
    }
    pruned
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::config::{ConfigSources, Rules};
    use crate::model::Glob;
    use crate::plan::{Include, Mode, Plan, Selection, SpareReason};
    use crate::survey::{Request, Surveyor};
    use crate::tests::fake::{Fake, INIT};

    #[test]
    fn every_process_has_the_decision_that_the_plan_acts_on() {
        let mut machine = Fake::new();
        let orphan = machine.orphan("a-mcp").pid;
        let helper = machine.start(orphan, "helper").pid;
        let excluded = machine.serve(orphan, "worker").pid;
        let tmux = machine.start(orphan, "tmux").pid;
        let zombie = machine.start(orphan, "helper").zombie().pid;
        let unselected = machine.orphan("b-mcp").pid;
        let sources = ConfigSources { disabled: true, ..ConfigSources::default() };
        let mut surveyor =
            Surveyor::new(Arc::new(machine), Rules::built_in().unwrap(), sources, Duration::from_secs(60));
        let verdicts = Verdicts::new(surveyor.scan(&Request::default()).unwrap());
        let selection = Selection { excluded: vec![Glob::new("worker")], ..Selection::default() };
        let policy = Policy::new(Mode::Sweep(Include::NOTHING), &selection, &verdicts.snapshot);
        let plan = Plan::new(&verdicts, &[verdicts.server_of(orphan).unwrap().clone()], policy);
        for (pid, decision, server) in [
            (orphan, Decision::End(EndReason::Orphan), Some(orphan)),
            (helper, Decision::End(EndReason::Orphan), Some(orphan)),
            (excluded, Decision::Spare(SpareReason::Excluded), Some(orphan)),
            (tmux, Decision::Spare(SpareReason::Pruned(PruneReason::Kept)), Some(orphan)),
            (zombie, Decision::Spare(SpareReason::Dead), None),
            (unselected, Decision::Spare(SpareReason::NotSelected), Some(unselected)),
            (INIT, Decision::Spare(SpareReason::NoServer), None),
        ] {
            let process = &verdicts.snapshot.processes[&pid];
            let recorded = plan.process_decision(process, &verdicts);
            assert_eq!(recorded.decision, decision, "PID {pid}");
            assert_eq!(recorded.server.map(|server| server.pid()), server, "PID {pid}");
            assert_eq!(plan.ends(process), matches!(decision, Decision::End(_)), "PID {pid}");
        }
    }
}
