//! Describes a process's handles as descriptors: its standard handles as 0 to 2, and its other pipes above those.
//!
//! Windows has nothing like an inode for a pipe's end, and only reports whether two handles are to the same end. So an
//! end's `Handle`, here called its name, is made up from a PID and a handle's value. Ends are shared by inheritance, so
//! each is named after the topmost ancestor that has it as a standard handle, or else after the process's own handle.
//! An end that two processes share in any other way gets two names, which errs towards sparing.

use std::path::PathBuf;

use super::kernel::{Device, FileHandle, HandleValue, Handles, Kernel, Purpose};
use super::processes::{self, Living};
use super::tables::Tables;
use crate::model::{Descriptor, Direction, Endpoint, FdTarget, Handle, Pid, ProcessId};

/// A handle that is no standard handle has its value plus this as its descriptor number. The numbers below it are for
/// stdio, for 3 and 4, and for a pseudoconsole.
const FIRST_OTHER: i32 = 8;
/// The most ancestors whose standard handles are compared.
const MAX_ANCESTORS: usize = 16;
/// The directions of stdin, stdout and stderr. A handle's access rights do not show its direction, since Node's are
/// open for both.
const DIRECTIONS: [Direction; 3] = [Direction::In, Direction::Out, Direction::Out];

/// One of the process's pipes, while its name is being found.
struct Pipe<K: Kernel> {
    number: i32,
    /// Our copy of the handle. It keeps the far end from seeing this one close, so it is held only briefly.
    copy: K::File,
    endpoint: Endpoint,
}

/// Returns the standard handles, pipes and job objects of an open process. `None` if its handles cannot be listed. A
/// job object that cannot be queried is given no members.
///
/// `keeper` counts as the topmost ancestor. It still has the wire when a process's true ancestors are gone.
pub fn read<K: Kernel>(
    kernel: &K,
    tables: &Tables,
    process: &Living<K>,
    keeper: Option<ProcessId>,
) -> Option<Vec<Descriptor>> {
    let standard = kernel.standard_handles(&process.handle).ok()?;
    let Handles { files, jobs } = kernel.handles(&process.handle).ok()?;
    let mut descriptors = Vec::new();
    let mut pipes = Vec::new();
    for (number, (value, direction)) in (0..).zip(standard.into_iter().zip(DIRECTIONS)) {
        let (fd_target, copy) = standard_target(kernel, process, value, direction, &files);
        match (fd_target, copy) {
            (FdTarget::Endpoint(endpoint), Some(copy)) => pipes.push(Pipe { number, copy, endpoint }),
            (fd_target, _) => descriptors.push(Descriptor { number, fd_target }),
        }
    }
    // The C runtime passes further descriptors to a child, such as a browser's debugging pipe, in a way of its own that
    // is not read here. So 3 and 4 are unknown, and not closed.
    descriptors.extend([3, 4].map(|number| Descriptor { number, fd_target: FdTarget::Unknown }));
    let standard_pipes = pipes.len();
    let others = files.iter().filter(|file| !standard.contains(&file.value));
    pipes.extend(others.filter_map(|file| other_pipe(kernel, process, file)));

    name_after_own(kernel, &mut pipes, standard_pipes);
    name_after_ancestors(kernel, tables, process, &mut pipes);
    if let Some(keeper) = keeper {
        name_after(kernel, tables, keeper, &mut pipes);
    }
    let as_descriptor =
        |pipe: Pipe<K>| Descriptor { number: pipe.number, fd_target: FdTarget::Endpoint(pipe.endpoint) };
    descriptors.extend(pipes.into_iter().map(as_descriptor));
    for job in jobs {
        let members = kernel.ended_by_closing(&process.handle, job).unwrap_or_default();
        descriptors.push(Descriptor { number: number_of(job)?, fd_target: FdTarget::JobObject(members) });
    }
    descriptors.sort_by_key(|descriptor| descriptor.number);
    Some(descriptors)
}

/// Returns the value of the handle that a descriptor number stands for now.
pub fn value_of<K: Kernel>(kernel: &K, process: &Living<K>, number: i32) -> Option<HandleValue> {
    if number >= FIRST_OTHER {
        return HandleValue::try_from(number - FIRST_OTHER).ok();
    }
    let standard = kernel.standard_handles(&process.handle).ok()?;
    standard.get(usize::try_from(number).ok()?).copied()
}

/// Returns the descriptor number of a handle that is no standard handle.
pub fn number_of(value: HandleValue) -> Option<i32> {
    i32::try_from(value).ok()?.checked_add(FIRST_OTHER)
}

