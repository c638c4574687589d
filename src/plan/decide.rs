//! Why a process is ended or spared. Every command asks `decide`, and nothing else makes a target.
//!
//! Vetoes come first, and no option overrides them. Then an orphan is ended. Anything else needs the operator's consent
//! (`--include-*`, `run --all`), or has to be what a finished `wrap` or job has left. A job is the command that `run`
//! started. A scope is a label that `--scope` selects by. A blind spot is a host's config that is broken or empty, and
//! so may hide a name that is protected or excluded.

use std::sync::Arc;

use super::policy::{Include, Mode, Policy};
use crate::evidence::{Confidence, Witness};
use crate::model::{Liveness, Pid, Process, any_matches};
use crate::verdict::{PruneReason, Reason, Server, State, SuspectReason};

/// What `decide` is asked about.
///
/// `container` is the container that would end with the server or process. A container ends as a whole, so what
/// is in it can spare them.
#[derive(Clone, Copy)]
pub enum Subject<'a> {
    /// A server that the command has selected.
    Server { server: &'a Server, container: Option<&'a ContainerFacts<'a>> },
    /// A server that the command has not selected.
    Unselected(&'a Server),
    /// Everything below `run` or `wrap`, with the server that `wrap` started.
    Supervised(Option<&'a Server>),
    /// One process in a tree that is to be ended.
    Process { facts: &'a ProcessFacts<'a>, container: Option<&'a ContainerFacts<'a>> },
    /// A process that is no target, and is dead or belongs to no server. `prune_reason` says why it was pruned
    /// from a server's tree, if it was.
    Bystander { process: &'a Process, prune_reason: Option<PruneReason> },
    /// The container that `wrap` has started.
    Container(&'a ContainerFacts<'a>),
    /// A container whose container client is not known, when every client that may have started it is a target.
    LeftByClient { server: &'a Server, container: Option<&'a ContainerFacts<'a>> },
}

/// What `decide` has to know about a container.
pub struct ContainerFacts<'a> {
    /// Every process in the container.
    pub processes: Vec<ProcessFacts<'a>>,
    /// Whether a `protect` rule matches one of those processes.
    pub holds_protected: bool,
    /// Whether the container may serve others. It is false for the container of the server that is being ended, whose
    /// verdict has already taken that into account.
    pub is_used: bool,
}

/// What `decide` has to know about one process of a tree or a container.
pub struct ProcessFacts<'a> {
    pub process: Arc<Process>,
    /// Why the process was pruned from the tree, or `None` for a member.
    pub prune_reason: Option<PruneReason>,
    /// The server whose chain starts with this process.
    pub top_of: Option<&'a Server>,
    /// Every name of the process itself.
    pub names: Vec<String>,
    /// Whether the process is a server, or has a wire to its parent as a server would.
    pub may_be_server: bool,
    /// Whether a readable config names the process. A blind spot then does not spare it.
    pub is_configured: bool,
}

/// The answer of `decide`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decision {
    End(EndReason),
    Spare(SpareReason),
}

/// Why something is ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EndReason {
    /// The server is proven to be an orphan.
    Orphan,
    /// The operator gave these `--include-*` options.
    Included(Include),
    /// The server's job is over, and only the job's log reads its output.
    OutlivedItsJob,
    /// The program was only a possible server, and is a certain one because the finished job started it.
    PossibleServerOfJob,
    /// The job left the process running, and `run --all` ends everything.
    LeftByJob,
    /// The server that `wrap` started has exited, or its client has left.
    WrapIsOver,
    /// The process or container belongs to a tree that is ended.
    PartOfTree,
    /// Every container client that could be this container's is ended.
    WithItsClient,
}

/// Why something is spared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SpareReason {
    /// The process is a zombie, which only its parent can remove.
    Dead,
    /// The tree holds PID 1, a kernel thread, this mcpreap process or one of its ancestors.
    HoldsCaller,
    /// The process is the init of a container that no engine has described, so no engine can be told to stop it.
    ContainersInit,
    /// A `protect` rule matches.
    Protected,
    /// A host's config that is broken or empty may give the process a protected or excluded name.
    MayBeProtected,
    /// Windows would end the process with this PID along with the server, and that process is pruned for this reason.
    TakesAlong(Pid, PruneReason),
    /// `--exclude` matches.
    Excluded,
    /// The server may belong to a scope other than the selected ones.
    SeveralScopes,
    /// `watch` has not seen the server orphaned for long enough.
    Unsettled,
    /// There is no proof, and these options would end the subject without one.
    Needs(Include),
    /// There is no proof, and `run --all` would end the subject without one.
    NeedsAll,
    /// The process is below a server, but is not, or not surely, only the server's.
    Pruned(PruneReason),
    /// The selection leaves the server out.
    NotSelected,
    /// The process belongs to no server.
    NoServer,
}

impl SpareReason {
    /// Whether the reason holds at later scans too. Only `Unreadable` may not: a process is unreadable for a moment as
    /// it exits or calls exec.
    pub fn is_permanent(self) -> bool {
        self != Self::Pruned(PruneReason::Unreadable)
    }
}

