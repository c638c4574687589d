//! Describes a process's TCP and UDP sockets, which Windows lists in tables and not among the process's handles.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::net::SocketAddr;

use super::kernel::{PortRow, PortUsage};
use crate::model::{Address, Descriptor, Endpoint, FdTarget, Handle, Pid, Socket};

/// The descriptor number of every socket from the tables.
pub const NUMBER: i32 = i32::MAX;
/// The bit that is set in the name of such a socket, and in no pipe's.
const FROM_TABLES: Handle = 1 << 63;

/// Returns a descriptor for each socket that one of `owners` made. If the tables cannot be read, it returns one that
/// `describe` calls unreadable.
pub fn descriptors(rows: Option<&[PortRow]>, owners: &[Pid]) -> Vec<Descriptor> {
    let handles = match rows {
        Some(rows) => rows.iter().filter(|row| owners.contains(&row.owner)).map(name).collect(),
        None => vec![FROM_TABLES],
    };
    let descriptor =
        |handle| Descriptor { number: NUMBER, fd_target: FdTarget::Endpoint(Endpoint::Socket(handle)) };
    handles.into_iter().map(descriptor).collect()
}

/// Describes the socket with this name. One that is not in the tables is unreadable.
pub fn describe(rows: Option<&[PortRow]>, handle: Handle) -> Socket {
    let rows = rows.unwrap_or_default();
    let Some(row) = rows.iter().find(|row| name(row) == handle) else { return Socket::Unreadable };
    match row.usage {
        PortUsage::Listens => listener(row.local.port(), rows),
        PortUsage::ConnectedTo(remote) => Socket::Tcp { remote_port: remote.port() },
        PortUsage::Datagrams => Socket::BoundDatagram,
    }
}

/// Describes the listener on a port, with a client for each connection that it has accepted.
fn listener(port: u16, rows: &[PortRow]) -> Socket {
    let mut clients = Vec::new();
    let mut has_recent_client = false;
    for row in rows {
        let PortUsage::ConnectedTo(remote) = row.usage else { continue };
        // A connection that has closed stays in the table for a while, with no owner.
        if row.owner == 0 {
            has_recent_client |= row.local.port() == port || remote.port() == port;
        } else if row.local.port() == port {
            clients.push(rows.iter().find(|other| connects(other, remote, row.local)).map(name));
        }
    }
    Socket::Listener { address: Address::Port(port), clients, has_recent_client }
}

/// Whether the row is that of a connection between these addresses. An IPv4 address may be written as an IPv6 one.
fn connects(row: &PortRow, from: SocketAddr, to: SocketAddr) -> bool {
    let plain = |address: SocketAddr| (address.ip().to_canonical(), address.port());
    matches!(row.usage, PortUsage::ConnectedTo(remote) if plain(remote) == plain(to) && plain(row.local) == plain(from))
}

/// Makes up a `Handle` for a socket by hashing its row, since the tables give no identifier.
fn name(row: &PortRow) -> Handle {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(row) | FROM_TABLES
}
