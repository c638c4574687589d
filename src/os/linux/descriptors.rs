//! A process's descriptors, and the probe that asks whether anyone holds a pipe's far endpoint.

use std::io;
use std::os::fd::OwnedFd;

use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::fs::{AtFlags, FileType, Mode, OFlags};

use super::proc_dir::{ProcDir, is_gone, numbered_entries_in, read_link_at};
use crate::model::{Descriptor, Descriptors, Direction, Endpoint, FdTarget, Handle, Liveness, Pid};

/// Returns the process's descriptors. `None` unless the whole table was read: a descriptor that is missed must not
/// look closed.
///
/// `process_folder` is relative to /proc, such as `812` or, for a thread, `812/task/815`.
pub fn read(proc: &ProcDir, process_folder: &str) -> Option<Descriptors> {
    let folder = proc.open_at(&format!("{process_folder}/fd"), OFlags::DIRECTORY).ok()?;
    let numbers = numbered_entries_in(&folder).ok().filter(|numbers| !numbers.is_empty())?;
    let mut descriptors = Vec::new();
    for number in numbers {
        match fd_target(&folder, number) {
            Ok(Some(fd_target)) => descriptors.push(Descriptor { number, fd_target }),
            Ok(None) => {}
            // The descriptor has been closed since the folder was listed.
            Err(error) if is_gone(&error) && number > 2 => {}
            Err(_) => return None,
        }
    }
    Some(Descriptors(descriptors))
}

pub fn stdin(proc: &ProcDir, pid: Pid) -> Option<FdTarget> {
    fd_target(&proc.open_at(&format!("{pid}/fd"), OFlags::DIRECTORY).ok()?, 0).ok()?
}

/// Reads one symbolic link of a process's `fd` folder. `Ok(None)` for a descriptor that `Descriptors` leaves out.
fn fd_target(folder: &OwnedFd, number: i32) -> io::Result<Option<FdTarget>> {
    let name = number.to_string();
    let path = read_link_at(folder, &name)?;
    let target = path.to_str().unwrap_or_default();
    let inode = |kind: &str| target.strip_prefix(kind)?.strip_suffix(']')?.parse::<Handle>().ok();
    if let Some(inode) = inode("pipe:[") {
        let direction = direction(folder, &name)?;
        // On Linux a pipe has one inode for both of its endpoints.
        return Ok(Some(FdTarget::Endpoint(Endpoint::Pipe { handle: inode, peer: inode, direction })));
    }
    if let Some(inode) = inode("socket:[") {
        return Ok(Some(FdTarget::Endpoint(Endpoint::Socket(inode))));
    }
    if target.starts_with("/dev/") && target.ends_with("/ptmx") {
        return Ok(Some(FdTarget::TerminalMaster));
    }
    // The other kinds matter only as stdin, stdout or stderr.
    if number > 2 {
        return Ok(None);
    }
    if target == "/dev/null" {
        return Ok(Some(FdTarget::Null));
    }
    if ["/dev/pts/", "/dev/tty", "/dev/console"].iter().any(|prefix| target.starts_with(prefix)) {
        return Ok(Some(FdTarget::Terminal(path)));
    }
    if number < 2 && is_fifo(folder, &name) {
        return Ok(Some(FdTarget::Fifo(path)));
    }
    Ok(Some(FdTarget::File(path)))
}

/// Returns whether a pipe's descriptor reads or writes.
///
/// The symbolic link's permission bits give the access mode, except on gVisor, which sets them all.
fn direction(folder: &OwnedFd, name: &str) -> io::Result<Direction> {
    let mode = Mode::from_raw_mode(rustix::fs::statat(folder, name, AtFlags::SYMLINK_NOFOLLOW)?.st_mode);
    let reads = if mode.contains(Mode::RUSR) != mode.contains(Mode::WUSR) {
        mode.contains(Mode::RUSR)
    } else {
        open_flags(folder, name)? & OFlags::ACCMODE != OFlags::WRONLY
    };
    Ok(if reads { Direction::In } else { Direction::Out })
}

/// Reads a descriptor's flags from `fdinfo`.
fn open_flags(folder: &OwnedFd, name: &str) -> io::Result<OFlags> {
    let info = rustix::fs::openat(folder, format!("../fdinfo/{name}"), OFlags::CLOEXEC, Mode::empty())?;
    let info = io::read_to_string(std::fs::File::from(info))?;
    let octal = info.lines().find_map(|line| line.strip_prefix("flags:")).unwrap_or_default();
    u32::from_str_radix(octal.trim(), 8).map(OFlags::from_bits_retain).map_err(io::Error::other)
}

fn is_fifo(folder: &OwnedFd, name: &str) -> bool {
    rustix::fs::statat(folder, name, AtFlags::empty())
        .is_ok_and(|stat| FileType::from_raw_mode(stat.st_mode) == FileType::Fifo)
}

/// Returns whether anyone holds the far endpoint of a process's pipe. `None` if that cannot be determined.
///
/// It opens the process's endpoint anew, polls it and closes it. That makes a file description of our own, so no flag
/// of the process's changes, and nothing is read or written.
pub fn probe_pipe(proc: &ProcDir, process_folder: &str, descriptor: &Descriptor) -> Option<Liveness> {
    let Endpoint::Pipe { handle: inode, direction, .. } = descriptor.fd_target.endpoint()? else {
        return None;
    };
    let (access, far_side_closed) = match direction {
        Direction::In => (OFlags::RDONLY, PollFlags::HUP),
        Direction::Out => (OFlags::WRONLY, PollFlags::ERR),
    };
    let path = format!("{process_folder}/fd/{}", descriptor.number);
    let pipe = proc.open_at(&path, access | OFlags::NONBLOCK | OFlags::NOCTTY).ok()?;
    // The process may have put something else on that number since its table was read.
    let file = rustix::fs::fstat(&pipe).ok()?;
    if FileType::from_raw_mode(file.st_mode) != FileType::Fifo || file.st_ino != inode {
        return None;
    }
    let mut polled = [PollFd::new(&pipe, PollFlags::empty())];
    rustix::event::poll(&mut polled, Some(&Timespec::default())).ok()?;
    Some(if polled[0].revents().contains(far_side_closed) { Liveness::Dead } else { Liveness::Live })
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    /// An ordinary link has every permission bit, as a descriptor's has on gVisor.
    #[test]
    fn fdinfo_gives_the_direction_that_a_link_does_not() {
        let process = tempfile::tempdir().unwrap();
        let at = |path: &str| process.path().join(path);
        ["fd", "fdinfo"].iter().for_each(|folder| fs::create_dir(at(folder)).unwrap());
        std::os::unix::fs::symlink("pipe:[7]", at("fd/1")).unwrap();
        let folder = fs::File::open(at("fd")).unwrap().into();
        for (flags, expected) in
            [("02004000", Some(Direction::In)), ("02004001", Some(Direction::Out)), ("", None)]
        {
            fs::write(at("fdinfo/1"), format!("pos:\t0\nflags:\t{flags}\n")).unwrap();
            let expected = expected
                .map(|direction| FdTarget::Endpoint(Endpoint::Pipe { handle: 7, peer: 7, direction }));
            assert_eq!(fd_target(&folder, 1).ok().flatten(), expected);
        }
    }
}
