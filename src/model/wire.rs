//! Descriptors, and the kernel's word on their other ends.

#![cfg_attr(not(native_backend), allow(dead_code, reason = "only a native back end has a use for it"))]

use std::collections::HashMap;
use std::path::PathBuf;

use bstr::BString;

/// The kernel's name for one end of a pipe or a socket. Only a back end knows which two belong together.
pub type Handle = u64;

/// Seen from the process that holds the descriptor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Direction {
    In,
    Out,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Liveness {
    Dead,
    Unknown,
    Live,
}

/// Every copy of a descriptor has the same end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum End {
    Pipe { handle: Handle, peer: Handle, direction: Direction },
    Socket(Handle),
}

impl End {
    pub fn handle(self) -> Handle {
        let (Self::Pipe { handle, .. } | Self::Socket(handle)) = self;
        handle
    }

    pub fn carries(self, wanted: Direction) -> bool {
        !matches!(self, Self::Pipe { direction, .. } if direction != wanted)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Opened {
    End(End),
    /// A named FIFO. Anyone may open it later, and opening it to ask would wake them.
    Fifo(PathBuf),
    Null,
    Terminal(PathBuf),
    /// The far side of a terminal. Closing it hangs up whatever runs there.
    TerminalMaster,
    File(PathBuf),
}

impl Opened {
    pub fn end(&self) -> Option<End> {
        if let Self::End(end) = self { Some(*end) } else { None }
    }
}

#[derive(Clone, Debug)]
pub struct Descriptor {
    pub number: i32,
    pub opened: Opened,
}

/// Descriptors 0 to 2, and every pipe, socket and terminal master.
#[derive(Clone, Debug, Default)]
pub struct Descriptors(pub Vec<Descriptor>);

impl Descriptors {
    pub fn get(&self, number: i32) -> Option<&Opened> {
        self.0.iter().find(|descriptor| descriptor.number == number).map(|descriptor| &descriptor.opened)
    }

    pub fn ends(&self) -> impl Iterator<Item = End> {
        self.0.iter().filter_map(|descriptor| descriptor.opened.end())
    }

    /// Whether a child has this process's stdin, under any number. `None` if neither has a wire.
    pub fn shares_wire_with(&self, child: &Self) -> Option<bool> {
        match self.get(0).and_then(Opened::end) {
            Some(input) => Some(child.ends().any(|end| end == input)),
            None => child.get(0)?.end().map(|_| false),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Address {
    Port(u16),
    Path(BString),
}

#[derive(Clone, Debug)]
pub enum Socket {
    /// A connected Unix socket. `dialled` is the name of the listener that accepted its peer, if one did.
    Stream {
        peer: Option<Handle>,
        can_receive: bool,
        can_send: bool,
        dialled: Option<BString>,
    },
    /// Each client is its socket, or `None` if it is remote or still queued.
    Listener {
        address: Address,
        clients: Vec<Option<Handle>>,
    },
    Tcp {
        remote_port: u16,
    },
    /// A datagram socket with an address and no peer. Anyone may send to it, and nothing tells who does.
    Mailbox,
    /// A Unix socket that does not listen, and whose peer the kernel does not tell, as in another network namespace.
    Opaque,
    /// The kernel's tables could not be read, so this may be anything.
    Unreadable,
}

#[derive(Clone, Debug, Default)]
pub struct Wires {
    pub pipes: HashMap<End, Liveness>,
    pub sockets: HashMap<Handle, Socket>,
}

impl Wires {
    /// Whether bytes can still flow through `end` in that direction.
    pub fn liveness(&self, end: End, direction: Direction) -> Liveness {
        let is_open = match (self.socket(end), direction) {
            (Some(Socket::Stream { can_receive, .. }), Direction::In) => *can_receive,
            (Some(Socket::Stream { can_send, .. }), Direction::Out) => *can_send,
            _ if end.carries(direction) => return self.pipes.get(&end).copied().unwrap_or(Liveness::Unknown),
            _ => return Liveness::Unknown,
        };
        if is_open { Liveness::Live } else { Liveness::Dead }
    }

    pub fn has_dead_end(&self) -> bool {
        let is_shut = |socket: &Socket| {
            matches!(
                socket,
                Socket::Stream { can_receive: false, .. } | Socket::Stream { can_send: false, .. }
            )
        };
        self.pipes.values().any(|liveness| *liveness == Liveness::Dead) || self.sockets.values().any(is_shut)
    }

    pub fn far_end(&self, end: End) -> Option<End> {
        if let End::Pipe { handle, peer, direction } = end {
            let direction = if direction == Direction::In { Direction::Out } else { Direction::In };
            return Some(End::Pipe { handle: peer, peer: handle, direction });
        }
        match self.socket(end)? {
            Socket::Stream { peer, .. } => peer.map(End::Socket),
            _ => None,
        }
    }

    pub fn socket(&self, end: End) -> Option<&Socket> {
        if let End::Socket(handle) = end { self.sockets.get(&handle) } else { None }
    }
}
