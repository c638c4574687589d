//! What a tree listens on, whether anyone outside it is connected, and what accounts for a listener.

use std::collections::HashSet;
use std::sync::Arc;

use bstr::ByteSlice;
use itertools::Itertools;

use super::reason::Reason;
use crate::evidence::Kind;
use crate::hosts::Entry;
use crate::model::text::{has, readable};
use crate::model::{Address, End, Handle, Pid, Process, Socket, any_matches};
use crate::survey::Snapshot;

#[derive(Clone, Debug)]
pub struct Listener {
    pub holder: Arc<Process>,
    /// `None` for a socket that could not be examined.
    pub address: Option<Address>,
    pub has_inside_client: bool,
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
    let is_inside = |client: &Option<Handle>| {
        client.is_some_and(|client| {
            snapshot.holders(End::Socket(client)).iter().any(|holder| inside.contains(&holder.pid()))
        })
    };
    let held = members.iter().flat_map(|member| member.ends().map(move |end| (member, end)));
    let mut listeners = Vec::new();
    for (member, end) in held.unique_by(|(_, end)| *end) {
        let (address, clients) = match snapshot.wires.socket(end) {
            Some(Socket::Listener { address, clients }) => (Some(address), &clients[..]),
            Some(Socket::Unreadable) => (None, &[][..]),
            _ => continue,
        };
        listeners.push(Listener {
            holder: member.clone(),
            address: address.cloned(),
            has_inside_client: clients.iter().any(is_inside),
            has_outside_client: !clients.iter().all(is_inside),
            is_incidental: address.is_some_and(|address| is_incidental(address, member, snapshot)),
        });
    }
    listeners
}

pub fn is_listening(process: &Process, snapshot: &Snapshot) -> bool {
    process.ends().any(|end| match snapshot.wires.socket(end) {
        Some(Socket::Listener { address, .. }) => !is_incidental(address, process, snapshot),
        socket => matches!(socket, Some(Socket::Mailbox)),
    })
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

/// Whether some host is set up to connect to it, directly or through a bridge. A config that cannot be read may be.
pub fn may_be_in_a_url(address: &Address, own: &[Arc<Entry>], snapshot: &Snapshot) -> bool {
    let declarations = &snapshot.declarations;
    let others = declarations.entries().filter(|entry| !own.iter().any(|own| Arc::ptr_eq(own, entry)));
    let texts = others.flat_map(|entry| {
        entry.url.iter().chain(&entry.words).chain(entry.env.iter().map(|(_, value)| value))
    });
    texts.filter(|text| text.contains("://")).any(|url| names(url.as_bytes(), address))
        || declarations.configs.iter().any(|config| config.is_blank || !config.refusals.is_empty())
}

/// Whether this copy was given the address by something other than the entry, and so runs in another mode.
pub fn is_given_beyond(entry: &Entry, address: &Address, server: &Process) -> bool {
    let Some(environ) = &server.program.environ else { return true };
    let is_entrys = |name: &[u8], value: &[u8]| {
        entry.env.iter().any(|own| (own.0.as_bytes(), own.1.as_bytes()) == (name, value))
    };
    server.launch().args.iter().any(|arg| names(arg, address) && !has(&entry.words, arg))
        || environ.pairs().any(|(name, value)| names(value, address) && !is_entrys(name, value))
}

fn names(text: &[u8], address: &Address) -> bool {
    match address {
        Address::Port(port) => {
            text.split(|byte| !byte.is_ascii_alphanumeric()).contains(&port.to_string().as_bytes())
        }
        Address::Path(path) => text.contains_str(path),
    }
}
