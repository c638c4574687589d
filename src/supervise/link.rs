//! The socket between the front and the keeper.

use std::io::Write;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;

use anyhow::Result;
use rustix::net::RecvFlags;
use serde::{Deserialize, Serialize};

use super::received::Received;
use crate::model::Pid;

/// macOS has no socket that keeps messages apart and also tells of a close, so each is padded to this length.
const MESSAGE_LENGTH: usize = 128;

/// `None` once the other process is gone.
pub struct Link(Option<UnixStream>);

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
    /// The front's end comes first.
    pub fn pair() -> Result<(Self, Self)> {
        let (fronts, keepers) = UnixStream::pair()?;
        // No signal may be lost, but a front that is stopped must not hold the keeper up.
        keepers.set_nonblocking(true)?;
        Ok((Self(Some(fronts)), Self(Some(keepers))))
    }

    pub fn as_fd(&self) -> Option<BorrowedFd<'_>> {
        self.0.as_ref().map(AsFd::as_fd)
    }

    pub fn is_broken(&self) -> bool {
        self.0.is_none()
    }

    pub fn send(&self, message: &Message) {
        if let (Some(mut socket), Ok(text)) = (self.0.as_ref(), serde_json::to_string(message)) {
            let _ = socket.write_all(format!("{text:MESSAGE_LENGTH$}").as_bytes());
        }
    }

    /// Never waits.
    pub fn receive(&mut self) -> Option<Message> {
        let mut buffer = [0; MESSAGE_LENGTH];
        let (length, _) = rustix::net::recv(self.0.as_ref()?, &mut buffer, RecvFlags::DONTWAIT).ok()?;
        if length == 0 {
            self.0 = None;
        }
        serde_json::from_slice(&buffer[..length]).ok()
    }
}
