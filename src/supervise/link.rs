//! The socket between the front and the keeper.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use anyhow::Result;
use rustix::net::{AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType};
use serde::{Deserialize, Serialize};

use super::signals::Received;
use crate::model::Pid;

/// `None` once the other process is gone.
pub struct Link(Option<OwnedFd>);

#[derive(Debug, Serialize, Deserialize)]
pub enum Message {
    /// The front has got this. It is the only message to the keeper.
    Signal(Received),
    Stopped {
        command: Pid,
        signal: i32,
    },
    ReleaseOutput,
}

impl Link {
    pub fn pair() -> Result<(Self, Self)> {
        let (one, other) =
            rustix::net::socketpair(AddressFamily::UNIX, SocketType::SEQPACKET, SocketFlags::CLOEXEC, None)?;
        Ok((Self(Some(one)), Self(Some(other))))
    }

    pub fn as_fd(&self) -> Option<BorrowedFd<'_>> {
        self.0.as_ref().map(AsFd::as_fd)
    }

    pub fn is_broken(&self) -> bool {
        self.0.is_none()
    }

    pub fn send(&self, message: &Message) {
        // No signal may be lost, and a front that is stopped must not hold the keeper up.
        let flags = if let Message::Signal(_) = message { SendFlags::empty() } else { SendFlags::DONTWAIT };
        if let (Some(socket), Ok(bytes)) = (&self.0, serde_json::to_vec(message)) {
            let _ = rustix::net::send(socket, &bytes, flags | SendFlags::NOSIGNAL);
        }
    }

    /// Never waits.
    pub fn receive(&mut self) -> Option<Message> {
        let mut buffer = [0; 256];
        let (length, _) = rustix::net::recv(self.0.as_ref()?, &mut buffer, RecvFlags::DONTWAIT).ok()?;
        if length == 0 {
            self.0 = None;
        }
        serde_json::from_slice(&buffer[..length]).ok()
    }
}