/// Returns whether the subject is ended or spared, and why.
pub fn decide(subject: Subject<'_>, policy: &Policy) -> Decision {
    match subject {
        Subject::Server { server, container } => with_container(on_server(server, policy), container, policy),
        Subject::Unselected(server) => on_unselected(server, policy),
        Subject::Supervised(server) => on_supervised(server, policy),
        Subject::Process { facts, container } => with_container(on_process(facts, policy), container, policy),
        Subject::Bystander { process, prune_reason } => on_bystander(process, prune_reason),
        Subject::Container(container) => on_container(container, policy),
        Subject::LeftByClient { server, container } => {
            with_container(on_left_by_client(server, policy), container, policy)
        }
    }
}

/// Whether a process that `decide` has spared would have been ended but for its container.
pub fn is_spared_only_by_container(spared: &ProcessFacts<'_>, policy: &Policy) -> bool {
    matches!(on_process(spared, policy), Decision::End(_))
}

/// Returns `decision`, unless that would end a container which has to be spared.
fn with_container(decision: Decision, container: Option<&ContainerFacts<'_>>, policy: &Policy) -> Decision {
    if let Decision::End(_) = decision
        && let Some(container) = container
        && let Decision::Spare(reason) = on_container(container, policy)
    {
        return Decision::Spare(reason);
    }
    decision
}

fn on_server(server: &Server, policy: &Policy) -> Decision {
    match server_veto(server, policy) {
        Some(reason) => Decision::Spare(reason),
        None => by_state(server, policy),
    }
}

fn on_unselected(server: &Server, policy: &Policy) -> Decision {
    if policy.selection.excludes(server) {
        return Decision::Spare(SpareReason::Excluded);
    }
    Decision::Spare(SpareReason::NotSelected)
}

fn on_supervised(wrapped: Option<&Server>, policy: &Policy) -> Decision {
    if let Some(server) = wrapped
        && let Some(reason) = veto_by_name_or_blind_spot(server, policy)
    {
        return Decision::Spare(reason);
    }
    if let Some(subtree) = wrapped.and_then(|server| server.tree.taken_along()) {
        return Decision::Spare(SpareReason::TakesAlong(subtree.process.pid(), subtree.why));
    }
    if matches!(policy.mode, Mode::Wrap) {
        return Decision::End(EndReason::WrapIsOver);
    }
    with_consent(Include::SUSPECT, policy)
}

fn on_process(facts: &ProcessFacts<'_>, policy: &Policy) -> Decision {
    if let Some(reason) = process_veto(facts, policy) {
        return Decision::Spare(reason);
    }
    match facts.prune_reason {
        Some(prune_reason) => on_pruned(prune_reason, policy),
        None => Decision::End(EndReason::PartOfTree),
    }
}

/// Decides on what is below a server without being surely the server's.
fn on_pruned(prune_reason: PruneReason, policy: &Policy) -> Decision {
    // `wrap` knows that its server started the process, and ends it even if it has detached.
    if prune_reason == PruneReason::Detached && matches!(policy.mode, Mode::Wrap) {
        return Decision::End(EndReason::WrapIsOver);
    }
    if prune_reason.is_suspect()
        && let Decision::End(reason) = with_consent(Include::SUSPECT, policy)
    {
        return Decision::End(reason);
    }
    Decision::Spare(SpareReason::Pruned(prune_reason))
}

fn on_bystander(process: &Process, prune_reason: Option<PruneReason>) -> Decision {
    if process.is_zombie() {
        return Decision::Spare(SpareReason::Dead);
    }
    match prune_reason {
        Some(prune_reason) => Decision::Spare(SpareReason::Pruned(prune_reason)),
        None => Decision::Spare(SpareReason::NoServer),
    }
}

fn on_container(container: &ContainerFacts<'_>, policy: &Policy) -> Decision {
    if container.holds_protected {
        return Decision::Spare(SpareReason::Protected);
    }
    if let Some(reason) = container.processes.iter().find_map(|facts| process_veto(facts, policy)) {
        return Decision::Spare(reason);
    }
    if container.is_used {
        return on_pruned(PruneReason::UsedContainer, policy);
    }
    Decision::End(EndReason::PartOfTree)
}

fn on_left_by_client(server: &Server, policy: &Policy) -> Decision {
    match server_veto(server, policy) {
        Some(reason) => Decision::Spare(reason),
        None => Decision::End(EndReason::WithItsClient),
    }
}

/// The reason to spare a server whatever its state, if there is one. No option overrides it, except that `TakesAlong`
/// does not apply if the options end the pruned process too.
fn server_veto(server: &Server, policy: &Policy) -> Option<SpareReason> {
    if policy.selection.may_be_in_other_scope(server) {
        return Some(SpareReason::SeveralScopes);
    }
    if server.tree.all_processes().any(|process| policy.is_untouchable(process)) {
        return Some(SpareReason::HoldsCaller);
    }
    if server.chain.iter().any(|process| policy.is_undescribed_init(process)) {
        return Some(SpareReason::ContainersInit);
    }
    if let Some(subtree) = server.tree.taken_along()
        && let Decision::Spare(_) = on_pruned(subtree.why, policy)
    {
        return Some(SpareReason::TakesAlong(subtree.process.pid(), subtree.why));
    }
    veto_by_name_or_blind_spot(server, policy)
}

