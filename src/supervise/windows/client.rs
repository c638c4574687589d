//! Tells when the client of a wrapped server has left: it has closed its endpoint of the wire, or has died.
//!
//! The client is the host that started `wrap`. Once it has left, the server may read its last requests, and then has
//! the linger time to exit by itself. After that, `wrap` ends its tree.
//!
//! Windows has no event for a closed pipe, and a read would take the server's bytes, so the keeper polls the pipe's
//! state. A query blocks while the server is in a read or a write of that pipe, at most until the client closes it. So
//! the queries run on threads that nothing joins. An idle server is always in a read, and so causes no polling.

use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::time::{Duration, Instant};

use windows_sys::Wdk::Storage::FileSystem::{
    FILE_PIPE_CLOSING_STATE, FILE_PIPE_LOCAL_INFORMATION, FilePipeLocalInformation, NtQueryInformationFile,
};
use windows_sys::Win32::Storage::FileSystem::{FILE_TYPE_PIPE, GetFileType};
use windows_sys::Win32::System::IO::IO_STATUS_BLOCK;
use windows_sys::Win32::System::Pipes::GetNamedPipeServerProcessId;
use windows_sys::Win32::System::Threading::{PROCESS_QUERY_LIMITED_INFORMATION, PROCESS_SYNCHRONIZE};

use super::handles::{ProcessHandle, Standard, check};
use super::keeper::Keeper;
use crate::model::{Handle, Pid, ProcessId};
use crate::os::{self, System};
use crate::supervise::wakeup::{Cause, Wakeup};

/// The pause between two queries of an open pipe's state.
const PIPE_CHECK_INTERVAL: Duration = Duration::from_secs(1);
/// How often a closed stdin is checked for unread requests.
const DRAIN_CHECK_INTERVAL: Duration = Duration::from_millis(50);
/// How often the job object is checked for members while they have their linger time.
const JOB_CHECK_INTERVAL: Duration = Duration::from_millis(50);
/// How many ancestors are searched for the client.
const MAX_ANCESTORS: usize = 8;

/// The MCP client that started `wrap`.
pub struct Client {
    /// How many bytes are still to be read from stdin and answered. It is 0 until the client has closed stdin.
    unread: Arc<AtomicU32>,
}

/// Returns `None`: on Windows, a pipe has no identifier that stays valid from one scan to the next.
pub fn stdin_handle(_system: &dyn System) -> Option<Handle> {
    None
}

impl Client {
    /// Begins to watch the wire and the client's process. Either wakes the keeper when the client has left.
    pub fn find(keeper: &Keeper) -> Self {
        let (proxy, unread) = (keeper.proxy, Arc::new(AtomicU32::new(0)));
        keeper.watch(move || await_death_of_client(proxy).is_some());
        let shared = unread.clone();
        keeper.watch(move || {
            let Some(bytes) = await_closing(Standard::Input) else { return false };
            shared.store(bytes, Ordering::Relaxed);
            true
        });
        Self { unread }
    }

    /// Waits until the server has exited, or has outlived its client by `linger`.
    pub fn wait_for_shutdown(&self, keeper: &mut Keeper, linger: Duration, drain_timeout: Duration) -> Cause {
        if keeper.next_wakeup(None) == Wakeup::Ready {
            self.await_drain(keeper, drain_timeout);
            keeper.wait_for_exit(Some(Instant::now() + linger));
        }
        if keeper.proxy_was_terminated() {
            await_exit_of_the_rest(keeper, linger);
        }
        if keeper.status().is_some() { Cause::ServerExited } else { Cause::ClientLeft }
    }

    /// Waits for the server to read the requests that were still unread when stdin was closed.
    ///
    /// It gives up when nobody reads stdout any more, or when the server has read nothing for `timeout`.
    fn await_drain(&self, keeper: &mut Keeper, timeout: Duration) {
        let mut unread = self.unread.load(Ordering::Relaxed);
        if unread == 0 {
            return;
        }
        // Stdin is closed by now, so the server's reads never block, and the queries below can run on this thread.
        let Some(input) = Pipe::of(Standard::Input) else { return };
        let output_is_closed = Arc::new(AtomicBool::new(false));
        let shared = output_is_closed.clone();
        keeper.watch(move || {
            shared.store(await_closing(Standard::Output).is_some(), Ordering::Relaxed);
            false
        });
        let mut last_progress = Instant::now();
        while unread > 0 && last_progress.elapsed() < timeout && !output_is_closed.load(Ordering::Relaxed) {
            keeper.wait_for_exit(Some(Instant::now() + DRAIN_CHECK_INTERVAL));
            if keeper.status().is_some() {
                return;
            }
            let now_unread = input.state().map_or(0, |state| state.ReadDataAvailable);
            if now_unread < unread {
                (unread, last_progress) = (now_unread, Instant::now());
            }
        }
    }
}

