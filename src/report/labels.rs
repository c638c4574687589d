//! The words that the output uses for states, roles and outcomes.

use crate::model::Outcome;
use crate::verdict::{Role, State};

pub fn state(state: State) -> &'static str {
    match state {
        State::Orphaned => "orphaned",
        State::Suspect => "suspect",
        State::Zombie => "zombie",
        State::Unknown => "unknown",
        State::Active => "active",
        State::Service => "service",
    }
}

pub fn role(role: Role) -> &'static str {
    match role {
        Role::Server => "server",
        Role::Launcher => "launcher",
        Role::Helper => "helper",
        Role::Host => "host",
        Role::GatewayChild => "gateway-child",
        Role::Other => "other",
    }
}

pub fn outcome(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::AlreadyGone => "already gone",
        Outcome::Terminated => "terminated",
        Outcome::Killed => "killed",
        Outcome::Denied => "denied",
        Outcome::Survived => "survived",
    }
}
