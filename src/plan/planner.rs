//! Asks `decide` about each server, and keeps the answers.

use std::collections::HashSet;
use std::sync::Arc;

use super::decide::{Decision, EndReason, SpareReason, Subject, decide};
use super::doomed::{Doomed, TargetIndex};
use super::parts::enclosure;
use super::policy::{Include, Mandate, Policy};
use super::selection::Selection;
use super::target::ContainerTarget;
use crate::model::{Container, End, Pid, Process};
use crate::verdict::{Server, State, Tree, TreeWalk, Verdicts};

#[derive(Debug)]
pub struct Plan {
    pub doomed: Vec<Doomed>,
    pub spared: Vec<Spared>,
    policy: Policy,
    taken: TargetIndex,
}

#[derive(Debug)]
pub struct Spared {
    pub server: Arc<Server>,
    pub why: SpareReason,
    /// The far ends of its wire.
    far_ends: Vec<End>,
    /// A target holds one of them, so ending the targets may leave it orphaned.
    pub awaits_targets: bool,
}

/// The decision on one process, and the server that it was about.
pub struct Fate {
    pub decision: Decision,
    pub server: Option<Arc<Server>>,
}

impl Plan {
    pub fn new(verdicts: &Verdicts, servers: &[Arc<Server>], policy: Policy) -> Self {
        let mut plan = Self { doomed: Vec::new(), spared: Vec::new(), policy, taken: TargetIndex::new() };
        for server in servers {
            match plan.decide_on(Subject::Server(server), server, verdicts) {
                Decision::End(reason) => plan.add_server(server, reason, verdicts),
                Decision::Spare(why) => {
                    let far_ends = server
                        .wire
                        .ends()
                        .iter()
                        .filter_map(|end| verdicts.snapshot.wires.far_end(*end))
                        .collect();
                    plan.spared.push(Spared { server: server.clone(), why, far_ends, awaits_targets: false });
                }
            }
        }
        plan.add_containers_left(verdicts);
        plan.mark_awaiting();
        plan
    }

    /// A container ends as a whole, so what is in it can spare its server.
    fn decide_on(&self, subject: Subject<'_>, server: &Server, verdicts: &Verdicts) -> Decision {
        let decision = decide(subject, &self.policy);
        let (Decision::End(_), Some(container)) = (decision, &server.container) else { return decision };
        let inside = verdicts.snapshot.inside(container);
        match decide(Subject::Container(&enclosure(container, &inside, true, verdicts)), &self.policy) {
            Decision::End(_) => decision,
            spared => spared,
        }
    }

    fn add_containers_left(&mut self, verdicts: &Verdicts) {
        let is_left =
            |server: &&Arc<Server>| !server.possible_clients.is_empty() && server.state() != State::Active;
        for server in verdicts.servers.iter().filter(is_left) {
            if server.possible_clients.iter().all(|client| self.taken.contains_key(client))
                && let Decision::End(reason) = self.decide_on(Subject::LeftByClient(server), server, verdicts)
            {
                self.add_server(server, reason, verdicts);
            }
        }
        self.spared.retain(|spared| !self.taken.contains_key(&spared.server.id()));
    }

    /// What `mcpreap sweep` would do with no option.
    pub fn of_plain_sweep(verdicts: &Verdicts) -> Self {
        let policy = Policy::new(Mandate::Sweep(Include::NOTHING), &Selection::default(), &verdicts.snapshot);
        Self::new(verdicts, &verdicts.servers, policy)
    }

    /// Adds all that is below a supervisor and the container that it has started, if they are to be ended.
    pub(super) fn add_supervised(
        &mut self,
        supervisor: Pid,
        walk: TreeWalk,
        container: Option<&Arc<Container>>,
        verdicts: &Verdicts,
    ) {
        let server = verdicts.server_of(supervisor).map(Arc::as_ref);
        if let Decision::End(reason) = decide(Subject::Supervised(server), &self.policy) {
            let tree = walk.collect(&verdicts.snapshot);
            let mut doomed = Doomed::new(None, Some(supervisor), reason, walk);
            if let Some(container) = container.or(server.and_then(|server| server.container.as_ref())) {
                doomed.absorb_container(container, true, &self.taken, &self.policy, verdicts);
            }
            self.add(doomed, &tree, verdicts);
            self.add_containers_left(verdicts);
        }
    }

    /// A process that is in two trees is ended with the first.
    fn add_server(&mut self, server: &Arc<Server>, reason: EndReason, verdicts: &Verdicts) {
        if !self.ends(&server.top) {
            self.add(
                Doomed::new(Some(server.clone()), None, reason, server.walk.clone()),
                &server.tree,
                verdicts,
            );
        }
    }