/// Gives what is left of the tree the linger time to exit by itself.
///
/// When a Node host dies, its direct child is terminated, and that is often only `cmd.exe`. The server below it then
/// reads EOF, and may be saving its state. Without `wrap` nothing would interrupt that.
fn await_exit_of_the_rest(keeper: &mut Keeper, linger: Duration) {
    keeper.release_output();
    let started = Instant::now();
    while keeper.collect() && started.elapsed() < linger {
        std::thread::sleep(JOB_CHECK_INTERVAL);
    }
}

/// Waits for the client's process to die. Returns `None` at once if no process is known to be the client.
///
/// The client is the ancestor that has made the pipes of both stdin and stdout, or the parent if stdin is no pipe. Its
/// death counts although the pipes stay open, since its other children may have inherited them by accident.
fn await_death_of_client(proxy: Pid) -> Option<()> {
    let system = os::open_own()?;
    let lineage = std::iter::successors(system.stat(proxy).ok()?, |stat| system.stat(stat.parent).ok()?);
    // The ancestors are read first, because a query of a pipe can block for long.
    let ancestors: Vec<ProcessId> = lineage.skip(1).take(MAX_ANCESTORS).map(|stat| stat.id).collect();
    let client = match Pipe::of(Standard::Input) {
        None => *ancestors.first()?,
        Some(input) => {
            let creator = input.creator()?;
            // A shell that has only put us into a pipeline is no client.
            if Pipe::of(Standard::Output)?.creator()? != creator {
                return None;
            }
            *ancestors.iter().find(|ancestor| ancestor.pid == creator)?
        }
    };
    let process = ProcessHandle::open(client.pid, PROCESS_SYNCHRONIZE | PROCESS_QUERY_LIMITED_INFORMATION);
    // If the client still lives, then the handle is to it, and not to a later process with its PID.
    if system.run_state(client).ok()?.is_some() {
        process.ok()?.wait()?;
    }
    Some(())
}

/// Waits until the far endpoint of a standard handle is closed, and returns how many bytes are unread. Returns `None`
/// if the handle is not a pipe, or its state cannot be read.
fn await_closing(standard: Standard) -> Option<u32> {
    loop {
        // The handle is copied anew for each query. A lasting copy of stdout would keep the client from seeing EOF.
        let state = Pipe::of(standard)?.state()?;
        if state.NamedPipeState == FILE_PIPE_CLOSING_STATE {
            return Some(state.ReadDataAvailable);
        }
        std::thread::sleep(PIPE_CHECK_INTERVAL);
    }
}

/// A copy of a standard handle that is a pipe.
struct Pipe(OwnedHandle);

#[allow(unsafe_code)]
impl Pipe {
    fn of(standard: Standard) -> Option<Self> {
        let handle = standard.duplicate()?;
        // SAFETY: the handle is open.
        if unsafe { GetFileType(handle.as_raw_handle()) } == FILE_TYPE_PIPE {
            Some(Self(handle))
        } else {
            None
        }
    }

    /// Returns the PID of the process that has made the pipe. It may block.
    fn creator(&self) -> Option<Pid> {
        let mut pid = 0;
        // SAFETY: the handle is open, and the call writes one number.
        check(unsafe { GetNamedPipeServerProcessId(self.0.as_raw_handle(), &mut pid) }).ok()?;
        Some(pid.cast_signed())
    }

    /// Queries the pipe's state without reading from it. It may block.
    fn state(&self) -> Option<FILE_PIPE_LOCAL_INFORMATION> {
        let (mut result, mut state) = (IO_STATUS_BLOCK::default(), FILE_PIPE_LOCAL_INFORMATION::default());
        let (handle, size) = (self.0.as_raw_handle(), size_of_val(&state) as u32);
        // SAFETY: the structure and its size are those of the class, and the call is done with it when it returns.
        let status = unsafe {
            NtQueryInformationFile(
                handle,
                &mut result,
                (&raw mut state).cast(),
                size,
                FilePipeLocalInformation,
            )
        };
        if status == 0 { Some(state) } else { None }
    }
}
