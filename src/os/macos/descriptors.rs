//! A process's descriptors, and whether anyone holds a pipe's far endpoint.

use std::path::PathBuf;

use nix::errno::Errno;

use super::kernel::{Kernel, Question};
use super::layout::{
    DescriptorInfo, FREAD, FWRITE, FileInfo, PIPE_EOF, PROC_PIDFDPIPEINFO, PROC_PIDFDSOCKETINFO,
    PROC_PIDFDVNODEPATHINFO, PROC_PIDLISTFDS, PROX_FDTYPE_PIPE, PROX_FDTYPE_SOCKET, PROX_FDTYPE_VNODE,
    PipeInfo, S_IFCHR, S_IFIFO, S_IFMT, SocketInfo,
};
use super::record::until_nul;
use crate::model::{Descriptor, Descriptors, Direction, Endpoint, FdTarget, Liveness, Pid, text};

/// Returns the process's descriptors. `None` unless the whole table was read: a descriptor that is missed must not
/// look closed.
pub fn read(kernel: &dyn Kernel, pid: Pid) -> Option<Descriptors> {
    let mut descriptors = Vec::new();
    for listed in list(kernel, pid)? {
        let number = listed.number;
        match fd_target(kernel, pid, &listed) {
            Ok(fd_target @ (FdTarget::Endpoint(_) | FdTarget::TerminalMaster)) => {
                descriptors.push(Descriptor { number, fd_target });
            }
            Ok(fd_target) if number <= 2 => descriptors.push(Descriptor { number, fd_target }),
            Ok(_) => {}
            // The descriptor has been closed since the list was made.
            Err(Errno::EBADF | Errno::ENOTSOCK) if number > 2 => {}
            Err(_) => return None,
        }
    }
    Some(Descriptors(descriptors))
}

pub fn stdin(kernel: &dyn Kernel, pid: Pid) -> Option<FdTarget> {
    fd_target(kernel, pid, list(kernel, pid)?.iter().find(|listed| listed.number == 0)?).ok()
}

/// Returns the number and kind of each descriptor. An empty list counts as unreadable.
fn list(kernel: &dyn Kernel, pid: Pid) -> Option<Vec<DescriptorInfo>> {
    let question = Question::Process { pid, flavor: PROC_PIDLISTFDS, argument: 0 };
    kernel.list(question).ok().filter(|listed| !listed.is_empty())
}

/// Reads what one listed descriptor is open on. A kind that does not matter here is a file with no path.
fn fd_target(kernel: &dyn Kernel, pid: Pid, listed: &DescriptorInfo) -> Result<FdTarget, Errno> {
    let about = |flavor| Question::Descriptor { pid, number: listed.number, flavor };
    match listed.kind {
        PROX_FDTYPE_PIPE => pipe_endpoint(&kernel.record(about(PROC_PIDFDPIPEINFO))?).map(FdTarget::Endpoint),
        PROX_FDTYPE_SOCKET => match kernel.record::<SocketInfo>(about(PROC_PIDFDSOCKETINFO))?.handle {
            0 => Err(Errno::EPROTO),
            handle => Ok(FdTarget::Endpoint(Endpoint::Socket(handle))),
        },
        PROX_FDTYPE_VNODE => match kernel.record(about(PROC_PIDFDVNODEPATHINFO)) {
            // A terminal that has been closed is revoked, and stays listed. Many leaked servers have one as stderr.
            Err(Errno::ENOENT | Errno::EBADF) => Ok(FdTarget::File(PathBuf::new())),
            info => Ok(file(&info?)),
        },
        _ => Ok(FdTarget::File(PathBuf::new())),
    }
}

fn file(info: &FileInfo) -> FdTarget {
    let name = until_nul(&info.path);
    let path = text::as_path(name).to_owned();
    match info.mode & S_IFMT {
        S_IFIFO => FdTarget::Fifo(path),
        S_IFCHR => device(name, path),
        _ => FdTarget::File(path),
    }
}

/// Classifies a character device. `name` is the bytes of `path`.
fn device(name: &[u8], path: PathBuf) -> FdTarget {
    if name == b"/dev/null" {
        return FdTarget::Null;
    }
    // A device whose name the kernel has lost may be a terminal's master. Assuming so errs towards sparing.
    if name.is_empty() || name == b"/dev/ptmx" || name.starts_with(b"/dev/pty") {
        return FdTarget::TerminalMaster;
    }
    if name.starts_with(b"/dev/tty") || name == b"/dev/console" {
        return FdTarget::Terminal(path);
    }
    FdTarget::File(path)
}

/// Decodes a pipe's record. Each endpoint has a different handle, and that of a peer that has closed is 0.
fn pipe_endpoint(info: &PipeInfo) -> Result<Endpoint, Errno> {
    if info.handle == 0 {
        return Err(Errno::EPROTO);
    }
    let direction = match info.open_flags & (FREAD | FWRITE) {
        FREAD => Direction::In,
        FWRITE => Direction::Out,
        _ => return Err(Errno::EPROTO),
    };
    Ok(Endpoint::Pipe { handle: info.handle, peer: info.peer, direction })
}

/// Returns whether anyone holds the far endpoint of a process's pipe. `None` if that cannot be determined.
///
/// The last close of the far endpoint sets a flag and clears the peer, under one lock. Both must agree.
pub fn probe_pipe(kernel: &dyn Kernel, pid: Pid, descriptor: &Descriptor) -> Option<Liveness> {
    let Endpoint::Pipe { handle, peer, direction } = descriptor.fd_target.endpoint()? else { return None };
    let question = Question::Descriptor { pid, number: descriptor.number, flavor: PROC_PIDFDPIPEINFO };
    let info: PipeInfo = kernel.record(question).ok()?;
    // The process may have put something else on that number since its table was read.
    if pipe_endpoint(&info).ok()? != (Endpoint::Pipe { handle, peer: info.peer, direction }) {
        return None;
    }
    let is_at_eof = info.status & PIPE_EOF != 0;
    if is_at_eof && info.peer == 0 {
        return Some(Liveness::Dead);
    }
    if !is_at_eof && info.peer != 0 && info.peer == peer {
        return Some(Liveness::Live);
    }
    None
}
