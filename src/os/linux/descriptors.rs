//! A process's descriptors, and the probe that asks whether a pipe has another end.

use std::io;
use std::os::fd::OwnedFd;

use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::fs::{AtFlags, FileType, Mode, OFlags};

use super::proc_dir::{ProcDir, is_gone, link_at, numbers_in};
use crate::model::{Descriptor, Descriptors, Direction, End, Handle, Liveness, Opened, Pid};

/// `None` unless the whole table was read: a descriptor that is missed must not look closed.
pub fn read(proc: &ProcDir, process_folder: &str) -> Option<Descriptors> {
    let folder = proc.open_at(&format!("{process_folder}/fd"), OFlags::DIRECTORY).ok()?;
    let numbers = numbers_in(&folder).ok().filter(|numbers| !numbers.is_empty())?;
    let mut descriptors = Vec::new();
    for number in numbers {
        match opened(&folder, number) {
            Ok(opened) => descriptors.extend(opened.map(|opened| Descriptor { number, opened })),
            Err(error) if is_gone(&error) && number > 2 => {}
            Err(_) => return None,
        }
    }
    Some(Descriptors(descriptors))
}

pub fn stdin(proc: &ProcDir, pid: Pid) -> Option<Opened> {
    opened(&proc.open_at(&format!("{pid}/fd"), OFlags::DIRECTORY).ok()?, 0).ok()?
}

fn opened(folder: &OwnedFd, number: i32) -> io::Result<Option<Opened>> {
    let name = number.to_string();
    let path = link_at(folder, &name)?;
    let link = path.to_str().unwrap_or_default();
    let inode = |kind: &str| link.strip_prefix(kind)?.strip_suffix(']')?.parse::<Handle>().ok();
    Ok(Some(if let Some(inode) = inode("pipe:[") {
        let direction = direction(folder, &name)?;
        // On Linux a pipe has one inode for both of its ends.
        Opened::End(End::Pipe { handle: inode, peer: inode, direction })
    } else if let Some(inode) = inode("socket:[") {
        Opened::End(End::Socket(inode))
    } else if link.starts_with("/dev/") && link.ends_with("/ptmx") {
        Opened::TerminalMaster
    } else if number > 2 {
        return Ok(None);
    } else if link == "/dev/null" {
        Opened::Null
    } else if ["/dev/pts/", "/dev/tty", "/dev/console"].iter().any(|prefix| link.starts_with(prefix)) {
        Opened::Terminal(path)
    } else if number < 2 && is_fifo(folder, &name) {
        Opened::Fifo(path)
    } else {
        Opened::File(path)
    }))
}

/// The link's own permission bits give the descriptor's access mode, except on gVisor, which sets them all.
fn direction(folder: &OwnedFd, name: &str) -> io::Result<Direction> {
    let mode = Mode::from_raw_mode(rustix::fs::statat(folder, name, AtFlags::SYMLINK_NOFOLLOW)?.st_mode);
    let reads = match (mode.contains(Mode::RUSR), mode.contains(Mode::WUSR)) {
        (reads, writes) if reads != writes => reads,
        _ => open_flags(folder, name)? & OFlags::ACCMODE != OFlags::WRONLY,
    };
    Ok(if reads { Direction::In } else { Direction::Out })
}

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

/// Opens the same end anew, polls it and closes it. That makes a file description of our
/// own, so no flag of the process's changes, and nothing is read or written.
pub fn probe_pipe(proc: &ProcDir, process_folder: &str, descriptor: &Descriptor) -> Option<Liveness> {
    let End::Pipe { handle: inode, direction, .. } = descriptor.opened.end()? else { return None };
    let (access, nobody_there) = match direction {
        Direction::In => (OFlags::RDONLY, PollFlags::HUP),
        Direction::Out => (OFlags::WRONLY, PollFlags::ERR),
    };
    let path = format!("{process_folder}/fd/{}", descriptor.number);
    let pipe = proc.open_at(&path, access | OFlags::NONBLOCK | OFlags::NOCTTY).ok()?;
    // The process may have put something else on that number since its table was read.
    let file = rustix::fs::fstat(&pipe).ok()?;
    (FileType::from_raw_mode(file.st_mode) == FileType::Fifo && file.st_ino == inode).then_some(())?;
    let mut polled = [PollFd::new(&pipe, PollFlags::empty())];
    rustix::event::poll(&mut polled, Some(&Timespec::default())).ok()?;
    Some(if polled[0].revents().contains(nobody_there) { Liveness::Dead } else { Liveness::Live })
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
            let expected = expected.map(|direction| Opened::End(End::Pipe { handle: 7, peer: 7, direction }));
            assert_eq!(opened(&folder, 1).ok().flatten(), expected);
        }
    }
}
