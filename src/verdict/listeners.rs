//! What a tree listens on, whether anyone outside it is connected, and what explains a listener.
//!
//! A server with a dead wire may still have clients on a socket. `state` uses these facts: a socket client from outside
//! makes the server a service, and a listener with no known purpose, such as an OAuth callback, makes it a suspect. A
//! plain sweep spares both.

use std::collections::HashSet;
use std::sync::Arc;

use bstr::{BString, ByteSlice};
use itertools::Itertools;

use super::reason::Reason;
use crate::evidence::{Kind, is_own_socket};
use crate::hosts::Entry;
use crate::model::text::{has, readable};
use crate::model::{Address, Endpoint, Handle, Pid, Process, Socket, any_matches};
use crate::survey::Snapshot;

/// A socket on which a process of a tree listens, or may listen.
#[derive(Clone, Debug)]
pub struct Listener {
    pub holder: Arc<Process>,
    /// The address, or `None` for a socket that could not be examined.
    pub address: Option<Address>,
    /// Whether a process of the tree is connected.
    pub has_inside_client: bool,
    /// Whether anyone else is connected.
    pub has_outside_client: bool,
    /// Whether a connection has closed a short while ago.
    pub has_recent_client: bool,
    /// Whether the socket says nothing about clients: a browser's debugging port, or one that a runtime always
    /// opens.
    pub is_incidental: bool,
}

impl Listener {
    pub fn port(&self) -> Option<u16> {
        if let Some(Address::Port(port)) = self.address { Some(port) } else { None }
    }
}

/// The listeners of `members`. A socket client is inside if one of the processes in `inside` holds it.
pub fn of(members: &[Arc<Process>], inside: &HashSet<Pid>, snapshot: &Snapshot) -> Vec<Listener> {
    let is_inside = |client: &Option<Handle>| {
        client.is_some_and(|client| {
            snapshot.holders(Endpoint::Socket(client)).iter().any(|holder| inside.contains(&holder.pid()))
        })
    };
    let held = members.iter().flat_map(|member| member.endpoints().map(move |endpoint| (member, endpoint)));
    let mut listeners = Vec::new();
    for (member, endpoint) in held.unique_by(|(_, endpoint)| *endpoint) {
        let (address, clients) = match snapshot.wires.socket(endpoint) {
            Some(Socket::Listener { address, clients, .. }) => (Some(address), &clients[..]),
            Some(Socket::Unreadable) => (None, &[][..]),
            _ => continue,
        };
        listeners.push(Listener {
            holder: member.clone(),
            address: address.cloned(),
            has_inside_client: clients.iter().any(is_inside),
            has_outside_client: !clients.iter().all(is_inside),
            has_recent_client: matches!(
                snapshot.wires.socket(endpoint),
                Some(Socket::Listener { has_recent_client: true, .. })
            ),
            is_incidental: address.is_some_and(|address| is_incidental(address, member, snapshot)),
        });
    }
    listeners
}

/// Whether the process takes connections or datagrams, other than on an incidental socket.
pub fn is_listening(process: &Process, snapshot: &Snapshot) -> bool {
    process.endpoints().any(|endpoint| match snapshot.wires.socket(endpoint) {
        Some(Socket::Listener { address, .. }) => !is_incidental(address, process, snapshot),
        socket => matches!(socket, Some(Socket::BoundDatagram)),
    })
}

fn is_incidental(address: &Address, holder: &Process, snapshot: &Snapshot) -> bool {
    match (snapshot.kind(holder), address) {
        (Kind::Browser { .. } | Kind::BrowserPart | Kind::CrashHandler { .. }, _) => true,
        (_, Address::Path(path)) => {
            let (path, rules) = (readable(path), &snapshot.rules);
            any_matches(&rules.transport.runtime_sockets, &path)
                || is_own_socket(&holder.program, &path, rules)
        }
        (_, Address::Port(_)) => false,
    }
}

/// The reason that names the first listener with a socket client outside the tree, if there is one.
pub fn outside_client(listeners: &[Listener]) -> Option<Reason> {
    listeners.iter().find(|listener| listener.has_outside_client)?.address.clone().map(Reason::OutsideClient)
}

/// Whether some host may be set up to connect to the address, directly or through a bridge: it is in a URL of an
/// entry other than `servers_entries`, or a config is empty or cannot be read (`refusals`).
pub fn may_be_in_a_url(address: &Address, servers_entries: &[Arc<Entry>], snapshot: &Snapshot) -> bool {
    let declarations = &snapshot.declarations;
    let is_servers = |entry: &Arc<Entry>| servers_entries.iter().any(|other| Arc::ptr_eq(other, entry));
    let others = declarations.entries().filter(|entry| !is_servers(entry));
    let texts = others.flat_map(|entry| {
        entry.url.iter().chain(&entry.words).chain(entry.env.iter().map(|(_, value)| value))
    });
    texts.filter(|text| text.contains("://")).any(|url| mentions(url.as_bytes(), address))
        || declarations.configs.iter().any(|config| config.is_blank || !config.refusals.is_empty())
}

/// Whether an argument or a variable of the process names the address, which suggests that the listener is there to
/// serve clients. It is also true if the environment cannot be read.
pub fn was_told_to_listen(address: &Address, process: &Process) -> bool {
    was_told_outside_entry(None, address, process)
}

/// Like `was_told_to_listen`, but ignores the arguments and variables that come from `entry`. True suggests that the
/// process runs in another mode than the entry describes.
pub fn was_told_outside_entry(entry: Option<&Entry>, address: &Address, process: &Process) -> bool {
    let Some(environ) = &process.program.environ else { return true };
    let is_entrys_argument = |arg: &BString| entry.is_some_and(|entry| has(&entry.words, arg));
    let is_entrys_variable = |variable: (&[u8], &[u8])| {
        entry.is_some_and(|entry| {
            entry.env.iter().any(|(name, value)| (name.as_bytes(), value.as_bytes()) == variable)
        })
    };
    process.launch().args.iter().any(|arg| mentions(arg, address) && !is_entrys_argument(arg))
        || environ.pairs().any(|(name, value)| mentions(value, address) && !is_entrys_variable((name, value)))
}

/// Whether the text holds the port as a word, or the path.
fn mentions(text: &[u8], address: &Address) -> bool {
    match address {
        Address::Port(port) => {
            text.split(|byte| !byte.is_ascii_alphanumeric()).contains(&port.to_string().as_bytes())
        }
        Address::Path(path) => text.contains_str(path),
    }
}
