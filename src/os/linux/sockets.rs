//! Tells what each socket is: a stream, a listener with its clients, or a TCP connection.

use std::collections::{HashMap, HashSet};
use std::net::SocketAddr;

use bstr::BString;
use itertools::Itertools;
use procfs::net::{
    TcpNetEntries, TcpNetEntry, TcpState, UdpNetEntries, UnixNetEntries, UnixState as TableState,
};
use procfs::{FromBufRead, FromBufReadSI};

use super::proc_dir::ProcDir;
use super::unix_diag::{UnixDiag, UnixSocket, UnixState};
use crate::model::{Address, Handle, Pid, Socket, text};

pub fn describe(proc: &ProcDir, holders: &HashMap<Handle, (Pid, i32)>) -> HashMap<Handle, Socket> {
    let mut described = HashMap::new();
    if holders.is_empty() {
        return described;
    }
    let diag = UnixDiag::open().ok();
    let dump = diag.as_ref().and_then(|diag| diag.all().ok()).unwrap_or_default();
    let unix: HashMap<Handle, &UnixSocket> = dump.iter().map(|socket| (socket.inode, socket)).collect();
    let accepted = accepted_by_name(&unix);
    let mut namespaces: HashMap<Option<(u64, u64)>, Option<Tables>> = HashMap::new();
    let mut namespace_of = HashMap::new();
    for (&inode, &(pid, number)) in holders {
        if let Some(socket) = unix.get(&inode) {
            described.extend(describe_unix(socket, &unix, &accepted).map(|socket| (inode, socket)));
            continue;
        }
        let namespace = *namespace_of.entry(pid).or_insert_with(|| proc.identity(&format!("{pid}/ns/net")));
        let tables = namespaces.entry(namespace).or_default();
        if tables.is_none() {
            *tables = Tables::read(proc, pid);
        }
        let is_tcp = tables.as_ref().is_some_and(|tables| tables.tcp_by_inode.contains_key(&inode));
        let skipped_by_dump = diag.as_ref().filter(|_| !is_tcp).and_then(|diag| diag.one(inode));
        let socket = match (skipped_by_dump, tables) {
            (Some(socket), _) => describe_unix(&socket, &unix, &accepted),
            (None, Some(tables)) => tables.describe(inode).or_else(|| opaque(pid, number)),
            (None, None) => Some(Socket::Unreadable),
        };
        described.extend(socket.map(|socket| (inode, socket)));
    }
    described
}

/// The peers of the connected sockets that carry each name.
type Accepted<'a> = HashMap<&'a Option<BString>, Vec<Option<Handle>>>;

fn accepted_by_name<'a>(all: &HashMap<Handle, &'a UnixSocket>) -> Accepted<'a> {
    let peers = all.values().filter_map(|socket| match socket.state {
        UnixState::Connected { peer: Some(peer), .. } => Some((&socket.name, Some(peer))),
        _ => None,
    });
    peers.into_group_map()
}

/// A socket that no table has is a closed connection or a datagram's, unless it is a Unix socket from elsewhere.
fn opaque(pid: Pid, number: i32) -> Option<Socket> {
    let mut protocol = [0_u8; 32];
    let answer =
        rustix::fs::getxattr(format!("/proc/{pid}/fd/{number}"), "system.sockprotoname", &mut protocol[..]);
    (answer.is_err() || protocol.starts_with(b"UNIX")).then_some(Socket::Opaque)
}

fn describe_unix(
    socket: &UnixSocket,
    all: &HashMap<Handle, &UnixSocket>,
    accepted: &Accepted<'_>,
) -> Option<Socket> {
    match socket.state {
        UnixState::Connected { peer, can_receive, can_send } => {
            let dialled = peer.and_then(|peer| all.get(&peer)).and_then(|peer| peer.name.clone());
            Some(Socket::Stream { peer, can_receive, can_send, dialled })
        }
        UnixState::Listening { queued_clients } => {
            let mut clients = accepted.get(&socket.name).cloned().unwrap_or_default();
            clients.extend((queued_clients > 0).then_some(None));
            Some(Socket::Listener {
                address: Address::Path(socket.name.clone().unwrap_or_default()),
                clients,
            })
        }
        UnixState::Other => socket.name.is_some().then_some(Socket::Mailbox),
    }
}

