//! The calls to Windows itself: `Nt` implements `Kernel` with them. Each file here wraps the calls about one kind of
//! thing, and `layout` has the offsets in the results that Microsoft's headers do not declare.

#![allow(unsafe_code, reason = "every call to Windows is unsafe, and each is wrapped where it is made")]

pub mod ctrl_c;
mod desktop;
mod file;
mod handles;
pub mod job;
mod layout;
mod memory;
mod network;
mod process;
mod process_table;
mod query;
pub mod token;

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Read};
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

pub use self::process::{others_cpu_time, system_version};
use super::kernel::{
    Device, HandleValue, Handles, Kernel, Life, OpenError, Owner, Parameters, PipeInfo, PortRow, ProcessRow,
    Purpose,
};
use crate::model::{Environ, Pid, ProcessId, Uid};

#[cfg(not(target_pointer_width = "64"))]
compile_error!("on Windows mcpreap has to be a 64-bit program");

/// The time from 1601, where Windows' clock begins, to 1970.
const UNIX_EPOCH: Duration = Duration::from_secs(11_644_473_600);

/// The real kernel.
#[derive(Default)]
pub struct Nt {
    handles: handles::HandleLister,
}

impl Kernel for Nt {
    type Process = OwnedHandle;
    type File = File;

    fn now(&self) -> u64 {
        let now = UNIX_EPOCH + SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        (now.as_nanos() / 100).try_into().unwrap_or(u64::MAX)
    }

    fn own_pid(&self) -> Pid {
        crate::os::system::own_pid()
    }

    fn own_uid(&self) -> Uid {
        token::own_uid()
    }

    fn own_parameters(&self) -> io::Result<Parameters> {
        memory::own_parameters()
    }

    fn process_rows(&self) -> io::Result<Vec<ProcessRow>> {
        self.handles.forget();
        process_table::read()
    }

    fn port_rows(&self) -> io::Result<Vec<PortRow>> {
        network::port_rows()
    }

    fn window_owners(&self) -> io::Result<HashSet<Pid>> {
        desktop::window_owners()
    }

    fn open(&self, pid: Pid, purpose: Purpose) -> Result<OwnedHandle, OpenError> {
        process::open(pid, purpose)
    }

    fn life(&self, process: &OwnedHandle) -> io::Result<Life> {
        process::life(process)
    }

    fn owner(&self, process: &OwnedHandle) -> Owner {
        token::owner(process)
    }

    fn is_32_bit(&self, process: &OwnedHandle) -> bool {
        process::is_32_bit(process)
    }

    fn exe(&self, process: &OwnedHandle) -> io::Result<PathBuf> {
        process::exe(process)
    }

    fn command_line(&self, process: &OwnedHandle) -> io::Result<String> {
        process::command_line(process)
    }

    fn parameters(&self, process: &OwnedHandle) -> io::Result<Parameters> {
        memory::parameters(process)
    }

    fn standard_handles(&self, process: &OwnedHandle) -> io::Result<[HandleValue; 3]> {
        memory::standard_handles(process)
    }

    fn environment(&self, process: &OwnedHandle) -> io::Result<Environ> {
        memory::environment(process)
    }

    fn handles(&self, process: &OwnedHandle) -> io::Result<Handles> {
        self.handles.handles_of(process)
    }

    fn ended_by_closing(&self, process: &OwnedHandle, job: HandleValue) -> io::Result<Vec<Pid>> {
        let job = OwnedHandle::from(file::copy(process, job)?);
        if job::may_end_members(&job) { job::members(&job) } else { Ok(Vec::new()) }
    }

    fn copy_handle(&self, process: &OwnedHandle, value: HandleValue) -> io::Result<File> {
        file::copy(process, value)
    }

    fn wait(&self, process: &OwnedHandle, timeout: Duration) -> bool {
        process::wait(process, timeout)
    }

    fn terminate(&self, process: &OwnedHandle) -> io::Result<()> {
        process::terminate(process)
    }

    fn send_ctrl_c(&self, processes: &[ProcessId]) {
        // If this fails, the targets are still terminated after their grace period.
        let _ = ctrl_c::send(processes);
    }

    fn device(&self, file: &File) -> io::Result<Device> {
        file::device(file)
    }

    fn is_same(&self, one: &File, other: &File) -> bool {
        file::is_same(one, other)
    }

    fn pipe_info(&self, file: &File) -> io::Result<PipeInfo> {
        file::pipe_info(file)
    }

    fn make_pipe(&self) -> io::Result<[(File, HandleValue); 2]> {
        let (reader, writer) = io::pipe()?;
        Ok([OwnedHandle::from(reader), OwnedHandle::from(writer)].map(|end| {
            let value = end.as_raw_handle() as HandleValue;
            (File::from(end), value)
        }))
    }

    fn read_to_end(&self, mut file: &File) {
        let _ = file.read_to_end(&mut Vec::new());
    }
}
