//! Descriptors, and what the kernel says of their far endpoints. An endpoint is one side of a pipe or a socket.
//!
//! A back end fills these in during a scan, and `verdict/` reads them to determine whether a server's wire is dead.

#![cfg_attr(not(native_backend), allow(dead_code, reason = "only a native back end has a use for it"))]

use std::collections::HashMap;
use std::path::PathBuf;

use bstr::BString;

use super::identity::{Pid, ProcessId};

/// The kernel's name for one endpoint of a pipe or a socket. Only a back end knows which two belong together.
pub type Handle = u64;

/// The way in which bytes flow, as seen from the process that holds the descriptor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Direction {
    In,
    Out,
}

/// Whether bytes can still flow through an endpoint, in one direction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Liveness {
    /// The far endpoint has been closed or shut down.
    Dead,
    Unknown,
    /// Someone holds the far endpoint open.
    Live,
}

/// One side of a pipe or a socket. Every copy of a descriptor has the same endpoint.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Endpoint {
    /// One side of a pipe. `peer` is the handle of the other side, which on Linux equals `handle`.
    Pipe {
        handle: Handle,
        peer: Handle,
        direction: Direction,
    },
    Socket(Handle),
}

impl Endpoint {
    pub fn handle(self) -> Handle {
        let (Self::Pipe { handle, .. } | Self::Socket(handle)) = self;
        handle
    }

    /// Whether the endpoint is made for that direction. A socket is made for both.
    pub fn carries(self, wanted: Direction) -> bool {
        match self {
            Self::Pipe { direction, .. } => direction == wanted,
            Self::Socket(_) => true,
        }
    }
}

/// What a descriptor is open on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FdTarget {
    Endpoint(Endpoint),
    /// A named FIFO. Anyone may open it later, and opening it to probe it would wake a process blocked in `open`.
    #[cfg_attr(windows, allow(dead_code, reason = "only Unix has them"))]
    Fifo(PathBuf),
    /// /dev/null.
    Null,
    Terminal(PathBuf),
    /// The master side of a terminal. Closing it hangs up whatever runs there.
    TerminalMaster,
    File(PathBuf),
    /// On Windows, a job object. Closing it may end these processes.
    #[cfg_attr(not(any(windows, test)), allow(dead_code, reason = "only the Windows back end makes one"))]
    JobObject(Vec<Pid>),
    /// On Windows, a descriptor for which the process has no known handle, or whose handle could not be examined.
    #[cfg_attr(not(any(windows, test)), allow(dead_code, reason = "only the Windows back end makes one"))]
    Unknown,
}

impl FdTarget {
    pub fn endpoint(&self) -> Option<Endpoint> {
        if let Self::Endpoint(endpoint) = self { Some(*endpoint) } else { None }
    }
}

/// One open file descriptor of a process.
#[derive(Clone, Debug)]
pub struct Descriptor {
    pub number: i32,
    pub fd_target: FdTarget,
}

/// The descriptors of one process that matter here: 0 to 2, and every pipe, socket and terminal master.
#[derive(Clone, Debug, Default)]
pub struct Descriptors(pub Vec<Descriptor>);

impl Descriptors {
    pub fn get(&self, number: i32) -> Option<&FdTarget> {
        self.0.iter().find(|descriptor| descriptor.number == number).map(|descriptor| &descriptor.fd_target)
    }

    pub fn endpoints(&self) -> impl Iterator<Item = Endpoint> {
        self.0.iter().filter_map(|descriptor| descriptor.fd_target.endpoint())
    }

    /// Whether neither stdin nor stdout is there any more. On Windows, uv's launchers close both once they have started
    /// their child.
    pub fn has_given_up_stdio(&self) -> bool {
        self.get(0) == Some(&FdTarget::Unknown) && self.get(1) == Some(&FdTarget::Unknown)
    }

