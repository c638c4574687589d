//! Classifies each socket as a stream, a listener with its socket clients, or a TCP connection.
//!
//! sock_diag (`unix_diag`) is queried first, but only for the Unix sockets of our own network namespace. All other
//! sockets are looked up in the holder's text tables (`net_tables`).
//!
//! A listener's socket clients are the far endpoints of its connections. They show whether anyone uses a process that
//! listens. A `None` client is a connection whose peer is unknown, as when it is remote or not yet accepted.

use std::collections::{HashMap, HashSet};

use bstr::BString;
use itertools::Itertools;

use super::net_tables::NetTables;
use super::proc_dir::ProcDir;
use super::unix_diag::{UnixDiag, UnixSocket, UnixState};
use crate::model::{Address, Handle, Pid, Socket};

/// Implements `System::sockets`.
pub fn describe(proc: &ProcDir, holders: &HashMap<Handle, (Pid, i32)>) -> HashMap<Handle, Socket> {
    let mut described = HashMap::new();
    if holders.is_empty() {
        return described;
    }
    let diag = UnixDiag::open().ok();
    let dump = diag.as_ref().and_then(|diag| diag.all().ok()).unwrap_or_default();
    let unix: HashMap<Handle, &UnixSocket> = dump.iter().map(|socket| (socket.inode, socket)).collect();
    let accepted = accepted_by_name(&unix);
    let mut table_cache = TableCache::default();
    // The processes that hold a Unix socket of neither their own network namespace nor ours.
    let mut holders_of_foreign = HashSet::new();
    let mut describe_one = |inode: Handle, pid: Pid, number: i32| {
        if let Some(socket) = unix.get(&inode) {
            return describe_unix(socket, &unix, &accepted);
        }
        let tables = table_cache.tables_of(proc, pid);
        let is_tcp = tables.is_some_and(|tables| tables.is_tcp(inode));
        // The dump may have skipped a Unix socket.
        if !is_tcp
            && let Some(diag) = &diag
            && let Some(socket) = diag.one(inode)
        {
            return describe_unix(&socket, &unix, &accepted);
        }
        let Some(tables) = tables else { return Some(Socket::Unreadable) };
        let socket = tables.describe(inode).or_else(|| describe_unlisted(pid, number))?;
        if matches!(socket, Socket::Opaque) && !tables.is_unix(inode) {
            holders_of_foreign.insert(pid);
        }
        Some(socket)
    };
    for (&inode, &(pid, number)) in holders {
        if let Some(socket) = describe_one(inode, pid, number) {
            described.insert(inode, socket);
        }
    }
    // The kernel puts an accepted Unix socket into its client's network namespace. So a listener's own tables lack the
    // clients from other namespaces: those from ours are in the dump, and those from a third are in no table.
    for (inode, (pid, _)) in holders {
        let Some(Socket::Listener { address: Address::Path(path), clients, .. }) = described.get_mut(inode)
        else {
            continue;
        };
        if !unix.contains_key(inode) {
            clients.extend(accepted.get(&Some(path.clone())).into_iter().flatten());
        }
        if holders_of_foreign.contains(pid) {
            clients.push(None);
        }
    }
    described
}

/// A network namespace's device and inode. `None` if they cannot be read.
type Namespace = Option<(u64, u64)>;

/// The text tables that have been read, so that each network namespace's are read once.
#[derive(Default)]
struct TableCache {
    namespace_of: HashMap<Pid, Namespace>,
    tables: HashMap<Namespace, Option<NetTables>>,
}

impl TableCache {
    /// Returns the tables of the process's namespace. A read that has failed is tried again, through this process.
    fn tables_of(&mut self, proc: &ProcDir, pid: Pid) -> Option<&NetTables> {
        let namespace =
            *self.namespace_of.entry(pid).or_insert_with(|| proc.identity(&format!("{pid}/ns/net")));
        let tables = self.tables.entry(namespace).or_default();
        if tables.is_none() {
            *tables = NetTables::read(proc, pid);
        }
        tables.as_ref()
    }
}

/// The peers of the connected sockets that carry each name. For a listener's name, those are its socket clients.
type Accepted<'a> = HashMap<&'a Option<BString>, Vec<Option<Handle>>>;

fn accepted_by_name<'a>(all: &HashMap<Handle, &'a UnixSocket>) -> Accepted<'a> {
    let peers = all.values().filter_map(|socket| match socket.state {
        UnixState::Connected { peer: Some(peer), .. } => Some((&socket.name, Some(peer))),
        _ => None,
    });
    peers.into_group_map()
}

/// Describes a socket that no table has. That is a closed connection or a datagram socket, and so no wire, unless it
/// is a Unix socket from another namespace.
fn describe_unlisted(pid: Pid, number: i32) -> Option<Socket> {
    // The kernel gives a socket's protocol as an extended attribute, such as `TCP`, `UNIX` or `UNIX-STREAM`.
    let mut protocol = [0_u8; 32];
    let answer =
        rustix::fs::getxattr(format!("/proc/{pid}/fd/{number}"), "system.sockprotoname", &mut protocol[..]);
    let may_be_unix = answer.is_err() || protocol.starts_with(b"UNIX");
    if may_be_unix { Some(Socket::Opaque) } else { None }
}

/// Describes a socket that sock_diag gave. `None` if it has no name and is neither a connected stream nor a listener.
fn describe_unix(
    socket: &UnixSocket,
    all: &HashMap<Handle, &UnixSocket>,
    accepted: &Accepted<'_>,
) -> Option<Socket> {
    match socket.state {
        UnixState::Connected { peer, can_receive, can_send } => {
            let listener_name = peer.and_then(|peer| all.get(&peer)).and_then(|peer| peer.name.clone());
            Some(Socket::Stream { peer, can_receive, can_send, listener_name })
        }
        UnixState::Listening { queued_clients } => {
            let mut clients = accepted.get(&socket.name).cloned().unwrap_or_default();
            if queued_clients > 0 {
                clients.push(None);
            }
            Some(Socket::Listener {
                address: Address::Path(socket.name.clone().unwrap_or_default()),
                clients,
                has_recent_client: false,
            })
        }
        UnixState::Other => {
            if socket.name.is_some() {
                Some(Socket::BoundDatagram)
            } else {
                None
            }
        }
    }
}
