//! Which of a process's descriptors may lead to whoever controls it.

use crate::model::text::{as_word, has};
use crate::model::{Direction, Opened, Process, Runtime};

/// Stdin and stdout, and a browser's debugging pipe.
pub fn control_descriptors(process: &Process) -> &'static [(i32, Direction)] {
    const ALL: &[(i32, Direction)] =
        &[(0, Direction::In), (1, Direction::Out), (3, Direction::In), (4, Direction::Out)];
    let args = &process.launch().args;
    let has_pipe =
        args.iter().any(|arg| arg.starts_with(b"--remote-debugging-pipe")) || has(args, "-juggler-pipe");
    if has_pipe { ALL } else { &ALL[..2] }
}

/// Whether descriptors beyond 0 and 1 may be the wire, and so have to be probed.
pub fn may_have_moved(process: &Process) -> bool {
    match process.opened(0) {
        // The Python SDK leaves /dev/null on 0 and a copy of stderr on 1.
        Some(Opened::Null) => is_python(process) && process.opened(1) == process.opened(2),
        Some(_) => false,
        None => true,
    }
}

fn is_python(process: &Process) -> bool {
    let exe = process.exe.as_ref().and_then(|exe| exe.file_name()).unwrap_or_default();
    process.launch().runtime == Some(Runtime::Python) || as_word(exe).starts_with(b"python")
}
