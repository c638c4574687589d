//! What the model kernel knows.

use std::collections::BTreeMap;

use crate::model::{Handle, Pid, Uid};

#[derive(Clone, Default)]
pub struct Task {
    pub parent: Pid,
    pub parent_before_tracing: Pid,
    pub group: Pid,
    pub session: Pid,
    pub uid: Uid,
    pub terminal: Option<i32>,
    pub status: u32,
    pub serial: u64,
    pub parents_serial: u64,
    pub version: u32,
    pub first_parents_version: u32,
    pub is_set_id: bool,
    pub is_sandboxed: bool,
    pub executable: String,
    pub argc: usize,
    /// The memory that argv was put in.
    pub arguments: Vec<u8>,
    /// `None` for one of Apple's own programs.
    pub variables: Option<Vec<u8>>,
    pub threads: Vec<&'static str>,
    pub descriptors: BTreeMap<i32, Held>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Held {
    Pipe { handle: Handle, peer: Handle, is_reader: bool },
    Unix { handle: Handle, peer: Handle, is_sending: bool, path: &'static str },
    UnixListener { handle: Handle, path: &'static str, queued: u16 },
    Tcp(Tcp),
    Udp { handle: Handle, port: u16 },
    Device(&'static str),
    Fifo,
    Revoked,
    Kqueue,
}

/// On the loopback address.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tcp {
    pub handle: Handle,
    pub local_port: u16,
    pub remote_port: u16,
    pub state: i32,
}

#[derive(Default)]
pub struct Tasks {
    pub by_pid: BTreeMap<Pid, Task>,
    pub caller: Pid,
    pub last_pid: Pid,
    pub last_serial: u64,
}

impl Held {
    pub fn handle(self) -> Option<Handle> {
        match self {
            Self::Pipe { handle, .. }
            | Self::Unix { handle, .. }
            | Self::UnixListener { handle, .. }
            | Self::Tcp(Tcp { handle, .. })
            | Self::Udp { handle, .. } => Some(handle),
            Self::Device(_) | Self::Fifo | Self::Revoked | Self::Kqueue => None,
        }
    }
}

impl Tasks {
    pub fn held(&self, handle: Handle) -> Option<Held> {
        let mut all = self.by_pid.values().flat_map(|task| task.descriptors.values());
        all.find(|held| held.handle() == Some(handle)).copied()
    }

    /// The lowest two that are free.
    pub fn free_handles(&self) -> [Handle; 2] {
        let mut free = (1..).filter(|&handle| self.held(handle).is_none());
        [(); 2].map(|()| free.next().unwrap())
    }

    /// What the last close of an end does to its peer.
    pub fn disconnect_the_closed(&mut self) {
        let all = self.by_pid.values().flat_map(|task| task.descriptors.values());
        let open: Vec<Handle> = all.filter_map(|held| held.handle()).collect();
        for held in self.by_pid.values_mut().flat_map(|task| task.descriptors.values_mut()) {
            if let Held::Pipe { peer, .. } | Held::Unix { peer, .. } = held
                && !open.contains(peer)
            {
                *peer = 0;
            }
        }
    }
}
