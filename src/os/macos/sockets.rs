//! Tells what each socket is: a stream, a listener with its clients, or a TCP connection.
//!
//! There is no table of all sockets to ask, so a listener's clients are found among the sockets that
//! were asked about: those of the trees.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv6Addr, SocketAddr};

use bstr::BString;

use super::kernel::{Kernel, Question};
use super::layout::{
    AF_UNIX, INI_IPV4, InternetInfo, PROC_PIDFDSOCKETINFO, SO_ACCEPTCONN, SOCK_STREAM, SOCKINFO_IN,
    SOCKINFO_TCP, SOCKINFO_UN, SOI_S_CANTRCVMORE, SOI_S_CANTSENDMORE, SOI_S_ISCONNECTED,
    SOI_S_ISDISCONNECTED, SocketInfo, TSI_S__CLOSE_WAIT, TSI_S_ESTABLISHED, TSI_S_LISTEN, TSI_S_SYN_RECEIVED,
    UnixInfo,
};
use super::record::{Record, until_nul};
use crate::model::{Address, Handle, Pid, Socket};

struct Endpoint {
    info: SocketInfo,
    protocol: Protocol,
}

enum Protocol {
    Unix { peer: Option<Handle>, path: Option<BString>, peers_path: Option<BString> },
    Tcp { local: SocketAddr, remote: SocketAddr, state: i32 },
    Datagram { local: SocketAddr, remote: SocketAddr },
    Other,
}

pub fn describe(kernel: &dyn Kernel, holders: &HashMap<Handle, (Pid, i32)>) -> HashMap<Handle, Socket> {
    let (mut described, mut endpoints) = (HashMap::new(), Vec::new());
    for (&handle, &(pid, number)) in holders {
        // The process may have put another socket on that number since its table was read.
        match Endpoint::read(kernel, pid, number).filter(|endpoint| endpoint.info.handle == handle) {
            Some(endpoint) => endpoints.push(endpoint),
            None => _ = described.insert(handle, Socket::Unreadable),
        }
    }
    for endpoint in &endpoints {
        described.extend(endpoint.describe(&endpoints).map(|socket| (endpoint.info.handle, socket)));
    }
    described
}

impl Endpoint {
    fn read(kernel: &dyn Kernel, pid: Pid, number: i32) -> Option<Self> {
        let question = Question::Descriptor { pid, number, flavor: PROC_PIDFDSOCKETINFO };
        let bytes = kernel.bytes(question, SocketInfo::SIZE).ok()?;
        let info = SocketInfo::decode(&bytes)?;
        let protocol = match info.kind {
            SOCKINFO_UN => Protocol::unix(&UnixInfo::decode(&bytes)?),
            SOCKINFO_TCP | SOCKINFO_IN => Protocol::internet(&InternetInfo::decode(&bytes)?, info.kind),
            _ => Protocol::Other,
        };
        Some(Self { info, protocol })
    }

    /// `None` for one that is neither a wire nor a way to be reached.
    fn describe(&self, all: &[Self]) -> Option<Socket> {
        let is_listening = self.info.options & SO_ACCEPTCONN != 0;
        match &self.protocol {
            Protocol::Unix { path, .. } if is_listening => {
                Some(self.listener(Address::Path(path.clone().unwrap_or_default()), unix_clients(path, all)))
            }
            Protocol::Unix { peer, peers_path, .. } if self.is_stream() => {
                Some(self.stream(*peer, peers_path))
            }
            Protocol::Unix { path, peer, .. } => {
                (path.is_some() && peer.is_none()).then_some(Socket::Mailbox)
            }
            Protocol::Tcp { local, state, .. } if is_listening || *state == TSI_S_LISTEN => {
                Some(self.listener(Address::Port(local.port()), tcp_clients(local.port(), all)))
            }
            Protocol::Tcp { remote, .. } => Some(Socket::Tcp { remote_port: remote.port() }),
            Protocol::Datagram { local, remote } => {
                (local.port() != 0 && remote.port() == 0).then_some(Socket::Mailbox)
            }
            Protocol::Other => (is_listening || self.info.family == AF_UNIX).then_some(Socket::Unreadable),
        }
    }

    /// A datagram socket is not told when its peer closes.
    fn is_stream(&self) -> bool {
        self.info.style == SOCK_STREAM && self.has(SOI_S_ISCONNECTED | SOI_S_ISDISCONNECTED)
    }

    /// A half-closed socket keeps its peer. The peer's last close clears it, and shuts both directions.
    fn stream(&self, peer: Option<Handle>, dialled: &Option<BString>) -> Socket {
        let (can_receive, can_send) = (!self.has(SOI_S_CANTRCVMORE), !self.has(SOI_S_CANTSENDMORE));
        let is_consistent = match peer {
            Some(_) => !self.has(SOI_S_ISDISCONNECTED),
            None => self.has(SOI_S_ISDISCONNECTED) && !can_receive && !can_send,
        };
        if is_consistent {
            Socket::Stream { peer, can_receive, can_send, dialled: dialled.clone() }
        } else {
            Socket::Opaque
        }
    }

    fn listener(&self, address: Address, mut clients: Vec<Option<Handle>>) -> Socket {
        clients.extend((self.info.queued > 0).then_some(None));
        Socket::Listener { address, clients }
    }

    fn has(&self, any_of: u16) -> bool {
        self.info.state & any_of != 0
    }
}

/// An accepted socket carries its listener's path.
fn unix_clients(listener: &Option<BString>, all: &[Endpoint]) -> Vec<Option<Handle>> {
    let client = |endpoint: &Endpoint| match &endpoint.protocol {
        Protocol::Unix { path, peer: Some(peer), .. } if path == listener => Some(Some(*peer)),
        _ => None,
    };
    all.iter().filter_map(client).collect()
}

fn tcp_clients(port: u16, all: &[Endpoint]) -> Vec<Option<Handle>> {
    let (mut by_ends, mut accepted) = (HashMap::new(), Vec::new());
    for endpoint in all {
        let Protocol::Tcp { local, remote, state } = endpoint.protocol else { continue };
        by_ends.insert((local, remote), endpoint.info.handle);
        // A client that has only finished sending still waits for its answer.
        if local.port() == port && matches!(state, TSI_S_SYN_RECEIVED | TSI_S_ESTABLISHED | TSI_S__CLOSE_WAIT)
        {
            accepted.push((remote, local));
        }
    }
    accepted.iter().map(|reversed| by_ends.get(reversed).copied()).collect()
}

impl Protocol {
    fn unix(info: &UnixInfo) -> Self {
        let named = |field: &[u8]| Some(BString::from(until_nul(field))).filter(|path| !path.is_empty());
        let peer = (info.peer != 0).then_some(info.peer);
        Self::Unix { peer, path: named(&info.path), peers_path: named(&info.peers_path) }
    }

    fn internet(info: &InternetInfo, kind: i32) -> Self {
        let end = |address: [u8; 16], port: u32| {
            let address = match address {
                [.., a, b, c, d] if info.versions & INI_IPV4 != 0 => IpAddr::from([a, b, c, d]),
                _ => Ipv6Addr::from(address).to_canonical(),
            };
            // An `int` that holds a port in network order.
            SocketAddr::new(address, u16::from_be(port as u16))
        };
        let (local, remote) =
            (end(info.local_address, info.local_port), end(info.remote_address, info.remote_port));
        if kind == SOCKINFO_TCP {
            Self::Tcp { local, remote, state: info.state }
        } else {
            Self::Datagram { local, remote }
        }
    }
}
