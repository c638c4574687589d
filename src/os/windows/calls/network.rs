//! Reads the TCP and UDP tables, for IPv4 and IPv6.

use std::io;
use std::mem::offset_of;
use std::net::{IpAddr, SocketAddr};

use windows_sys::Win32::Foundation::{
    ERROR_INSUFFICIENT_BUFFER, ERROR_NOT_SUPPORTED, NO_ERROR, STATUS_BUFFER_TOO_SMALL, STATUS_SUCCESS,
    STATUS_UNSUCCESSFUL,
};
use windows_sys::Win32::NetworkManagement::IpHelper::{
    GetExtendedTcpTable, GetExtendedUdpTable, MIB_TCP_STATE_LISTEN, MIB_TCP6ROW_OWNER_PID as Tcp6,
    MIB_TCPROW_OWNER_PID as Tcp4, MIB_UDP6ROW_OWNER_PID as Udp6, MIB_UDPROW_OWNER_PID as Udp4,
    TCP_TABLE_OWNER_PID_ALL, UDP_TABLE_OWNER_PID,
};
use windows_sys::Win32::Networking::WinSock::{AF_INET, AF_INET6};

use super::query::Answer;
use crate::os::windows::kernel::{PortRow, PortUsage};

/// One of the four tables, with the offsets in its rows. Each `[usize; 2]` is the offsets of an IP address and of its
/// port.
struct Table {
    family: u16,
    row_size: usize,
    owner: usize,
    local: [usize; 2],
    /// The state and the remote address, which only TCP has.
    connection: Option<(usize, [usize; 2])>,
}

const TABLES: [Table; 4] = [
    Table {
        family: AF_INET,
        row_size: size_of::<Tcp4>(),
        owner: offset_of!(Tcp4, dwOwningPid),
        local: [offset_of!(Tcp4, dwLocalAddr), offset_of!(Tcp4, dwLocalPort)],
        connection: Some((
            offset_of!(Tcp4, dwState),
            [offset_of!(Tcp4, dwRemoteAddr), offset_of!(Tcp4, dwRemotePort)],
        )),
    },
    Table {
        family: AF_INET6,
        row_size: size_of::<Tcp6>(),
        owner: offset_of!(Tcp6, dwOwningPid),
        local: [offset_of!(Tcp6, ucLocalAddr), offset_of!(Tcp6, dwLocalPort)],
        connection: Some((
            offset_of!(Tcp6, dwState),
            [offset_of!(Tcp6, ucRemoteAddr), offset_of!(Tcp6, dwRemotePort)],
        )),
    },
    Table {
        family: AF_INET,
        row_size: size_of::<Udp4>(),
        owner: offset_of!(Udp4, dwOwningPid),
        local: [offset_of!(Udp4, dwLocalAddr), offset_of!(Udp4, dwLocalPort)],
        connection: None,
    },
    Table {
        family: AF_INET6,
        row_size: size_of::<Udp6>(),
        owner: offset_of!(Udp6, dwOwningPid),
        local: [offset_of!(Udp6, ucLocalAddr), offset_of!(Udp6, dwLocalPort)],
        connection: None,
    },
];

pub fn port_rows() -> io::Result<Vec<PortRow>> {
    let mut rows = Vec::new();
    for table in &TABLES {
        // The result is a count, and then the rows.
        let answer = table.read()?;
        for index in 0..answer.u32(0)? as usize {
            rows.push(table.row(&answer, size_of::<u32>() + index * table.row_size)?);
        }
    }
    Ok(rows)
}

impl Table {
    fn read(&self) -> io::Result<Answer> {
        Answer::whole(64 * 1024, |buffer, size, needed| {
            *needed = size;
            let family = self.family.into();
            // SAFETY: the buffer has the size that the call is told.
            let result = unsafe {
                match self.connection {
                    Some(_) => {
                        GetExtendedTcpTable(buffer.cast(), needed, 0, family, TCP_TABLE_OWNER_PID_ALL, 0)
                    }
                    None => GetExtendedUdpTable(buffer.cast(), needed, 0, family, UDP_TABLE_OWNER_PID, 0),
                }
            };
            match result {
                // Without IPv6 there are no such sockets, and the buffer's zeroes read as an empty table.
                NO_ERROR | ERROR_NOT_SUPPORTED => STATUS_SUCCESS,
                ERROR_INSUFFICIENT_BUFFER => STATUS_BUFFER_TOO_SMALL,
                _ => STATUS_UNSUCCESSFUL,
            }
        })
    }

    fn row(&self, answer: &Answer, start: usize) -> io::Result<PortRow> {
        let address = |[ip, port]: [usize; 2]| -> io::Result<SocketAddr> {
            let ip = match self.family {
                AF_INET => IpAddr::from(answer.array::<4>(start + ip)?),
                _ => IpAddr::from(answer.array::<16>(start + ip)?),
            };
            Ok(SocketAddr::new(ip, u16::from_be_bytes(answer.array(start + port)?)))
        };
        let usage = match self.connection {
            Some((state, _)) if answer.u32(start + state)?.cast_signed() == MIB_TCP_STATE_LISTEN => {
                PortUsage::Listens
            }
            Some((_, remote)) => PortUsage::ConnectedTo(address(remote)?),
            None => PortUsage::Datagrams,
        };
        Ok(PortRow {
            owner: answer.u32(start + self.owner)?.cast_signed(),
            local: address(self.local)?,
            usage,
        })
    }
}
