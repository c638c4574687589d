//! Walks a path component by component, and follows its symbolic links.
//!
//! The kernel does not tell which folders and links a path has led through, and root needs to know who controls them.
//! The caller inspects each component, and so decides what is allowed.

use std::ffi::OsString;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::io::Errno;

/// How many links Linux follows in one path.
pub const MAX_LINKS: usize = 40;

/// One component of a path, or of the target of a link in that path.
pub struct Step {
    /// A file's name, `.` or `..`. An absolute path starts with the name `/`, and a trailing slash becomes `.`.
    pub name: OsString,
    /// Whether this is the last component of the path or the link target that it comes from. In `a/b`, where `a` is a
    /// link to `x/y`, that holds for `y` and `b`.
    pub is_last_of_its_path: bool,
    /// Whether no component follows in the whole walk, unless this one is a link. In that example, it holds for `b`.
    pub is_last: bool,
}

/// Calls `visit` for each component of `path`, in order.
///
/// For a link, `visit` returns the link's target, whose components then come next. More than `max_links` links fail
/// with `ELOOP`.
pub fn walk(
    path: &Path,
    max_links: usize,
    mut visit: impl FnMut(Step) -> io::Result<Option<PathBuf>>,
) -> io::Result<()> {
    let mut pending = Vec::new();
    push_steps(&mut pending, path);
    let mut links = 0;
    while let Some(step) = pending.pop() {
        let Some(target) = visit(step)? else { continue };
        links += 1;
        if links > max_links {
            return Err(Errno::LOOP.into());
        }
        push_steps(&mut pending, &target);
    }
    Ok(())
}

/// Pushes the components of `path` onto the stack, so that the first is on top.
fn push_steps(pending: &mut Vec<Step>, path: &Path) {
    let length_before = pending.len();
    let mut push = |name: OsString| {
        let step =
            Step { name, is_last_of_its_path: pending.len() == length_before, is_last: pending.is_empty() };
        pending.push(step);
    };
    if path.as_os_str().as_bytes().ends_with(b"/") {
        push(".".into());
    }
    for name in path.iter().rev() {
        push(name.to_owned());
    }
}