    fn add(&mut self, mut doomed: Doomed, tree: &Tree, verdicts: &Verdicts) {
        doomed.absorb(tree, &self.taken, &self.policy, verdicts);
        if doomed.server.is_some() {
            doomed.note_shared_group(verdicts.snapshot.caller.group);
        }
        self.taken.extend(doomed.processes().map(|target| (target.id(), self.doomed.len())));
        // A supervisor with nothing below it now may have something at the next look.
        if !doomed.targets.is_empty() || doomed.supervisor.is_some() {
            self.doomed.push(doomed);
        }
    }

    pub fn ends(&self, process: &Process) -> bool {
        self.taken.contains_key(&process.id())
    }

    pub fn targets(&self) -> impl Iterator<Item = &Arc<Process>> {
        self.doomed.iter().flat_map(Doomed::processes)
    }

    pub fn containers(&self) -> impl Iterator<Item = &ContainerTarget> {
        self.doomed.iter().flat_map(Doomed::containers)
    }

    /// Whether anything in it is ended on the operator's word alone.
    pub fn goes_beyond_proof(&self) -> bool {
        let mut reasons = self
            .doomed
            .iter()
            .flat_map(|doomed| doomed.signalled().map(|target| target.reason).chain([doomed.reason]));
        reasons.any(|reason| matches!(reason, EndReason::Included(_)))
    }

    pub fn fate(&self, process: &Process, verdicts: &Verdicts) -> Fate {
        let own = verdicts.server_of(process.pid());
        if let Some(doomed) = self.taken.get(&process.id()).map(|&index| &self.doomed[index]) {
            let is_own = doomed.server.as_ref().map(|server| server.id()) == own.map(|server| server.id());
            let reason = if is_own { doomed.reason } else { EndReason::PartOfTree };
            return Fate { decision: Decision::End(reason), server: doomed.server.clone() };
        }
        let (why, server) = match own {
            _ if process.is_zombie() => (SpareReason::Dead, None),
            Some(server) => (self.why_spared(server), own),
            None => why_outside(process, verdicts),
        };
        Fate { decision: Decision::Spare(why), server: server.cloned() }
    }

    /// `None` if no option would end one of them.
    pub fn options_needed_for(&self, servers: &[&Arc<Server>]) -> Option<Include> {
        servers.iter().try_fold(Include::NOTHING, |all, server| match self.why_spared(server) {
            SpareReason::Needs(needed) => Some(all.with(needed)),
            _ => None,
        })
    }

    fn why_spared(&self, server: &Server) -> SpareReason {
        match self.spared.iter().find(|spared| spared.server.id() == server.id()) {
            Some(spared) => spared.why,
            None if self.policy.selection.excludes(server) => SpareReason::Excluded,
            None => SpareReason::NotSelected,
        }
    }

    fn mark_awaiting(&mut self) {
        let held: HashSet<End> = self.targets().flat_map(|target| target.ends()).collect();
        for spared in &mut self.spared {
            let is_spared_by_state = matches!(spared.why, SpareReason::Needs(_) | SpareReason::NeedsAll);
            spared.awaits_targets =
                is_spared_by_state && spared.far_ends.iter().any(|end| held.contains(end));
        }
    }

    /// After a later look, adds what the targets have forked, and the selected servers that ending
    /// them has orphaned. Nothing else is ever added: not a replacement that a host has started.
    pub fn grow(&mut self, verdicts: &Verdicts) {
        for (index, doomed) in self.doomed.iter_mut().enumerate() {
            let known = doomed.processes().count();
            doomed.grow(&self.taken, &self.policy, verdicts);
            self.taken.extend(doomed.processes().skip(known).map(|target| (target.id(), index)));
        }
        for spared in std::mem::take(&mut self.spared) {
            match self.newly_orphaned(&spared, verdicts) {
                Some(server) => self.add_server(server, EndReason::Orphan, verdicts),
                None => self.spared.push(spared),
            }
        }
        self.mark_awaiting();
    }

    fn newly_orphaned<'a>(&self, spared: &Spared, verdicts: &'a Verdicts) -> Option<&'a Arc<Server>> {
        // A later look asks no engine, so it cannot speak for a container.
        (spared.awaits_targets && spared.server.container.is_none()).then_some(())?;
        // Its launcher may have exited when its wire closed, leaving another process on top.
        let mut links = spared.server.chain.iter().filter_map(|link| verdicts.snapshot.living(link.id()));
        let now = links.find_map(|link| verdicts.server_of(link.pid()))?;
        (decide(Subject::Server(now), &self.policy) == Decision::End(EndReason::Orphan)).then_some(now)
    }
}

fn why_outside<'a>(process: &Process, verdicts: &'a Verdicts) -> (SpareReason, Option<&'a Arc<Server>>) {
    for server in &verdicts.servers {
        let mut offshoots = server.tree.offshoots.iter();
        if let Some(offshoot) =
            offshoots.find(|offshoot| offshoot.all().any(|other| other.id() == process.id()))
        {
            return (SpareReason::Apart(offshoot.why), Some(server));
        }
    }
    (SpareReason::NoServer, None)
}
