//! All verdicts on one snapshot, and the role that they give each process.

use std::collections::HashMap;
use std::sync::Arc;

use itertools::Itertools;

use super::assemble::ServerFinder;
use super::host::WireHolder;
use super::memory::Memory;
use super::naming;
use super::reason::HttpSign;
use super::recall;
use super::server::{Role, Server};
use super::transport::{self, Transport};
use crate::evidence::{self, Kind, ProfileUse};
use crate::model::{Pid, Process, Program, Status};
use crate::survey::Snapshot;

/// A snapshot with the verdict on each of its servers.
pub struct Verdicts {
    pub snapshot: Snapshot,
    /// The servers, each after any server whose tree holds it.
    pub servers: Vec<Arc<Server>>,
    /// The innermost server whose tree holds each process.
    owners: HashMap<Pid, Arc<Server>>,
    /// How many servers each host has.
    pub hosted: HashMap<Pid, usize>,
}

/// The verdict on a command line, as if the caller ran it here.
pub struct CommandVerdict {
    pub process: Arc<Process>,
    pub kind: Kind,
    pub role: Role,
    pub name: String,
    pub serves_http: Option<HttpSign>,
}

impl Verdicts {
    pub fn new(snapshot: Snapshot) -> Self {
        Self::with_memory(snapshot, &Memory::default())
    }

    /// The verdicts of `watch`, which has seen the machine before.
    pub fn with_memory(snapshot: Snapshot, memory: &Memory) -> Self {
        let mut finder = ServerFinder::new(&snapshot);
        let mut servers = finder.servers();
        recall::apply(memory, &finder, &mut servers);
        let servers = servers.into_iter().map(Arc::new).collect_vec();
        let mut owners = HashMap::new();
        for server in &servers {
            owners.extend(server.tree.members.iter().map(|member| (member.pid(), server.clone())));
        }
        // A process in a chain belongs to that chain's server, even if a later server's tree holds it too.
        for server in &servers {
            owners.extend(server.chain.iter().map(|process| (process.pid(), server.clone())));
        }
        let hosted = servers.iter().filter_map(|server| server.host_pid()).counts();
        Self { snapshot, servers, owners, hosted }
    }

    /// The innermost server whose tree holds the process.
    pub fn server_of(&self, pid: Pid) -> Option<&Arc<Server>> {
        self.owners.get(&pid)
    }

    /// Whether the process is the host of a server, or is known as a host.
    pub fn is_host(&self, process: &Process) -> bool {
        self.hosted.contains_key(&process.pid()) || matches!(self.snapshot.kind(process), Kind::Host(_))
    }

    pub fn role(&self, process: &Process) -> Role {
        if let Some(server) = self.server_of(process.pid()) {
            return server.role_of(process.pid());
        }
        let role = role_by_itself(self.snapshot.kind(process));
        // A program that looks like a server but got no verdict, as for lack of a wire, does not count as a server.
        if !matches!(role, Role::Other | Role::Server) {
            return role;
        }
        if self.is_host(process) { Role::Host } else { Role::Other }
    }

    /// Judges a command line that is not running.
    pub fn for_command_line(&self, program: Program) -> CommandVerdict {
        let snapshot = &self.snapshot;
        let rules = &snapshot.rules;
        let status = Status { uid: Some(snapshot.caller.uid), ..Status::default() };
        let process = Arc::new(Process { program, status, ..Process::default() });
        let kind = evidence::identify_process(&process, None, &snapshot.declarations, rules);
        let role = role_by_itself(&kind);
        let mut name = evidence::label(&process, &kind);
        let mut serves_http = None;
        if role == Role::Server {
            let chain = std::slice::from_ref(&process);
            name = naming::name(chain, WireHolder::Nobody, snapshot).display;
            let server_rules = transport::server_rules(chain, rules);
            if let Transport::Http(sign) = transport::of(chain, &server_rules, rules) {
                serves_http = Some(sign);
            }
        }
        CommandVerdict { process, kind, role, name, serves_http }
    }
}

/// The role of a process that is in no server's tree, going by its kind alone.
fn role_by_itself(kind: &Kind) -> Role {
    match kind {
        Kind::Server(_) => Role::Server,
        Kind::Host(_) => Role::Host,
        Kind::GatewayChild { .. } => Role::GatewayChild,
        Kind::HelperOf(_) | Kind::Browser { used_by: ProfileUse::Mcp, .. } => Role::Helper,
        _ => Role::Other,
    }
}
