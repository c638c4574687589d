//! Which of a process's descriptors may lead to whoever controls it.
//!
//! The scan probes these to learn whether their far endpoints are still held, and so whether the wire is live or dead.

use crate::config::Rules;
use crate::model::paths::without_program_extension;
use crate::model::text::{basename, has, readable, readable_path};
use crate::model::{Direction, FdTarget, Glob, Process, any_matches};

/// The descriptors that may lead to whoever controls the process: stdin and stdout, and a browser's debugging pipe.
pub fn control_descriptors(process: &Process) -> &'static [(i32, Direction)] {
    // A browser with a debugging pipe reads commands on descriptor 3, and answers on 4.
    const ALL: &[(i32, Direction)] =
        &[(0, Direction::In), (1, Direction::Out), (3, Direction::In), (4, Direction::Out)];
    let args = &process.launch().args;
    // Chromium's flag, and that of Playwright's Firefox.
    let has_pipe =
        args.iter().any(|arg| arg.starts_with(b"--remote-debugging-pipe")) || has(args, "-juggler-pipe");
    if has_pipe { ALL } else { &ALL[..2] }
}

/// Which ends of its wire a program has moved off descriptors 0 and 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moved {
    Output,
    Both,
}

/// Which ends the process has moved, if its program is known to do that, as OpenSSH and Python's SDK are.
///
/// Such a program duplicates the descriptor, and puts /dev/null or a copy of stderr under the old number.
pub fn moved(process: &Process, rules: &Rules) -> Option<Moved> {
    let is_vacated = |number: i32| {
        process
            .fd_target(number)
            .is_some_and(|fd_target| *fd_target == FdTarget::Null || Some(fd_target) == process.fd_target(2))
    };
    if !is_vacated(1) {
        return None;
    }
    let paths = [process.program.argv.words.first().map(readable), process.exe.as_ref().map(readable_path)];
    let is_among = |programs: &[Glob]| {
        paths.iter().flatten().any(|path| {
            any_matches(programs, &without_program_extension(basename(path)).to_ascii_lowercase())
        })
    };
    if process.fd_target(0) == Some(&FdTarget::Null) && is_among(&rules.moved_wires.both) {
        return Some(Moved::Both);
    }
    is_among(&rules.moved_wires.output).then_some(Moved::Output)
}

/// Whether descriptors beyond 0 and 1 may be the wire, and so have to be probed.
pub fn may_have_moved(process: &Process, rules: &Rules) -> bool {
    process.fd_target(0).is_none() || moved(process, rules).is_some()
}
