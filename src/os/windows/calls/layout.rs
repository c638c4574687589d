//! The offsets of fields in the 64-bit NT structures that mcpreap reads, and the information classes that request them.
//!
//! windows-sys calls most of these fields reserved. tests/windows/check-layout checks those that MinGW's headers declare.
//! At run time, `windows::check` tests the standard handles and the list of handles on mcpreap's own process.

/// `UNICODE_STRING`: a length in bytes, and the address of UTF-16 text.
pub mod string {
    pub const LENGTH: usize = 0;
    pub const ADDRESS: usize = 8;
}

/// `SYSTEM_PROCESS_INFORMATION`: one row of the process table.
pub mod process_row {
    pub const NEXT_OFFSET: usize = 0;
    pub const THREADS: usize = 4;
    pub const CREATED: usize = 0x20;
    pub const NAME: usize = 0x38;
    pub const PID: usize = 0x50;
    pub const PARENT: usize = 0x58;
    pub const SESSION_ID: usize = 0x64;
    pub const PRIVATE_BYTES: usize = 0xb8;
    /// The counts of reads, of writes and of other operations.
    pub const IO_OPERATIONS: [usize; 3] = [0xd0, 0xd8, 0xe0];
}

/// `PEB`: the record in a process's memory from which its parameters are found.
pub mod peb {
    pub const PARAMETERS: u64 = 0x20;
}

/// `RTL_USER_PROCESS_PARAMETERS`.
pub mod parameters {
    pub const STANDARD_HANDLES: [usize; 3] = [0x20, 0x28, 0x30];
    pub const CWD: usize = 0x38;
    pub const COMMAND_LINE: usize = 0x70;
    pub const ENVIRONMENT: usize = 0x80;
    pub const ENVIRONMENT_SIZE: usize = 0x3f0;
    /// The size of the part that is read.
    pub const SIZE: usize = 0x3f8;
}

/// A list of handles: a count, and then entries.
pub mod handle_list {
    pub const COUNT: usize = 0;
    pub const ENTRIES: usize = 16;
    pub const ENTRY_SIZE: usize = 40;
}

/// `PROCESS_HANDLE_TABLE_ENTRY_INFO`: an entry in the list of one process's handles.
pub mod process_handle {
    /// `ProcessHandleInformation`
    pub const CLASS: i32 = 51;
    pub const VALUE: usize = 0;
    pub const ACCESS: usize = 24;
    pub const TYPE: usize = 28;
}

/// `SYSTEM_HANDLE_TABLE_ENTRY_INFO_EX`: an entry in the list of all handles.
pub mod system_handle {
    /// `SystemExtendedHandleInformation`
    pub const CLASS: i32 = 64;
    pub const PID: usize = 8;
    pub const VALUE: usize = 16;
    pub const ACCESS: usize = 24;
    pub const TYPE: usize = 30;
}
