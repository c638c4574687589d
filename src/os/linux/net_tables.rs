//! Describes sockets from the text tables in /proc/PID/net: TCP, UDP, and the Unix sockets that sock_diag did not give.
//!
//! A listener's socket clients are the far endpoints of its connections. They show whether anyone uses a process that
//! listens. A `None` client is a connection whose peer is unknown, as when it is remote or not yet accepted.

use std::collections::{HashMap, HashSet};
use std::io;
use std::net::SocketAddr;

use bstr::BString;
use itertools::Itertools;
use procfs::net::{
    TcpNetEntries, TcpNetEntry, TcpState, UdpNetEntries, UnixNetEntries, UnixNetEntry, UnixState,
};
use procfs::{FromBufRead, FromBufReadSI};

use super::proc_dir::ProcDir;
use crate::model::{Address, Handle, Pid, Socket, text};

/// The text tables of one network namespace, which anyone who can see a member may read.
pub struct NetTables {
    tcp: Vec<TcpNetEntry>,
    /// Each socket's index in `tcp`.
    tcp_by_inode: HashMap<Handle, usize>,
    /// The indices in `tcp` of the sockets on each local port.
    tcp_by_port: HashMap<u16, Vec<usize>>,
    /// The first socket with this local and this remote address.
    tcp_by_addresses: HashMap<(SocketAddr, SocketAddr), Handle>,
    /// Both ports of each closed connection, which the side that closed first keeps for a minute.
    ports_in_time_wait: HashSet<u16>,
    named_unix: HashMap<Handle, NamedUnix>,
    /// Every Unix socket, with or without a name.
    all_unix: HashSet<Handle>,
    unconnected_udp: HashSet<Handle>,
}

/// A Unix socket that has a name and is not for datagrams: a listener, or a connection that one has accepted.
struct NamedUnix {
    path: BString,
    is_connected: bool,
}

impl NetTables {
    /// Reads the tables of the process's network namespace. `None` if one of them cannot be read.
    pub fn read(proc: &ProcDir, pid: Pid) -> Option<Self> {
        Self::from_tables(|name| proc.read(&format!("{pid}/net/{name}")))
    }

    fn from_tables(read: impl Fn(&str) -> io::Result<Vec<u8>>) -> Option<Self> {
        let required = |name: &str| read(name).ok().map(text::readable);
        // A kernel without the protocol has no such file. After any other error, a listener could be missed.
        let optional = |name: &str| match read(name) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Some(String::new()),
            table => table.ok().map(text::readable),
        };
        let mut tcp = parse_tcp(&required("tcp")?)?;
        tcp.extend(parse_tcp(&optional("tcp6")?)?);
        let mut unconnected_udp = parse_unconnected_udp(&optional("udp")?)?;
        unconnected_udp.extend(parse_unconnected_udp(&optional("udp6")?)?);
        // A process that has exited has no tables at all. Since this one is read last, that is noticed.
        let unix = parse_unix(&required("unix")?);

