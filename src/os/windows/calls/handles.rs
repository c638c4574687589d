//! Lists a process's handles to files, which to Windows include pipes, sockets and consoles, and to job objects.

use std::collections::HashMap;
use std::io;
use std::os::windows::io::{AsRawHandle, OwnedHandle, RawHandle};
use std::sync::{Mutex, OnceLock, PoisonError};

use itertools::Itertools;
use windows_sys::Win32::Storage::FileSystem::{FILE_READ_DATA, FILE_WRITE_DATA};
use windows_sys::Win32::System::Threading::GetProcessId;

use super::layout::{handle_list, process_handle, system_handle};
use super::query::Answer;
use super::{job, process};
use crate::os::system::own_pid;
use crate::os::windows::kernel::{FileHandle, HandleValue, Handles, Purpose};

/// One handle to an object of any type.
#[derive(Clone, Copy)]
struct Entry {
    value: HandleValue,
    access: u32,
    /// The number of the object's type, which differs from one version of Windows to the next.
    object_type: u32,
}

/// How handles are listed on this system.
#[derive(Clone, Copy)]
struct Method {
    /// Whether the system can list the handles of a single process. Wine cannot.
    lists_one: bool,
    file_type: u32,
    job_type: u32,
}

/// Lists handles for each process where the system can, and otherwise from one cached list of all.
#[derive(Default)]
pub struct HandleLister {
    method: OnceLock<Option<Method>>,
    /// The handles of every process, by PID. It is used only if `lists_one` is false.
    of_all: Mutex<Option<HashMap<u32, Vec<Entry>>>>,
}

impl HandleLister {
    pub fn handles_of(&self, process: &OwnedHandle) -> io::Result<Handles> {
        let method = self.method.get_or_init(|| self.find_method()).ok_or(io::ErrorKind::Unsupported)?;
        let entries = if method.lists_one { of_one(process)? } else { self.among_all(process)? };
        let of_type = |wanted: u32| entries.iter().copied().filter(move |entry| entry.object_type == wanted);
        let as_file = |entry: Entry| FileHandle {
            value: entry.value,
            can_read: entry.access & FILE_READ_DATA != 0,
            can_write: entry.access & FILE_WRITE_DATA != 0,
        };
        Ok(Handles {
            files: of_type(method.file_type).map(as_file).collect(),
            jobs: of_type(method.job_type).map(|entry| entry.value).collect(),
        })
    }

    /// Drops the list of every process's handles, so that it is read anew.
    pub fn forget(&self) {
        *self.of_all.lock().unwrap_or_else(PoisonError::into_inner) = None;
    }

    /// Finds the method by looking for a new pipe and a new job object among this process's handles.
    fn find_method(&self) -> Option<Method> {
        let (pipe, _writer) = io::pipe().ok()?;
        let job = job::create().ok()?;
        let own = process::open(own_pid(), Purpose::CopyHandles).ok()?;
        let method = |lists_one: bool, entries: io::Result<Vec<Entry>>| {
            let entries = entries.ok()?;
            let type_of = |handle: RawHandle| {
                Some(entries.iter().find(|entry| entry.value == handle as HandleValue)?.object_type)
            };
            Some(Method {
                lists_one,
                file_type: type_of(pipe.as_raw_handle())?,
                job_type: type_of(job.as_raw_handle())?,
            })
        };
        method(true, of_one(&own)).or_else(|| method(false, self.among_all(&own)))
    }

    fn among_all(&self, process: &OwnedHandle) -> io::Result<Vec<Entry>> {
        let mut of_all = self.of_all.lock().unwrap_or_else(PoisonError::into_inner);
        let of_all = match &mut *of_all {
            Some(of_all) => of_all,
            None => of_all.insert(read_all()?),
        };
        // SAFETY: the handle is open.
        let pid = unsafe { GetProcessId(process.as_raw_handle()) };
        of_all.get(&pid).cloned().ok_or_else(|| io::ErrorKind::NotFound.into())
    }
}

fn of_one(process: &OwnedHandle) -> io::Result<Vec<Entry>> {
    let list = process::information(process, process_handle::CLASS)?;
    let entry = |start: usize| {
        Ok(Entry {
            value: list.u64(start + process_handle::VALUE)?,
            access: list.u32(start + process_handle::ACCESS)?,
            object_type: list.u32(start + process_handle::TYPE)?,
        })
    };
    starts_of_entries(&list)?.map(entry).collect()
}

fn read_all() -> io::Result<HashMap<u32, Vec<Entry>>> {
    let list = Answer::of_system(system_handle::CLASS)?;
    let entry = |start: usize| {
        let entry = Entry {
            value: list.u64(start + system_handle::VALUE)?,
            access: list.u32(start + system_handle::ACCESS)?,
            object_type: list.u16(start + system_handle::TYPE)?.into(),
        };
        Ok((list.u32(start + system_handle::PID)?, entry))
    };
    starts_of_entries(&list)?.map(entry).process_results(|entries| entries.into_group_map())
}

fn starts_of_entries(list: &Answer) -> io::Result<impl Iterator<Item = usize>> {
    let count = list.u32(handle_list::COUNT)? as usize;
    Ok((0..count).map(|index| handle_list::ENTRIES + index * handle_list::ENTRY_SIZE))
}
