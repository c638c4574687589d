//! The socket between the proxy and the keeper. It carries the proxy's signals to the keeper, and its EOF tells the
//! keeper that the proxy has been killed.

use std::io::Write;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;

use anyhow::Result;
use rustix::net::RecvFlags;
use serde::{Deserialize, Serialize};

use super::received::ReceivedSignal;
use crate::model::Pid;

/// The length to which each message is padded, so that one read returns one message. The socket is a stream, because
/// macOS has no `SOCK_SEQPACKET` for Unix sockets, and a datagram socket reports no EOF.
const MESSAGE_LENGTH: usize = 128;

/// One process's endpoint of the socket. It holds `None` once the other process is gone.
pub struct Channel(Option<UnixStream>);

/// A message between the two processes, which is sent as JSON.
#[derive(Debug, Serialize, Deserialize)]
pub enum Message {
    /// To the keeper: the proxy has received this signal.
    Signal(ReceivedSignal),
    /// To the proxy: this signal has stopped the command.
    Stopped { command: Pid, signal: i32 },
    /// To the proxy: close your copy of stdout.
    ReleaseOutput,
}

impl Channel {
    /// Returns the proxy's endpoint and the keeper's, in that order.
    pub fn pair() -> Result<(Self, Self)> {
        let (proxy_socket, keeper_socket) = UnixStream::pair()?;
        // The proxy's writes block, so that no signal is lost. The keeper's do not, since the proxy may be stopped.
        keeper_socket.set_nonblocking(true)?;
        Ok((Self(Some(proxy_socket)), Self(Some(keeper_socket))))
    }

    pub fn as_fd(&self) -> Option<BorrowedFd<'_>> {
        self.0.as_ref().map(AsFd::as_fd)
    }

    /// Whether `receive` has found that the other process is gone.
    pub fn is_broken(&self) -> bool {
        self.0.is_none()
    }

    /// Sends a message. A failure is ignored.
    pub fn send(&self, message: &Message) {
        if let (Some(mut socket), Ok(text)) = (self.0.as_ref(), serde_json::to_string(message)) {
            let _ = socket.write_all(format!("{text:MESSAGE_LENGTH$}").as_bytes());
        }
    }

    /// Returns the next message if one has come, without waiting.
    pub fn receive(&mut self) -> Option<Message> {
        let mut buffer = [0; MESSAGE_LENGTH];
        let length = match rustix::net::recv(self.0.as_ref()?, &mut buffer, RecvFlags::DONTWAIT) {
            Ok((length, _)) => length,
            // The other process has died with a message unread.
            Err(rustix::io::Errno::CONNRESET) => 0,
            Err(_) => return None,
        };
        if length == 0 {
            self.0 = None;
        }
        serde_json::from_slice(&buffer[..length]).ok()
    }
}
