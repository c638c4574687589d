//! Why a process is ended or spared. Every command asks `decide`, and nothing else makes a target.

use super::policy::{Include, Mandate, Policy};
use crate::evidence::{Confidence, Witness};
use crate::model::{Liveness, Process, any_matches};
use crate::verdict::{Apart, Hesitation, Reason, Server, State};

#[derive(Clone, Copy)]
pub enum Subject<'a> {
    /// A server that the command has selected.
    Server(&'a Server),
    /// All that is below `run` or `wrap`, with the server that `wrap` started.
    Supervised(Option<&'a Server>),
    /// One process in a tree that is to be ended.
    Part(&'a Part<'a>),
    /// The container of a server or a client that is to be ended.
    Container(&'a Enclosure<'a>),
    /// A container that nothing ties to a client, when all that could be its client are to be ended.
    LeftByClient(&'a Server),
}

pub struct Enclosure<'a> {
    /// Every process in it.
    pub parts: Vec<Part<'a>>,
    pub holds_protected: bool,
    /// It may serve others, and no verdict on a server has weighed that.
    pub is_used: bool,
}

pub struct Part<'a> {
    pub process: &'a Process,
    pub apart: Option<Apart>,
    pub top_of: Option<&'a Server>,
    /// All that the process itself is called.
    pub names: Vec<String>,
    /// It is a server, or has a wire of its own as a server would.
    pub may_be_server: bool,
    pub is_configured: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decision {
    End(EndReason),
    Spare(SpareReason),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EndReason {
    Orphan,
    /// The operator gave these options.
    Included(Include),
    /// Its job is over, and only the job's log reads its output.
    OutlivedItsJob,
    /// It was only a lead, and that the job started it is the second witness.
    LeadOfJob,
    /// `run --all`.
    LeftByJob,
    WrapIsOver,
    PartOfTree,
    WithItsClient,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SpareReason {
    Dead,
    HoldsCaller,
    /// No engine has described its container, so none can be told to stop it.
    ContainersInit,
    Protected,
    MayBeProtected,
    Excluded,
    SeveralScopes,
    /// `watch` has not seen it orphaned for long enough.
    Unsettled,
    /// These options would end it.
    Needs(Include),
    /// `run --all` would end it.
    NeedsAll,
    Apart(Apart),
    NotSelected,
    NoServer,
}

pub fn decide(subject: Subject<'_>, policy: &Policy) -> Decision {
    if let Some(reason) = veto(subject, policy) {
        return Decision::Spare(reason);
    }
    match (subject, &policy.mandate) {
        (Subject::Server(server), _) => by_state(server, policy),
        (Subject::Supervised(_), Mandate::Wrap) => Decision::End(EndReason::WrapIsOver),
        (Subject::Supervised(_), _) => with_consent(Include::SUSPECT, policy),
        (Subject::LeftByClient(_), _) => Decision::End(EndReason::WithItsClient),
        (Subject::Container(Enclosure { is_used: true, .. }), _) => {
            match with_consent(Include::SUSPECT, policy) {
                Decision::Spare(_) => Decision::Spare(SpareReason::Apart(Apart::UsedContainer)),
                end => end,
            }
        }
        (Subject::Container(_), _) => Decision::End(EndReason::PartOfTree),
        (Subject::Part(part), mandate) => match (part.apart, with_consent(Include::SUSPECT, policy)) {
            (None, _) => Decision::End(EndReason::PartOfTree),
            (Some(Apart::Detached), _) if matches!(mandate, Mandate::Wrap) => {
                Decision::End(EndReason::WrapIsOver)
            }
            (Some(apart), Decision::End(reason)) if apart.is_suspect() => Decision::End(reason),
            (Some(apart), _) => Decision::Spare(SpareReason::Apart(apart)),
        },
    }
}

/// What no option overrides.
fn veto(subject: Subject<'_>, policy: &Policy) -> Option<SpareReason> {
    match subject {
        Subject::LeftByClient(server) => veto(Subject::Server(server), policy),
        Subject::Container(enclosure) if enclosure.holds_protected => Some(SpareReason::Protected),
        Subject::Container(enclosure) => enclosure.parts.iter().find_map(|part| veto_of_part(part, policy)),
        Subject::Server(server) if policy.selection.is_in_doubt(server) => Some(SpareReason::SeveralScopes),
        Subject::Server(server) if server.tree.everyone().any(|part| policy.is_untouchable(part)) => {
            Some(SpareReason::HoldsCaller)
        }
        Subject::Server(server) if server.chain.iter().any(|link| policy.is_undescribed_init(link)) => {
            Some(SpareReason::ContainersInit)
        }
        Subject::Server(server) => {
            let may_be_protected = server.names.configured.is_empty() && policy.is_in_blind_spot(&server.top);
            veto_by_name(server, policy).or(may_be_protected.then_some(SpareReason::MayBeProtected))
        }
        Subject::Supervised(server) => veto_by_name(server?, policy),
        Subject::Part(part) => veto_of_part(part, policy),
    }
}

fn veto_of_part(part: &Part<'_>, policy: &Policy) -> Option<SpareReason> {
    if policy.is_untouchable(part.process) {
        return Some(SpareReason::HoldsCaller);
    }
    if policy.is_undescribed_init(part.process) {
        return Some(SpareReason::ContainersInit);
    }
    if let Some(reason) = part.top_of.and_then(|server| veto_by_name(server, policy)) {
        return Some(reason);
    }
    let can_be_excluded = part.may_be_server || matches!(policy.mandate, Mandate::Job { all: true, .. });
    if can_be_excluded && part.names.iter().any(|name| any_matches(&policy.selection.excluded, name)) {
        return Some(SpareReason::Excluded);
    }
    (part.may_be_server && !part.is_configured && policy.is_in_blind_spot(part.process))
        .then_some(SpareReason::MayBeProtected)
}

fn veto_by_name(server: &Server, policy: &Policy) -> Option<SpareReason> {
    if server.is_protected {
        return Some(SpareReason::Protected);
    }
    policy.selection.excludes(server).then_some(SpareReason::Excluded)
}

fn by_state(server: &Server, policy: &Policy) -> Decision {
    // What may be no server at all is a suspect, whatever the state of its wire.
    let needed = Include { suspect: server.confidence == Confidence::Lead, ..Include::NOTHING };
    match (server.state(), &policy.mandate) {
        (State::Zombie, _) => Decision::Spare(SpareReason::Dead),
        (_, Mandate::Watch { settled }) if !settled.contains(&server.id()) => {
            Decision::Spare(SpareReason::Unsettled)
        }
        (State::Orphaned, _) => Decision::End(EndReason::Orphan),
        (State::Active, _) if has_outlived_its_job(server, policy) => {
            Decision::End(EndReason::OutlivedItsJob)
        }
        (State::Suspect, Mandate::Job { .. }) if is_only_a_lead(server) && is_certain_after_job(server) => {
            Decision::End(EndReason::LeadOfJob)
        }
        (State::Suspect, _) => with_consent(Include::SUSPECT, policy),
        (State::Active | State::Unknown, _) => with_consent(Include { active: true, ..needed }, policy),
        (State::Service, _) => with_consent(Include { services: true, ..needed }, policy),
    }
}

/// There is no proof, so only the operator's word can end it.
fn with_consent(needed: Include, policy: &Policy) -> Decision {
    match policy.mandate {
        Mandate::Sweep(given) if given.covers(needed) => Decision::End(EndReason::Included(needed)),
        Mandate::Job { all: true, .. } => Decision::End(EndReason::LeftByJob),
        Mandate::Job { all: false, .. } => Decision::Spare(SpareReason::NeedsAll),
        Mandate::Sweep(_) | Mandate::Watch { .. } | Mandate::Wrap => {
            Decision::Spare(SpareReason::Needs(needed))
        }
    }
}

/// A server that inherited the job's own output is read for as long as the job's log is, by no client.
fn has_outlived_its_job(server: &Server, policy: &Policy) -> bool {
    let Mandate::Job { log, adopted, has_possible_host: false, .. } = &policy.mandate else { return false };
    server.wire.directions() == Some((Liveness::Dead, Liveness::Live))
        && server.top.end(1) == *log
        && adopted.contains(&server.id())
        && is_certain_after_job(server)
        && server.listeners.is_empty()
        && !server.chain.iter().any(|link| link.serves_terminal())
}

fn is_only_a_lead(server: &Server) -> bool {
    matches!(server.reason, Reason::Doubted(_, Hesitation::OnlyALead))
}

fn is_certain_after_job(server: &Server) -> bool {
    server.evidence().is_some_and(|evidence| evidence.with(&Witness::FinishedJob.into()).is_certain())
}