/// The text tables of one network namespace, which anyone who can see a member may read.
struct Tables {
    tcp: Vec<TcpNetEntry>,
    tcp_by_inode: HashMap<Handle, usize>,
    tcp_by_port: HashMap<u16, Vec<usize>>,
    /// The first socket with this local and this remote address.
    tcp_by_ends: HashMap<(SocketAddr, SocketAddr), Handle>,
    /// Unix sockets with a name, and whether each is connected.
    named_unix: HashMap<Handle, (BString, bool)>,
    unconnected_udp: HashSet<Handle>,
}

impl Tables {
    fn read(proc: &ProcDir, pid: Pid) -> Option<Self> {
        let table = |name: &str| proc.read(&format!("{pid}/net/{name}")).ok().map(text::readable);
        let tcp_table =
            |text: String| TcpNetEntries::from_buf_read(text.as_bytes(), procfs::current_system_info()).ok();
        let mut tcp = tcp_table(table("tcp")?)?.0;
        if let Some(text) = table("tcp6") {
            tcp.extend(tcp_table(text)?.0);
        }
        // A name with a line break in it makes a line that is no entry.
        let unix = table("unix")?;
        let entries = unix.lines().skip(1).filter_map(|line| {
            UnixNetEntries::from_buf_read(format!("heading\n{line}\n").as_bytes()).ok()?.0.pop()
        });
        let named_unix = entries
            .filter(|entry| i32::from(entry.socket_type) != nix::libc::SOCK_DGRAM)
            .filter_map(|entry| {
                Some((
                    entry.inode,
                    (text::as_word(&entry.path?).to_owned(), entry.state == TableState::CONNECTED),
                ))
            })
            .collect();
        let tcp_by_inode = tcp.iter().enumerate().map(|(index, entry)| (entry.inode, index)).collect();
        let tcp_by_port =
            tcp.iter().enumerate().map(|(index, entry)| (entry.local_address.port(), index)).into_group_map();
        let ends = |entry: &TcpNetEntry| (canonical(entry.local_address), canonical(entry.remote_address));
        let tcp_by_ends = tcp.iter().rev().map(|entry| (ends(entry), entry.inode)).collect();
        let udp_table = |name: &str| {
            UdpNetEntries::from_buf_read(table(name)?.as_bytes(), procfs::current_system_info()).ok()
        };
        let udp = ["udp", "udp6"].into_iter().filter_map(udp_table).flat_map(|table| table.0);
        let unconnected_udp =
            udp.filter(|entry| entry.remote_address.port() == 0).map(|entry| entry.inode).collect();
        Some(Self { tcp, tcp_by_inode, tcp_by_port, tcp_by_ends, named_unix, unconnected_udp })
    }

    fn describe(&self, inode: Handle) -> Option<Socket> {
        if let Some((path, connected)) = self.named_unix.get(&inode) {
            // This table gives no peers, so whoever is connected counts as a stranger.
            let clients = connected.then_some(None).into_iter().collect();
            return Some(Socket::Listener { address: Address::Path(path.clone()), clients });
        }
        if self.unconnected_udp.contains(&inode) {
            return Some(Socket::Mailbox);
        }
        let entry = &self.tcp[*self.tcp_by_inode.get(&inode)?];
        Some(match entry.state {
            TcpState::Listen => Socket::Listener {
                address: Address::Port(entry.local_address.port()),
                clients: self.clients_of(entry.local_address),
            },
            _ => Socket::Tcp { remote_port: entry.remote_address.port() },
        })
    }

    fn clients_of(&self, listener: SocketAddr) -> Vec<Option<Handle>> {
        let on_its_port =
            self.tcp_by_port.get(&listener.port()).into_iter().flatten().map(|&index| &self.tcp[index]);
        let accepted = on_its_port.filter(|entry| {
            listener.ip().is_unspecified() || canonical(entry.local_address) == canonical(listener)
        });
        accepted
            .filter_map(|entry| {
                let reverse = (canonical(entry.remote_address), canonical(entry.local_address));
                let client = self.tcp_by_ends.get(&reverse).copied().filter(|&inode| inode != 0);
                match entry.state {
                    TcpState::Established | TcpState::SynRecv => Some(client),
                    // A client that has only finished sending still waits for its answer.
                    TcpState::CloseWait => client.map(Some),
                    _ => None,
                }
            })
            .collect()
    }
}

/// A socket for both versions of IP shows an IPv4 peer by a mapped address.
fn canonical(address: SocketAddr) -> SocketAddr {
    SocketAddr::new(address.ip().to_canonical(), address.port())
}