        let indexed = || tcp.iter().enumerate();
        let addresses =
            |entry: &TcpNetEntry| (canonical(entry.local_address), canonical(entry.remote_address));
        let ports = |entry: &TcpNetEntry| [entry.local_address.port(), entry.remote_address.port()];
        let closed = tcp.iter().filter(|entry| entry.state == TcpState::TimeWait);
        Some(Self {
            tcp_by_inode: indexed().map(|(index, entry)| (entry.inode, index)).collect(),
            tcp_by_port: indexed().map(|(index, entry)| (entry.local_address.port(), index)).into_group_map(),
            // In reverse, so that the first entry overwrites the later ones.
            tcp_by_addresses: tcp.iter().rev().map(|entry| (addresses(entry), entry.inode)).collect(),
            ports_in_time_wait: closed.flat_map(ports).collect(),
            tcp,
            all_unix: unix.iter().map(|entry| entry.inode).collect(),
            named_unix: named_among(unix),
            unconnected_udp,
        })
    }

    pub fn is_tcp(&self, inode: Handle) -> bool {
        self.tcp_by_inode.contains_key(&inode)
    }

    /// Whether this is a Unix socket of the tables' own network namespace.
    pub fn is_unix(&self, inode: Handle) -> bool {
        self.all_unix.contains(&inode)
    }

    /// Describes a socket. `None` if these tables do not have it.
    pub fn describe(&self, inode: Handle) -> Option<Socket> {
        if let Some(NamedUnix { path, is_connected }) = self.named_unix.get(&inode) {
            // This table gives no peers, so an accepted connection is reported as a listener with one unknown client.
            let clients = if *is_connected { vec![None] } else { Vec::new() };
            return Some(Socket::Listener {
                address: Address::Path(path.clone()),
                clients,
                has_recent_client: false,
            });
        }
        if self.unconnected_udp.contains(&inode) {
            return Some(Socket::BoundDatagram);
        }
        let entry = &self.tcp[*self.tcp_by_inode.get(&inode)?];
        Some(match entry.state {
            TcpState::Listen => Socket::Listener {
                has_recent_client: self.ports_in_time_wait.contains(&entry.local_address.port()),
                address: Address::Port(entry.local_address.port()),
                clients: self.clients_of(entry.local_address),
            },
            _ => Socket::Tcp { remote_port: entry.remote_address.port() },
        })
    }

    /// Returns the socket client of each connection that a TCP listener has accepted, or `None` for one that is not
    /// in these tables.
    fn clients_of(&self, listener: SocketAddr) -> Vec<Option<Handle>> {
        let on_its_port =
            self.tcp_by_port.get(&listener.port()).into_iter().flatten().map(|&index| &self.tcp[index]);
        let accepted = on_its_port.filter(|entry| {
            listener.ip().is_unspecified() || canonical(entry.local_address) == canonical(listener)
        });
        accepted
            .filter_map(|entry| {
                let reverse = (canonical(entry.remote_address), canonical(entry.local_address));
                let client = self.tcp_by_addresses.get(&reverse).copied().filter(|&inode| inode != 0);
                match entry.state {
                    TcpState::Established | TcpState::SynRecv => Some(client),
                    // A socket client that has only finished sending still waits for its answer.
                    TcpState::CloseWait => client.map(Some),
                    _ => None,
                }
            })
            .collect()
    }
}

fn parse_tcp(table: &str) -> Option<Vec<TcpNetEntry>> {
    Some(TcpNetEntries::from_buf_read(table.as_bytes(), procfs::current_system_info()).ok()?.0)
}

fn parse_unix(table: &str) -> Vec<UnixNetEntry> {
    // A name with a line break in it makes a line that is no entry, so each line is parsed as a table by itself.
    let entries = table.lines().skip(1).filter_map(|line| {
        UnixNetEntries::from_buf_read(format!("heading\n{line}\n").as_bytes()).ok()?.0.pop()
    });
    entries.collect()
}

fn named_among(entries: Vec<UnixNetEntry>) -> HashMap<Handle, NamedUnix> {
    let mut named = HashMap::new();
    for entry in entries.iter().filter(|entry| i32::from(entry.socket_type) != nix::libc::SOCK_DGRAM) {
        let Some(path) = &entry.path else { continue };
        let is_connected = entry.state == UnixState::CONNECTED;
        named.insert(entry.inode, NamedUnix { path: text::as_word(path).to_owned(), is_connected });
    }
    named
}

fn parse_unconnected_udp(table: &str) -> Option<HashSet<Handle>> {
    let entries = UdpNetEntries::from_buf_read(table.as_bytes(), procfs::current_system_info()).ok()?.0;
    Some(entries.iter().filter(|entry| entry.remote_address.port() == 0).map(|entry| entry.inode).collect())
}

/// Returns the address with a mapped IPv4 address unmapped. A socket for both versions of IP shows an IPv4 peer that
/// way.
fn canonical(address: SocketAddr) -> SocketAddr {
    SocketAddr::new(address.ip().to_canonical(), address.port())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_may_be_missing_and_may_not_be_unreadable() {
        for failing in ["tcp6", "udp", "udp6"] {
            let read_with = |error: io::ErrorKind| {
                NetTables::from_tables(|name| {
                    if name == failing { Err(error.into()) } else { Ok(b"heading\n".to_vec()) }
                })
            };
            assert!(read_with(io::ErrorKind::NotFound).is_some(), "{failing}");
            assert!(read_with(io::ErrorKind::OutOfMemory).is_none(), "{failing}");
        }
    }
}
