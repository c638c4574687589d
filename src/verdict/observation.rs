//! One fact that `watch` remembers about a process.
//!
//! `memory` records it while the server is in use. `recall` uses it once the process's wire is dead, to prove a leak
//! that one scan alone cannot.

use std::sync::Arc;
use std::time::SystemTime;

use super::host::Host;
use super::naming::Names;
use crate::evidence::Evidence;
use crate::model::Process;

/// A process's part in a server's tree, as seen while that server was active and certain to be a server.
#[derive(Clone, Debug)]
pub struct Observation {
    pub relation: Relation,
    pub server: Arc<SeenServer>,
    /// The process as it was then.
    pub process: Arc<Process>,
}

/// The part that a process had in a server's tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    /// The server itself: the leaf of its chain.
    Server,
    /// The server itself, and known to run over stdio: its host started it from a stdio entry, and held its wire.
    StdioServer,
    /// A descendant in the server's session, with its stdin and stdout on the tree's pipes.
    Helper,
}

/// A server as one scan saw it.
#[derive(Debug)]
pub struct SeenServer {
    pub at: SystemTime,
    pub leaf: Arc<Process>,
    pub chain: Vec<Arc<Process>>,
    pub names: Names,
    pub evidence: Evidence,
    pub host: Option<Host>,
    /// Whether the server exists to run the user's commands.
    pub runs_commands: bool,
}
