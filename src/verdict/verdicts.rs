//! All verdicts on one snapshot, and the role that they give each process.

use std::collections::HashMap;
use std::sync::Arc;

use itertools::Itertools;

use super::assemble;
use super::naming::{self, WireHolder};
use super::reason::HttpSign;
use super::server::{Role, Server};
use super::transport::{self, Transport};
use crate::evidence::{self, Kind, ProfileUse};
use crate::model::{Pid, Process, Program, Status};
use crate::survey::Snapshot;

pub struct Verdicts {
    pub snapshot: Snapshot,
    /// Each after any server whose tree holds it.
    pub servers: Vec<Arc<Server>>,
    /// The innermost server whose tree holds each process.
    owners: HashMap<Pid, Arc<Server>>,
    /// How many servers each host has.
    pub hosted: HashMap<Pid, usize>,
}

/// The verdict on a command line, as if the caller ran it here.
pub struct Imagined {
    pub process: Arc<Process>,
    pub kind: Kind,
    pub role: Role,
    pub name: String,
    pub serves_http: Option<HttpSign>,
}

impl Verdicts {
    pub fn new(snapshot: Snapshot) -> Self {
        let servers = assemble::servers(&snapshot);
        let mut owners = HashMap::new();
        for server in &servers {
            owners.extend(server.tree.members.iter().map(|member| (member.pid(), server.clone())));
        }
        for server in &servers {
            owners.extend(server.chain.iter().map(|link| (link.pid(), server.clone())));
        }
        let hosted = servers.iter().filter_map(|server| server.host_pid()).counts();
        Self { snapshot, servers, owners, hosted }
    }

    pub fn server_of(&self, pid: Pid) -> Option<&Arc<Server>> {
        self.owners.get(&pid)
    }

    pub fn is_host(&self, process: &Process) -> bool {
        self.hosted.contains_key(&process.pid()) || matches!(self.snapshot.kind(process), Kind::Host(_))
    }

    pub fn role(&self, process: &Process) -> Role {
        match (self.server_of(process.pid()), role_by_itself(self.snapshot.kind(process))) {
            (Some(server), _) => server.role_of(process.pid()),
            (None, Role::Other | Role::Server) if self.is_host(process) => Role::Host,
            // It has no wire of its own.
            (None, Role::Server) => Role::Other,
            (None, role) => role,
        }
    }

    pub fn imagine(&self, program: Program) -> Imagined {
        let (snapshot, rules) = (&self.snapshot, &self.snapshot.rules);
        let status = Status { uid: snapshot.caller.uid, ..Status::default() };
        let process = Arc::new(Process { program, status, ..Process::default() });
        let kind = evidence::identify_process(&process, None, &snapshot.declarations, rules);
        let (role, mut name, mut serves_http) =
            (role_by_itself(&kind), evidence::label(&process, &kind), None);
        if role == Role::Server {
            let chain = std::slice::from_ref(&process);
            name = naming::name(chain, WireHolder::Nobody, snapshot).display;
            let known = evidence::matching_rules(&process.program, rules);
            if let Transport::Http(sign) = transport::of(chain, &known, rules) {
                serves_http = Some(sign);
            }
        }
        Imagined { process, kind, role, name, serves_http }
    }
}

fn role_by_itself(kind: &Kind) -> Role {
    match kind {
        Kind::Server(_) => Role::Server,
        Kind::Host(_) => Role::Host,
        Kind::GatewayChild { .. } => Role::GatewayChild,
        Kind::HelperOf(_) | Kind::Browser { used_by: ProfileUse::Mcp, .. } => Role::Helper,
        _ => Role::Other,
    }
}
