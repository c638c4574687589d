//! Reads a process's parameters and environment out of its memory.

use std::io;
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::path::Path;

use windows_sys::Win32::Globalization::lstrlenW;
use windows_sys::Win32::System::Console::{
    GetStdHandle, STD_ERROR_HANDLE, STD_INPUT_HANDLE, STD_OUTPUT_HANDLE,
};
use windows_sys::Win32::System::Diagnostics::Debug::ReadProcessMemory;
use windows_sys::Win32::System::Environment::GetCommandLineW;

use super::layout::{parameters as field, peb};
use super::process;
use super::query::{Answer, checked, text};
use crate::model::Environ;
use crate::os::windows::kernel::{HandleValue, Parameters};

/// The largest environment that is read.
const MAX_ENVIRONMENT: u64 = 4 * 1024 * 1024;

pub fn parameters(process: &OwnedHandle) -> io::Result<Parameters> {
    let record = parameters_record(process)?;
    let string = |offset: usize| -> io::Result<String> {
        let (address, length) = record.string_place(offset)?;
        Ok(text(&read(process, address, length)?.0))
    };
    Ok(Parameters {
        command_line: string(field::COMMAND_LINE)?,
        // The record has the folder with a backslash at its end.
        cwd: Path::new(&string(field::CWD)?).components().collect(),
        standard_handles: standard_handles_in(&record)?,
    })
}

pub fn standard_handles(process: &OwnedHandle) -> io::Result<[HandleValue; 3]> {
    standard_handles_in(&parameters_record(process)?)
}

fn standard_handles_in(record: &Answer) -> io::Result<[HandleValue; 3]> {
    let [stdin, stdout, stderr] = field::STANDARD_HANDLES.map(|offset| record.u64(offset));
    Ok([stdin?, stdout?, stderr?])
}

pub fn environment(process: &OwnedHandle) -> io::Result<Environ> {
    let record = parameters_record(process)?;
    let size = record.u64(field::ENVIRONMENT_SIZE)?;
    if size > MAX_ENVIRONMENT {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    let block = text(&read(process, record.u64(field::ENVIRONMENT)?, size as usize)?.0);
    // An empty entry ends the block. If that is missing, the process was changing its environment during the read.
    let (variables, _) = block.split_once("\0\0").ok_or(io::ErrorKind::InvalidData)?;
    Ok(Environ([variables.as_bytes(), b"\0"].concat()))
}

fn parameters_record(process: &OwnedHandle) -> io::Result<Answer> {
    let peb = process::basic_information(process)?.PebBaseAddress as u64;
    let address = read(process, peb.wrapping_add(peb::PARAMETERS), size_of::<u64>())?.u64(0)?;
    read(process, address, field::SIZE)
}

/// Reads exactly `length` bytes of the process's memory.
fn read(process: &OwnedHandle, address: u64, length: usize) -> io::Result<Answer> {
    let mut bytes = vec![0; length];
    let address = std::ptr::without_provenance(address as usize);
    // SAFETY: the buffer has the size that the call is told, and the address is only used in the other process.
    checked(unsafe {
        ReadProcessMemory(
            process.as_raw_handle(),
            address,
            bytes.as_mut_ptr().cast(),
            length,
            std::ptr::null_mut(),
        )
    })?;
    Ok(Answer(bytes))
}

pub fn own_parameters() -> io::Result<Parameters> {
    // SAFETY: the command line ends with a NUL, and lives as long as the process.
    let line = unsafe {
        let line = GetCommandLineW();
        std::slice::from_raw_parts(line, lstrlenW(line) as usize)
    };
    // SAFETY: the call takes only a number.
    let value = |which| unsafe { GetStdHandle(which) } as HandleValue;
    Ok(Parameters {
        command_line: String::from_utf16_lossy(line),
        cwd: std::env::current_dir()?,
        standard_handles: [STD_INPUT_HANDLE, STD_OUTPUT_HANDLE, STD_ERROR_HANDLE].map(value),
    })
}
