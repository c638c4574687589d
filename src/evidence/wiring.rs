//! Which of a process's descriptors may lead to whoever controls it.

use crate::config::Rules;
use crate::model::text::{basename, has, readable, readable_path};
use crate::model::{Direction, Glob, Opened, Process, any_matches};

/// Stdin and stdout, and a browser's debugging pipe.
pub fn control_descriptors(process: &Process) -> &'static [(i32, Direction)] {
    const ALL: &[(i32, Direction)] =
        &[(0, Direction::In), (1, Direction::Out), (3, Direction::In), (4, Direction::Out)];
    let args = &process.launch().args;
    let has_pipe =
        args.iter().any(|arg| arg.starts_with(b"--remote-debugging-pipe")) || has(args, "-juggler-pipe");
    if has_pipe { ALL } else { &ALL[..2] }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moved {
    Output,
    Both,
}

/// A program that is known to move its wire leaves /dev/null or a copy of stderr in its place.
pub fn moved(process: &Process, rules: &Rules) -> Option<Moved> {
    let is_vacated = |number: i32| {
        process
            .opened(number)
            .is_some_and(|opened| *opened == Opened::Null || Some(opened) == process.opened(2))
    };
    is_vacated(1).then_some(())?;
    let paths = [process.program.argv.words.first().map(readable), process.exe.as_ref().map(readable_path)];
    let is_among = |programs: &[Glob]| {
        paths.iter().flatten().any(|path| any_matches(programs, &basename(path).to_ascii_lowercase()))
    };
    if process.opened(0) == Some(&Opened::Null) && is_among(&rules.moved_wires.both) {
        return Some(Moved::Both);
    }
    is_among(&rules.moved_wires.output).then_some(Moved::Output)
}

/// Whether descriptors beyond 0 and 1 may be the wire, and so have to be probed.
pub fn may_have_moved(process: &Process, rules: &Rules) -> bool {
    process.opened(0).is_none() || moved(process, rules).is_some()
}
