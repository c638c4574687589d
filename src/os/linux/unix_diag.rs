//! Asks the kernel's sock_diag about the Unix sockets of our own network namespace.
//!
//! sock_diag is the netlink interface that `ss` uses. It gives a socket's peer and which directions are shut down, and
//! so shows whether a wire that is a socket is dead.

use std::io;
use std::os::fd::OwnedFd;

use bstr::BString;
use netlink_packet_core::{NLM_F_DUMP, NLM_F_REQUEST, NetlinkHeader, NetlinkMessage, NetlinkPayload};
use netlink_packet_sock_diag::SockDiagMessage;
use netlink_packet_sock_diag::constants::{SOCK_DGRAM, TCP_ESTABLISHED, TCP_LISTEN};
use netlink_packet_sock_diag::unix::nlas::UnixDiagName;
use netlink_packet_sock_diag::unix::{ShowFlags, StateFlags, UnixRequest, UnixResponse};
use rustix::net::{AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType, netlink};

use crate::model::{Handle, text};

// The kernel's shutdown bits of a socket.
const RCV_SHUTDOWN: u8 = 1;
const SEND_SHUTDOWN: u8 = 2;
/// The cookie that matches any socket.
const NO_COOKIE: [u8; 8] = [0xff; 8];

/// One Unix socket, as sock_diag describes it.
pub struct UnixSocket {
    pub inode: Handle,
    /// The socket's path, or `@` and its abstract name. An accepted socket carries its listener's name.
    pub name: Option<BString>,
    pub state: UnixState,
}

pub enum UnixState {
    Listening {
        queued_clients: u32,
    },
    /// A connected socket that is not for datagrams. A half-close keeps the peer, and shows only in the shutdown bits.
    Connected {
        peer: Option<Handle>,
        can_receive: bool,
        can_send: bool,
    },
    /// A datagram socket, or one that neither listens nor is connected.
    Other,
}

/// A netlink socket to sock_diag.
pub struct UnixDiag(OwnedFd);

/// The sockets that a request covers.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Query {
    All,
    One { inode: u32 },
}

impl UnixDiag {
    pub fn open() -> io::Result<Self> {
        let protocol = Some(netlink::SOCK_DIAG);
        Ok(Self(rustix::net::socket_with(
            AddressFamily::NETLINK,
            SocketType::RAW,
            SocketFlags::CLOEXEC,
            protocol,
        )?))
    }

    /// Lists every socket in one pass over the kernel's table. The pass can skip a socket while others come and go.
    pub fn all(&self) -> io::Result<Vec<UnixSocket>> {
        self.ask(Query::All)
    }

    /// Finds one socket. This never misses it, but the kernel searches its whole table for each call.
    pub fn one(&self, inode: Handle) -> Option<UnixSocket> {
        self.ask(Query::One { inode: u32::try_from(inode).ok()? }).ok()?.pop()
    }

    fn ask(&self, query: Query) -> io::Result<Vec<UnixSocket>> {
        let mut buffer = vec![0; 32 * 1024];
        self.send_request(query, &mut buffer)?;
        self.receive_replies(query, &mut buffer)
    }

    fn send_request(&self, query: Query, buffer: &mut [u8]) -> io::Result<()> {
        let (inode, flags) = match query {
            Query::All => (0, NLM_F_REQUEST | NLM_F_DUMP),
            Query::One { inode } => (inode, NLM_F_REQUEST),
        };
        let request = UnixRequest {
            state_flags: StateFlags::from_bits_retain(u32::MAX),
            inode,
            show_flags: ShowFlags::NAME | ShowFlags::PEER | ShowFlags::RQLEN,
            cookie: NO_COOKIE,
        };
        let mut header = NetlinkHeader::default();
        header.flags = flags;
        let mut message = NetlinkMessage::new(header, SockDiagMessage::UnixRequest(request).into());
        message.finalize();
        let length = message.buffer_len();
        message.serialize(&mut buffer[..length]);
        rustix::net::send(&self.0, &buffer[..length], SendFlags::empty())?;
        Ok(())
    }

    /// Reads the replies. Those to `Query::All` come in several datagrams, up to a `Done` message.
    fn receive_replies(&self, query: Query, buffer: &mut [u8]) -> io::Result<Vec<UnixSocket>> {
        let mut sockets = Vec::new();
        loop {
            // The kernel queues each reply during the send or the previous receive, so there is no need to block.
            let (received, _) = rustix::net::recv(&self.0, &mut buffer[..], RecvFlags::DONTWAIT)?;
            let mut rest = &buffer[..received];
            // Each message begins with its length, and is padded to a multiple of four bytes.
            while let Some(length) = rest.first_chunk().map(|bytes| u32::from_ne_bytes(*bytes) as usize) {
                // A name that the crate cannot parse loses that one socket, which then counts as unknown.
                match NetlinkMessage::<SockDiagMessage>::deserialize(rest).map(|reply| reply.payload) {
                    Ok(NetlinkPayload::InnerMessage(SockDiagMessage::UnixResponse(found))) => {
                        sockets.push(UnixSocket::from(&*found));
                    }
                    Ok(NetlinkPayload::Done(_)) => return Ok(sockets),
                    Ok(NetlinkPayload::Error(error)) => return Err(error.to_io()),
                    _ => {}
                }
                rest = rest.get(length.max(1).next_multiple_of(4)..).unwrap_or_default();
            }
            if query != Query::All {
                return Ok(sockets);
            }
        }
    }
}

impl From<&UnixResponse> for UnixSocket {
    fn from(response: &UnixResponse) -> Self {
        let state = match (response.header.state, response.shutdown_state()) {
            (TCP_LISTEN, _) => {
                UnixState::Listening { queued_clients: response.number_of_pending_connection().unwrap_or(0) }
            }
            // A datagram socket is not told when its peer closes.
            (TCP_ESTABLISHED, Some(shutdown)) if response.header.kind != SOCK_DGRAM => UnixState::Connected {
                peer: response.peer().filter(|&peer| peer != 0).map(Handle::from),
                can_receive: shutdown & RCV_SHUTDOWN == 0,
                can_send: shutdown & SEND_SHUTDOWN == 0,
            },
            _ => UnixState::Other,
        };
        let name = response.name().map(|name| match name {
            UnixDiagName::Pathname(path) => text::as_word(path).to_owned(),
            UnixDiagName::Abstract(bytes) => [b"@", &bytes[..]].concat().into(),
        });
        Self { inode: response.header.inode.into(), name, state }
    }
}
