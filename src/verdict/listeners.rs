//! What a tree listens on, and whether anyone outside it is connected.

use std::collections::HashSet;
use std::sync::Arc;

use itertools::Itertools;

use super::reason::Reason;
use crate::evidence::Kind;
use crate::model::text::readable;
use crate::model::{Address, End, Handle, Pid, Process, Socket, any_matches};
use crate::survey::Snapshot;

#[derive(Clone, Debug, Default)]
pub struct Listener {
    /// `None` for a socket that could not be examined.
    pub address: Option<Address>,
    pub has_outside_client: bool,
    /// A browser's debugging port, or a runtime's own socket.
    pub is_incidental: bool,
}

impl Listener {
    pub fn port(&self) -> Option<u16> {
        if let Some(Address::Port(port)) = self.address { Some(port) } else { None }
    }
}

pub fn of(members: &[Arc<Process>], inside: &HashSet<Pid>, snapshot: &Snapshot) -> Vec<Listener> {
    let is_inside = |client: Handle| {
        snapshot.holders(End::Socket(client)).iter().any(|holder| inside.contains(&holder.pid()))
    };
    let held = members.iter().flat_map(|member| member.ends().map(move |end| (member, end)));
    let mut listeners = Vec::new();
    for (member, end) in held.unique_by(|(_, end)| *end) {
        match snapshot.wires.socket(end) {
            Some(Socket::Listener { address, clients }) => listeners.push(Listener {
                address: Some(address.clone()),
                has_outside_client: !clients.iter().all(|client| client.is_some_and(is_inside)),
                is_incidental: is_incidental(address, member, snapshot),
            }),
            Some(Socket::Unreadable) => listeners.push(Listener::default()),
            _ => {}
        }
    }
    listeners
}

fn is_incidental(address: &Address, holder: &Process, snapshot: &Snapshot) -> bool {
    match (snapshot.kind(holder), address) {
        (Kind::Browser { .. } | Kind::BrowserPart | Kind::CrashHandler { .. }, _) => true,
        (_, Address::Path(path)) => any_matches(&snapshot.rules.transport.runtime_sockets, &readable(path)),
        (_, Address::Port(_)) => false,
    }
}

pub fn outside_client(listeners: &[Listener]) -> Option<Reason> {
    listeners.iter().find(|listener| listener.has_outside_client)?.address.clone().map(Reason::OutsideClient)
}
