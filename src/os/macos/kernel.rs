//! The questions that the kernel is asked, and the two shapes that its answers have.

use nix::errno::Errno;

use super::record::Record;
use crate::model::Pid;

const FIRST_CAPACITY: usize = 16 * 1024;
const MAX_CAPACITY: usize = 16 * 1024 * 1024;

#[derive(Clone, Copy, Debug)]
pub enum Question<'a> {
    /// `proc_listpids`
    Pids {
        kind: u32,
    },
    /// `proc_pidinfo`
    Process {
        pid: Pid,
        flavor: i32,
        argument: u64,
    },
    /// `proc_pidfdinfo`
    Descriptor {
        pid: Pid,
        number: i32,
        flavor: i32,
    },
    /// `proc_pid_rusage`
    Usage {
        pid: Pid,
    },
    /// `proc_pidpath`
    Executable {
        pid: Pid,
    },
    Sysctl(&'a [i32]),
}

/// It passes bytes on, and decides nothing.
pub trait Kernel: Send + Sync {
    /// Returns how much of `buffer` was filled.
    fn ask(&self, question: Question<'_>, buffer: &mut [u8]) -> Result<usize, Errno>;
    fn session(&self, pid: Pid) -> Result<Pid, Errno>;
    /// Also if it cannot tell.
    fn is_sandboxed(&self, pid: Pid) -> bool;
}

impl dyn Kernel + '_ {
    pub fn bytes(&self, question: Question<'_>, capacity: usize) -> Result<Vec<u8>, Errno> {
        let mut buffer = vec![0; capacity];
        let length = self.ask(question, &mut buffer)?;
        buffer.truncate(length);
        Ok(buffer)
    }

    /// An answer of another size has some other layout, and is refused.
    pub fn record<R: Record>(&self, question: Question<'_>) -> Result<R, Errno> {
        R::decode(&self.bytes(question, R::SIZE)?).ok_or(Errno::EPROTO)
    }

    /// The kernel cuts an answer short without saying so. Only one that leaves room is whole.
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

    pub fn list<R: Record>(&self, question: Question<'_>) -> Result<Vec<R>, Errno> {
        let records: Option<Vec<R>> = self.whole(question)?.chunks(R::SIZE).map(R::decode).collect();
        records.ok_or(Errno::EPROTO)
    }
}
