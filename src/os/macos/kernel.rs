//! The `Kernel` trait: the back end's queries to macOS, and helpers that decode a result as one record or as a list.
//! The tests implement it with a model.

use nix::errno::Errno;

use super::record::Record;
use crate::model::Pid;

/// The first size of the buffer for a result whose length is not known.
const FIRST_CAPACITY: usize = 16 * 1024;
const MAX_CAPACITY: usize = 16 * 1024 * 1024;

/// One call to the kernel, with its arguments. A `flavor` chooses the record that is returned.
#[derive(Clone, Copy, Debug)]
pub enum Question<'a> {
    /// `proc_listpids`
    Pids { kind: u32 },
    /// `proc_pidinfo`
    Process { pid: Pid, flavor: i32, argument: u64 },
    /// `proc_pidfdinfo`
    Descriptor { pid: Pid, number: i32, flavor: i32 },
    /// `proc_pid_rusage`
    Usage { pid: Pid },
    /// `proc_pidpath`
    Executable { pid: Pid },
    /// `sysctl`, with a numeric name.
    Sysctl(&'a [i32]),
}

/// The calls to the macOS kernel. An implementation passes bytes on, and decides nothing.
pub trait Kernel: Send + Sync {
    /// Makes the call, and returns how many bytes the kernel wrote into `buffer`.
    fn ask(&self, question: Question<'_>, buffer: &mut [u8]) -> Result<usize, Errno>;
    /// Returns the process's session, as `getsid` does.
    fn session(&self, pid: Pid) -> Result<Pid, Errno>;
    /// Whether the process is in a sandbox. True also if that cannot be determined.
    fn is_sandboxed(&self, pid: Pid) -> bool;
}

impl dyn Kernel + '_ {
    /// Returns a result of at most `capacity` bytes.
    pub fn bytes(&self, question: Question<'_>, capacity: usize) -> Result<Vec<u8>, Errno> {
        let mut buffer = vec![0; capacity];
        let length = self.ask(question, &mut buffer)?;
        buffer.truncate(length);
        Ok(buffer)
    }

    /// Returns a result that is one record. A result of another size has some other layout, and is refused.
    pub fn record<R: Record>(&self, question: Question<'_>) -> Result<R, Errno> {
        R::decode(&self.bytes(question, R::SIZE)?).ok_or(Errno::EPROTO)
    }

    /// Returns a result of any length, calling again with a larger buffer until it fits.
    ///
    /// The kernel truncates silently, so only a result that is shorter than the buffer is known to be complete.
    pub fn whole(&self, question: Question<'_>) -> Result<Vec<u8>, Errno> {
        let mut capacity = FIRST_CAPACITY;
        while capacity <= MAX_CAPACITY {
            let answer = self.bytes(question, capacity)?;
            if answer.len() < capacity {
                return Ok(answer);
            }
            capacity *= 4;
        }
        Err(Errno::EOVERFLOW)
    }

    /// Returns a result that is any number of records.
    pub fn list<R: Record>(&self, question: Question<'_>) -> Result<Vec<R>, Errno> {
        let records: Option<Vec<R>> = self.whole(question)?.chunks(R::SIZE).map(R::decode).collect();
        records.ok_or(Errno::EPROTO)
    }
}
