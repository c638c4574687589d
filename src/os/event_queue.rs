//! A kqueue: a descriptor that becomes readable when something happens. Only macOS has one to open.
//!
//! It reports only what happens after it was told to watch, so a caller watches first and looks second.

pub use self::native::EventQueue;

#[cfg(target_os = "macos")]
mod native {
    use std::io;
    use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

    use nix::libc::timespec;
    use nix::sys::event::{EvFlags, EventFilter, FilterFlag, KEvent, Kqueue};

    use crate::model::Pid;

    const AT_ONCE: Option<timespec> = Some(timespec { tv_sec: 0, tv_nsec: 0 });

    pub struct EventQueue(Kqueue);

    impl EventQueue {
        pub fn open() -> io::Result<Self> {
            Ok(Self(Kqueue::new()?))
        }

        /// Like a pidfd, it stays readable. It fails with ESRCH for a process that has begun to exit.
        pub fn for_exit(pid: Pid) -> io::Result<OwnedFd> {
            let queue = Self::open()?;
            queue.watch(pid, EventFilter::EVFILT_PROC, FilterFlag::NOTE_EXIT, 0)?;
            Ok(queue.0.into())
        }

        /// The event does not say who the child is. Only an exit's event removes the watch, which would hide the PID's next holder.
        pub fn watch_forks(&self, pid: Pid) -> io::Result<()> {
            self.watch(pid, EventFilter::EVFILT_PROC, FilterFlag::NOTE_FORK | FilterFlag::NOTE_EXIT, 0)
        }

        /// There is no event for a hang-up alone. With this mark, data makes one only by filling the buffer.
        pub fn watch_hang_up(&self, input: i32) -> io::Result<()> {
            self.watch(input, EventFilter::EVFILT_READ, FilterFlag::NOTE_LOWAT, i32::MAX as isize)
        }

        /// Forgets what has happened so far. More than 64 events leave it readable.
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