/// The reason to spare a process that no option overrides, if there is one.
fn process_veto(facts: &ProcessFacts<'_>, policy: &Policy) -> Option<SpareReason> {
    if policy.is_untouchable(&facts.process) {
        return Some(SpareReason::HoldsCaller);
    }
    if policy.is_undescribed_init(&facts.process) {
        return Some(SpareReason::ContainersInit);
    }
    if let Some(server) = facts.top_of
        && let Some(reason) = veto_by_name(server, policy)
    {
        return Some(reason);
    }
    // `--exclude` names servers, but under `run --all` it names any program.
    let can_be_excluded = facts.may_be_server || matches!(policy.mode, Mode::Job { all: true, .. });
    if can_be_excluded && facts.names.iter().any(|name| any_matches(&policy.selection.excluded, name)) {
        return Some(SpareReason::Excluded);
    }
    if facts.may_be_server && !facts.is_configured && policy.is_in_blind_spot(&facts.process) {
        return Some(SpareReason::MayBeProtected);
    }
    None
}

/// The veto of a `protect` rule or `--exclude` that matches the server, or might if every config could be read.
fn veto_by_name_or_blind_spot(server: &Server, policy: &Policy) -> Option<SpareReason> {
    if let Some(reason) = veto_by_name(server, policy) {
        return Some(reason);
    }
    if server.names.configured.is_empty() && policy.is_in_blind_spot(&server.top) {
        return Some(SpareReason::MayBeProtected);
    }
    None
}

/// The veto of a `protect` rule or `--exclude` that matches the server.
fn veto_by_name(server: &Server, policy: &Policy) -> Option<SpareReason> {
    if server.is_protected {
        return Some(SpareReason::Protected);
    }
    if policy.selection.excludes(server) {
        return Some(SpareReason::Excluded);
    }
    None
}

/// Decides on a selected server that has no veto.
fn by_state(server: &Server, policy: &Policy) -> Decision {
    let state = server.state();
    if state == State::Zombie {
        return Decision::Spare(SpareReason::Dead);
    }
    if let Mode::Watch { settled } = &policy.mode
        && !settled.contains(&server.id())
    {
        return Decision::Spare(SpareReason::Unsettled);
    }
    if matches!(policy.mode, Mode::Wrap) {
        return Decision::End(EndReason::WrapIsOver);
    }
    if state == State::Orphaned {
        return Decision::End(EndReason::Orphan);
    }
    if state == State::Active && has_outlived_its_job(server, policy) {
        return Decision::End(EndReason::OutlivedItsJob);
    }
    if matches!(policy.mode, Mode::Job { .. }) && is_only_possible(server) && is_certain_after_job(server) {
        return Decision::End(EndReason::PossibleServerOfJob);
    }
    let needed = Include {
        // What may be no server at all is a suspect, whatever the state of its wire.
        suspect: state == State::Suspect || server.confidence == Confidence::Possible,
        active: matches!(state, State::Active | State::Unknown),
        services: state == State::Service,
    };
    with_consent(needed, policy)
}

/// Decides where there is no proof, so that only the operator's options can end the subject.
fn with_consent(needed: Include, policy: &Policy) -> Decision {
    match policy.mode {
        Mode::Sweep(given) if given.covers(needed) => Decision::End(EndReason::Included(needed)),
        Mode::Job { all: true, .. } => Decision::End(EndReason::LeftByJob),
        Mode::Job { all: false, .. } => Decision::Spare(SpareReason::NeedsAll),
        Mode::Sweep(_) | Mode::Watch { .. } | Mode::Wrap => Decision::Spare(SpareReason::Needs(needed)),
    }
}

/// Whether the server is active only because it inherited the stdout of a job that is over. Whoever collects the
/// job's log, such as a CI runner, keeps that output live without being a client.
fn has_outlived_its_job(server: &Server, policy: &Policy) -> bool {
    let Mode::Job { log, adopted, has_possible_host: false, .. } = &policy.mode else { return false };
    server.wire.directions() == Some((Liveness::Dead, Liveness::Live))
        && server.top.endpoint(1) == *log
        && adopted.contains(&server.id())
        && is_certain_after_job(server)
        && server.listeners.is_empty()
        && matches!(server.reason, Reason::StillRead(None | Some(SuspectReason::OnlyPossible)))
}

/// Whether the server is a suspect only because it may be no server.
fn is_only_possible(server: &Server) -> bool {
    matches!(server.reason, Reason::Suspect(_, SuspectReason::OnlyPossible))
}

/// Whether the server is certain once the finished job counts as a witness.
fn is_certain_after_job(server: &Server) -> bool {
    server.evidence().is_some_and(|evidence| evidence.with(&Witness::FinishedJob.into()).is_certain())
}
