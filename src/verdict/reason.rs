//! A server's state, and every reason that it can have for it.
//!
//! A plain sweep ends only the state `Orphaned`. An init is the first process of a container, and an engine is Docker
//! or Podman. `PruneReason` is about one descendant of a server: why it is left out of the tree.

use serde::Serialize;

use crate::model::{Address, Direction, Persistence, Pid};

// Whether anyone is using a server, in the order in which the states deserve attention. The comments in this enum
// and in `PruneReason` are no doc comments, since those would change the JSON schemas.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum State {
    // The server is proven to have no client.
    Orphaned,
    // The server looks leaked, without proof.
    Suspect,
    // The server is dead, and its parent has not collected it.
    Zombie,
    // The wire cannot be read, and nothing points to a leak.
    Unknown,
    // Someone is on the wire.
    Active,
    // The server does not depend on a stdio client.
    Service,
}

/// Why a server has its state. `Reason::state` gives the state of each.
///
/// A container is "untied" if no id, name or label shows which container client started it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reason {
    /// No stdio client is left, and there is no other reason to spare the server.
    Orphaned(Proof),
    /// No stdio client is left, but there is another reason to spare the server.
    Suspect(Proof, SuspectReason),
    /// The process was re-parented, and its wire or connections cannot be read.
    ReparentedUnreadable,
    /// An automated browser was re-parented, and any script may have started it.
    ReparentedAutomation,
    /// A helper with a window was re-parented, and has no dead wire to show that a server started it.
    ReparentedWithWindow,
    /// A helper's wire is dead, and its parent may be the one that started it.
    DeadWireUnderParent,
    /// The server is a zombie. This holds the name of the parent that must collect it.
    Dead(Option<String>),
    /// The wire cannot be read, and the host seems alive.
    Unreadable,
    /// Someone can write to the server's input.
    WrittenTo,
    /// Someone can read the server's output. This holds what would still spare the server if nobody could.
    StillRead(Option<SuspectReason>),
    /// Someone holds the wire or debugging pipe of a helper that has lost its parent.
    HelperInUse,
    /// The process is an init, and no engine has described its container.
    ContainersInit,
    /// The server was told to serve HTTP.
    Http(HttpSign),
    /// Stdin or stdout is something that no stdio client can be on, such as /dev/null.
    NoWire(Direction, NoWire),
    /// The server listens on the port that `--port` gave it.
    ServesPort(u16),
    /// A socket client outside the tree is connected to this listener.
    OutsideClient(Address),
    /// The wire cannot be read, and systemd or launchd started the server.
    ManagedJob,
    /// A helper that has lost its parent has a terminal.
    HasTerminal,
    /// An untied container is meant to outlive its container client.
    Persistence(Persistence),
    /// An untied container's stdin is open.
    ContainerIsFed,
    /// A container client of an untied container's image is in use, and may be that container's.
    ClientMayRemain,
    /// An untied container's stdin cannot be read. The number counts the untied container clients of its image that
    /// are in use. They are fewer than the image's untied containers, so some container has no client in use.
    StdinUnreadable(usize),
}

/// The proof that no stdio client is left.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Proof {
    /// Nobody holds the far endpoint of the wire, in either direction.
    WireIsDead,
    /// The input is closed, and the npm that launched the server is gone.
    NpmIsGone,
    /// A helper has lost its server, and nobody is connected to it.
    ServerIsGone,
    /// An untied container's stdin is closed.
    ClientIsGone,
}

