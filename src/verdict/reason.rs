//! A server's state, and every reason that it can have for it.

use serde::Serialize;

use crate::model::{Address, Direction, Lasting};

// In the order in which they deserve attention.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum State {
    Orphaned,
    Suspect,
    Zombie,
    Unknown,
    Active,
    Service,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reason {
    Abandoned(Proof),
    Doubted(Proof, Hesitation),
    ReparentedUnreadable,
    ReparentedAutomation,
    DeadWireUnderParent,
    /// With the name of the parent that must collect it.
    Dead(Option<String>),
    Unreadable,
    WrittenTo,
    StillRead,
    HelperInUse,
    ContainersInit,
    Http(HttpSign),
    NoWire(Direction, NoWire),
    ServesPort(u16),
    OutsideClient(Address),
    ManagedJob,
    HasTerminal,
    Lasting(Lasting),
    ContainerIsFed,
    /// Nothing ties it to a client, and one of its image's may be its own.
    ClientMayRemain,
    /// With how many clients of its image are in use: fewer than there are containers.
    StdinUnreadable(usize),
}

/// That no stdio client is left.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Proof {
    WireIsDead,
    NpmIsGone,
    ServerIsGone,
    ClientIsGone,
}

/// Why that proof is not enough.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Hesitation {
    OnlyALead,
    Listens(Address),
    UnreadableSocket,
    MayServePort(u16),
    Lasting(Lasting),
    Visited,
    HoldsUsers(Apart),
    EngineSilent,
    /// TERM would reach its container, and one of its image's is in use.
    ContainerMayBeUsed,
    ServesTerminal,
    UnreadableEnvironment,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum HttpSign {
    /// An argument or an assignment, as it was given.
    Given(String),
    VariableIsSet(String),
    ContainerWithoutStdin,
    InHttpServer,
    ListeningGateway,
    ByDefault,
}

/// What stdin or stdout is, in place of a wire.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoWire {
    Null,
    Terminal,
    File,
    Network,
}

// Why a process below a server is not, or not surely, only the server's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Apart {
    Protected,
    Kept,
    PersonsBrowser,
    Window,
    ServesTerminal,
    OtherTerminal,
    InUseOutside,
    SharedBackend,
    Unreadable,
    SparedBefore,
    Detached,
    // Off the wire of a server that exists to run the user's commands.
    UsersCommand,
    // The client of a container that may serve others.
    UsedContainer,
    // A container's client has started it, perhaps for other containers too.
    EnginesHelper,
}

impl Apart {
    /// An option can end it. Nothing ends the others.
    pub fn is_suspect(self) -> bool {
        matches!(self, Self::Detached | Self::UsersCommand | Self::UsedContainer)
    }
}

impl Reason {
    pub fn state(&self) -> State {
        match self {
            Self::Abandoned(_) => State::Orphaned,
            Self::Doubted(..)
            | Self::ReparentedUnreadable
            | Self::ReparentedAutomation
            | Self::StdinUnreadable(_)
            | Self::DeadWireUnderParent => State::Suspect,
            Self::Dead(_) => State::Zombie,
            Self::Unreadable | Self::ClientMayRemain => State::Unknown,
            Self::WrittenTo | Self::StillRead | Self::HelperInUse | Self::ContainerIsFed => State::Active,
            Self::ContainersInit | Self::Http(_) | Self::NoWire(..) | Self::ServesPort(_) => State::Service,
            Self::OutsideClient(_) | Self::ManagedJob | Self::HasTerminal | Self::Lasting(_) => {
                State::Service
            }
        }
    }
}
