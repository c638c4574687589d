//! Asks the kernel's sock_diag about the Unix sockets of our own network namespace.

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

const RCV_SHUTDOWN: u8 = 1;
const SEND_SHUTDOWN: u8 = 2;
const NO_COOKIE: [u8; 8] = [0xff; 8];

pub struct UnixSocket {
    pub inode: Handle,
    /// Accepted sockets carry their listener's name.
    pub name: Option<BString>,
    pub state: UnixState,
}

pub enum UnixState {
    Listening {
        queued_clients: u32,
    },
    /// A half-closed socket keeps its peer: only the shutdown bits tell.
    Connected {
        peer: Option<Handle>,
        can_receive: bool,
        can_send: bool,
    },
    Other,
}

pub struct UnixDiag(OwnedFd);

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

    /// One pass over the kernel's table. It can skip a socket while others come and go.
    pub fn all(&self) -> io::Result<Vec<UnixSocket>> {
        self.ask(0, NLM_F_DUMP)
    }

    /// Exact, but the kernel searches its whole table for each question.
    pub fn one(&self, inode: Handle) -> Option<UnixSocket> {
        self.ask(u32::try_from(inode).ok()?, 0).ok()?.pop()
    }

    fn ask(&self, inode: u32, dump: u16) -> io::Result<Vec<UnixSocket>> {
        let request = UnixRequest {
            state_flags: StateFlags::from_bits_retain(u32::MAX),
            inode,
            show_flags: ShowFlags::NAME | ShowFlags::PEER | ShowFlags::RQLEN,
            cookie: NO_COOKIE,
        };
        let mut header = NetlinkHeader::default();
        header.flags = NLM_F_REQUEST | dump;
        let mut message = NetlinkMessage::new(header, SockDiagMessage::UnixRequest(request).into());
        message.finalize();
        let mut buffer = vec![0; 32 * 1024];
        let length = message.buffer_len();
        message.serialize(&mut buffer[..length]);
        rustix::net::send(&self.0, &buffer[..length], SendFlags::empty())?;

        let mut sockets = Vec::new();
        loop {
            // The kernel answers within the send and within each receive, so there is never cause to wait.
            let (received, _) = rustix::net::recv(&self.0, &mut buffer[..], RecvFlags::DONTWAIT)?;
            let mut rest = &buffer[..received];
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
            if dump == 0 {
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