/// Why a `Proof` is not enough to make an orphan.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SuspectReason {
    /// The program is not certain to be a server.
    OnlyPossible,
    /// The tree listens on this address, and nothing explains why.
    Listens(Address),
    /// A socket could not be examined, and may be a listener.
    UnreadableSocket,
    /// The server was given this port, and may be about to listen on it.
    MayServePort(u16),
    /// The server's container is meant to outlive its container client.
    Persistence(Persistence),
    /// Someone has attached to the container, or runs a command in it.
    HasExecSession,
    /// The container holds a process that may be the user's.
    HoldsUsers(PruneReason),
    /// The engine did not describe the container client's container.
    EngineSilent,
    /// The container client would pass TERM on to its container, which may be one that is in use or protected.
    ContainerMayBeUsed,
    /// A process of the chain holds the master side of a terminal, whose programs would be hung up.
    ServesTerminal,
    /// Windows would end this process with the server, and it is to be spared for this reason.
    TakesAlong(Pid, PruneReason),
    /// The process is a fork that has inherited a moved wire. It may be a leaked worker, or a job that was detached.
    IsFork,
    /// The server's environment cannot be read, and a variable in it may select HTTP.
    UnreadableEnvironment,
    // The remaining reasons apply only to a process that is judged by what `watch` remembers of it.
    /// The process may have become the user's.
    IsUsers(PruneReason),
    /// The process is an MCP host, or runs one.
    IsHost,
    /// A helper has left its server's session.
    LeftSession,
    /// A helper listens, so others may use it.
    HelperListens,
}

/// What shows that a server serves HTTP.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum HttpSign {
    /// An argument or a variable, such as `--sse`, `--transport http` or `MCP_TRANSPORT=http`.
    Given(String),
    /// A variable that makes this server serve HTTP, whatever its value.
    VariableIsSet(String),
    /// The container client was not given `-i`.
    ContainerWithoutStdin,
    /// A launcher is an HTTP server, which runs the program as its application.
    InHttpServer,
    /// The program is a gateway, and its arguments make it listen.
    ListeningGateway,
    /// The rules say that this server serves HTTP unless it is told otherwise.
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
pub enum PruneReason {
    // A `protect` rule matches.
    Protected,
    // A host, a program that people keep running, such as tmux, or a job that was started in one.
    Kept,
    // A browser that nobody automates.
    PersonsBrowser,
    // The process has a window.
    Window,
    // The process holds the master side of a terminal.
    ServesTerminal,
    // The process is on a terminal other than the server's.
    OtherTerminal,
    // Someone outside the tree can write to the process's stdin.
    InUseOutside,
    // The process listens, and its stdio is not on the tree's pipes.
    SharedBackend,
    // The process or its connections cannot be read.
    Unreadable,
    // An earlier round of the same sweep has spared the process.
    SparedBefore,
    // The process has left the tree's sessions and pipes.
    Detached,
    // The server exists to run the user's commands, and the process does not share its stdin.
    UsersCommand,
    // The client of a container that may serve others.
    UsedContainer,
    // A container's client has started it, perhaps for other containers too.
    EnginesHelper,
}

impl PruneReason {
    /// Whether `--include-suspect` or `run --all` ends what is pruned for this reason. Nothing ends the others.
    pub fn is_suspect(self) -> bool {
        matches!(self, Self::Detached | Self::UsersCommand | Self::UsedContainer)
    }
}

impl Reason {
    pub fn state(&self) -> State {
        match self {
            Self::Orphaned(_) => State::Orphaned,
            Self::Suspect(..)
            | Self::ReparentedUnreadable
            | Self::ReparentedAutomation
            | Self::ReparentedWithWindow
            | Self::StdinUnreadable(_)
            | Self::DeadWireUnderParent => State::Suspect,
            Self::Dead(_) => State::Zombie,
            Self::Unreadable | Self::ClientMayRemain => State::Unknown,
            Self::WrittenTo | Self::StillRead(_) | Self::HelperInUse | Self::ContainerIsFed => State::Active,
            Self::ContainersInit | Self::Http(_) | Self::NoWire(..) | Self::ServesPort(_) => State::Service,
            Self::OutsideClient(_) | Self::ManagedJob | Self::HasTerminal | Self::Persistence(_) => {
                State::Service
            }
        }
    }
}
