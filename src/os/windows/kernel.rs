//! The `Kernel` trait: the back end's calls to Windows, and the plain data that they return.
//!
//! A handle is a process's reference to a kernel object, such as another process or one end of a pipe. Its value is
//! the number under which that process knows it. Times are in units of 100 ns since 1601.

#![cfg_attr(not(windows), allow(dead_code, reason = "the model does not give every kind of answer"))]

use std::collections::HashSet;
use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use crate::model::{Environ, Pid, ProcessId, Uid};

pub type HandleValue = u64;

pub const TICKS_PER_SECOND: u64 = 10_000_000;

/// One row of the process table.
#[derive(Clone, Debug, Default)]
pub struct ProcessRow {
    pub id: ProcessId,
    /// The PID that the parent had. Windows never updates it, so it may be another process's by now.
    pub parent: Pid,
    /// The executable's file name.
    pub name: String,
    pub threads: u64,
    /// The Terminal Services session. Each has desktops of its own.
    pub session_id: u32,
    /// The memory that is committed to this process alone.
    pub private_bytes: u64,
    /// How many reads, writes and other requests to devices it has made.
    pub io_operations: u64,
}

/// What a handle to a process is opened for. Each also allows `Kernel::life` and `Kernel::wait`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Query,
    ReadMemory,
    /// To read its memory, and to list and copy its handles.
    CopyHandles,
    Terminate,
}

/// Why a process could not be opened.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OpenError {
    NoSuchProcess,
    Denied,
}

/// The times, parent and state of an open process. An open handle keeps these readable, and the PID reserved, after the
/// process's exit.
#[derive(Clone, Copy, Debug)]
pub struct Life {
    pub created: u64,
    /// As in `ProcessRow`.
    pub parent: Pid,
    pub cpu: Duration,
    pub has_exited: bool,
}

/// A process's user and elevation, compared with this process's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    /// This user's, with no more rights than this process has.
    Own,
    /// This user's, and elevated while this process is not.
    Elevated,
    /// Another user's, or not known.
    Other,
}

/// What a process was started with, as it is recorded in the process's own memory.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Parameters {
    pub command_line: String,
    pub cwd: PathBuf,
    /// The values of stdin, stdout and stderr. Closing one of these handles leaves its value here.
    pub standard_handles: [HandleValue; 3],
}

/// One of a process's handles to a file, a device, a pipe or a socket.
#[derive(Clone, Copy, Debug)]
pub struct FileHandle {
    pub value: HandleValue,
    pub can_read: bool,
    pub can_write: bool,
}

/// Those of a process's handles that matter here.
#[derive(Clone, Debug, Default)]
pub struct Handles {
    pub files: Vec<FileHandle>,
    /// Its handles to job objects, which are sets of processes.
    pub jobs: Vec<HandleValue>,
}

/// The kind of device that a handle is open on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Device {
    /// A pipe or a socket.
    Pipe,
    Console,
    Null,
    Other,
}

/// The state of one end of a pipe.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PipeState {
    /// A named pipe's server end that has no client at present.
    Listening,
    /// Some process holds the far end.
    Connected,
    /// The last handle to the far end has been closed.
    Closing,
}

/// What the kernel says of one end of a pipe.
#[derive(Clone, Debug)]
pub struct PipeInfo {
    pub state: PipeState,
    /// This is the end that made the pipe. The other is the client end.
    pub is_server_end: bool,
    /// The PIDs that made the server end and the client end. Either may have exited, and its PID been reused.
    pub server: Option<Pid>,
    pub client: Option<Pid>,
    /// The name below `\\.\pipe`, with a leading backslash. It is empty for a pipe without one.
    pub name: String,
}

/// One row of the TCP or UDP tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PortRow {
    /// The PID that made the socket, or 0 for a connection that has closed.
    pub owner: Pid,
    pub local: SocketAddr,
    pub usage: PortUsage,
}

/// What a socket does with its port.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum PortUsage {
    Listens,
    ConnectedTo(SocketAddr),
    Datagrams,
}

/// The calls to Windows. An implementation passes results on, and decides nothing.
pub trait Kernel: Send + Sync + 'static {
    /// An open handle to a process.
    type Process;
    /// An open handle of this process to a file, a device or a pipe's end.
    type File: Send + Sync + 'static;

    fn now(&self) -> u64;
    fn own_pid(&self) -> Pid;
    fn own_uid(&self) -> Uid;
    /// Returns this process's parameters as the documented calls give them.
    fn own_parameters(&self) -> io::Result<Parameters>;
    fn process_rows(&self) -> io::Result<Vec<ProcessRow>>;
    fn port_rows(&self) -> io::Result<Vec<PortRow>>;
    /// Returns the PIDs that have a window, even a hidden one, on this process's desktop.
    fn window_owners(&self) -> io::Result<HashSet<Pid>>;

    fn open(&self, pid: Pid, purpose: Purpose) -> Result<Self::Process, OpenError>;
    fn life(&self, process: &Self::Process) -> io::Result<Life>;
    fn owner(&self, process: &Self::Process) -> Owner;
    /// Whether the process is a 32-bit one. True also if that cannot be determined.
    fn is_32_bit(&self, process: &Self::Process) -> bool;
    fn exe(&self, process: &Self::Process) -> io::Result<PathBuf>;
    /// Returns the command line without the right to read the process's memory.
    fn command_line(&self, process: &Self::Process) -> io::Result<String>;
    fn parameters(&self, process: &Self::Process) -> io::Result<Parameters>;
    /// Returns `Parameters::standard_handles` alone, which takes half the reads.
    fn standard_handles(&self, process: &Self::Process) -> io::Result<[HandleValue; 3]>;
    fn environment(&self, process: &Self::Process) -> io::Result<Environ>;
    fn handles(&self, process: &Self::Process) -> io::Result<Handles>;
    /// Returns the processes that Windows may end when `process` closes this handle to a job object, as by exiting.
    fn ended_by_closing(&self, process: &Self::Process, job: HandleValue) -> io::Result<Vec<Pid>>;
    /// Makes a handle of this process to the object that `process` has under this value.
    fn copy_handle(&self, process: &Self::Process, value: HandleValue) -> io::Result<Self::File>;
    /// Waits until the process has exited or the timeout has passed, and returns whether it has exited.
    fn wait(&self, process: &Self::Process, timeout: Duration) -> bool;
    fn terminate(&self, process: &Self::Process) -> io::Result<()>;
    /// Sends Ctrl+C to each console that only these processes are attached to.
    fn send_ctrl_c(&self, processes: &[ProcessId]);

    /// Returns the kind of device that the handle is open on. Fails if the handle is not to a file at all.
    fn device(&self, file: &Self::File) -> io::Result<Device>;
    /// Whether both handles are to one object, such as the same end of one pipe.
    fn is_same(&self, one: &Self::File, other: &Self::File) -> bool;
    /// Queries one end of a pipe. It blocks for as long as any process has a read or a write pending on a synchronous
    /// end.
    fn pipe_info(&self, file: &Self::File) -> io::Result<PipeInfo>;

    /// Makes a synchronous pipe, and returns its reading end and its writing end, each with its value.
    fn make_pipe(&self) -> io::Result<[(Self::File, HandleValue); 2]>;
    /// Reads from a pipe until its writing end is closed.
    fn read_to_end(&self, file: &Self::File);
}
