//! A kqueue: a descriptor that becomes readable when a process exits or forks, or an input hangs up. It can be opened
//! only on macOS.
//!
//! It reports only what happens after it was told to watch, so a caller watches first and checks second.

pub use self::native::EventQueue;

#[cfg(target_os = "macos")]
mod native {
    use std::io;
    use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

    use nix::libc::timespec;
    use nix::sys::event::{EvFlags, EventFilter, FilterFlag, KEvent, Kqueue};

    use crate::model::Pid;

    const AT_ONCE: Option<timespec> = Some(timespec { tv_sec: 0, tv_nsec: 0 });

    /// An open kqueue.
    pub struct EventQueue(Kqueue);

    impl EventQueue {
        pub fn open() -> io::Result<Self> {
            Ok(Self(Kqueue::new()?))
        }

        /// Returns a descriptor that, like a pidfd, becomes and stays readable at the process's exit. Fails with
        /// ESRCH for a process that has begun to exit.
        pub fn for_exit(pid: Pid) -> io::Result<OwnedFd> {
            let queue = Self::open()?;
            queue.watch(pid, EventFilter::EVFILT_PROC, FilterFlag::NOTE_EXIT, 0)?;
            Ok(queue.0.into())
        }

        /// Watches for the process's forks. The event does not name the child.
        ///
        /// Its exit is watched too: only that event removes the watch, and a stale watch would miss the forks of the
        /// next process with that PID.
        pub fn watch_forks(&self, pid: Pid) -> io::Result<()> {
            self.watch(pid, EventFilter::EVFILT_PROC, FilterFlag::NOTE_FORK | FilterFlag::NOTE_EXIT, 0)
        }

        /// Watches for a hang-up of an input.
        ///
        /// kqueue has no event for a hang-up alone, so this watches for reading with the highest low-water mark. Data
        /// then causes an event only by filling the buffer.
        pub fn watch_hang_up(&self, input: i32) -> io::Result<()> {
            self.watch(input, EventFilter::EVFILT_READ, FilterFlag::NOTE_LOWAT, i32::MAX as isize)
        }

        /// Discards up to 64 pending events. If there are more, the queue stays readable.
        pub fn clear(&self) {
            let blank = KEvent::new(0, EventFilter::EVFILT_READ, EvFlags::empty(), FilterFlag::empty(), 0, 0);
            let _ = self.0.kevent(&[], &mut [blank; 64], AT_ONCE);
        }

        pub fn as_fd(&self) -> BorrowedFd<'_> {
            self.0.as_fd()
        }

        fn watch(&self, subject: i32, filter: EventFilter, notes: FilterFlag, data: isize) -> io::Result<()> {
            let subject = subject.try_into().map_err(|_| io::ErrorKind::InvalidInput)?;
            let change = KEvent::new(subject, filter, EvFlags::EV_ADD | EvFlags::EV_CLEAR, notes, data, 0);
            self.0.kevent(&[change], &mut [], AT_ONCE)?;
            Ok(())
        }
    }
}

#[cfg(not(target_os = "macos"))]
mod native {
    use std::io;
    use std::os::fd::BorrowedFd;

    use crate::model::Pid;

    /// A stand-in that can never be opened, so that callers need no `cfg`.
    pub enum EventQueue {}

    impl EventQueue {
        pub fn open() -> io::Result<Self> {
            Err(io::ErrorKind::Unsupported.into())
        }

        pub fn watch_forks(&self, _pid: Pid) -> io::Result<()> {
            match *self {}
        }

        pub fn watch_hang_up(&self, _input: i32) -> io::Result<()> {
            match *self {}
        }

        pub fn clear(&self) {
            match *self {}
        }

        pub fn as_fd(&self) -> BorrowedFd<'_> {
            match *self {}
        }
    }
}