    /// Whether a child holds this process's stdin, under any descriptor number. `None` if neither stdin is a pipe or a
    /// socket, or if either process has given up its stdio.
    pub fn shares_wire_with(&self, child: &Self) -> Option<bool> {
        if self.has_given_up_stdio() || child.has_given_up_stdio() {
            return None;
        }
        if let Some(input) = self.get(0).and_then(FdTarget::endpoint) {
            return Some(child.endpoints().any(|endpoint| endpoint == input));
        }
        let child_has_wire = child.get(0).and_then(FdTarget::endpoint).is_some();
        if child_has_wire { Some(false) } else { None }
    }
}

/// Where a socket listens: on a TCP port, or under a Unix socket's name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Address {
    Port(u16),
    Path(BString),
}

/// What the kernel says of one socket.
#[derive(Clone, Debug)]
pub enum Socket {
    /// A connected Unix socket. `listener_name` is the address that it connected to, and `None` for a socket pair.
    Stream { peer: Option<Handle>, can_receive: bool, can_send: bool, listener_name: Option<BString> },
    /// A listening socket. `clients` has the handle of each connection's client side. A `None` is a connection that is
    /// remote, or not yet accepted.
    Listener {
        address: Address,
        clients: Vec<Option<Handle>>,
        /// A connection to the listener has closed in the last minute or so. Only Linux and Windows show this, and only
        /// for TCP.
        has_recent_client: bool,
    },
    /// A TCP connection.
    Tcp { remote_port: u16 },
    /// A datagram socket with an address and no peer. Anyone may send to it, and nothing shows who does.
    BoundDatagram,
    /// A Unix socket that does not listen, and whose peer the kernel does not report, as in another network namespace.
    #[cfg_attr(windows, allow(dead_code, reason = "only Unix has them"))]
    Opaque,
    /// The kernel's tables could not be read, so this may be anything.
    Unreadable,
}

/// The state of the pipes and sockets that a scan has probed.
#[derive(Clone, Debug, Default)]
pub struct Wires {
    pub pipes: HashMap<Endpoint, Liveness>,
    pub sockets: HashMap<Handle, Socket>,
    /// The living process that made each live pipe, where the kernel reports that and not who holds the far endpoint.
    /// The maker is taken for the holder, to name a host or attach a helper. It never makes a wire dead.
    pub makers: HashMap<Endpoint, ProcessId>,
}

impl Wires {
    /// Whether bytes can still flow through `endpoint` in that direction.
    pub fn liveness(&self, endpoint: Endpoint, direction: Direction) -> Liveness {
        if let Some(Socket::Stream { can_receive, can_send, .. }) = self.socket(endpoint) {
            let is_open = match direction {
                Direction::In => *can_receive,
                Direction::Out => *can_send,
            };
            return if is_open { Liveness::Live } else { Liveness::Dead };
        }
        if !endpoint.carries(direction) {
            return Liveness::Unknown;
        }
        self.pipes.get(&endpoint).copied().unwrap_or(Liveness::Unknown)
    }

    /// Whether any of the pipes and sockets is dead in either direction.
    pub fn has_dead_endpoint(&self) -> bool {
        let is_shut = |socket: &Socket| {
            matches!(
                socket,
                Socket::Stream { can_receive: false, .. } | Socket::Stream { can_send: false, .. }
            )
        };
        self.pipes.values().any(|liveness| *liveness == Liveness::Dead) || self.sockets.values().any(is_shut)
    }

    /// Returns the other side of a pipe or of a connected Unix socket.
    pub fn far_endpoint(&self, endpoint: Endpoint) -> Option<Endpoint> {
        if let Endpoint::Pipe { handle, peer, direction } = endpoint {
            let direction = if direction == Direction::In { Direction::Out } else { Direction::In };
            return Some(Endpoint::Pipe { handle: peer, peer: handle, direction });
        }
        match self.socket(endpoint)? {
            Socket::Stream { peer, .. } => peer.map(Endpoint::Socket),
            _ => None,
        }
    }

    pub fn socket(&self, endpoint: Endpoint) -> Option<&Socket> {
        if let Endpoint::Socket(handle) = endpoint { self.sockets.get(&handle) } else { None }
    }
}