/// Returns what a standard handle is open on and, for a pipe, a copy of it.
fn standard_target<K: Kernel>(
    kernel: &K,
    process: &Living<K>,
    value: HandleValue,
    direction: Direction,
    files: &[FileHandle],
) -> (FdTarget, Option<K::File>) {
    // The process was started without this handle.
    if value == 0 {
        return (FdTarget::Null, None);
    }
    // Once a handle is closed, its value is given to the next object that the process opens.
    let fits = |file: &FileHandle| if direction == Direction::In { file.can_read } else { file.can_write };
    if !files.iter().any(|file| file.value == value && fits(file)) {
        return (FdTarget::Unknown, None);
    }
    let Ok(copy) = kernel.copy_handle(&process.handle, value) else { return (FdTarget::Unknown, None) };
    match kernel.device(&copy) {
        Ok(Device::Pipe) => (FdTarget::Endpoint(one_way(process.id, value, direction)), Some(copy)),
        Ok(Device::Null) => (FdTarget::Null, None),
        // The paths stay empty, since a query for a file's name can block, as one about a pipe does.
        Ok(Device::Console) => (FdTarget::Terminal(PathBuf::new()), None),
        Ok(Device::Other) => (FdTarget::File(PathBuf::new()), None),
        Err(_) => (FdTarget::Unknown, None),
    }
}

/// Returns the pipe behind a handle that is no standard handle, if it is one. A two-way pipe counts as a socket.
fn other_pipe<K: Kernel>(kernel: &K, process: &Living<K>, file: &FileHandle) -> Option<Pipe<K>> {
    let endpoint = match (file.can_read, file.can_write) {
        (true, true) => Endpoint::Socket(name(process.id.pid, file.value)),
        (true, false) => one_way(process.id, file.value, Direction::In),
        (false, true) => one_way(process.id, file.value, Direction::Out),
        (false, false) => return None,
    };
    let copy = kernel.copy_handle(&process.handle, file.value).ok()?;
    if kernel.device(&copy).ok()? != Device::Pipe {
        return None;
    }
    Some(Pipe { number: number_of(file.value)?, copy, endpoint })
}

/// Names each pipe after the first of the process's standard handles that is the same end. Those come first in `pipes`.
fn name_after_own<K: Kernel>(kernel: &K, pipes: &mut [Pipe<K>], standard_pipes: usize) {
    for index in 0..standard_pipes {
        let Some((standard, later)) = pipes[index..].split_first_mut() else { return };
        for pipe in later {
            pipe.rename_if_same(kernel, &standard.copy, standard.endpoint);
        }
    }
}

/// Names each pipe after the topmost ancestor that has the same end as a standard handle.
fn name_after_ancestors<K: Kernel>(kernel: &K, tables: &Tables, process: &Living<K>, pipes: &mut [Pipe<K>]) {
    let (mut child, mut parent) = (process.id, process.life.parent);
    for _ in 0..MAX_ANCESTORS {
        // A process that is younger than the child is not its parent: the PID has been reused.
        let Some(row) = tables.row_at(parent).filter(|row| row.id.start_ticks <= child.start_ticks) else {
            return;
        };
        if pipes.is_empty() || !name_after(kernel, tables, row.id, pipes) {
            return;
        }
        (child, parent) = (row.id, row.parent);
    }
}

/// Gives each pipe that is one of the ancestor's standard handles the name of that handle.
///
/// Returns whether to go on to the next ancestor: true if this one shares a pipe, cannot be read, or has closed its
/// stdin and stdout.
fn name_after<K: Kernel>(kernel: &K, tables: &Tables, ancestor: ProcessId, pipes: &mut [Pipe<K>]) -> bool {
    let opened = processes::open_readable(kernel, tables, ancestor.pid, Purpose::CopyHandles);
    let Some(opened) = opened.filter(|opened| opened.id == ancestor) else { return true };
    let Ok(standard) = kernel.standard_handles(&opened.handle) else { return true };
    let (mut has_stdio, mut shares_any) = (false, false);
    // Backwards, so that an end which is both stdout and stderr gets the name that `name_after_own` gives it.
    for (number, value) in standard.into_iter().enumerate().rev() {
        let Ok(copy) = kernel.copy_handle(&opened.handle, value) else { continue };
        let Ok(device) = kernel.device(&copy) else { continue };
        has_stdio |= number < 2;
        if device == Device::Pipe {
            for pipe in pipes.iter_mut() {
                shares_any |=
                    pipe.rename_if_same(kernel, &copy, one_way(ancestor, value, DIRECTIONS[number]));
            }
        }
    }
    shares_any || !has_stdio
}

impl<K: Kernel> Pipe<K> {
    /// Takes the name `endpoint` if `other` is the same end, and returns whether it is.
    fn rename_if_same(&mut self, kernel: &K, other: &K::File, endpoint: Endpoint) -> bool {
        // One two-way pipe may be both stdin and stdout, and each keeps its direction.
        let direction = usize::try_from(self.number).ok().and_then(|number| DIRECTIONS.get(number));
        if direction.is_some_and(|direction| !endpoint.carries(*direction))
            || !kernel.is_same(&self.copy, other)
        {
            return false;
        }
        self.endpoint = endpoint;
        true
    }
}

/// Returns the endpoint of a one-way pipe. Its `peer` is 0, which is no handle's name, since Windows does not identify
/// the far end.
fn one_way(process: ProcessId, value: HandleValue, direction: Direction) -> Endpoint {
    Endpoint::Pipe { handle: name(process.pid, value), peer: 0, direction }
}

/// Returns a name that no other open handle on the machine has. A handle's value has at most 32 bits.
fn name(pid: Pid, value: HandleValue) -> Handle {
    u64::from(pid.cast_unsigned()) << 32 | value & u64::from(u32::MAX)
}
