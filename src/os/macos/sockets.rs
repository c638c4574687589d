//! Classifies each socket as a stream, a listener with its socket clients, or a TCP connection.
//!
//! No table of all sockets is read, so a listener's socket clients are found among the sockets that the caller passes
//! in, which are those of the servers' trees.
//!
//! A listener's socket clients are the far endpoints of its connections. They show whether anyone uses a process that
//! listens. A `None` client is a connection whose peer is unknown, as when it is remote or not yet accepted.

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

/// One socket as the kernel describes it.
struct RawSocket {
    info: SocketInfo,
    protocol: Protocol,
}

/// The part of a socket's record that depends on its protocol.
enum Protocol {
    Unix { peer: Option<Handle>, path: Option<BString>, peers_path: Option<BString> },
    Tcp { local: SocketAddr, remote: SocketAddr, state: i32 },
    Datagram { local: SocketAddr, remote: SocketAddr },
    Other,
}

/// Implements `System::sockets`.
pub fn describe(kernel: &dyn Kernel, holders: &HashMap<Handle, (Pid, i32)>) -> HashMap<Handle, Socket> {
    let mut described = HashMap::new();
    let mut raw_sockets = Vec::new();
    for (&handle, &(pid, number)) in holders {
        // The process may have put another socket on that number since its table was read.
        match RawSocket::read(kernel, pid, number).filter(|raw| raw.info.handle == handle) {
            Some(raw) => raw_sockets.push(raw),
            None => _ = described.insert(handle, Socket::Unreadable),
        }
    }
    for raw in &raw_sockets {
        if let Some(socket) = raw.describe(&raw_sockets) {
            described.insert(raw.info.handle, socket);
        }
    }
    described
}

impl RawSocket {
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

    /// Describes this socket, given `all` that were read. `None` if it cannot be a wire and takes no clients.
    fn describe(&self, all: &[Self]) -> Option<Socket> {
        let is_listening = self.info.options & SO_ACCEPTCONN != 0;
        match &self.protocol {
            Protocol::Unix { peer, path, peers_path } => {
                if is_listening {
                    let address = Address::Path(path.clone().unwrap_or_default());
                    return Some(self.listener(address, unix_clients(path, all)));
                }
                if self.is_stream() {
                    return Some(self.stream(*peer, peers_path));
                }
                if path.is_some() && peer.is_none() { Some(Socket::BoundDatagram) } else { None }
            }
            Protocol::Tcp { local, remote, state } => {
                if is_listening || *state == TSI_S_LISTEN {
                    return Some(self.listener(Address::Port(local.port()), tcp_clients(local.port(), all)));
                }
                Some(Socket::Tcp { remote_port: remote.port() })
            }
            Protocol::Datagram { local, remote } => {
                if local.port() != 0 && remote.port() == 0 {
                    Some(Socket::BoundDatagram)
                } else {
                    None
                }
            }
            Protocol::Other => {
                if is_listening || self.info.family == AF_UNIX {
                    Some(Socket::Unreadable)
                } else {
                    None
                }
            }
        }
    }

    /// Whether this is a stream that is or was connected. A datagram socket is not told when its peer closes.
    fn is_stream(&self) -> bool {
        self.info.style == SOCK_STREAM && self.has_state(SOI_S_ISCONNECTED | SOI_S_ISDISCONNECTED)
    }

    /// Describes a Unix stream, as `Opaque` if its peer and its state disagree.
    ///
    /// A half-closed socket keeps its peer. The peer's last close clears it, and shuts both directions.
    fn stream(&self, peer: Option<Handle>, listener_name: &Option<BString>) -> Socket {
        let can_receive = !self.has_state(SOI_S_CANTRCVMORE);
        let can_send = !self.has_state(SOI_S_CANTSENDMORE);
        let is_consistent = match peer {
            Some(_) => !self.has_state(SOI_S_ISDISCONNECTED),
            None => self.has_state(SOI_S_ISDISCONNECTED) && !can_receive && !can_send,
        };
        if is_consistent {
            Socket::Stream { peer, can_receive, can_send, listener_name: listener_name.clone() }
        } else {
            Socket::Opaque
        }
    }

    fn listener(&self, address: Address, mut clients: Vec<Option<Handle>>) -> Socket {
        if self.info.queued > 0 {
            clients.push(None);
        }
        Socket::Listener { address, clients, has_recent_client: false }
    }

    fn has_state(&self, any_of: u16) -> bool {
        self.info.state & any_of != 0
    }
}

/// Returns the socket clients of the Unix listener with this path. An accepted socket carries its listener's path.
fn unix_clients(listener: &Option<BString>, all: &[RawSocket]) -> Vec<Option<Handle>> {
    let client = |raw: &RawSocket| match &raw.protocol {
        Protocol::Unix { path, peer: Some(peer), .. } if path == listener => Some(Some(*peer)),
        _ => None,
    };
    all.iter().filter_map(client).collect()
}

/// Returns the socket client of each connection that was accepted on the port, or `None` for one that is not among
/// `all`.
fn tcp_clients(port: u16, all: &[RawSocket]) -> Vec<Option<Handle>> {
    let mut by_addresses = HashMap::new();
    let mut accepted = Vec::new();
    for raw in all {
        let Protocol::Tcp { local, remote, state } = raw.protocol else { continue };
        by_addresses.insert((local, remote), raw.info.handle);
        // A socket client that has only finished sending still waits for its answer.
        if local.port() == port && matches!(state, TSI_S_SYN_RECEIVED | TSI_S_ESTABLISHED | TSI_S__CLOSE_WAIT)
        {
            accepted.push((remote, local));
        }
    }
    accepted.iter().map(|reversed| by_addresses.get(reversed).copied()).collect()
}

impl Protocol {
    fn unix(info: &UnixInfo) -> Self {
        let named = |field: &[u8]| Some(BString::from(until_nul(field))).filter(|path| !path.is_empty());
        let peer = (info.peer != 0).then_some(info.peer);
        Self::Unix { peer, path: named(&info.path), peers_path: named(&info.peers_path) }
    }

    fn internet(info: &InternetInfo, kind: i32) -> Self {
        let socket_address = |address: [u8; 16], port: u32| {
            // An IPv4 address is in the last four bytes.
            let [.., a, b, c, d] = address;
            let is_ipv4 = info.versions & INI_IPV4 != 0;
            let address =
                if is_ipv4 { IpAddr::from([a, b, c, d]) } else { Ipv6Addr::from(address).to_canonical() };
            // An `int` that holds a port in network order.
            SocketAddr::new(address, u16::from_be(port as u16))
        };
        let local = socket_address(info.local_address, info.local_port);
        let remote = socket_address(info.remote_address, info.remote_port);
        if kind == SOCKINFO_TCP {
            Self::Tcp { local, remote, state: info.state }
        } else {
            Self::Datagram { local, remote }
        }
    }
}
