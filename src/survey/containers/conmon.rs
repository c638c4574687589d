//! Finds the conmon that each Podman client is attached to. That socket proves which container is the client's.
//!
//! conmon is the process that Podman starts as the parent of each container. An attached `podman run` is connected to
//! its socket, whose path ends in `/attach`.

use std::collections::HashMap;

use itertools::Itertools;

use super::processes::EngineProcesses;
use crate::model::{Endpoint, EngineKind, Handle, Pid, ProcessId, Socket};
use crate::survey::reader::Reader;

/// The conmon of each client process that is attached to exactly one.
pub type Attachments = HashMap<ProcessId, ProcessId>;

/// Follows the clients' sockets to the conmons.
pub fn attachments(engine_processes: &EngineProcesses, reader: &Reader) -> Attachments {
    let conmons = engine_processes.monitors.iter().filter(|monitor| monitor.kind() == EngineKind::Podman);
    let mut conmons_by_socket = HashMap::new();
    for conmon in conmons.map(|monitor| monitor.stat.id) {
        conmons_by_socket.extend(sockets_of(conmon, reader).into_keys().map(|socket| (socket, conmon)));
    }
    if conmons_by_socket.is_empty() {
        return Attachments::new();
    }
    let clients = engine_processes.clients.iter().flat_map(|client| &client.processes);
    let sockets_by_client = clients.map(|&client| (client, sockets_of(client, reader))).collect_vec();
    let all_sockets = sockets_by_client.iter().flat_map(|(_, sockets)| sockets.clone()).collect();
    let described = reader.system.sockets(&all_sockets);
    let conmon_at = |socket: &Handle| {
        let Socket::Stream { peer: Some(peer), listener_name: Some(path), .. } = described.get(socket)?
        else {
            return None;
        };
        if path.ends_with(b"/attach") { conmons_by_socket.get(peer) } else { None }
    };
    let mut attachments = Attachments::new();
    for (client, sockets) in &sockets_by_client {
        if let Ok(conmon) = sockets.keys().filter_map(conmon_at).exactly_one() {
            attachments.insert(*client, *conmon);
        }
    }
    attachments
}

/// The process's sockets, each with the PID and descriptor through which the kernel can be asked about it.
fn sockets_of(process: ProcessId, reader: &Reader) -> HashMap<Handle, (Pid, i32)> {
    let descriptors = reader.system.descriptors(process.pid).unwrap_or_default().0;
    let sockets = descriptors.into_iter().filter_map(|descriptor| match descriptor.fd_target.endpoint()? {
        Endpoint::Socket(handle) => Some((handle, (process.pid, descriptor.number))),
        Endpoint::Pipe { .. } => None,
    });
    sockets.collect()
}
