//! Reads the process table, which needs no handle and no right.

use std::io;

use windows_sys::Wdk::System::SystemInformation::SystemProcessInformation;

use super::layout::process_row as field;
use super::query::Answer;
use crate::model::ProcessId;
use crate::os::windows::kernel::ProcessRow;

pub fn read() -> io::Result<Vec<ProcessRow>> {
    let table = Answer::of_system(SystemProcessInformation)?;
    let mut rows = Vec::new();
    let mut start = 0;
    loop {
        rows.push(row(&table, start)?);
        match table.u32(start + field::NEXT_OFFSET)? {
            0 => return Ok(rows),
            next => start += next as usize,
        }
    }
}

fn row(table: &Answer, start: usize) -> io::Result<ProcessRow> {
    let mut io_operations = 0u64;
    for offset in field::IO_OPERATIONS {
        io_operations = io_operations.wrapping_add(table.u64(start + offset)?);
    }
    Ok(ProcessRow {
        id: ProcessId {
            pid: table.u32(start + field::PID)?.cast_signed(),
            start_ticks: table.u64(start + field::CREATED)?,
        },
        parent: table.u32(start + field::PARENT)?.cast_signed(),
        name: table.string(start + field::NAME)?,
        threads: table.u32(start + field::THREADS)?.into(),
        session_id: table.u32(start + field::SESSION_ID)?,
        private_bytes: table.u64(start + field::PRIVATE_BYTES)?,
        io_operations,
    })
}
