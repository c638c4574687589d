//! A process's descriptors, and whether a pipe has another end.

use std::path::PathBuf;

use nix::errno::Errno;

use super::kernel::{Kernel, Question};
use super::layout::{
    DescriptorInfo, FREAD, FWRITE, FileInfo, PIPE_EOF, PROC_PIDFDPIPEINFO, PROC_PIDFDSOCKETINFO,
    PROC_PIDFDVNODEPATHINFO, PROC_PIDLISTFDS, PROX_FDTYPE_PIPE, PROX_FDTYPE_SOCKET, PROX_FDTYPE_VNODE,
    PipeInfo, S_IFCHR, S_IFIFO, S_IFMT, SocketInfo,
};
use super::record::until_nul;
use crate::model::{Descriptor, Descriptors, Direction, End, Liveness, Opened, Pid, text};

/// `None` unless the whole table was read: a descriptor that is missed must not look closed.
pub fn read(kernel: &dyn Kernel, pid: Pid) -> Option<Descriptors> {
    let mut descriptors = Vec::new();
    for listed in list(kernel, pid)? {
        let number = listed.number;
        match opened(kernel, pid, &listed) {
            Ok(opened @ (Opened::End(_) | Opened::TerminalMaster)) => {
                descriptors.push(Descriptor { number, opened });
            }
            Ok(opened) if number <= 2 => descriptors.push(Descriptor { number, opened }),
            Ok(_) => {}
            // It has been closed since the list was made.
            Err(Errno::EBADF | Errno::ENOTSOCK) if number > 2 => {}
            Err(_) => return None,
        }
    }
    Some(Descriptors(descriptors))
}

pub fn stdin(kernel: &dyn Kernel, pid: Pid) -> Option<Opened> {
    opened(kernel, pid, list(kernel, pid)?.iter().find(|listed| listed.number == 0)?).ok()
}

fn list(kernel: &dyn Kernel, pid: Pid) -> Option<Vec<DescriptorInfo>> {
    let question = Question::Process { pid, flavor: PROC_PIDLISTFDS, argument: 0 };
    kernel.list(question).ok().filter(|listed| !listed.is_empty())
}

fn opened(kernel: &dyn Kernel, pid: Pid, listed: &DescriptorInfo) -> Result<Opened, Errno> {
    let about = |flavor| Question::Descriptor { pid, number: listed.number, flavor };
    match listed.kind {
        PROX_FDTYPE_PIPE => pipe_end(&kernel.record(about(PROC_PIDFDPIPEINFO))?).map(Opened::End),
        PROX_FDTYPE_SOCKET => match kernel.record::<SocketInfo>(about(PROC_PIDFDSOCKETINFO))?.handle {
            0 => Err(Errno::EPROTO),
            handle => Ok(Opened::End(End::Socket(handle))),
        },
        PROX_FDTYPE_VNODE => match kernel.record(about(PROC_PIDFDVNODEPATHINFO)) {
            // A terminal that has been closed is revoked, and stays listed. It is many a leak's stderr.
            Err(Errno::ENOENT | Errno::EBADF) => Ok(Opened::File(PathBuf::new())),
            info => Ok(file(&info?)),
        },
        _ => Ok(Opened::File(PathBuf::new())),
    }
}

fn file(info: &FileInfo) -> Opened {
    let name = until_nul(&info.path);
    let path = text::as_path(name).to_owned();
    match (info.mode & S_IFMT, name) {
        (S_IFIFO, _) => Opened::Fifo(path),
        (S_IFCHR, b"/dev/null") => Opened::Null,
        // A device whose name the kernel has lost may be one.
        (S_IFCHR, b"/dev/ptmx" | b"") => Opened::TerminalMaster,
        (S_IFCHR, _) if name.starts_with(b"/dev/pty") => Opened::TerminalMaster,
        (S_IFCHR, _) if name.starts_with(b"/dev/tty") || name == b"/dev/console" => Opened::Terminal(path),
        _ => Opened::File(path),
    }
}

/// Each end has a handle of its own. That of a peer that has closed is 0.
fn pipe_end(info: &PipeInfo) -> Result<End, Errno> {
    let direction = match info.open_flags & (FREAD | FWRITE) {
        _ if info.handle == 0 => return Err(Errno::EPROTO),
        FREAD => Direction::In,
        FWRITE => Direction::Out,
        _ => return Err(Errno::EPROTO),
    };
    Ok(End::Pipe { handle: info.handle, peer: info.peer, direction })
}

/// The last close of the far end sets a flag and clears the peer, under one lock. Both must agree.
pub fn probe_pipe(kernel: &dyn Kernel, pid: Pid, descriptor: &Descriptor) -> Option<Liveness> {
    let End::Pipe { handle, peer, direction } = descriptor.opened.end()? else { return None };
    let question = Question::Descriptor { pid, number: descriptor.number, flavor: PROC_PIDFDPIPEINFO };
    let info: PipeInfo = kernel.record(question).ok()?;
    // The process may have put something else on that number since its table was read.
    (pipe_end(&info).ok()? == End::Pipe { handle, peer: info.peer, direction }).then_some(())?;
    match (info.status & PIPE_EOF != 0, info.peer) {
        (true, 0) => Some(Liveness::Dead),
        (false, 1..) if info.peer == peer => Some(Liveness::Live),
        _ => None,
    }
}
